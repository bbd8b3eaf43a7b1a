//! The findings over generated games.
//!
//! `GAMES=1000 cargo test --release -p frame-telemetry --test counting generated` runs the full set.

use frame_telemetry::{Account, FindingKind, RowKind, Telemetry};
use games::{Game, System, When};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    trials![generated_games_get_a_leak_only_if_they_have_one,]
}

/// Plays the game, quitting in its last level or in the menu after it, and returns its leaks.
fn play(mut game: Game) -> Vec<String> {
    let mut telemetry = Telemetry::new(1).with_audit();
    let open = |system: &System| Account::open(&system.name, RowKind::System);
    let accounts: Vec<_> = game.systems.iter().map(open).collect();
    let (frames, mut played, quits_in_a_level) = (game.played_frames(), 0.0, game.rng.bool());
    let mut run = |when, part| {
        let systems = game.systems.iter_mut().zip(&accounts);
        for (system, account) in systems.filter(|it| it.0.when == when) {
            account.run(|| (system.run)(part));
        }
    };
    for (index, &(level, menu)) in game.levels.iter().enumerate() {
        run(When::Entry, played / frames);
        for _ in 0..level {
            played += 1.0;
            run(When::Playing, played / frames);
            telemetry.end_frame([]);
        }
        if index + 1 < game.levels.len() || !quits_in_a_level {
            run(When::Exit, played / frames);
            (0..menu).for_each(|_| _ = telemetry.end_frame([]));
        }
    }
    let leaks = telemetry.findings().into_iter();
    let leaks = leaks.filter(|it| it.kind == FindingKind::Leak);
    leaks.map(|it| it.name).collect()
}

fn generated_games_get_a_leak_only_if_they_have_one() {
    games::judge(50, |seed, longest| {
        let mut game = Game::new(seed, longest);
        ((seed % 2 == 0).then(|| game.add_a_leak()), play(game))
    });
}
