//! Sub-apps such as the renderer: their rows, the frame's end, and what is saved at exit.

use std::{fs, path::Path, thread, time::Duration};

use bevy_app::{AppLabel, prelude::*};
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};
use bevy_frame_memory::{frame_telemetry::Report, prelude::*};

use crate::*;

trials![
    render_extract_and_nested_systems_have_exact_rows,
    the_rows_sum_to_the_counter_after_a_warm_up,
    extraction_wrapped_or_replaced_by_a_later_plugin_keeps_its_order,
    frames_go_on_when_a_sub_app_is_removed,
    the_frame_time_includes_rendering,
    the_report_is_saved_however_the_app_exits,
    an_exit_during_extraction_prints_the_table,
    a_report_that_cannot_be_saved_says_why,
];

// These have the names and the arrangement of `bevy_render`'s. `examples/game` runs the real ones.
#[derive(AppLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct RenderApp;
#[derive(AppLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct RenderExtractApp;
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Render;
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct ExtractSchedule;
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Camera;

/// Set while extraction runs.
#[derive(Resource, Default)]
struct Extracting(bool);

fn draw() {
    allocate(700);
}

fn extract_sprites(mut commands: Commands) {
    allocate(500);
    commands.queue(|world: &mut World| assert!(!world.resource::<Extracting>().0));
}

fn apply_extract_commands(world: &mut World) {
    world.schedule_scope(ExtractSchedule, |world, it| it.apply_deferred(world));
}

fn camera_driver(world: &mut World) {
    world.run_schedule(Camera);
}

fn main_pass() {
    allocate(30);
}

fn add_renderer(app: &mut App, in_extraction: fn(&mut World)) {
    let mut render = SubApp::new();
    render.update_schedule = Some(Render.intern());
    render
        .init_resource::<Extracting>()
        .add_systems(Render, (apply_extract_commands, draw, camera_driver))
        .add_systems(Camera, main_pass)
        .add_systems(ExtractSchedule, extract_sprites)
        .edit_schedule(ExtractSchedule, |it| _ = it.set_apply_final_deferred(false))
        .set_extract(move |main, render| {
            in_extraction(main);
            render.resource_mut::<Extracting>().0 = true;
            render.run_schedule(ExtractSchedule);
            render.resource_mut::<Extracting>().0 = false;
        });
    app.insert_sub_app(RenderApp, render);
    app.insert_sub_app(RenderExtractApp, SubApp::new());
    app.finish();
    app.cleanup();
}

fn render_extract_and_nested_systems_have_exact_rows() {
    let mut app = audited_app();
    add_renderer(&mut app, |_| allocate(4));
    assert!(app.get_sub_app(RenderExtractApp).is_none(), "not pipelined");
    update(&mut app, 4);
    allocate(2);
    app.update();

    let charged = rows(&app).filter(|row| row.last_frame > 0);
    let mut charged: Vec<_> = charged.map(|row| (row.last_frame, &*row.name)).collect();
    charged.sort_unstable();
    let expected = [
        (2, "between updates"),
        (4, "RenderApp extraction"),
        (30, "counted::rendering::main_pass"),
        (500, "counted::rendering::extract_sprites"),
        (700, "counted::rendering::draw"),
    ];
    assert_eq!(charged, expected);
    assert_eq!(audit(&app).system("draw").unwrap().runs, 5);

    let gate = |budget| AllocationGate::new(5).with_system_budget("draw", budget);
    gate(700).run(&mut app).unwrap();
    gate(699).run(&mut app).unwrap_err();
}

fn the_rows_sum_to_the_counter_after_a_warm_up() {
    let mut app = App::new();
    app.add_plugins(quiet().with_warmup_frames(3));
    add_renderer(&mut app, |main| {
        allocate(main.resource::<FrameTelemetry>().live().frames)
    });
    update(&mut app, 3);
    for clears in [false, true] {
        if clears {
            app.world_mut().resource_mut::<AllocationAudit>().clear();
        }
        let before = heap_calls();
        update(&mut app, 7);
        let in_rows = rows(&app).map(|row| row.total).sum::<u64>();
        assert_eq!((audited_frames(&app), in_rows), (7, heap_calls() - before));
        let history = app
            .world()
            .resource::<FrameTelemetry>()
            .live()
            .history
            .iter()
            .rev();
        let recorded = history.take(7).map(|frame| frame.heap_allocations);
        assert_eq!(recorded.sum::<Option<u64>>(), Some(in_rows));
    }
}

fn extraction_wrapped_or_replaced_by_a_later_plugin_keeps_its_order() {
    #[derive(Resource, Default)]
    struct Log(String);
    struct Later;
    impl Plugin for Later {
        fn build(&self, app: &mut App) {
            let render = app.sub_app_mut(RenderApp);
            render.set_extract(|_, render| render.resource_mut::<Log>().0 += "extract ");
        }
        fn finish(&self, app: &mut App) {
            let render = app.sub_app_mut(RenderApp);
            let mut inner = render.take_extract().unwrap();
            render.set_extract(move |main, render| {
                inner(main, render);
                render.resource_mut::<Log>().0 += "after ";
            });
        }
    }
    let mut render = SubApp::new();
    render.update_schedule = Some(Render.intern());
    (render.init_resource::<Log>()).add_systems(Render, |mut log: ResMut<Log>| log.0 += "draw ");
    let mut app = App::new();
    app.insert_sub_app(RenderApp, render);
    app.add_plugins((quiet(), Later));
    app.finish();
    app.cleanup();
    update(&mut app, 2);
    app.sub_app_mut(RenderApp).update();

    let log = &app.sub_app(RenderApp).world().resource::<Log>().0;
    assert_eq!(log, "extract after draw extract after draw draw ");
    assert_eq!(audited_frames(&app), 2);
}

fn frames_go_on_when_a_sub_app_is_removed() {
    let mut app = audited_app();
    add_renderer(&mut app, |_| ());
    update(&mut app, 2);
    app.remove_sub_app(RenderApp);
    update(&mut app, 3);
    assert_eq!((audited_frames(&app), last_frame(&app, "draw")), (5, 0));
}

fn the_frame_time_includes_rendering() {
    for is_audited in [false, true] {
        let mut app = App::new();
        app.add_plugins(FrameMemoryPlugin::default().with_warmup_frames(1));
        if is_audited {
            app.add_plugins(quiet());
        }
        add_renderer(&mut app, |_| thread::sleep(Duration::from_millis(50)));
        update(&mut app, 4);
        let report = app.world().resource::<FrameTelemetry>().report();
        let summary = report.summary().unwrap();
        assert!(summary.mean_ms >= 50.0, "{summary:?}");
        let page = HtmlReport::new("").with_run("", &report).to_string();
        let headline = format!("Mean frame</span><strong>{:.2} ms", summary.mean_ms);
        assert!(page.contains(&headline));
    }
}

fn exit(world: &mut World) {
    world.write_message(AppExit::Success);
}

fn saved(stem: &Path) -> Report {
    let page = fs::read_to_string(stem.with_added_extension("html")).unwrap();
    assert!(page.contains("Live heap"));
    Report::from_json(&fs::read_to_string(stem.with_added_extension("json")).unwrap()).unwrap()
}

fn the_report_is_saved_however_the_app_exits() {
    let endings: [fn(&mut App); 4] = [
        // A closed window.
        |app| {
            app.add_systems(Last, exit);
            add_renderer(app, |_| ());
        },
        // A render error.
        |app| add_renderer(app, exit),
        // The macOS menu, which sends no message and empties the world.
        |app| {
            app.set_runner(|mut app| {
                app.update();
                app.world_mut().clear_all();
                AppExit::Success
            });
        },
        // A runner that just returns.
        |_| (),
    ];
    for (ending, is_audited) in endings.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let folder = tempfile::tempdir().unwrap();
        let stem = folder.path().join("new folder/run 1.5");
        let mut app = App::new();
        if is_audited {
            let plugin = quiet();
            app.add_plugins(plugin.with_call_sites().with_report(&stem));
            app.add_plugins(FrameMemoryPlugin::default());
        } else {
            let page = stem.with_added_extension("html");
            app.add_plugins(FrameMemoryPlugin::default().with_report(page));
        }
        app.add_systems(Update, main_pass).set_runner(|mut app| {
            app.update();
            AppExit::Success
        });
        ending(&mut app);
        app.run();

        let report = saved(&stem);
        assert_eq!((report.frames, report.audit.is_some()), (1, is_audited));
        assert!(report.arenas().count() > 0);
        if let Some(audit) = report.audit {
            assert!(audit.system("main_pass").unwrap().sites[0].total >= 30);
        }
    }
}

fn an_exit_during_extraction_prints_the_table() {
    let printed = in_a_child("an_exit_during_extraction_prints_the_table", &[], || {
        let mut app = App::new();
        app.add_plugins(AllocationAuditPlugin::default());
        add_renderer(&mut app, exit);
        app.update();
    });
    assert_eq!(
        printed
            .matches("Heap allocations a frame, over 1 frames")
            .count(),
        1
    );
    assert!(printed.contains("rendering::draw"), "{printed}");
}

fn a_report_that_cannot_be_saved_says_why() {
    let printed = in_a_child("a_report_that_cannot_be_saved_says_why", &[], || {
        let file = tempfile::NamedTempFile::new().unwrap();
        let plugin = FrameMemoryPlugin::default().with_report(file.path().join("memory"));
        App::new().add_plugins(plugin).update();
    });
    assert!(
        printed.starts_with("Cannot save the memory report at") && printed.lines().count() == 1,
        "{printed}"
    );
}
