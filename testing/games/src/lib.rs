//! Seeded games whose truth is known: one leak or none, among rings, caches, pools and levels.
#![expect(missing_debug_implementations, reason = "a system is a closure")]

use std::{
    collections::VecDeque,
    env,
    hint::black_box,
    sync::{Arc, Mutex},
};

use fastrand::Rng;

/// The moments at which a system can run. In a menu, none does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// As a level begins.
    Entry,
    /// In each frame of a level.
    Playing,
    /// As a level ends.
    Exit,
}

/// One of a game's systems.
pub struct System {
    /// Its path.
    pub name: String,
    /// When it runs.
    pub when: When,
    /// Takes the part of the play that has passed, from 0 to 1.
    pub run: Box<dyn FnMut(f64) + Send + Sync>,
}

/// A game, before it is played.
pub struct Game {
    /// The source of any further choices.
    pub rng: Rng,
    /// The frames of each level, and of the menu after it.
    pub levels: Vec<(u64, u64)>,
    /// In the order in which they run.
    pub systems: Vec<System>,
}

fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

/// A number of which each power of two in the range is as likely.
pub fn spread(rng: &mut Rng, least: f64, most: f64) -> f64 {
    least * (most / least).powf(rng.f64())
}

impl Game {
    /// A game with no leak, of 1,000 to `longest` frames.
    pub fn new(seed: u64, longest: f64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (frames, count) = (
            spread(&mut rng, 1000.0, longest),
            spread(&mut rng, 1.0, 60.0) as u64,
        );
        let mut level = || {
            let length = frames / count as f64 * (0.6 + 0.8 * rng.f64());
            (length as u64, (length * 0.2 * rng.f64()) as u64)
        };
        let levels = (0..count).map(|_| level()).collect();
        let systems = Vec::new();
        let mut game = Self {
            rng,
            levels,
            systems,
        };
        game.add_ordinary_play();
        game
    }

    /// The frames of all its levels.
    pub fn played_frames(&self) -> f64 {
        self.levels.iter().map(|level| level.0 as f64).sum()
    }

    fn add(&mut self, name: &str, when: When, run: impl FnMut(f64) + Send + Sync + 'static) {
        let (name, run) = (format!("game::{name}"), Box::new(run));
        self.systems.push(System { name, when, run });
    }

    fn add_ordinary_play(&mut self) {
        let (frames, size) = (
            self.played_frames(),
            spread(&mut self.rng, 64.0, 16384.0) as usize,
        );
        let (mut rng, mut ring) = (self.rng.fork(), VecDeque::new());
        let len = spread(&mut rng, 10.0, (frames / 3.0).min(5000.0)) as usize;
        self.add("ring", When::Playing, move |_| {
            ring.push_back(block(rng.usize(size..2 * size)));
            (ring.len() > len).then(|| ring.pop_front());
        });

        let (mut rng, mut cache) = (self.rng.fork(), Vec::new());
        let (start, entries) = (0.3 * rng.f64(), rng.usize(10..500));
        let fills_in = 0.02 + 0.3 * rng.f64();
        self.add("cache", When::Playing, move |part| {
            let wanted = ((part - start) / fills_in).clamp(0.0, 1.0) * entries as f64;
            cache.resize_with(wanted as usize, || block(4 * size));
        });

        let (mut rng, mut memo) = (self.rng.fork(), [const { None }; 200]);
        let asks = 200.0 / (frames * spread(&mut rng, 0.005, 0.1));
        self.add("memo", When::Playing, move |_| {
            for _ in 0..(asks + rng.f64()) as usize {
                memo[rng.usize(..200)].get_or_insert_with(|| block(size));
            }
        });

        let (mut rng, mut pool) = (self.rng.fork(), Vec::with_capacity(300));
        self.add("pool", When::Playing, move |_| {
            let is_born = rng.usize(..300) >= pool.len();
            pool.resize_with(
                if is_born {
                    pool.len() + 1
                } else {
                    pool.len() - 1
                },
                || block(size),
            );
        });

        let (mut rng, mut scratch) = (self.rng.fork(), Vec::<u8>::new());
        self.add("scratch", When::Playing, move |_| {
            scratch.reserve(block(rng.usize(1..1 + 20 * size)).capacity());
        });

        let (mut rng, level) = (self.rng.fork(), Arc::new(Mutex::new(Vec::new())));
        let (loaded, trail) = (level.clone(), level.clone());
        self.add("load", When::Entry, move |_| {
            (loaded.lock().unwrap()).extend((0..rng.usize(20..40)).map(|_| block(1 << 20)));
        });
        // Marks that pile up through a level, and go with it.
        if self.levels.len() >= 3 {
            let (mut rng, chance) = (self.rng.fork(), (2000.0 / frames).min(1.0));
            self.add("mark", When::Playing, move |_| {
                (trail.lock().unwrap()).extend((rng.f64() < chance).then(|| block(size)));
            });
        }
        self.add("unload", When::Exit, move |_| {
            *level.lock().unwrap() = Vec::new()
        });
    }

    /// Plants a leak of at least 256 KiB in systems whose names start with `leak`, and says which.
    pub fn add_a_leak(&mut self) -> &'static str {
        let (mut rng, frames) = (self.rng.fork(), self.played_frames());
        let (total, mut kept) = (spread(&mut rng, 262_144.0, 3e7), Vec::new());
        let start = if rng.bool() { 0.0 } else { 0.9 * rng.f64() };
        let per_frame = total / (frames * (1.0 - start));
        match rng.usize(..if self.levels.len() >= 5 { 7 } else { 5 }) {
            0 => {
                let size = per_frame as usize + 1;
                self.add("leak", When::Playing, move |part| {
                    kept.extend((part >= start).then(|| block(size)));
                });
                "steady"
            }
            1 => {
                let events = spread(&mut rng, 20.0, 200.0);
                let chance = events * per_frame / total;
                self.add("leak", When::Playing, move |part| {
                    let happens = part >= start && rng.f64() < chance;
                    kept.extend(happens.then(|| block((total / events) as usize)));
                });
                "now and then"
            }
            2 => {
                let mut list = Vec::<u8>::new();
                self.add("leak", When::Playing, move |part| {
                    list.reserve(((part - start).max(0.0) * frames * per_frame) as usize);
                });
                "one vector"
            }
            3 => {
                let list = Arc::new(Mutex::new((0.0, Vec::<u8>::new())));
                for name in ["leak_a", "leak_b", "leak_c"] {
                    let list = list.clone();
                    self.add(name, When::Playing, move |part| {
                        let (len, list) = &mut *list.lock().unwrap();
                        *len += if part >= start { per_frame / 3.0 } else { 0.0 };
                        list.reserve((*len as usize).next_power_of_two());
                    });
                }
                "a shared vector"
            }
            4 => {
                let (size, mut ring) = (per_frame as usize + 1, VecDeque::new());
                self.add("leak", When::Playing, move |part| {
                    ring.push_back(block(rng.usize(1..1 << 20)));
                    (ring.len() > 30).then(|| ring.pop_front());
                    kept.extend((part >= start).then(|| black_box(vec![0_u8; size])));
                });
                "beside a ring"
            }
            5 => {
                self.add("leak", When::Entry, move |_| kept.push(block(1 << 20)));
                "in each level"
            }
            _ => {
                let mut level = Vec::new();
                self.add("leak", When::Entry, move |_| {
                    let next = black_box(vec![0_u8; rng.usize(20 << 20..40 << 20)]);
                    drop(std::mem::replace(&mut level, next));
                    kept.push(black_box(vec![0_u8; 1 << 20]));
                });
                "beside a level's data"
            }
        }
    }
}

/// Has `play` play each seed, up to a longest number of frames. It gives the kind of leak that it
/// planted, if any, and the systems that were blamed. Those of a planted leak start with `game::leak`.
///
/// `GAMES` sets how many there are, in place of `quick`. `FIRST_SEED` and `LONGEST` then default to 0,
/// and to an hour at 60 frames a second.
///
/// # Panics
///
/// If over 2% of leaks are missed, or over 1% of games get a leak that they do not have.
pub fn judge(quick: u64, mut play: impl FnMut(u64, f64) -> (Option<&'static str>, Vec<String>)) {
    let setting = |name| {
        env::var(name)
            .ok()
            .map(|value| value.parse::<u64>().unwrap())
    };
    let (games, first) = (
        setting("GAMES").unwrap_or(quick),
        setting("FIRST_SEED").unwrap_or(0),
    );
    let longest = setting("LONGEST").unwrap_or(setting("GAMES").map_or(2000, |_| 216_000));
    let (mut missed, mut wronged) = (Vec::new(), Vec::new());
    for seed in first..first + games {
        let (leak, blamed) = play(seed, longest as f64);
        let (right, wrong): (Vec<_>, Vec<_>) = blamed
            .into_iter()
            .partition(|name| name.starts_with("game::leak"));
        missed.extend(leak.filter(|_| right.is_empty()).map(|kind| (seed, kind)));
        wronged.extend((!wrong.is_empty()).then_some((seed, wrong)));
    }
    let outcome = format!("of {games} games, missed {missed:?}, and wrongly blamed {wronged:?}");
    println!("{outcome}");
    assert!(
        100 * missed.len().max(wronged.len()) as u64 <= games,
        "{outcome}"
    );
}
