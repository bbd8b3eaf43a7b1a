//! The characters: what each decides to do, and where that takes it.

use std::f32::consts::TAU;

use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;
use fastrand::Rng;
use frame_telemetry::zone;
use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::{STEP, Streaming};
use crate::engine::animation::{Animator, Lower, Upper};

/// The crowd's field grows with it, at this many square metres each.
const AREA_EACH: f32 = 5.0;

const RUN_SPEED: f32 = 4.0;
const FRAMES_BETWEEN_SHOTS: u16 = 13;
const FLINCH_FRAMES: u16 = 20;

/// A member of the crowd, with its number. Unlike its `Entity`, the number depends on the scene alone.
#[derive(Component, Clone, Copy)]
pub struct Character(pub u32);

impl Character {
    /// The size of the cylinder that projectiles hit.
    pub const RADIUS: f32 = 0.35;
    pub const HEIGHT: f32 = 1.8;
}

#[derive(Component, Clone, Copy)]
pub struct Placement {
    /// Where its feet are.
    pub position: Vec3,
    /// A unit vector of x and z.
    pub facing: Vec2,
}

/// What its pose is made from.
#[derive(Component)]
pub struct Animation {
    pub animator: Animator,
    /// Speed, strafe and effort, which the blend trees take. Each eases towards its goal.
    pub parameters: Vec3,
}

/// What it has decided to do, and for how long.
#[derive(Component)]
pub struct Behaviour {
    goals: Vec3,
    /// Radians a frame.
    turn: f32,
    lower: Lower,
    upper: Upper,
    /// Frames until the lower and the upper body each pick another state.
    lower_frames: u16,
    upper_frames: u16,
    pub random: Rng,
}

impl Behaviour {
    fn new(random: Rng) -> Self {
        let mut behaviour = Self {
            goals: Vec3::ZERO,
            turn: 0.0,
            lower: Lower::Stand,
            upper: Upper::Relax,
            lower_frames: 0,
            upper_frames: 0,
            random,
        };
        behaviour.decide();
        behaviour
    }

    pub fn fires(&self) -> bool {
        self.upper == Upper::Attack && self.upper_frames.is_multiple_of(FRAMES_BETWEEN_SHOTS)
    }

    /// Interrupts whatever the upper body is doing or fading to.
    pub fn flinch(&mut self) {
        (self.upper, self.upper_frames) = (Upper::Flinch, FLINCH_FRAMES);
    }

    #[inline]
    fn decide(&mut self) {
        let random = &mut self.random;
        if self.lower_frames == 0 {
            (self.lower, self.lower_frames) = match random.u8(..10) {
                0..2 => (Lower::Stand, random.u16(30..180)),
                2..9 => (Lower::Move, random.u16(30..180)),
                _ => (Lower::Jump, 50),
            };
            let speed = if self.lower == Lower::Stand {
                0.0
            } else {
                random.f32()
            };
            self.goals = Vec3::new(speed, random.f32(), random.f32());
            self.turn = (random.f32() - 0.5) * 2.0 * STEP;
        }
        if self.upper_frames == 0 {
            self.upper = match random.u8(..10) {
                0..5 => Upper::Relax,
                5..7 => Upper::Aim,
                _ => Upper::Attack,
            };
            self.upper_frames = random.u16(10..150);
        }
    }
}

/// The characters' square field, which travels with the player and wraps at its edges.
#[derive(Resource)]
pub struct Crowd {
    pub len: usize,
    /// The length of the field's side, in metres.
    pub side: f32,
    seed: u64,
}

impl Crowd {
    pub fn new(len: usize, seed: u64) -> Self {
        Self {
            len,
            side: (len as f32 * AREA_EACH).sqrt(),
            seed,
        }
    }

    /// The components of each character, to spawn.
    pub fn characters(
        &self,
    ) -> impl Iterator<Item = (Character, Placement, Behaviour, Animation)> + use<> {
        let (mut random, side) = (Rng::with_seed(self.seed), self.side);
        (0..self.len as u32).map(move |number| {
            let mut random = random.fork();
            let placement = Placement {
                position: Vec3::new(random.f32() - 0.5, 0.0, random.f32() - 0.5) * side,
                facing: Vec2::from_angle(TAU * random.f32()),
            };
            let mut behaviour = Behaviour::new(random);
            let animation = Animation {
                animator: Animator::new(behaviour.lower, behaviour.upper, behaviour.random.f32()),
                parameters: behaviour.goals,
            };
            (Character(number), placement, behaviour, animation)
        })
    }
}

pub fn move_crowd(
    crowd: Res<Crowd>,
    mut characters: ParQuery<(&mut Behaviour, &mut Animation, &mut Placement)>,
) {
    let _zone = zone!("move crowd");
    let side = crowd.side;
    characters.par_for_each(|(mut behaviour, mut animation, mut placement)| {
        step(&mut behaviour, &mut animation, &mut placement, side);
    });
}

#[inline]
fn step(
    behaviour: &mut Behaviour,
    animation: &mut Animation,
    placement: &mut Placement,
    side: f32,
) {
    behaviour.decide();
    behaviour.lower_frames -= 1;
    behaviour.upper_frames -= 1;

    let Animation {
        animator,
        parameters,
    } = animation;
    // A fixed rate reaches the goal exactly. Exponential easing would leave tiny weights above zero,
    // whose clips would still be sampled.
    *parameters +=
        (behaviour.goals - *parameters).clamp(Vec3::splat(-2.0 * STEP), Vec3::splat(2.0 * STEP));
    animator.advance(behaviour.lower, behaviour.upper, STEP);

    let Placement { position, facing } = placement;
    *facing = (*facing + facing.perp() * behaviour.turn).normalize();
    let heading = *facing + facing.perp() * (parameters.y - 0.5);
    let at = position.xz() + heading * (parameters.x * RUN_SPEED * STEP);
    let at = Vec2::select(
        at.abs().cmpgt(Vec2::splat(side / 2.0)),
        at - at.signum() * side,
        at,
    );
    (position.x, position.z) = (at.x, at.y);
}

/// Puts each character's feet on the ground. Nearly every height lookup misses the cache, so this is
/// a separate, tight loop over slices, in which the processor overlaps the misses.
pub fn follow_terrain(streaming: Res<Streaming>, mut characters: Query<&mut Placement>) {
    let section = streaming.section();
    let tables = characters
        .contiguous_iter_mut()
        .expect("placements are stored in tables");
    for mut placements in tables {
        placements.par_chunks_mut(256).for_each(|batch| {
            let _zone = zone!("follow terrain");
            for Placement { position, .. } in batch {
                position.y = section.height(position.xz());
            }
        });
    }
}
