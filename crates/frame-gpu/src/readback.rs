//! Brings each frame's counters to the CPU, through small buffers that take turns.
//!
//! Nothing here waits, or polls the device: each submission runs the callbacks of finished work.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use wgpu::{Buffer, BufferUsages, CommandEncoder, Device, MapMode};

use crate::state::{COUNTERS_BYTES, COUNTERS_OFFSET, Counters, MARKS_OFFSET, WORD};
use crate::{GpuArenaError, buffer};

/// How many readback buffers are made up front. A swapchain keeps the GPU within two or three
/// frames of the CPU, so more are seldom needed.
const USUAL_IN_FLIGHT: usize = 4;
const MOST_IN_FLIGHT: usize = 256;

const UNANSWERED: u8 = 0;
const MAPPED: u8 = 1;
const FAILED: u8 = 2;

#[derive(Debug)]
struct Slot {
    /// A readback buffer holds the counters, and then a mark (see `mark` below).
    buffer: Buffer,
    /// The frame whose counters are on their way, if any.
    frame: Option<u64>,
    /// Shared with the mapping's callback, for as long as that has neither run nor been dropped.
    answer: Arc<AtomicU8>,
    /// Which of the state's two marks was copied last. wgpu maps a buffer even if its submission
    /// was rejected, and the wrong mark then shows that the counters are an older frame's.
    mark: u32,
}

impl Slot {
    fn new(device: &Device) -> Result<Self, GpuArenaError> {
        let (size, usage) = (
            COUNTERS_BYTES + WORD,
            BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        );
        Ok(Self {
            buffer: buffer::create(device, "GPU arena readback", size, usage, None)?.0,
            frame: None,
            answer: Arc::default(),
            mark: 0,
        })
    }

    /// `None` if the buffer is not mapped, and `Some(None)` if its submission was rejected.
    fn read(&self) -> Option<Option<Counters>> {
        let bytes = self.buffer.get_mapped_range(..).ok()?;
        let (words, _) = bytes.as_chunks();
        let [counters @ .., mark]: [u32; 7] = std::array::from_fn(|i| u32::from_le_bytes(words[i]));
        drop(bytes);
        self.buffer.unmap();
        Some((mark == self.mark + 1).then(|| Counters::from_words(counters)))
    }
}

#[derive(Debug)]
pub(crate) struct Readback {
    slots: Vec<Slot>,
}

impl Readback {
    pub fn new(device: &Device) -> Result<Self, GpuArenaError> {
        let slots = (0..USUAL_IN_FLIGHT).map(|_| Slot::new(device));
        Ok(Self {
            slots: slots.collect::<Result<_, _>>()?,
        })
    }

    /// Records a copy of the counters in `state`, to be mapped when `encoder` is submitted.
    pub fn request(
        &mut self,
        device: &Device,
        encoder: &mut CommandEncoder,
        state: &Buffer,
        frame: u64,
    ) -> Result<(), GpuArenaError> {
        let slot = match self.slots.iter().position(|slot| slot.frame.is_none()) {
            Some(free) => &mut self.slots[free],
            None if self.slots.len() < MOST_IN_FLIGHT => self.slots.push_mut(Slot::new(device)?),
            None if buffer::is_lost(device) => return Err(GpuArenaError::DeviceLost),
            None => {
                return Err(GpuArenaError::Backlog {
                    frames: MOST_IN_FLIGHT,
                });
            }
        };
        slot.frame = Some(frame);
        slot.mark ^= 1;
        let mark = MARKS_OFFSET + u64::from(slot.mark) * WORD;
        encoder.copy_buffer_to_buffer(state, COUNTERS_OFFSET, &slot.buffer, 0, COUNTERS_BYTES);
        encoder.copy_buffer_to_buffer(state, mark, &slot.buffer, COUNTERS_BYTES, WORD);
        let answer = Arc::clone(&slot.answer);
        encoder.map_buffer_on_submit(&slot.buffer, MapMode::Read, .., move |result| {
            answer.store(if result.is_ok() { MAPPED } else { FAILED }, Relaxed);
        });
        Ok(())
    }

    /// Calls `arrived` for each frame whose counters are back. An error names the earliest frame
    /// whose readback has failed.
    pub fn collect(
        &mut self,
        device: &Device,
        mut arrived: impl FnMut(u64, Counters),
    ) -> Result<(), GpuArenaError> {
        let (mut failed, mut is_lost) = (None, false);
        self.slots.retain_mut(|slot| {
            // Holding the only reference means that the callback has run or been dropped, and makes
            // its store visible here.
            let (Some(frame), Some(answer)) = (slot.frame, Arc::get_mut(&mut slot.answer)) else {
                return true;
            };
            let answer = std::mem::replace(answer.get_mut(), UNANSWERED);
            slot.frame = None;
            let mapped = (answer == MAPPED).then(|| slot.read()).flatten();
            // A browser fails to map a valid, idle buffer only if its device is lost.
            is_lost |= cfg!(target_family = "wasm") && answer != UNANSWERED && mapped.is_none();
            let counters = mapped.flatten();
            match counters {
                Some(counters) => arrived(frame, counters),
                None => failed = Some(frame.min(failed.unwrap_or(frame))),
            }
            // After a failure neither the buffer's state nor its mark is known.
            counters.is_some()
        });
        match failed {
            None => Ok(()),
            Some(_) if is_lost || buffer::is_lost(device) => Err(GpuArenaError::DeviceLost),
            Some(frame) => Err(GpuArenaError::ReadbackFailed { frame }),
        }
    }
}
