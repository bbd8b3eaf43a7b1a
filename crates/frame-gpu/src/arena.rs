//! The arena: its two buffers, its frame, and its growth.

use wgpu::{BindGroupEntry, Buffer, BufferUsages, CommandEncoder, Device};

use crate::buffer::{self, Verdict};
use crate::readback::Readback;
use crate::state::{self, STATE_BYTES, WORD};
use crate::{ArenaBinding, GpuArenaConfig, GpuArenaError, GpuArenaStats};

/// A block's offset and size are each a `u32` in the shader.
const LARGEST_CAPACITY: u64 = u32::MAX as u64;

/// The buffers that growth replaces.
#[derive(Debug)]
struct Storage {
    bytes: Buffer,
    /// The state of an empty arena of that size, which each reset copies.
    empty_state: Buffer,
    verdict: Verdict,
}

impl Storage {
    fn new(device: &Device, config: GpuArenaConfig, capacity: u64) -> Result<Self, GpuArenaError> {
        let (bytes, verdict) = buffer::create(device, "GPU arena", capacity, config.usages, None)?;
        let (empty_state, _) = buffer::create(
            device,
            "GPU arena reset",
            STATE_BYTES,
            BufferUsages::COPY_SRC,
            Some(state::empty(config.granule, capacity).as_flattened()),
        )?;
        Ok(Self {
            bytes,
            empty_state,
            verdict,
        })
    }
}

/// A storage buffer that shader threads take blocks from, and that is reset each frame.
///
/// In each frame, call [`begin_frame`](Self::begin_frame), record the passes that allocate, and
/// call [`end_frame`](Self::end_frame). The calls may use different encoders, if those are
/// submitted in that order. The [crate's example](crate) shows a whole loop.
///
/// No method waits for the GPU, and none touches the device's callbacks.
#[derive(Debug)]
pub struct GpuArena {
    device: Device,
    state: Buffer,
    config: GpuArenaConfig,
    storage: Storage,
    /// A larger one, which is used once the device has accepted it.
    next_storage: Option<Storage>,
    max_capacity: u64,
    /// The last size that the device refused to grow to, kept so that it is not asked for again.
    refused_capacity: Option<u64>,
    readback: Readback,
    next_frame: u64,
    stats: GpuArenaStats,
    /// An error that the arena cannot recover from, which every later call returns.
    fatal: Option<GpuArenaError>,
}

impl GpuArena {
    /// Makes an empty arena on your device. In Bevy, that is `RenderDevice::wgpu_device`.
    ///
    /// # Errors
    ///
    /// If the capacity is over the device's limit, the device refuses a buffer, or it is lost.
    /// A browser tells of the last two late, so there they come from every call after a few frames.
    pub fn new(device: &Device, config: GpuArenaConfig) -> Result<Self, GpuArenaError> {
        let limits = device.limits();
        let limit = LARGEST_CAPACITY
            .min(limits.max_storage_buffer_binding_size)
            .min(limits.max_buffer_size);
        let limit = limit - limit % WORD;
        if config.capacity.max(WORD) > limit {
            return Err(GpuArenaError::TooLarge {
                capacity: config.capacity,
                limit,
            });
        }
        let capacity = config.capacity.max(WORD).next_multiple_of(WORD);
        let (state, _) = buffer::create(
            device,
            "GPU arena state",
            STATE_BYTES,
            BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
            Some(state::empty(config.granule, capacity).as_flattened()),
        )?;
        Ok(Self {
            device: device.clone(),
            state,
            config,
            storage: Storage::new(device, config, capacity)?,
            next_storage: None,
            max_capacity: config.max_capacity.min(limit) / WORD * WORD,
            refused_capacity: None,
            readback: Readback::new(device)?,
            next_frame: 0,
            stats: GpuArenaStats {
                capacity,
                ..GpuArenaStats::default()
            },
            fatal: None,
        })
    }

    /// Records the reset, which releases every block. It also [collects](Self::collect) earlier
    /// frames' figures and, if they call for it, replaces the buffer with a larger one.
    ///
    /// # Errors
    ///
    /// If an earlier frame could not be read back, or the arena could not grow. Unless the device
    /// is lost, the reset is recorded all the same, and the frame can go on.
    pub fn begin_frame(&mut self, encoder: &mut CommandEncoder) -> Result<(), GpuArenaError> {
        let collected = self.collect();
        self.check_device()?;
        // After a readback error, growing waits for the next frame, as it may have an error of its own.
        let grown = collected.and_then(|_| self.grow());
        let empty_state = &self.storage.empty_state;
        encoder.copy_buffer_to_buffer(empty_state, 0, &self.state, 0, STATE_BYTES);
        self.note(grown)
    }

    /// Records the copy that brings this frame's figures back. They arrive during a later
    /// submission or poll, once the GPU has run it. Blocks stay valid until the next reset.
    ///
    /// # Errors
    ///
    /// If the device is lost, or this frame's figures have to be left out.
    pub fn end_frame(&mut self, encoder: &mut CommandEncoder) -> Result<(), GpuArenaError> {
        self.check_device()?;
        let frame = self.next_frame;
        self.next_frame += 1;
        let requested = self
            .readback
            .request(&self.device, encoder, &self.state, frame);
        self.note(requested)
    }

    /// Takes in the figures that have arrived, and returns the new [`stats`](Self::stats). Call it
    /// yourself only to have them before the next frame, as after waiting for the last one.
    ///
    /// # Errors
    ///
    /// Once, if a frame's figures will never arrive; and always, once the device is found lost.
    pub fn collect(&mut self) -> Result<GpuArenaStats, GpuArenaError> {
        if let Err(error) = self.storage.verdict.has_arrived() {
            self.fatal.get_or_insert(error);
        }
        self.check_device()?;
        let add = |frame, counters| self.stats.add(frame, counters);
        let collected = self.readback.collect(&self.device, add);
        self.note(collected).map(|()| self.stats)
    }

    /// The figures that have been collected, which are usually two or three frames old.
    #[must_use]
    pub fn stats(&self) -> GpuArenaStats {
        self.stats
    }

    /// The entries for the bind group of a shader that allocates.
    ///
    /// Make that group after [`begin_frame`](Self::begin_frame), or keep it until the capacity
    /// changes. A group kept for longer gets blocks of the old buffer, while they fit there.
    #[must_use]
    pub fn bind_group_entries(&self, binding: ArenaBinding) -> [BindGroupEntry<'_>; 2] {
        let [state, bytes] = binding.numbers();
        [(state, &self.state), (bytes, &self.storage.bytes)].map(|(binding, buffer)| {
            BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            }
        })
    }

    /// The buffer that blocks are in. A later pass can bind it as an array of any type.
    #[must_use]
    pub fn buffer(&self) -> &Buffer {
        &self.storage.bytes
    }

    fn grow(&mut self) -> Result<(), GpuArenaError> {
        let capacity = self.stats.recommended_capacity().min(self.max_capacity);
        let is_needed = self.stats.max_wanted_bytes > self.stats.capacity;
        let may_ask = self.next_storage.is_none() && self.refused_capacity != Some(capacity);
        if is_needed && capacity > self.stats.capacity && may_ask {
            let storage = Storage::new(&self.device, self.config, capacity);
            self.next_storage =
                Some(storage.inspect_err(|_| self.refused_capacity = Some(capacity))?);
        }
        let Some(mut next) = self.next_storage.take() else {
            return Ok(());
        };
        let (capacity, has_arrived) = (next.bytes.size(), next.verdict.has_arrived());
        if has_arrived.inspect_err(|_| self.refused_capacity = Some(capacity))? {
            (self.storage, self.stats.capacity) = (next, capacity);
        } else {
            self.next_storage = Some(next);
        }
        Ok(())
    }

    fn check_device(&self) -> Result<(), GpuArenaError> {
        self.fatal.clone().map_or(Ok(()), Err)
    }

    /// Remembers a lost device.
    fn note<T>(&mut self, result: Result<T, GpuArenaError>) -> Result<T, GpuArenaError> {
        if matches!(result, Err(GpuArenaError::DeviceLost)) {
            self.fatal = Some(GpuArenaError::DeviceLost);
        }
        result
    }
}
