//! The files that a run streams: generated from the seed or imported, and kept in a cache.

mod cache;
mod creature;
mod gait;
mod section;

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use xxhash_rust::xxh3::xxh3_64;

pub use cache::{Cache, Stored};
pub use section::Section;

use crate::engine::animation::Affine;
use crate::engine::records::Records;
use crate::prepare::headroom::Headroom;
use crate::prepare::import::Model;
use crate::prepare::limits::{self, SMALLEST_FORM, SMALLEST_SECTION};
use crate::prepare::scenario::Scenario;

/// Changes whenever a generator or a record layout does, so that no older file is used.
const REVISION: u32 = 4;

/// What one head streams.
#[derive(Clone)]
pub struct Catalog {
    /// Stays loaded, and stands in while none of the others is.
    pub resident: Stored,
    /// Loaded in rotation, or as the tiles of an open world.
    pub streamed: Vec<Stored>,
}

impl Catalog {
    fn largest(&self) -> &Stored {
        self.streamed
            .iter()
            .max_by_key(|item| item.len)
            .expect("a scenario has an item of each kind")
    }
}

pub struct Content {
    pub sections: Catalog,
    pub forms: Catalog,
    pub region_bytes: usize,
    /// The smallest region that holds the two resident items and any one other.
    pub least_region_bytes: usize,
    /// The most skinning matrices that any form needs for one character.
    pub skin_len: usize,
}

impl Content {
    /// Imports the models, and finds or generates the rest. `say` gets lines for the user.
    pub fn prepare(
        scenario: &Scenario,
        cache: &mut Cache,
        say: &mut dyn FnMut(&str),
    ) -> Result<Self> {
        let (mut forms, mut skin_len) = (Vec::new(), creature::MAX_JOINTS);
        let mut unmatched: BTreeSet<_> = scenario.clips.keys().copied().collect();
        for (index, path) in scenario.models.iter().enumerate() {
            let mut import = || {
                let model = Model::load(path)?.with_clips_from(&scenario.animations)?;
                unmatched.retain(|role| {
                    !scenario.clips[role]
                        .iter()
                        .any(|choice| model.has_clip(choice))
                });
                if let Some(role) = unmatched
                    .first()
                    .filter(|_| index + 1 == scenario.models.len())
                {
                    let wanted: Vec<_> = scenario.clips[role]
                        .iter()
                        .map(ToString::to_string)
                        .collect();
                    bail!(
                        "no model has the clip {} that `clips.{}` names in {}; this one has {}",
                        wanted.join(" or "),
                        role.name(),
                        scenario.name,
                        model.clip_list()
                    );
                }
                let (form, lines) = model.to_form(&scenario.clips)?;
                lines
                    .iter()
                    .for_each(|line| say(&format!("{}: {line}", path.display())));
                skin_len = skin_len.max(form.skin.len());
                let records = form.to_records();
                cache.get(
                    format!("the form from {}", path.display()),
                    records.hash(),
                    || Ok(records),
                    say,
                )
            };
            forms.push(import().with_context(|| path.display().to_string())?);
        }
        let matrices = scenario.characters as u64 * skin_len as u64;
        limits::at_most(
            "skinning matrices (characters times joints)",
            matrices,
            limits::TOTAL_BYTES / size_of::<Affine>() as u64,
        )?;

        let mut generate = |name: String, bytes: usize, build: &dyn Fn(u64, usize) -> Records| {
            // The seed of an item must not depend on the version, or the checksum would.
            let seed = xxh3_64(format!("{} {name}", scenario.seed).as_bytes());
            let key = xxh3_64(
                format!("{} {REVISION} {seed} {bytes}", env!("CARGO_PKG_VERSION")).as_bytes(),
            );
            let make = || {
                // Generating holds up to four copies of the item, in its stages from source to file.
                Headroom::check(4 * bytes as u64, format_args!("making {name}"))?;
                Ok(build(seed, bytes))
            };
            cache.get(name.clone(), key, make, say)
        };
        let (coarse, kind, terrain): (_, _, &dyn Fn(u64, usize) -> Records) =
            match scenario.view_distance {
                0 => ("the coarse world", "section", &Section::generate),
                _ => ("the coarse tile", "tile", &Section::generate_tile),
            };
        let coarse = generate(coarse.into(), SMALLEST_SECTION, terrain)?;
        let base = generate("the base form".into(), SMALLEST_FORM, &creature::generate)?;
        let mut generate_all = |kind: &str, sizes: &[usize], build| {
            let each = sizes
                .iter()
                .enumerate()
                .map(|(index, &bytes)| generate(format!("{kind} {}", index + 1), bytes, build));
            each.collect::<Result<Vec<_>>>()
        };
        let sections = Catalog {
            resident: coarse,
            streamed: generate_all(kind, &scenario.sections, terrain)?,
        };
        if scenario.models.is_empty() {
            forms = generate_all("form", &scenario.forms, &creature::generate)?;
        }
        let forms = Catalog {
            resident: base,
            streamed: forms,
        };
        cache.trim();

        let resident = sections.resident.held_bytes() + forms.resident.held_bytes();
        let (section, form) = (sections.largest(), forms.largest());
        let largest = if form.len > section.len {
            form
        } else {
            section
        };
        let least_region_bytes = resident + largest.held_bytes();
        let window = (2 * scenario.view_distance as u64 + 1).pow(2) * section.held_bytes() as u64;
        let ample = (window + (resident + form.held_bytes()) as u64).min(limits::TOTAL_BYTES);
        let region_bytes = scenario.region.unwrap_or(ample.try_into()?);
        ensure!(
            region_bytes >= least_region_bytes,
            "{} can never fit: it needs {} beside the {} that stay resident, but `region` in {} is {}; it must be at least {least_region_bytes} bytes",
            largest.name,
            ByteSize(largest.len as u64),
            ByteSize(resident as u64),
            scenario.name,
            ByteSize(region_bytes as u64),
        );
        Ok(Self {
            sections,
            forms,
            region_bytes,
            least_region_bytes,
            skin_len,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only lengths are pinned, as the values depend on the platform's sine.
    #[test]
    fn a_new_layout_comes_with_a_new_revision() {
        let len = |records: Records| {
            let mut bytes = Vec::new();
            records.write(&mut bytes).unwrap();
            bytes.len()
        };
        let lens = [
            len(Section::generate(1, 1 << 20)),
            len(creature::generate(1, 1 << 20)),
        ];
        assert_eq!((REVISION, lens), (4, [1_035_876, 1_035_284]));
    }
}
