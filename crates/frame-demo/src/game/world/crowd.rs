//! The characters: what each decides to do, and where that takes it.

use std::f32::consts::TAU;

use bevy_ecs::prelude::*;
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

pub struct Character {
    /// Of its feet.
    pub position: Vec3,
    /// A unit vector of x and z.
    pub facing: Vec2,
    /// Speed, strafe and effort, which the blend trees take. Each eases towards its goal.
    pub parameters: Vec3,
    goals: Vec3,
    /// Radians a frame.
    turn: f32,
    lower: Lower,
    upper: Upper,
    /// Frames until each set of bones picks another state.
    lower_frames: u16,
    upper_frames: u16,
    pub animator: Animator,
    pub random: Rng,
}

impl Character {
    /// The size of the cylinder that projectiles hit.
    pub const RADIUS: f32 = 0.35;
    pub const HEIGHT: f32 = 1.8;

    fn new(mut random: Rng, side: f32) -> Self {
        let mut character = Self {
            position: Vec3::new(random.f32() - 0.5, 0.0, random.f32() - 0.5) * side,
            facing: Vec2::from_angle(TAU * random.f32()),
            parameters: Vec3::ZERO,
            goals: Vec3::ZERO,
            turn: 0.0,
            lower: Lower::Stand,
            upper: Upper::Relax,
            lower_frames: 0,
            upper_frames: 0,
            animator: Animator::new(Lower::Stand, Upper::Relax, 0.0),
            random,
        };
        character.decide();
        character.parameters = character.goals;
        character.animator =
            Animator::new(character.lower, character.upper, character.random.f32());
        character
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

    #[inline]
    fn step(&mut self, side: f32) {
        self.decide();
        self.lower_frames -= 1;
        self.upper_frames -= 1;
        // A fixed rate reaches the goal exactly, where easing by a share would linger above zero.
        self.parameters +=
            (self.goals - self.parameters).clamp(Vec3::splat(-2.0 * STEP), Vec3::splat(2.0 * STEP));
        self.animator.advance(self.lower, self.upper, STEP);

        self.facing = (self.facing + self.facing.perp() * self.turn).normalize();
        let heading = self.facing + self.facing.perp() * (self.parameters.y - 0.5);
        let at = self.position.xz() + heading * (self.parameters.x * RUN_SPEED * STEP);
        let at = Vec2::select(
            at.abs().cmpgt(Vec2::splat(side / 2.0)),
            at - at.signum() * side,
            at,
        );
        self.position = Vec3::new(at.x, self.position.y, at.y);
    }
}

/// The characters, in a square field that travels with the player and wraps at its edges.
#[derive(Resource)]
pub struct Crowd {
    pub characters: Vec<Character>,
    /// Of the field, in metres.
    pub side: f32,
}

impl Crowd {
    pub fn new(len: usize, seed: u64) -> Self {
        let (mut random, side) = (Rng::with_seed(seed), (len as f32 * AREA_EACH).sqrt());
        Self {
            characters: (0..len)
                .map(|_| Character::new(random.fork(), side))
                .collect(),
            side,
        }
    }
}

pub fn move_crowd(mut crowd: ResMut<Crowd>, streaming: Res<Streaming>) {
    const BATCH: usize = 256;
    let (section, side) = (streaming.section(), crowd.side);
    crowd.characters.par_chunks_mut(BATCH).for_each(|batch| {
        let _zone = zone!("move crowd");
        batch.iter_mut().for_each(|character| character.step(side));
        // Nearly every look at the terrain misses the cache. In a loop of their own, misses overlap.
        for Character { position, .. } in batch {
            position.y = section.height(position.xz());
        }
    });
}
