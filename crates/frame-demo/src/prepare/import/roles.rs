//! Chooses which of a model's clips plays each role in the blend trees.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use super::animation::Animation;
use crate::engine::animation::Role;

/// A clip as a user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClipChoice {
    Number(usize),
    Name(String),
}

/// For some roles, the clips to try in order.
pub type ClipChoices = BTreeMap<Role, Vec<ClipChoice>>;

impl ClipChoice {
    /// A name matches exactly or, failing that, in any letter case.
    pub(super) fn find(&self, animations: &[Animation]) -> Option<usize> {
        match self {
            Self::Number(number) => (*number < animations.len()).then_some(*number),
            Self::Name(name) => {
                let position = |is_same: &dyn Fn(&str) -> bool| {
                    (animations.iter()).position(|clip| clip.names().any(is_same))
                };
                let lowercase = name.to_lowercase();
                position(&|other| other == name)
                    .or_else(|| position(&|other| other.to_lowercase() == lowercase))
            }
        }
    }
}

impl FromStr for ClipChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text
            .parse()
            .map_or_else(|_| Self::Name(text.into()), Self::Number))
    }
}

impl fmt::Display for ClipChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name) => write!(f, "\"{name}\""),
        }
    }
}

/// The words to look for in a clip's name, best first. Case and punctuation are ignored.
fn words(role: Role) -> &'static [&'static str] {
    match role {
        Role::Idle | Role::Breathe => &["idle", "stand", "survey", "breath"],
        Role::Walk => &["walk", "run"],
        Role::Run => &["run", "sprint", "jog", "gallop", "walk"],
        Role::StrafeLeft => &["strafeleft", "leftstrafe", "walkleft", "runleft", "walk"],
        Role::StrafeRight => &[
            "straferight",
            "rightstrafe",
            "walkright",
            "runright",
            "walk",
        ],
        Role::Jump => &["jump", "leap", "run"],
        Role::Aim => &["aim", "block", "idle"],
        Role::Attack => &["attack", "shoot", "throw", "punch", "bite"],
        Role::Flinch => &["flinch", "hit", "hurt", "damage"],
    }
}

/// Each role's clip: the user's choice; or else the clip with the shortest name that has one of the
/// role's words; or else the next clip in turn. Single poses are guessed only if nothing moves.
pub(super) fn choose(
    animations: &[Animation],
    choices: &ClipChoices,
) -> [Option<usize>; Role::ALL.len()] {
    let all_still = animations.iter().all(Animation::is_still);
    let plain = |name: &str| {
        name.chars()
            .filter(|letter| letter.is_alphanumeric())
            .collect::<String>()
            .to_lowercase()
    };
    let candidates: Vec<_> = (0..animations.len())
        .filter(|&index| all_still || !animations[index].is_still())
        .collect();
    let names: Vec<_> = (candidates.iter())
        .flat_map(|&index| {
            animations[index]
                .names()
                .map(move |name| (index, plain(name)))
        })
        .collect();
    let named = |word: &&str| {
        (names.iter())
            .filter(|(_, name)| name.contains(word))
            .min_by_key(|(_, name)| name.len())
            .map(|(index, _)| index)
    };
    Role::ALL.map(|role| {
        let chosen = choices
            .get(&role)
            .into_iter()
            .flatten()
            .find_map(|choice| choice.find(animations));
        let guessed = || {
            words(role)
                .iter()
                .find_map(named)
                .or_else(|| candidates.iter().cycle().nth(role as usize))
        };
        chosen.or_else(|| guessed().copied())
    })
}
