//! Swaps level sections at the bottom of the region, and forms at the top, each on its own timeline.

use anyhow::{Context, Error, Result};
use bevy_ecs::prelude::{Res, ResMut, Resource};
use bevy_frame_memory::StreamingRegion;
use frame_telemetry::zone;
use streaming_budget::{Head, OutOfBudget, Request};

use super::Frame;
use super::loader::{Loaded, Loader};
use crate::engine::animation::Form;
use crate::prepare::content::{Catalog, Content, Section, Stored};

/// How many frames the player takes to cross a section, and keeps a form.
const SECTION_FRAMES: usize = 120;
const FORM_FRAMES: usize = 85;

/// A load takes effect this many frames after its request, however soon it is read.
const LOAD_FRAMES: usize = 12;

const LEVEL: usize = 0;
const FORM: usize = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct StreamingCounts {
    pub level_loads: u64,
    pub form_loads: u64,
    /// Loads that did not fit when they were wanted, and so waited for room.
    pub refused_loads: u64,
    /// Of those, the ones that never got it, so that the resident item stood in throughout.
    pub skipped_loads: u64,
    /// Frames that had to wait for a late read.
    pub stalls: u64,
    /// The smallest region in which every item fits, and no load so far would have been refused.
    pub region_needed_bytes: usize,
}

enum State {
    /// The item has no block yet.
    Wanted {
        refused: bool,
    },
    Loading {
        due: usize,
    },
    Loaded(Loaded),
}

/// What one head holds, and is about to.
struct Lane {
    number: usize,
    head: Head,
    items: Vec<Stored>,
    /// Frames for each item.
    period: usize,
    state: State,
    resident: Loaded,
    resident_bytes: usize,
    loads: u64,
}

impl Lane {
    fn new(
        number: usize,
        head: &Head,
        catalog: &Catalog,
        period: usize,
        loader: &Loader,
    ) -> Result<Self> {
        let item = &catalog.resident;
        loader.request(
            number,
            head.try_alloc_with(Request::new(item.len).with_label("resident"))?,
            item.file.clone(),
        );
        Ok(Self {
            number,
            head: head.clone(),
            items: catalog.streamed.clone(),
            period,
            state: State::Wanted { refused: false },
            resident: loader.take(number).with_context(|| cannot_load(item))?,
            resident_bytes: item.held_bytes(),
            loads: 0,
        })
    }

    fn item(&self, frame: usize) -> &Stored {
        &self.items[frame / self.period % self.items.len()]
    }

    fn current(&self) -> &Loaded {
        match &self.state {
            State::Loaded(loaded) => loaded,
            _ => &self.resident,
        }
    }

    /// Drops an item whose time is over.
    fn release(&mut self, frame: usize, counts: &mut StreamingCounts) {
        if frame > 0 && frame.is_multiple_of(self.period) {
            counts.skipped_loads += u64::from(matches!(self.state, State::Wanted { .. }));
            self.state = State::Wanted { refused: false };
        }
    }

    /// Starts loading the wanted item if it fits, and will be due while it is still wanted.
    fn request(&mut self, frame: usize, due: usize, loader: &Loader, counts: &mut StreamingCounts) {
        let State::Wanted { refused } = self.state else {
            return;
        };
        let item = self.item(frame);
        let request = Request::new(item.len).with_label("streamed");
        // Asking first keeps a long wait from counting as a refusal in every frame.
        if due / self.period != frame / self.period || (refused && !self.head.fits(request)) {
            return;
        }
        self.state = match self.head.try_alloc_with(request) {
            Ok(block) => {
                loader.request(self.number, block, item.file.clone());
                State::Loading { due }
            }
            Err(OutOfBudget { .. }) => {
                counts.refused_loads += 1;
                State::Wanted { refused: true }
            }
        };
    }

    fn is_waiting(&self) -> bool {
        matches!(self.state, State::Wanted { refused: true })
    }

    fn is_due(&self, frame: usize) -> bool {
        matches!(self.state, State::Loading { due } if due == frame)
    }

    fn finish(&mut self, frame: usize, loader: &Loader) -> Result<()> {
        if self.is_due(frame) {
            self.state = State::Loaded(
                loader
                    .take(self.number)
                    .with_context(|| cannot_load(self.item(frame)))?,
            );
            self.loads += 1;
        }
        Ok(())
    }
}

fn cannot_load(item: &Stored) -> String {
    format!(
        "cannot load {} from the cache; if its file was damaged, the next run replaces it",
        item.name
    )
}

#[derive(Resource)]
pub struct Streaming {
    loader: Loader,
    lanes: [Lane; 2],
    frame: usize,
    counts: StreamingCounts,
    /// A load that failed, for the runner to take.
    pub failure: Option<Error>,
}

impl Streaming {
    /// Loads the resident items and the first section and form, as a loading screen would.
    pub fn new(content: &Content, region: &StreamingRegion) -> Result<Self> {
        let loader = Loader::spawn().context("cannot start the loader thread")?;
        let lanes = [
            Lane::new(
                LEVEL,
                &region.bottom,
                &content.sections,
                SECTION_FRAMES,
                &loader,
            )?,
            Lane::new(FORM, &region.top, &content.forms, FORM_FRAMES, &loader)?,
        ];
        let mut streaming = Self {
            loader,
            lanes,
            frame: 0,
            counts: StreamingCounts {
                region_needed_bytes: content.least_region_bytes,
                ..StreamingCounts::default()
            },
            failure: None,
        };
        streaming.update(0, 0)?;
        Ok(streaming)
    }

    fn update(&mut self, frame: usize, due: usize) -> Result<()> {
        self.frame = frame;
        let needed = self
            .lanes
            .iter()
            .map(|lane| lane.resident_bytes + lane.item(frame).held_bytes())
            .sum();
        self.counts.region_needed_bytes = self.counts.region_needed_bytes.max(needed);
        // Both release first, so that each can have the room that the other has just left.
        self.lanes
            .iter_mut()
            .for_each(|lane| lane.release(frame, &mut self.counts));
        // One that has been waiting asks first, so that neither can starve the other.
        let mut lanes = self.lanes.each_mut();
        lanes.sort_unstable_by_key(|lane| (!lane.is_waiting(), lane.number));
        for lane in lanes {
            lane.request(frame, due, &self.loader, &mut self.counts);
            lane.finish(frame, &self.loader)?;
        }
        Ok(())
    }

    /// Waits for the loads that take effect in `frame`, so that the frame's time leaves that out.
    pub fn wait_for(&mut self, frame: usize) {
        let late = self
            .lanes
            .iter()
            .filter(|lane| lane.is_due(frame) && self.loader.wait(lane.number));
        self.counts.stalls += u64::from(late.count() > 0);
    }

    pub fn section(&self) -> Section<'_> {
        Section::new(
            self.lanes[LEVEL].current(),
            (self.frame % SECTION_FRAMES) as f32 / SECTION_FRAMES as f32,
        )
    }

    pub fn form(&self) -> Form<'_> {
        Form::new(self.lanes[FORM].current())
    }

    pub fn counts(&self) -> StreamingCounts {
        StreamingCounts {
            level_loads: self.lanes[LEVEL].loads,
            form_loads: self.lanes[FORM].loads,
            ..self.counts
        }
    }
}

pub fn stream(frame: Res<Frame>, mut streaming: ResMut<Streaming>) {
    let _zone = zone!("stream");
    streaming.failure = streaming.update(frame.0, frame.0 + LOAD_FRAMES).err();
}
