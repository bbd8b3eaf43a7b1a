//! Reads a glTF animation: which of its channels move nodes, and which are left out.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::accessor::Accessors;
use super::left_out::{LeftOut, Reason};
use super::schema::{self, Document, Target, Whole, item};
use super::track::{Property, Track};

#[derive(Debug)]
pub struct Animation {
    pub name: String,
    /// A second name, for a clip that is alone in a file of clips: that file's name.
    pub alias: Option<String>,
    /// Its number and name, for messages.
    pub label: String,
    /// Sorted by node, with at most one for each property of a node.
    pub tracks: Vec<Track>,
}

/// How many keys reading every clip would make. It looks only at counts, so it allocates nothing.
pub fn key_count(document: &Document) -> u64 {
    let counts = document.animations.iter().flat_map(|animation| {
        animation.channels.iter().filter_map(|channel| {
            resolve(&channel.target).ok()?;
            let sampler = animation.samplers.get(channel.sampler.index())?;
            Some(document.accessors.get(sampler.input.index())?.count.0)
        })
    });
    counts.fold(0, u64::saturating_add)
}

/// How messages refer to a clip.
pub fn label(number: usize, name: &str) -> String {
    if name.is_empty() {
        number.to_string()
    } else {
        format!("{number} \"{name}\"")
    }
}

impl Animation {
    /// Reads the document's animation number `index`.
    pub fn new(
        document: &Document,
        index: usize,
        accessors: &Accessors,
        left_out: &mut LeftOut,
    ) -> Result<Self> {
        let schema::Animation {
            name,
            channels,
            samplers,
        } = &document.animations[index];
        let name = name.clone().unwrap_or_default();
        let label = label(index, &name);
        let place = |number: usize| format!("clip {label}, channel {number}");
        let describe = |number: usize| {
            let target = &channels[number].target;
            let animated = pointer(target).unwrap_or(&target.path);
            format!("{}, \"{animated}\"", place(number))
        };

        let mut tracks = BTreeMap::new();
        for (number, channel) in channels.iter().enumerate() {
            let (node, property) = match resolve(&channel.target) {
                Ok(target) => target,
                Err(reason) => {
                    left_out.add(reason, || describe(number));
                    continue;
                }
            };
            let read = || {
                item(&document.nodes, node, "node")?;
                let sampler = item(samplers, channel.sampler, "sampler")?;
                Track::new(node.index(), property, sampler, accessors)
            };
            let track = read().with_context(|| place(number))?;
            if track.times[0] < 0.0 {
                left_out.add(Reason::BeforeZero, || describe(number));
            }
            if let Some((earlier, _)) = tracks.insert((track.node, property), (number, track)) {
                left_out.add(Reason::Repeated, || describe(earlier));
            }
        }
        Ok(Self {
            name,
            alias: None,
            label,
            tracks: tracks.into_values().map(|(_, track)| track).collect(),
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        [Some(&*self.name), self.alias.as_deref()]
            .into_iter()
            .flatten()
    }

    /// Whether it is a single pose, with no duration.
    pub fn is_still(&self) -> bool {
        (self.tracks.iter()).all(|track| track.times.first() == track.times.last())
    }
}

/// The target's `KHR_animation_pointer`, if it uses one.
fn pointer(target: &Target) -> Option<&str> {
    let extension = target.extensions.as_ref()?.animation_pointer.as_ref()?;
    (target.path == "pointer").then_some(&extension.pointer)
}

/// The node and property that a channel moves, or why it moves none.
fn resolve(target: &Target) -> Result<(Whole, Property), Reason> {
    let (node, path, if_unknown) = match pointer(target) {
        Some(pointer) => {
            let (node, path) = (pointer.strip_prefix("/nodes/"))
                .and_then(|rest| rest.split_once('/'))
                .ok_or(Reason::OtherPointer)?;
            (node.parse().ok().map(Whole), path, Reason::OtherPointer)
        }
        None => (target.node, &*target.path, Reason::UnknownPath),
    };
    let property = match path {
        "translation" => Property::Translation,
        "rotation" => Property::Rotation,
        "scale" => Property::Scale,
        "weights" => return Err(Reason::MorphWeights),
        _ => return Err(if_unknown),
    };
    Ok((node.ok_or(Reason::NoTarget)?, property))
}
