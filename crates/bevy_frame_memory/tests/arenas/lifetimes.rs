//! Two frames, the fixed tick and sub-apps.

use std::sync::mpsc::channel;
use std::{thread, time::Duration};

use bevy_app::{MainSchedulePlugin, prelude::*};
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;
use bevy_time::{Fixed, Time, TimePlugin, TimeUpdateStrategy};

use crate::*;

trials![
    the_longer_lifetimes_are_off_unless_asked_for,
    two_frame_data_is_there_in_this_update_and_the_next,
    a_list_from_a_30_hz_step_is_there_in_every_update,
    each_fixed_step_ends_the_last_ones_data,
    a_pause_keeps_the_last_steps_data_and_none_from_updates,
    a_sub_apps_data_lasts_from_extraction_through_its_update,
    a_sub_app_may_get_its_extract_function_after_the_plugin,
    a_sub_app_with_the_main_schedules_keeps_its_extracted_data,
    a_sub_app_on_its_own_thread_needs_no_extra_arena,
    a_pipelined_renderers_thread_is_counted_up_front,
];

#[derive(Resource, Default)]
struct Handles(Vec<FrameHandle<[u32]>>);

/// How many handles yielded their data, each time that a system looked.
#[derive(Resource, Default)]
struct Live(Vec<usize>);

pub fn lasting() -> FrameMemoryPlugin {
    (memory().with_two_frame_capacity(4096)).with_fixed_tick_capacity(4096)
}

/// An app at 60 frames a second, with fixed steps at `hz`.
pub fn timed(hz: f64) -> App {
    let mut app = App::new();
    let frame = Duration::from_nanos(16_666_667);
    app.add_plugins((TimePlugin, lasting()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(frame))
        .insert_resource(Time::<Fixed>::from_hz(hz))
        .init_resource::<Handles>()
        .init_resource::<Live>();
    app
}

macro_rules! systems {
    ($memory:ty) => {
        (
            |memory: Res<$memory>, mut handles: ResMut<Handles>| {
                handles.0.push(memory.share(|arena| arena.collect(1..4)));
            },
            |memory: Res<$memory>, handles: Res<Handles>, mut live: ResMut<Live>| {
                let lists = handles.0.iter().filter_map(|&handle| memory.get(handle));
                live.0
                    .push(lists.inspect(|list| assert_eq!(list, &[1, 2, 3])).count());
            },
        )
    };
}

fn live(world: &World) -> &[usize] {
    &world.resource::<Live>().0
}

fn the_longer_lifetimes_are_off_unless_asked_for() {
    let app = game();
    assert!(!app.world().contains_resource::<TwoFrameMemory>());
    assert!(!app.world().contains_resource::<FixedTickMemory>());
}

fn two_frame_data_is_there_in_this_update_and_the_next() {
    let (mut app, (share, look)) = (timed(60.0), systems!(TwoFrameMemory));
    app.add_systems(First, look)
        .add_systems(Update, share)
        .add_systems(Last, look);
    (0..4).for_each(|_| app.update());
    assert_eq!(live(app.world()), [0, 1, 1, 2, 1, 2, 1, 2]);
}

fn a_list_from_a_30_hz_step_is_there_in_every_update() {
    let (mut app, (share, look)) = (timed(30.0), systems!(FixedTickMemory));
    app.add_systems(FixedUpdate, share)
        .add_systems(Update, look);
    (0..122).for_each(|_| app.update());
    assert_eq!(app.world().resource::<Handles>().0.len(), 60);
    // The first step is in the third update.
    assert_eq!(live(app.world())[2..], [1; 120]);
}

fn each_fixed_step_ends_the_last_ones_data() {
    let (mut app, (share, look)) = (timed(200.0), systems!(FixedTickMemory));
    app.add_systems(FixedFirst, look)
        .add_systems(FixedUpdate, share)
        .add_systems(FixedLast, look);
    (0..3).for_each(|_| app.update());
    assert_eq!(live(app.world()), [0, 1].repeat(6));
}

fn a_pause_keeps_the_last_steps_data_and_none_from_updates() {
    let (mut app, (share, look)) = (timed(60.0), systems!(FixedTickMemory));
    app.add_plugins(serial()).add_systems(FixedUpdate, share);
    (0..5).for_each(|_| app.update());
    (app.world_mut().resource_mut::<Time<bevy_time::Virtual>>()).pause();
    let fill = |tick: Res<FixedTickMemory>| _ = tick.local().alloc([0_u8; 1000]);
    app.add_systems(Update, (fill, share, look).chain());
    (0..1000).for_each(|_| app.update());
    assert_eq!(live(app.world()), [2; 1000]);
    let report = app.world().resource::<FrameTelemetry>().report();
    let highest = report.gauges.iter().map(|gauge| gauge.peak).max();
    assert!((1000..1100).contains(&highest.unwrap()), "{report}");
}

/// Shares a list in extraction and in the update, and looks after each.
fn fill(render: &mut SubApp, update: impl ScheduleLabel) {
    let (share, look) = systems!(FrameMemory);
    (render.init_resource::<Handles>().init_resource::<Live>())
        .add_systems(ExtractSchedule, (share, look).chain())
        .add_systems(update, (share, look).chain());
}

fn assert_lasts_one_update(mut app: App, render: SubApp, finish: bool) {
    app.insert_sub_app(RenderApp, render);
    if finish {
        app.finish();
    }
    (0..3).for_each(|_| app.update());
    assert_eq!(live(app.sub_app(RenderApp).world()), [1, 2].repeat(3));
}

fn a_sub_apps_data_lasts_from_extraction_through_its_update() {
    for (app, finish) in [(game(), true), (game(), false), (App::new(), true)] {
        let mut render = render_app();
        fill(render.add_plugins(memory()), Render);
        assert_lasts_one_update(app, render, finish);
    }
}

fn a_sub_app_may_get_its_extract_function_after_the_plugin() {
    let mut render = render_app();
    fill(render.add_plugins(memory()), Render);
    render.set_extract(|_, own| own.run_schedule(ExtractSchedule));
    assert_lasts_one_update(game(), render, true);
}

fn a_sub_app_with_the_main_schedules_keeps_its_extracted_data() {
    let mut render = SubApp::new();
    render.update_schedule = Some(Main.intern());
    fill(render.add_plugins((MainSchedulePlugin, memory())), Update);
    render.set_extract(|_, own| own.run_schedule(ExtractSchedule));
    assert_lasts_one_update(game(), render, true);
}

/// Has every thread of the compute pool, and this one, take an arena.
fn claim_on_every_thread(frame: &FrameMemory) {
    let pool = bevy_tasks::ComputeTaskPool::get();
    let barrier = std::sync::Barrier::new(THREADS);
    frame.local().alloc(0u8);
    pool.scope_with_executor(false, None, |scope| {
        for _ in 0..THREADS {
            scope.spawn(async {
                frame.local().alloc(0u8);
                barrier.wait();
            });
        }
    });
}

/// Runs `test` on a thread that is in no rayon pool, so that none adds to the count.
fn outside_rayon(test: fn()) {
    thread::spawn(test).join().unwrap();
}

fn a_sub_app_on_its_own_thread_needs_no_extra_arena() {
    outside_rayon(|| {
        let (mut app, mut render) = (App::new(), render_app());
        fill(render.add_plugins(memory()), Render);
        app.add_plugins(memory());
        let ((to_renderer, from_app), (to_app, from_renderer)) = (channel::<SubApp>(), channel());
        to_app.send(render).unwrap();
        let renderer = thread::spawn(move || {
            for mut render in from_app {
                render.update();
                claim_on_every_thread(render.world().resource());
                to_app.send(render).unwrap();
            }
        });
        for _ in 0..20 {
            app.update();
            let mut render = from_renderer.recv().unwrap();
            render.extract(app.world_mut());
            claim_on_every_thread(render.world().resource());
            to_renderer.send(render).unwrap();
        }
        drop(to_renderer);
        renderer.join().unwrap();
        let render = from_renderer.recv().unwrap();
        assert_eq!(live(render.world()), [1, 2].repeat(20));
        assert_eq!(render.world().resource::<FrameMemory>().extra_arenas(), 0);
    });
}

fn a_pipelined_renderers_thread_is_counted_up_front() {
    #[derive(bevy_app::AppLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
    struct RenderExtractApp;

    outside_rayon(|| {
        let (mut before, mut after) = (App::new(), App::new());
        before.insert_sub_app(RenderExtractApp, SubApp::new());
        before.add_plugins(lasting());
        after.add_plugins(lasting());
        after.insert_sub_app(RenderExtractApp, SubApp::new());
        after.finish();
        for app in [before, after] {
            let frame = app.world().resource::<FrameMemory>();
            claim_on_every_thread(frame);
            thread::scope(|threads| _ = threads.spawn(|| _ = frame.local().alloc(0u8)));
            assert_eq!((frame.workers(), frame.extra_arenas()), (THREADS + 2, 0));
            assert_eq!(
                app.world().resource::<TwoFrameMemory>().workers(),
                THREADS + 2
            );
        }
    });
}
