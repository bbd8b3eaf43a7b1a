//! The most memory that a run can need, so that one which cannot finish is refused before it starts.

use std::sync::Mutex;

use anyhow::Result;
use bevy_ecs::prelude::Resource;
use bytesize::ByteSize;
use frame_telemetry::FrameRecord;

use super::world::{Animation, Behaviour, Character, Placement};
use crate::engine::animation::{Affine, LANES};
use crate::engine::memory::Mode;
use crate::prepare::content::Content;
use crate::prepare::headroom::Headroom;
use crate::prepare::scenario::Scenario;

/// Upper bounds on what a character needs beyond its components: Bevy's record of the entity, and
/// its share of a frame's lists.
const CHARACTER_EXTRA_BYTES: usize = 256;
/// A projectile's slot, and its share of a frame's lists.
const PROJECTILE_BYTES: usize = 128;
/// Rust's default stack, with its guard pages.
const STACK_BYTES: u64 = (2 << 20) + (64 << 10);
/// The poses that one worker blends, for each joint of the largest rig.
const POSE_BYTES_A_JOINT: u64 = 2 << 10;
/// Bevy's schedules, the telemetry, the audit, and making the page.
const OTHER_BYTES: u64 = 8 << 20;

/// Memory that is held during the run, and released for making its results.
#[derive(Resource)]
pub struct ResultsRoom(Mutex<Option<Headroom>>);

impl ResultsRoom {
    pub fn new(room: Headroom) -> Self {
        Self(Mutex::new(Some(room)))
    }

    pub fn release(&self) {
        self.0.lock().expect("nothing panics with it").take();
    }
}

/// A run's report has a copy of each frame's record, and its times are sorted and charted.
pub fn results_bytes(scenario: &Scenario) -> u64 {
    scenario.frames as u64 * (size_of::<FrameRecord>() as u64 + 48)
}

/// Reserves what the app will allocate, and checks that its threads can start beside that.
pub fn reserve(
    scenario: &Scenario,
    content: &Content,
    arenas: usize,
    modes: &[Mode],
) -> Result<Headroom> {
    let times = |count: usize, bytes: usize| count as u64 * bytes as u64;
    let character = size_of::<(Character, Placement, Behaviour, Animation)>()
        + content.skin_len * size_of::<Affine>()
        + CHARACTER_EXTRA_BYTES;
    // `plain` mode's vectors come on top of the region that it leaves unused.
    let regions = 1 + usize::from(modes.contains(&Mode::Plain));
    let workers = scenario.workers as u64;
    let parts = [
        (
            "characters",
            times(scenario.characters.next_multiple_of(LANES), character),
        ),
        (
            "frames",
            times(scenario.frames, size_of::<FrameRecord>()) + results_bytes(scenario),
        ),
        ("region", times(regions, content.region_bytes)),
        ("arena", times(arenas, scenario.arena)),
        ("pool", times(scenario.pool, PROJECTILE_BYTES)),
        (
            "workers",
            workers * (STACK_BYTES + content.skin_len as u64 * POSE_BYTES_A_JOINT),
        ),
    ];
    let total = OTHER_BYTES + parts.iter().map(|(_, bytes)| bytes).sum::<u64>();
    let (key, most) = parts
        .into_iter()
        .max_by_key(|&(_, bytes)| bytes)
        .unwrap_or_default();
    let job = format!("the run, of which `{key}` takes {}", ByteSize(most));
    Headroom::check(total, &job)?;
    // The workers' stacks are left out, as the workers start while this is held.
    Headroom::reserve(total - (workers - 1) * STACK_BYTES, job)
}
