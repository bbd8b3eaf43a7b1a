//! Plays one file's clips on another file's rig, by matching the names of their nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Model;
use super::animation::{self, Animation};
use super::left_out::{LeftOut, Reason};
use crate::prepare::limits::{self, at_most};

impl Model {
    /// Adds the clips in `files`, numbered after the model's own.
    pub fn with_clips_from(mut self, files: &[PathBuf]) -> Result<Self> {
        at_most("files of clips", files.len(), limits::STREAMED_ITEMS)?;
        let first_notice = self.notices.len();
        for file in files {
            Self::load(file)
                .and_then(|source| self.add_clips(source, file))
                .with_context(|| format!("the clips in {}", file.display()))?;
        }
        // A run can have several models, each with its own file of clips, so one file that does not
        // fit is only a notice.
        ensure!(
            files.is_empty() || !self.animations.is_empty(),
            "none of the clips given for it moves any of its nodes; {}",
            self.notices[first_notice..].join("; ")
        );
        Ok(self)
    }

    /// Adds the clips of `source`, which was read from `file`, unless none of them moves any node
    /// of this model.
    pub fn add_clips(&mut self, mut source: Self, file: &Path) -> Result<()> {
        ensure!(!source.animations.is_empty(), "the file has no clips");
        let keys = self.key_count() + source.key_count();
        at_most("animation keys", keys, limits::KEYS)?;

        let (matches, mut left_out) = (self.match_nodes(&source), LeftOut::default());
        for Animation { tracks, label, .. } in &mut source.animations {
            tracks.retain_mut(|track| match matches[&track.node] {
                Ok(node) => {
                    track.node = node;
                    true
                }
                Err(reason) => {
                    let node = || source.hierarchy.label(track.node);
                    left_out.add(reason, || format!("clip {label}, {}", node()));
                    false
                }
            });
            tracks.sort_by_key(|track| track.node);
        }
        let notices = source.notices.into_iter().chain(left_out.notices());
        (self.notices).extend(notices.map(|line| format!("from {}, {line}", file.display())));
        if source.animations.iter().all(|clip| clip.tracks.is_empty()) {
            return Ok(());
        }

        // Libraries that export a file for each clip often give every clip the same name.
        if let [only] = &mut *source.animations {
            only.alias = file.file_stem().map(|stem| stem.display().to_string());
        }
        let file_name = file.file_name().unwrap_or_default().display();
        for mut clip in source.animations {
            let label = animation::label(self.animations.len(), &clip.name);
            clip.label = format!("{label} in {file_name}");
            self.animations.push(clip);
        }
        Ok(())
    }

    fn key_count(&self) -> usize {
        let tracks = self.animations.iter().flat_map(|clip| &clip.tracks);
        tracks.map(|track| track.times.len()).sum()
    }

    /// For each node that `source` animates, this model's node of the same name, or why there is none.
    fn match_nodes(&self, source: &Self) -> BTreeMap<usize, Result<usize, Reason>> {
        let joints: BTreeSet<_> = self.skin.joints.iter().map(|&(node, _)| node).collect();
        let index = |key: fn(&str) -> &str| {
            let mut nodes_by_name = BTreeMap::<_, Vec<_>>::new();
            for (number, node) in self.hierarchy.nodes.iter().enumerate() {
                (nodes_by_name.entry(key(&node.name)).or_default()).push(number);
            }
            nodes_by_name.remove("");
            // A mesh often shares its name with a joint, and then the joint is meant.
            for nodes in nodes_by_name.values_mut() {
                if nodes.iter().any(|node| joints.contains(node)) {
                    nodes.retain(|node| joints.contains(node));
                }
            }
            nodes_by_name
        };
        let (exact, bare) = (index(|name| name), index(without_namespace));
        let find = |name: &str| {
            let nodes = exact.get(name).or(bare.get(without_namespace(name)));
            match nodes.map(Vec::as_slice) {
                None => Err(Reason::UnmatchedName),
                Some(&[node]) => Ok(node),
                Some(_) => Err(Reason::AmbiguousName),
            }
        };

        let tracks = source.animations.iter().flat_map(|clip| &clip.tracks);
        let animated: BTreeSet<_> = tracks.map(|track| track.node).collect();
        let mut matches: BTreeMap<_, _> = (animated.into_iter())
            .map(|node| (node, find(&source.hierarchy.nodes[node].name)))
            .collect();
        // If two animated nodes match the same node, nothing says which of them is meant.
        let mut times_matched = vec![0usize; self.hierarchy.nodes.len()];
        for &node in matches.values().flatten() {
            times_matched[node] += 1;
        }
        for found in matches.values_mut() {
            if found.is_ok_and(|node| times_matched[node] > 1) {
                *found = Err(Reason::AmbiguousName);
            }
        }
        matches
    }
}

/// `Hips`, from `mixamorig:Hips` or `Armature|Hips`.
fn without_namespace(name: &str) -> &str {
    name.rsplit([':', '|']).next().unwrap_or(name)
}
