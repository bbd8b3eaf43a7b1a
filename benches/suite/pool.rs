//! Projectiles in a pool, in slot maps, in a vector and in boxes.

use std::alloc::{GlobalAlloc, System};
use std::hint::black_box;

use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use fastrand::Rng;
use frame_memory::{Pool, PoolHandle};
use mimalloc::MiMalloc;
use slotmap::{DefaultKey, DenseSlotMap, SlotMap};

use crate::contenders::{Contender, Heap, HeapBox, MIMALLOC, OURS, SYSTEM, barrier};

const LIVE: usize = 4096;

/// The most frames that a projectile lasts.
const LONGEST_LIFE: u32 = 120;

const DENSE: &str = "`DenseSlotMap`";
const SPARSE: &str = "`SlotMap`";
const VEC: &str = "`Vec`";

/// 32 bytes.
#[derive(Clone, Copy)]
struct Projectile {
    position: [f32; 3],
    velocity: [f32; 3],
    frames_left: u32,
    damage: u32,
}

impl Projectile {
    #[inline(always)]
    fn fired(rng: &mut Rng) -> Self {
        Self {
            position: [0.0; 3],
            velocity: [1.0, 2.0, 3.0],
            frames_left: rng.u32(1..=LONGEST_LIFE),
            damage: 10,
        }
    }

    /// Moves it, and says whether it is still flying.
    #[inline(always)]
    fn fly(&mut self) -> bool {
        for (position, velocity) in self.position.iter_mut().zip(self.velocity) {
            *position += velocity * (1.0 / 60.0);
        }
        self.frames_left = self.frames_left.wrapping_sub(1);
        self.frames_left != 0
    }
}

trait Map {
    type Key: Copy;
    fn empty() -> Self;
    fn add(&mut self, projectile: Projectile) -> Self::Key;
    fn take(&mut self, key: Self::Key) -> Option<Projectile>;
    fn find(&self, key: Self::Key) -> Option<&Projectile>;
    fn all(&mut self) -> impl Iterator<Item = &mut Projectile>;
}

macro_rules! map {
    ($map:ty, $key:ty, |$this:ident, $projectile:ident| $add:expr) => {
        impl Map for $map {
            type Key = $key;

            fn empty() -> Self {
                Self::with_capacity(LIVE)
            }

            #[inline(always)]
            fn add(&mut self, $projectile: Projectile) -> $key {
                let $this = self;
                $add
            }

            #[inline(always)]
            fn take(&mut self, key: $key) -> Option<Projectile> {
                self.remove(key)
            }

            #[inline(always)]
            fn find(&self, key: $key) -> Option<&Projectile> {
                self.get(key)
            }

            #[inline(always)]
            fn all(&mut self) -> impl Iterator<Item = &mut Projectile> {
                self.values_mut().into_iter()
            }
        }
    };
}

type Ours = Pool<Projectile>;
type Dense = DenseSlotMap<DefaultKey, Projectile>;
type Sparse = SlotMap<DefaultKey, Projectile>;

map!(Ours, PoolHandle<Projectile>, |pool, new| pool
    .try_insert(new)
    .expect("the pool has room"));
map!(Dense, DefaultKey, |map, new| map.insert(new));
map!(Sparse, DefaultKey, |map, new| map.insert(new));

/// A full map, which is `SlotMap`'s best case, and its keys.
struct Scene<M: Map> {
    map: M,
    keys: Box<[M::Key; LIVE]>,
    /// Random places in `keys`.
    picks: Vec<u16>,
    spare: Projectile,
}

impl<M: Map> Scene<M> {
    fn new() -> Self {
        let (mut map, mut rng) = (M::empty(), Rng::with_seed(1));
        let mut scene = Self {
            keys: Box::new(std::array::from_fn(|_| {
                map.add(Projectile::fired(&mut rng))
            })),
            map,
            picks: (0..LIVE).map(|_| rng.u16(..LIVE as u16)).collect(),
            spare: Projectile::fired(&mut rng),
        };
        scene.churn();
        scene
    }

    fn churn(&mut self) {
        for &pick in &self.picks {
            let key = &mut self.keys[usize::from(pick) % LIVE];
            black_box(self.map.take(*key).expect("the key is live").damage);
            *key = self.map.add(self.spare);
            barrier();
        }
    }

    fn look_up(&mut self) {
        let mut damage = 0u32;
        for &pick in &self.picks {
            barrier();
            let found = self.map.find(self.keys[usize::from(pick) % LIVE]);
            damage = damage.wrapping_add(found.expect("the key is live").damage);
        }
        black_box(damage);
    }

    fn iterate(&mut self) {
        fly_all(self.map.all());
    }
}

impl Scene<Ours> {
    /// A pool that has called `insert_recycling`, and so keeps its order of age.
    fn recycling() -> Self {
        let mut scene = Self::new();
        scene.map.remove(scene.keys[0]);
        scene.keys[0] = scene.map.insert_recycling(scene.spare).0;
        scene
    }
}

#[inline(always)]
fn fly_all<'a>(projectiles: impl Iterator<Item = &'a mut Projectile>) {
    projectiles.for_each(|projectile| _ = projectile.fly());
}

/// A row in which each map does the [`Scene`]'s `$work`.
macro_rules! row {
    ($name:literal, $work:ident) => {
        Row::new($name, LIVE)
            .with(OURS, |meter| {
                meter.measure(Scene::<Ours>::new(), Scene::$work)
            })
            .with(DENSE, |meter| {
                meter.measure(Scene::<Dense>::new(), Scene::$work)
            })
            .with(SPARSE, |meter| {
                meter.measure(Scene::<Sparse>::new(), Scene::$work)
            })
    };
}

pub fn handles_table() -> Table {
    Table {
        title: "Pool: handles",
        operation: "operation",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            row!("churn: remove one, insert one", churn),
            Row::new("the same, in a pool that recycles", LIVE)
                .with(OURS, |meter| {
                    meter.measure(Scene::recycling(), Scene::churn)
                })
                .with(DENSE, |meter| {
                    meter.measure(Scene::<Dense>::new(), Scene::churn)
                })
                .with(SPARSE, |meter| {
                    meter.measure(Scene::<Sparse>::new(), Scene::churn)
                }),
            row!("lookup", look_up),
        ],
        comparisons: vec![
            Comparison::ratio(Instructions, DENSE, &[DENSE]).gated(),
            Comparison::ratio(Nanoseconds, DENSE, &[DENSE]),
            Comparison::ratio(Nanoseconds, SPARSE, &[SPARSE]),
        ],
    }
}

pub fn iteration_table() -> Table {
    let vec = |meter: Meter| {
        let projectiles = Scene::<Ours>::new().map.values().to_vec();
        meter.measure(projectiles, |projectiles| fly_all(projectiles.iter_mut()));
    };
    Table {
        title: "Pool: iteration",
        operation: "value",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![row!("move every projectile", iterate).with(VEC, vec)],
        comparisons: vec![
            Comparison::ratio(Instructions, VEC, &[VEC]).gated(),
            Comparison::ratio(Nanoseconds, VEC, &[VEC]),
        ],
    }
}

/// A frame moves every projectile, removes the spent ones, and fires as many more.
pub fn boxes_table() -> Table {
    let row = |live| {
        Row::new(format!("{live} projectiles"), live)
            .with(OURS, move |meter| pooled(meter, live))
            .with(MIMALLOC, move |meter| boxed::<MiMalloc>(meter, live))
            .with(SYSTEM, move |meter| boxed::<System>(meter, live))
    };
    Table {
        title: "Pool against boxes",
        operation: "projectile and frame",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![row(LIVE), row(100_000)],
        comparisons: vec![
            Comparison::speedup("boxes from mimalloc", &[MIMALLOC]),
            Comparison::speedup("boxes from the system heap", &[SYSTEM]),
        ],
    }
}

/// Measures `frame` once every projectile has been replaced, as in a game that has run a while.
fn battle<S>(meter: Meter, mut projectiles: S, frame: impl Fn(&mut S, &mut Rng)) {
    let mut rng = Rng::with_seed(1);
    (0..2 * LONGEST_LIFE).for_each(|_| frame(&mut projectiles, &mut rng));
    meter.measure(projectiles, |projectiles| frame(projectiles, &mut rng));
}

fn pooled(meter: Meter, live: usize) {
    battle(meter, Pool::with_capacity(live), |pool, rng| {
        pool.retain(Projectile::fly);
        for _ in pool.len()..live {
            pool.add(Projectile::fired(rng));
        }
    });
}

fn boxed<G: GlobalAlloc + Default>(meter: Meter, live: usize) {
    let heap = Heap::<G>::prepared();
    battle(
        meter,
        Vec::with_capacity(live),
        |boxes: &mut Vec<HeapBox<Projectile, G>>, rng| {
            let mut index = 0;
            while let Some(projectile) = boxes.get_mut(index) {
                if projectile.fly() {
                    index += 1;
                } else {
                    boxes.swap_remove(index);
                }
            }
            boxes.resize_with(live, || heap.value(Projectile::fired(rng)));
        },
    );
}
