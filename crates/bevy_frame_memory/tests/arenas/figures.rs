//! Every set of arenas in the telemetry and the sizing report.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

use crate::lifetimes::{lasting, timed};
use crate::*;

trials![
    each_set_and_a_watched_shared_arena_are_in_the_report,
    a_frames_fixed_steps_add_up_and_none_is_counted_twice,
    a_sub_apps_arenas_work_under_the_gate,
];

#[derive(Resource)]
struct Paths(SharedArena);

fn with_every_set(mut app: App) -> App {
    let mut render = render_app();
    render.add_plugins(lasting()).add_systems(
        Render,
        |frame: Res<FrameMemory>, two: Res<TwoFrameMemory>| {
            frame.local().alloc([0u8; 300]);
            two.local().alloc([0u8; 400]);
        },
    );
    assert!(!render.world().contains_resource::<FixedTickMemory>());
    app.insert_sub_app(RenderApp, render);
    app.add_plugins(serial())
        .insert_resource(Paths(SharedArena::fixed(4096)))
        .watch_shared_arena("paths", |paths: &Paths| paths.0.stats())
        .add_systems(FixedUpdate, |tick: Res<FixedTickMemory>| {
            _ = tick.local().alloc([0u8; 200])
        })
        .add_systems(
            Update,
            |two: Res<TwoFrameMemory>, mut paths: ResMut<Paths>| {
                two.local().alloc([0u8; 100]);
                paths.0.reset();
                paths.0.alloc([0u8; 500]);
            },
        );
    app
}

fn each_set_and_a_watched_shared_arena_are_in_the_report() {
    let mut app = with_every_set(timed(30.0));
    app.finish();
    assert_eq!(steady_heap_calls(&mut app), 0);

    let report = app.world().resource::<FrameTelemetry>().report();
    let used = report.gauges.iter().filter(|gauge| gauge.peak > 0);
    let mut peaks: Vec<_> = used.map(|gauge| (gauge.peak, &*gauge.name)).collect();
    peaks.sort_unstable();
    let expected = [
        (100, "two-frame worker 0"),
        (200, "fixed tick worker 0"),
        (300, "RenderApp worker 0"),
        (400, "RenderApp two-frame worker 0"),
        (500, "paths"),
    ];
    assert_eq!(peaks, expected);
}

fn a_frames_fixed_steps_add_up_and_none_is_counted_twice() {
    // The peak, the spill and the allocations of five frames, whose steps each take 6,000 bytes and then 5,000.
    let figures = |hz| {
        let mut app = timed(hz);
        let step = |tick: Res<FixedTickMemory>, mut odd: Local<bool>| {
            *odd = !*odd;
            tick.local()
                .alloc_slice_fill_copy(if *odd { 6000 } else { 5000 }, 0u8);
        };
        app.add_plugins(serial()).add_systems(FixedUpdate, step);
        [(); 5].map(|()| {
            app.update();
            let telemetry = app.world().resource::<FrameTelemetry>();
            [
                "fixed tick worker 0 peak bytes",
                "fixed tick worker 0 spilled bytes",
                "arena allocations",
            ]
            .map(|name| {
                telemetry
                    .metrics()
                    .iter()
                    .find(|it| it.name == name)
                    .unwrap()
                    .last
            })
        })
    };
    assert_eq!(figures(125.0)[1..], [[6000, 11_000, 2]; 4]);
    assert_eq!(
        figures(30.0),
        [
            [0; 3],
            [0; 3],
            [6000, 6000, 1],
            [6000, 0, 0],
            [6000, 5000, 1]
        ]
    );
}

fn a_sub_apps_arenas_work_under_the_gate() {
    let mut app = with_every_set(timed(30.0));
    AllocationGate::new(50)
        .with_frame_budget(0)
        .run(&mut app)
        .unwrap();
    let render = app.sub_app(RenderApp).world();
    assert_eq!(
        render
            .resource::<FrameMemory>()
            .local()
            .stats()
            .max_peak_bytes,
        300
    );
}
