//! The gate over generated games, as Bevy apps with states, entities, observers and assets.
//!
//! `GAMES=1000 cargo test --release -p bevy_frame_memory --features assets --test counted generated`
//! runs the full set.

use std::{collections::VecDeque, mem};

use bevy_app::prelude::*;
use bevy_asset::prelude::*;
use bevy_ecs::{prelude::*, system::ScheduleSystem};
use bevy_frame_memory::{
    GateError,
    frame_telemetry::{Census, FindingKind},
    prelude::*,
};
use bevy_state::{app::StatesPlugin, prelude::*};
use games::{Game, When, spread};

use crate::{audit, census::Screen};

trials![generated_games_fail_the_gate_only_if_they_leak,];

/// The part of the play that has passed.
#[derive(Resource, Default)]
struct Part(f64);

#[derive(Component)]
struct Shot(u64);

#[derive(Component)]
struct Wall;

#[derive(Asset, bevy_reflect::TypePath)]
struct Sound(Vec<u8>);

#[derive(Event)]
struct Hit;

fn add<M>(
    app: &mut App,
    name: &str,
    when: When,
    system: impl SystemParamFunction<M, In = (), Out = ()>,
) where
    M: 'static,
{
    let system: ScheduleSystem =
        Box::new(IntoSystem::into_system(system).with_name(name.to_owned()));
    match when {
        When::Entry => app.add_systems(OnEnter(Screen::Level), system),
        When::Playing => app.add_systems(Update, system.run_if(in_state(Screen::Level))),
        When::Exit => app.add_systems(OnExit(Screen::Level), system),
    };
}

fn add_ordinary_things(app: &mut App, game: &mut Game) {
    let mut rng = game.rng.fork();
    add(
        app,
        "game::build",
        When::Entry,
        move |mut commands: Commands| {
            commands
                .spawn_batch((0..rng.usize(20..200)).map(|_| (Wall, DespawnOnExit(Screen::Level))));
        },
    );
    let (mut rng, mut shots, mut now) = (game.rng.fork(), VecDeque::new(), 0);
    let life = spread(&mut rng, 2.0, 200.0) as u64;
    add(
        app,
        "game::shoot",
        When::Playing,
        move |mut commands: Commands, all: Query<&Shot>| {
            now += 1;
            shots.extend((0..rng.usize(..4)).map(|_| commands.spawn(Shot(now + life)).id()));
            while let Some(shot) = shots.pop_front_if(|it| all.get(*it).is_ok_and(|it| it.0 <= now))
            {
                commands.entity(shot).despawn();
            }
        },
    );
    let (mut rng, mut music) = (game.rng.fork(), Vec::new());
    add(
        app,
        "game::compose",
        When::Entry,
        move |mut sounds: ResMut<Assets<Sound>>| {
            music.clear();
            music.push(sounds.add(Sound(Vec::with_capacity(rng.usize(1 << 20..4 << 20)))));
        },
    );
    let (mut rng, mut recent) = (game.rng.fork(), VecDeque::new());
    add(
        app,
        "game::mix",
        When::Playing,
        move |mut sounds: ResMut<Assets<Sound>>| {
            recent.extend(
                (rng.u8(..8) == 0)
                    .then(|| sounds.add(Sound(Vec::with_capacity(rng.usize(..50_000))))),
            );
            (recent.len() > 12).then(|| recent.pop_front());
        },
    );
}

fn add_a_leak_of_things(app: &mut App, game: &mut Game) -> &'static str {
    let mut rng = game.rng.fork();
    let start = if rng.bool() { 0.0 } else { 0.9 * rng.f64() };
    let chance = spread(&mut rng, 30.0, 3000.0) / (game.played_frames() * (1.0 - start));
    let kind = rng.usize(..if game.levels.len() >= 5 { 5 } else { 2 });
    let mut times = move |part: &Part| {
        if part.0 >= start {
            (chance + rng.f64()) as usize
        } else {
            0
        }
    };
    let lose =
        |sounds: &mut Assets<Sound>| mem::forget(sounds.add(Sound(Vec::with_capacity(30_000))));
    match kind {
        0 => add(
            app,
            "game::leak",
            When::Playing,
            move |mut commands: Commands, part: Res<Part>| {
                (0..times(&part)).for_each(|_| _ = commands.spawn(Shot(u64::MAX)));
            },
        ),
        1 => add(
            app,
            "game::leak",
            When::Playing,
            move |mut sounds: ResMut<Assets<Sound>>, part: Res<Part>| {
                (0..times(&part)).for_each(|_| lose(&mut sounds));
            },
        ),
        2 => add(app, "game::leak", When::Entry, |mut commands: Commands| {
            _ = commands.spawn(Wall)
        }),
        3 => add(app, "game::leak", When::Entry, |mut commands: Commands| {
            _ = commands.add_observer(|_: On<Hit>| ())
        }),
        _ => add(
            app,
            "game::leak",
            When::Entry,
            move |mut sounds: ResMut<Assets<Sound>>| lose(&mut sounds),
        ),
    }
    [
        "entities",
        "assets",
        "an entity a level",
        "an observer a level",
        "an asset a level",
    ][kind]
}

fn play(seed: u64, longest: f64) -> (Option<&'static str>, Vec<String>) {
    let (mut game, mut app) = (Game::new(seed, longest), App::new());
    app.add_plugins((AssetPlugin::default(), StatesPlugin))
        .init_state::<Screen>()
        .init_resource::<Part>()
        .init_asset::<Sound>()
        .measure_asset(|sound: &Sound| sound.0.capacity())
        .add_systems(OnEnter(Screen::Menu), || ());
    let leak = match seed % 4 {
        0 => Some(game.add_a_leak()),
        2 => Some(add_a_leak_of_things(&mut app, &mut game)),
        _ => None,
    };
    add_ordinary_things(&mut app, &mut game);
    for mut system in mem::take(&mut game.systems) {
        add(
            &mut app,
            &system.name,
            system.when,
            move |part: Res<Part>| (system.run)(part.0),
        );
    }

    let screens = game
        .levels
        .iter()
        .flat_map(|&(level, menu)| [(Screen::Level, level), (Screen::Menu, menu.max(1))]);
    let mut screens: Vec<_> = screens.collect();
    game.rng.bool().then(|| screens.pop());
    let frames = screens.iter().map(|it| it.1).sum();
    let script = [(Screen::Menu, 10)].into_iter().chain(screens);
    let mut script = script.flat_map(|(screen, frames)| (0..frames).map(move |_| screen));
    let (mut shown, step) = (Screen::Menu, 1.0 / game.played_frames());
    let verdict = AllocationGate::new(frames)
        .with_no_leaks()
        .run_with(&mut app, |app| {
            let screen = script.next().unwrap();
            if mem::replace(&mut shown, screen) != screen {
                app.world_mut()
                    .resource_mut::<NextState<Screen>>()
                    .set(screen);
            }
            app.world_mut().resource_mut::<Part>().0 +=
                if screen == Screen::Level { step } else { 0.0 };
            app.update();
        });

    let report = audit(&app).snapshot();
    let leaks = report
        .findings()
        .into_iter()
        // `DespawnOnExit` really does leak these.
        .filter(|it| it.kind == FindingKind::Leak && it.name != Census::LOST_IDS);
    let rows = &report.audit.as_ref().unwrap().rows;
    let blamed = leaks.flat_map(|leak| match leak.rows[..] {
        [] => vec![leak.name],
        _ => leak
            .rows
            .iter()
            .map(|&row| rows[row].name.clone())
            .collect(),
    });
    let blamed: Vec<_> = blamed.collect();
    match verdict {
        Err(GateError::OverBudget { .. }) => assert!(!blamed.is_empty()),
        Err(GateError::Inconclusive(_)) => return (leak, vec!["inconclusive".to_owned()]),
        other => assert!(other.is_ok() && blamed.is_empty(), "{other:?}"),
    }
    (leak, blamed)
}

fn generated_games_fail_the_gate_only_if_they_leak() {
    games::judge(12, play);
}
