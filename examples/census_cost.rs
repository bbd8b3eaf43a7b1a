//! Times what a census and a saved report add to a frame, with 100,000 entities and 5,000 assets.
//!
//! `cargo run -p examples --example census_cost`

use std::{
    thread,
    time::{Duration, Instant},
};

use bevy_app::prelude::*;
use bevy_asset::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;
use bevy_reflect::TypePath;

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

const FRAMES: usize = 1000;
const FRAME: Duration = Duration::from_micros(16_667);

#[derive(Asset, TypePath)]
struct Sound(Vec<u8>);

#[derive(Component)]
struct Plays(#[expect(dead_code, reason = "it keeps the asset")] Handle<Sound>);

#[derive(Component)]
struct Tag<const N: usize>;

fn game(telemetry: FrameTelemetryPlugin) -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), AssetPlugin::default(), telemetry))
        .init_asset::<Sound>()
        .measure_asset(|sound: &Sound| sound.0.len());
    let world = app.world_mut();
    let mut sounds = world.resource_mut::<Assets<Sound>>();
    let sounds = Vec::from_iter((0..5000).map(|len| sounds.add(Sound(vec![0; len]))));
    let tags: [fn(&mut EntityWorldMut<'_>); 6] =
        [tag::<0>, tag::<1>, tag::<2>, tag::<3>, tag::<4>, tag::<5>];
    for (index, sound) in (0..100_000).zip(sounds.iter().cycle()) {
        let mut entity = world.spawn(Plays(sound.clone()));
        (0..6)
            .filter(|bit| index >> bit & 1 == 1)
            .for_each(|bit| tags[bit](&mut entity));
    }
    (0..10).for_each(|_| app.update());
    app
}

fn tag<const N: usize>(entity: &mut EntityWorldMut<'_>) {
    entity.insert(Tag::<N>);
}

fn main() -> std::io::Result<()> {
    let (folder, plain) = (tempfile::tempdir()?, FrameTelemetryPlugin::default);
    let mut games = [
        ("no census", plain()),
        ("a census", plain().with_census()),
        (
            "a census and a report",
            plain().with_report(folder.path().join("memory")),
        ),
    ]
    .map(|(name, telemetry)| (name, game(telemetry), Vec::with_capacity(FRAMES)));
    for _ in 0..FRAMES {
        for (_, app, times) in &mut games {
            thread::sleep(FRAME / 3);
            let start = Instant::now();
            app.update();
            times.push(start.elapsed());
        }
    }
    for (name, _, times) in &mut games {
        times.sort_unstable();
        let mean = times.iter().sum::<Duration>() / FRAMES as u32;
        println!(
            "{name}: mean {mean:.2?}, median {:.2?}, worst {:.2?}",
            times[FRAMES / 2],
            times[FRAMES - 1]
        );
    }
    Ok(())
}
