//! `SerialExecutorPlugin`.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use bevy_app::prelude::*;
use bevy_ecs::{prelude::*, schedule::MainThreadExecutor, system::NonSendMarker};
use bevy_frame_memory::prelude::*;
use rayon::prelude::*;

use crate::*;

trials![
    one_line_takes_every_executor_allocation_out_of_both_worlds,
    a_schedule_that_is_made_later_is_taken_over,
    an_excepted_schedule_keeps_its_executor,
    systems_stay_on_the_main_thread_and_rayon_makes_no_heap_call,
    only_extraction_leaves_its_commands_unapplied,
    a_pipelined_renderers_non_send_system_runs_on_the_main_thread,
    a_non_send_system_on_the_main_thread_costs_no_heap_call,
    rayons_threads_get_arenas_whichever_plugin_comes_first,
];

fn idle() {}

fn with_idle_systems(mut app: App) -> App {
    let mut render = render_app();
    render.add_systems(Render, (idle, idle));
    render.add_systems(ExtractSchedule, idle);
    app.insert_sub_app(RenderApp, render);
    app.add_systems(Update, (idle, idle))
        .add_systems(Last, idle);
    app.finish();
    app
}

fn one_line_takes_every_executor_allocation_out_of_both_worlds() {
    assert!(steady_heap_calls(&mut with_idle_systems(App::new())) > 1000);
    assert_eq!(steady_heap_calls(&mut with_idle_systems(game())), 0);
}

fn a_schedule_that_is_made_later_is_taken_over() {
    let mut app = with_idle_systems(game());
    app.update();
    app.add_systems(PostUpdate, idle);
    app.sub_app_mut(RenderApp).add_systems(Update, idle);
    app.sub_app_mut(RenderApp)
        .add_systems(Render, |world: &mut World| world.run_schedule(Update));
    assert_eq!(steady_heap_calls(&mut app), 0);
}

fn an_excepted_schedule_keeps_its_executor() {
    let mut app = App::new();
    app.add_plugins(serial().except(Update));
    assert!(steady_heap_calls(&mut with_idle_systems(app)) > 0);
}

fn systems_stay_on_the_main_thread_and_rayon_makes_no_heap_call() {
    let (mut app, main) = (game(), thread::current().id());
    app.add_systems(Update, move || {
        assert_eq!(thread::current().id(), main);
        assert_eq!(rayon::current_num_threads(), THREADS);
        assert_eq!((0..1000u32).into_par_iter().sum::<u32>(), 499_500);
    });
    assert_eq!(steady_heap_calls(&mut app), 0);
}

fn only_extraction_leaves_its_commands_unapplied() {
    #[derive(Resource)]
    struct Extracted;
    #[derive(Resource)]
    struct Rendered;

    let (mut app, mut render) = (game(), render_app());
    render.add_systems(ExtractSchedule, |mut commands: Commands| {
        commands.insert_resource(Extracted);
    });
    render.edit_schedule(ExtractSchedule, |it| _ = it.set_apply_final_deferred(false));
    render.add_systems(Render, |mut commands: Commands| {
        commands.insert_resource(Rendered);
    });
    app.insert_sub_app(RenderApp, render);
    app.finish();
    app.update();
    let world = app.sub_app(RenderApp).world();
    assert!(world.contains_resource::<Rendered>() && !world.contains_resource::<Extracted>());
}

fn a_pipelined_renderers_non_send_system_runs_on_the_main_thread() {
    static RAN_ON_MAIN: AtomicBool = AtomicBool::new(false);
    let (mut app, mut render, main) = (game(), render_app(), thread::current().id());
    render.add_systems(Render, move |_: NonSendMarker| {
        RAN_ON_MAIN.store(thread::current().id() == main, SeqCst);
    });
    app.insert_sub_app(RenderApp, render);
    app.finish();

    let (mut render, executor) = (
        app.remove_sub_app(RenderApp).unwrap(),
        MainThreadExecutor::new(),
    );
    render.insert_resource(executor.clone());
    render.extract(app.world_mut());
    // A first run on the main thread must not settle the matter.
    render.update();
    assert!(RAN_ON_MAIN.swap(false, SeqCst));
    let rendering = thread::spawn(move || render.update());
    while !rendering.is_finished() {
        executor.0.ticker().unwrap().try_tick();
        thread::yield_now();
    }
    assert!(RAN_ON_MAIN.load(SeqCst));
}

fn a_non_send_system_on_the_main_thread_costs_no_heap_call() {
    let mut app = game();
    app.init_resource::<MainThreadExecutor>()
        .add_systems(Update, |_: NonSendMarker| ());
    assert_eq!(steady_heap_calls(&mut app), 0);
}

fn rayons_threads_get_arenas_whichever_plugin_comes_first() {
    let workers = |add: fn(&mut App)| {
        let count = move || {
            let mut app = App::new();
            add(&mut app);
            app.update();
            app.world().resource::<FrameMemory>().workers()
        };
        // A new thread, because this one is in a pool already.
        thread::spawn(count).join().unwrap()
    };
    let alone = workers(|app| _ = app.add_plugins(memory()));
    let first = workers(|app| _ = app.add_plugins((memory(), serial())));
    let last = workers(|app| _ = app.add_plugins((serial(), memory())));
    assert_eq!(
        [alone, first, last],
        [THREADS + 1, 2 * THREADS, 2 * THREADS]
    );
}
