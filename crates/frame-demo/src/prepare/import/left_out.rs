//! Counts the channels that the importer leaves out of clips, so that it can tell the user.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    MorphWeights,
    OtherPointer,
    UnknownPath,
    NoTarget,
    Repeated,
    BeforeZero,
    OutsideRig,
    UnmatchedName,
    AmbiguousName,
}

impl Reason {
    fn explanation(self) -> &'static str {
        match self {
            Self::MorphWeights => "morph target weights move no joint",
            Self::OtherPointer => "the pointer is not to a node's translation, rotation or scale",
            Self::UnknownPath => "the path is not translation, rotation or scale",
            Self::NoTarget => "no node is named as the target",
            Self::Repeated => "a later channel of the clip has the same target",
            Self::BeforeZero => "a clip is played from time 0",
            Self::OutsideRig => "the node is neither a joint of the rig nor above one",
            Self::UnmatchedName => "the model has no node of that name",
            Self::AmbiguousName => "several nodes have that name",
        }
    }
}

/// For each reason, how many channels it applied to and which was the first. A file can have a
/// million channels, so the others are only counted.
#[derive(Default)]
pub struct LeftOut(BTreeMap<Reason, (usize, String)>);

impl LeftOut {
    pub fn add(&mut self, reason: Reason, describe_channel: impl FnOnce() -> String) {
        let (count, _) = (self.0.entry(reason)).or_insert_with(|| (0, describe_channel()));
        *count += 1;
    }

    /// One line for each reason.
    pub fn notices(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(reason, (count, first))| {
            let part = match reason {
                Reason::BeforeZero => "the start of ",
                _ => "",
            };
            let channels = match count {
                1 => format!("1 channel ({first})"),
                _ => format!("{count} channels (the first is {first})"),
            };
            format!("left out {part}{channels}: {}", reason.explanation())
        })
    }
}
