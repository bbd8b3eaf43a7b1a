//! Says what the level and the forms need in each frame. Residency decides what is loaded.

use std::collections::VecDeque;
use std::fmt;

use anyhow::{Context, Error, Result};
use bevy_ecs::prelude::{Res, ResMut, Resource};
use bevy_frame_memory::{FrameTelemetry, StreamingRegion};
use frame_telemetry::zone;
use glam::IVec2;
use streaming_budget::{Head, Load, Residency, Side, Status, Want};
use xxhash_rust::xxh3::xxh3_64;

use super::Frame;
use super::loader::{Loaded, Loader, MAX_LOADS};
use super::wander::Wanderer;
use crate::engine::animation::Form;
use crate::prepare::content::{Catalog, Content, Section, Stored};
use crate::prepare::scenario::Scenario;

/// How many frames the player takes to cross a section, and keeps a form.
const SECTION_FRAMES: usize = 120;
const FORM_FRAMES: usize = 85;

/// A load takes effect this many frames after its request, however soon it is read.
const LOAD_FRAMES: usize = 12;

/// The most that an open world has in flight.
const IN_FLIGHT_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct StreamingCounts {
    pub level_loads: u64,
    pub form_loads: u64,
    /// Loads that did not fit when they were wanted, and so waited for room.
    pub refused_loads: u64,
    /// Items that had no room when they stopped being wanted, so that a stand-in served.
    pub skipped_loads: u64,
    /// Frames that had to wait for a late read.
    pub stalls: u64,
    /// The smallest region in which every item fits, and no load so far would have been refused.
    pub region_needed_bytes: usize,
    /// Items that were dropped to make room for others.
    pub evictions: u64,
    /// Items that were wanted again, and were still there.
    pub cache_hits: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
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
struct Files([Catalog; 2]);

impl Files {
    fn of(&self, item: Item) -> (Side, &Stored) {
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
    fn listed(&self, side: Side, frame: usize) -> Item {
        Item::Listed(
            side,
            frame / period(side) % self.0[side as usize].streamed.len(),
        )
    }
}

fn period(side: Side) -> usize {
    match side {
        Side::Bottom => SECTION_FRAMES,
        Side::Top => FORM_FRAMES,
    }
}

#[derive(Resource)]
pub struct Streaming {
    residency: Residency<Item, Loaded>,
    files: Files,
    head: Head,
    loader: Loader,
    /// The loads in the order that the loader has them, each with the frame in which it is due.
    loading: VecDeque<(usize, Item, Load<Loaded>)>,
    /// With a player who wanders, the level is tiles. Without, its sections take turns.
    wanderer: Option<Wanderer>,
    frame: usize,
    counts: StreamingCounts,
    /// A load that failed, for the runner to take.
    pub failure: Option<Error>,
}

impl Streaming {
    /// Loads all that the first frame wants, as a loading screen would.
    pub fn new(scenario: &Scenario, content: &Content, region: &StreamingRegion) -> Result<Self> {
        let wanderer = (scenario.view_distance > 0)
            .then(|| Wanderer::new(scenario.seed, scenario.view_distance));
        let in_flight_bytes = if wanderer.is_some() {
            IN_FLIGHT_BYTES
        } else {
            usize::MAX
        };
        let settings = Residency::builder()
            .max_items(1024)
            .max_in_flight(in_flight_bytes, MAX_LOADS);
        let mut streaming = Self {
            residency: settings.build_in(&region.bottom)?,
            files: Files([content.sections.clone(), content.forms.clone()]),
            head: region.bottom.clone(),
            loader: Loader::spawn().context("cannot start the loader thread")?,
            loading: VecDeque::with_capacity(MAX_LOADS),
            wanderer,
            frame: 0,
            counts: StreamingCounts {
                region_needed_bytes: content.least_region_bytes,
                ..StreamingCounts::default()
            },
            failure: None,
        };
        loop {
            streaming.update(0)?;
            if streaming.loading.is_empty() {
                return Ok(streaming);
            }
        }
    }

    fn advance(&mut self, frame: usize) -> Result<()> {
        self.frame = frame;
        for side in self.sides_in_rotation() {
            if frame > 0 && frame.is_multiple_of(period(side)) {
                let over = self.files.listed(side, frame - 1);
                self.counts.skipped_loads += u64::from(is_unserved(self.residency.status(&over)));
                // Where both heads take turns there is no cache, so each holds what is in play.
                if self.wanderer.is_none() {
                    self.residency.forget(&over);
                }
            }
        }
        if let Some(player) = &mut self.wanderer {
            let window = player.window();
            player.step();
            for tile in window.filter(|&tile| !player.sees(tile)) {
                let status = self.residency.status(&Item::Tile(tile));
                self.counts.skipped_loads += u64::from(is_unserved(status));
            }
        }
        self.update(frame + LOAD_FRAMES)
    }

    /// Finishes the loads that are due, and starts loads that will be due in frame `due`.
    fn update(&mut self, due: usize) -> Result<()> {
        while let Some((_, item, load)) = self.loading.pop_front_if(|load| load.0 <= self.frame) {
            let (side, stored) = self.files.of(item);
            let loaded = self.loader.take().with_context(|| cannot_load(stored))?;
            if !load.is_cancelled() {
                load.finish(Ok(loaded));
                let loads = match side {
                    Side::Bottom => &mut self.counts.level_loads,
                    Side::Top => &mut self.counts.form_loads,
                };
                *loads += u64::from(!matches!(item, Item::StandIn(_)));
            }
        }
        self.want_all(due)?;
        self.residency.update(|&item, load, block| {
            self.loader
                .request(block, self.files.of(item).1.file.clone());
            self.loading.push_back((due, item, load));
        });
        Ok(())
    }

    fn want_all(&mut self, due: usize) -> Result<()> {
        let stand_ins = [Side::Bottom, Side::Top].map(|side| (Item::StandIn(side), 2));
        // These have one priority, so the one that has waited longer is served first.
        let listed =
            (self.sides_in_rotation()).map(|side| (self.files.listed(side, self.frame), 1));
        let tiles = self.wanderer.iter().flat_map(|player| {
            (player.window()).map(|tile| (Item::Tile(tile), player.priority(tile)))
        });

        let mut needed_bytes = 0;
        for (item, priority) in stand_ins.into_iter().chain(listed).chain(tiles) {
            let (side, stored) = self.files.of(item);
            needed_bytes += stored.held_bytes();
            let want = Want::new(stored.len)
                .with_side(side)
                .with_priority(priority);
            let is_too_late = due / period(side) != self.frame / period(side);
            match item {
                Item::Tile(_) => self.residency.want(&item, want)?,
                Item::Listed(..) if is_too_late && is_unserved(self.residency.status(&item)) => {}
                _ => self.residency.want(&item, want.pinned())?,
            }
        }
        self.counts.region_needed_bytes = self.counts.region_needed_bytes.max(needed_bytes);
        Ok(())
    }

    fn sides_in_rotation(&self) -> impl Iterator<Item = Side> + use<> {
        let level = self.wanderer.is_none().then_some(Side::Bottom);
        level.into_iter().chain([Side::Top])
    }

    /// Waits for the loads that take effect in `frame`, so that the frame's time leaves that out.
    pub fn wait_for(&mut self, frame: usize) {
        let due = self.loading.iter().filter(|load| load.0 <= frame).count();
        self.counts.stalls += u64::from(self.loader.wait(due));
    }

    fn stand_in(&self, side: Side) -> &Loaded {
        (self.residency.get(&Item::StandIn(side))).expect("it is pinned, and was loaded first")
    }

    fn current(&self, side: Side) -> &Loaded {
        let listed = self.residency.get(&self.files.listed(side, self.frame));
        listed.unwrap_or_else(|| self.stand_in(side))
    }

    /// The ground round the player.
    pub fn section(&self) -> Section<'_> {
        match &self.wanderer {
            Some(player) => {
                Section::among_tiles(self.stand_in(Side::Bottom), player.within, |offset| {
                    self.residency.get(&Item::Tile(player.tile + offset))
                })
            }
            None => Section::new(
                self.current(Side::Bottom),
                (self.frame % SECTION_FRAMES) as f32 / SECTION_FRAMES as f32,
            ),
        }
    }

    pub fn form(&self) -> Form<'_> {
        Form::new(self.current(Side::Top))
    }

    pub fn counts(&self) -> StreamingCounts {
        let (region, residency) = (self.head.stats(), self.residency.stats());
        StreamingCounts {
            refused_loads: region.bottom.refused + region.top.refused,
            evictions: residency.evictions,
            cache_hits: residency.hits,
            ..self.counts
        }
    }
}

fn is_unserved(status: Status) -> bool {
    !matches!(status, Status::Loading | Status::Resident)
}

fn cannot_load(item: &Stored) -> String {
    format!(
        "cannot load {} from the cache; if its file was damaged, the next run replaces it",
        item.name
    )
}

pub fn stream(
    frame: Res<Frame>,
    mut streaming: ResMut<Streaming>,
    telemetry: Option<ResMut<FrameTelemetry>>,
) {
    let _zone = zone!("stream");
    streaming.failure = streaming.advance(frame.0).err();
    if let Some(mut telemetry) = telemetry {
        telemetry.record_residency("streaming", streaming.residency.stats());
    }
}
