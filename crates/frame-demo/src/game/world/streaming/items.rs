//! The things that can be loaded, and the file that holds each.

use std::fmt;

use glam::IVec2;
use streaming_budget::Side;
use xxhash_rust::xxh3::xxh3_64;

use crate::prepare::content::{Catalog, Stored};

/// How many frames the player takes to cross a section, and keeps a form.
pub const SECTION_FRAMES: usize = 120;
const FORM_FRAMES: usize = 85;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Item {
    /// The coarse world or the base form, which is always there.
    StandIn(Side),
    /// A section or a form, by its place in the scenario's list.
    Listed(Side, usize),
    Tile(IVec2),
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StandIn(Side::Bottom) => f.write_str("coarse world"),
            Self::StandIn(Side::Top) => f.write_str("base form"),
            Self::Listed(Side::Bottom, index) => write!(f, "section {}", index + 1),
            Self::Listed(Side::Top, index) => write!(f, "form {}", index + 1),
            Self::Tile(tile) => write!(f, "tile {}, {}", tile.x, tile.y),
        }
    }
}

/// The level's files, which go at the bottom of the region, and the forms', which go at the top.
pub struct Files(pub [Catalog; 2]);

impl Files {
    pub fn of(&self, item: Item) -> (Side, &Stored) {
        let catalog = |side: Side| &self.0[side as usize];
        match item {
            Item::StandIn(side) => (side, &catalog(side).resident),
            Item::Listed(side, index) => (side, &catalog(side).streamed[index]),
            Item::Tile(tile) => {
                let files = &catalog(Side::Bottom).streamed;
                let index = xxh3_64(bytemuck::bytes_of(&tile)) % files.len() as u64;
                (Side::Bottom, &files[index as usize])
            }
        }
    }

    /// The section or form whose turn it is.
    pub fn listed(&self, side: Side, frame: usize) -> Item {
        Item::Listed(
            side,
            frame / period(side) % self.0[side as usize].streamed.len(),
        )
    }
}

/// How many frames each of a head's listed items is in play for.
pub fn period(side: Side) -> usize {
    match side {
        Side::Bottom => SECTION_FRAMES,
        Side::Top => FORM_FRAMES,
    }
}
