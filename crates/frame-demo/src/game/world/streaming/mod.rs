//! Says what the level and the forms need in each frame. Residency decides what is loaded.
//!
//! Which loads happen, and when, is part of the scene and must not change with the memory mode. So
//! `plain` mode follows the same decisions. They are made for it between frames, where they cost it
//! nothing, and its blocks only reserve room: the files themselves are read into new vectors.

mod items;
mod loader;
mod wander;

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use anyhow::{Context, Error, Result};
use bevy_ecs::prelude::{Res, ResMut, Resource};
use bevy_frame_memory::FrameTelemetry;
use frame_telemetry::zone;
use streaming_budget::{Block, Head, Load, PackedRecords, Payload, Residency, Side, Status, Want};

use self::items::{Files, Item, SECTION_FRAMES, period};
use self::loader::{HeapBytes, Loaded, Loader, MAX_LOADS, Request, Target};
use self::wander::Wanderer;
use super::Frame;
use crate::engine::animation::Form;
use crate::engine::memory::Mode;
use crate::engine::records::Table;
use crate::prepare::content::{Content, Section, Stored};
use crate::prepare::scenario::Scenario;

/// A load takes effect this many frames after its request, however soon it is read.
const LOAD_FRAMES: usize = 12;

/// The most bytes that an open world loads at one time.
const IN_FLIGHT_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct StreamingCounts {
    pub level_loads: u64,
    pub form_loads: u64,
    /// Loads that did not fit when they were wanted, and so waited for room.
    pub refused_loads: u64,
    /// Items that had no room when they stopped being wanted, so that a stand-in served.
    pub skipped_loads: u64,
    /// Frames that had to wait for a late read.
    pub stalls: u64,
    /// How long they waited in all.
    pub stall_ms: f64,
    /// The smallest region in which every item fits, and no load so far would have been refused.
    pub region_needed_bytes: usize,
    /// Items that were dropped to make room for others.
    pub evictions: u64,
    /// Items that were wanted again, and were still there.
    pub cache_hits: u64,
}

/// What an item holds of the region.
enum Held {
    Records(PackedRecords<Block>),
    /// An unused block, for an item whose records are on the heap.
    Reservation(Block),
}

impl Payload for Held {
    fn block_mut(&mut self) -> Option<&mut Block> {
        match self {
            Self::Records(records) => records.block_mut(),
            Self::Reservation(block) => Some(block),
        }
    }
}

/// A load that has not yet taken effect.
struct Pending {
    due_frame: usize,
    item: Item,
    load: Load<Held>,
    reservation: Option<Block>,
}

#[derive(Resource)]
pub struct Streaming {
    residency: Residency<Item, Held>,
    /// The items that were loaded in `plain` mode.
    on_heap: HashMap<Item, PackedRecords<HeapBytes>>,
    files: Files,
    head: Head,
    loader: Loader,
    /// This frame's loads, until the loader is given them.
    requests: Vec<Request>,
    /// In the order that the loader reads them.
    loading: VecDeque<Pending>,
    /// With a player who wanders, the level is tiles. Without, its sections take turns.
    wanderer: Option<Wanderer>,
    frame: usize,
    counts: StreamingCounts,
    /// A load that failed, for the runner to take.
    pub failure: Option<Error>,
}

impl Streaming {
    /// Loads all that the first frame wants, as a loading screen would.
    pub fn new(scenario: &Scenario, content: &Content, head: &Head) -> Result<Self> {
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
            residency: settings.build_in(head)?,
            on_heap: HashMap::new(),
            files: Files([content.sections.clone(), content.forms.clone()]),
            head: head.clone(),
            requests: Vec::with_capacity(MAX_LOADS),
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
            streaming.update(0, scenario.memory)?;
            streaming.loader.request(&mut streaming.requests);
            if streaming.loading.is_empty() {
                return Ok(streaming);
            }
        }
    }

    fn advance(&mut self, frame: usize, mode: Mode) -> Result<()> {
        self.frame = frame;
        for side in self.sides_in_rotation() {
            if frame > 0 && frame.is_multiple_of(period(side)) {
                let ended = self.files.listed(side, frame - 1);
                self.counts.skipped_loads += u64::from(is_unserved(self.residency.status(&ended)));
                // Only an open world keeps items cached after their turn.
                if self.wanderer.is_none() {
                    self.residency.forget(&ended);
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
        self.update(frame + LOAD_FRAMES, mode)
    }

    /// Finishes the loads that are due, and starts loads that will be due in frame `due`.
    fn update(&mut self, due: usize, mode: Mode) -> Result<()> {
        while let Some(pending) = self.loading.pop_front_if(|it| it.due_frame <= self.frame) {
            self.finish(pending)?;
        }
        self.want_all(due)?;
        self.residency.update(|&item, load, block| {
            let (target, reservation) = match mode {
                Mode::Plain => (Target::Heap { len: block.len() }, Some(block)),
                _ => (Target::Block(block), None),
            };
            self.requests
                .push((target, self.files.of(item).1.file.clone()));
            self.loading.push_back(Pending {
                due_frame: due,
                item,
                load,
                reservation,
            });
        });
        Ok(())
    }

    fn finish(
        &mut self,
        Pending {
            item,
            load,
            reservation,
            ..
        }: Pending,
    ) -> Result<()> {
        let (side, stored) = self.files.of(item);
        let held = match self.loader.take().with_context(|| cannot_load(stored))? {
            Loaded::InBlock(records) => Held::Records(records),
            Loaded::OnHeap(records) => {
                self.on_heap.insert(item, records);
                Held::Reservation(reservation.expect("a load to the heap has one"))
            }
        };
        if !load.is_cancelled() {
            load.finish(Ok(held));
            let loads = match side {
                Side::Bottom => &mut self.counts.level_loads,
                Side::Top => &mut self.counts.form_loads,
            };
            *loads += u64::from(!matches!(item, Item::StandIn(_)));
        }
        Ok(())
    }

    fn want_all(&mut self, due: usize) -> Result<()> {
        let stand_ins = [Side::Bottom, Side::Top].map(|side| (Item::StandIn(side), 2));
        // The section and the form have equal priority, so the one that has waited longer is served first.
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

    /// Does what is left out of `frame`'s time: it waits for the reads that are due and, in `plain`
    /// mode, makes the frame's decisions.
    pub fn before_frame(&mut self, frame: usize, mode: Mode) {
        let due = self
            .loading
            .iter()
            .filter(|it| it.due_frame <= frame)
            .count();
        let waited = self.loader.wait(due);
        self.counts.stalls += u64::from(waited > Duration::ZERO);
        self.counts.stall_ms += 1000.0 * waited.as_secs_f64();
        if mode == Mode::Plain {
            self.failure = self.advance(frame, mode).err();
        }
    }

    fn get(&self, item: Item) -> Option<&dyn Table> {
        Some(match self.residency.get(&item)? {
            Held::Records(records) => records,
            Held::Reservation(_) => &self.on_heap[&item],
        })
    }

    fn stand_in(&self, side: Side) -> &dyn Table {
        (self.get(Item::StandIn(side))).expect("it is pinned, and was loaded first")
    }

    fn current(&self, side: Side) -> &dyn Table {
        let listed = self.get(self.files.listed(side, self.frame));
        listed.unwrap_or_else(|| self.stand_in(side))
    }

    /// The ground round the player.
    pub fn section(&self) -> Section<'_> {
        match &self.wanderer {
            Some(player) => {
                Section::among_tiles(self.stand_in(Side::Bottom), player.within, |offset| {
                    self.get(Item::Tile(player.tile + offset))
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

/// Whether a wanted item has been given no room.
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
    mode: Res<Mode>,
    mut streaming: ResMut<Streaming>,
    mut telemetry: ResMut<FrameTelemetry>,
) {
    let _zone = zone!("stream");
    if *mode != Mode::Plain {
        streaming.failure = streaming.advance(frame.0, *mode).err();
        telemetry.record("streaming", streaming.residency.stats());
    }
    let Streaming {
        on_heap, residency, ..
    } = &mut *streaming;
    on_heap.retain(|item, _| residency.get(item).is_some());
}

/// Runs last in the frame, so that the loader does not compete with the frame's workers for a core.
pub fn start_loads(mut streaming: ResMut<Streaming>) {
    let Streaming {
        loader, requests, ..
    } = &mut *streaming;
    loader.request(requests);
}
