//! The crowd's states and their blend trees.

use std::array;

use super::machine::Machine;
use super::tree::Node::{self, Additive, Blend1D, Blend2D, Clip, Masked};
use super::tree::Parameter::{Effort, Speed, Strafe};
use super::tree::Weighted;

/// What a clip is used for. Every form has a clip for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Idle,
    Walk,
    Run,
    StrafeLeft,
    StrafeRight,
    Jump,
    Aim,
    Attack,
    Flinch,
    Breathe,
}

impl Role {
    pub const ALL: [Self; 10] = [
        Self::Idle,
        Self::Walk,
        Self::Run,
        Self::StrafeLeft,
        Self::StrafeRight,
        Self::Jump,
        Self::Aim,
        Self::Attack,
        Self::Flinch,
        Self::Breathe,
    ];

    /// Its key in a scenario's `[clips]`.
    pub fn name(self) -> &'static str {
        [
            "idle",
            "walk",
            "run",
            "strafe_left",
            "strafe_right",
            "jump",
            "aim",
            "attack",
            "flinch",
            "breathe",
        ][self as usize]
    }

    /// Whether the trees add its clip to a pose, so that the clip must hold differences.
    pub fn is_additive(self) -> bool {
        matches!(self, Self::Flinch | Self::Breathe)
    }
}

/// The states of the lower body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lower {
    Stand,
    Move,
    Jump,
}

/// The states of the upper body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upper {
    Relax,
    Aim,
    Attack,
    Flinch,
}

struct State {
    tree: Node,
    cycles_per_second: f32,
}

const GAIT: Node = Blend1D(
    Speed,
    &[Clip(Role::Idle), Clip(Role::Walk), Clip(Role::Run)],
);

static LOWER: [State; 3] = [
    State {
        tree: Additive {
            base: &Clip(Role::Idle),
            layer: Role::Breathe,
            weight: Effort,
        },
        cycles_per_second: 0.3,
    },
    State {
        tree: Blend2D {
            x: Strafe,
            y: Speed,
            rows: &[
                &[
                    Clip(Role::StrafeLeft),
                    Clip(Role::Walk),
                    Clip(Role::StrafeRight),
                ],
                &[
                    Clip(Role::StrafeLeft),
                    Clip(Role::Run),
                    Clip(Role::StrafeRight),
                ],
            ],
        },
        cycles_per_second: 1.0,
    },
    State {
        tree: Blend1D(Speed, &[Clip(Role::Jump), Clip(Role::Run)]),
        cycles_per_second: 1.2,
    },
];

static UPPER: [State; 4] = [
    State {
        tree: Additive {
            base: &GAIT,
            layer: Role::Breathe,
            weight: Effort,
        },
        cycles_per_second: 1.0,
    },
    State {
        tree: Additive {
            base: &Masked {
                base: &GAIT,
                layer: &Clip(Role::Aim),
            },
            layer: Role::Breathe,
            weight: Effort,
        },
        cycles_per_second: 1.0,
    },
    State {
        tree: Masked {
            base: &GAIT,
            layer: &Blend1D(Effort, &[Clip(Role::Aim), Clip(Role::Attack)]),
        },
        cycles_per_second: 1.5,
    },
    State {
        tree: Additive {
            base: &GAIT,
            layer: Role::Flinch,
            weight: Effort,
        },
        cycles_per_second: 2.0,
    },
];

/// One character's state machines, one for each set of bones.
#[derive(Clone, Copy, Debug)]
pub struct Animator {
    lower: Machine<3>,
    upper: Machine<4>,
}

impl Animator {
    pub fn new(lower: Lower, upper: Upper, phase: f32) -> Self {
        Self {
            lower: Machine::new(lower as usize, phase),
            upper: Machine::new(upper as usize, phase),
        }
    }

    /// Fades towards the given states for `seconds`.
    #[inline]
    pub fn advance(&mut self, lower: Lower, upper: Upper, seconds: f32) {
        self.lower.enter(lower as usize);
        self.upper.enter(upper as usize);
        self.lower.advance(
            seconds,
            LOWER.each_ref().map(|state| state.cycles_per_second),
        );
        self.upper.advance(
            seconds,
            UPPER.each_ref().map(|state| state.cycles_per_second),
        );
    }

    #[inline]
    pub(super) fn lower_trees(&self) -> [Weighted; 3] {
        trees(&self.lower, &LOWER)
    }

    #[inline]
    pub(super) fn upper_trees(&self) -> [Weighted; 4] {
        trees(&self.upper, &UPPER)
    }
}

#[inline]
fn trees<const N: usize>(machine: &Machine<N>, states: &'static [State; N]) -> [Weighted; N] {
    array::from_fn(|state| {
        (
            &states[state].tree,
            machine.phases[state],
            machine.weights[state],
        )
    })
}
