//! A GPU buffer that is refilled from the CPU.

use bytemuck::{Pod, cast_slice};
use wgpu::{Buffer, BufferUsages, Device};

use crate::window::gpu::Gpu;

/// A bound array must have room for at least one item, and no item is larger than this.
const SMALLEST: u64 = 256;

pub struct Upload {
    pub buffer: Buffer,
}

impl Upload {
    pub fn new(device: &Device, usage: BufferUsages) -> Self {
        Self::with_size(device, usage | BufferUsages::COPY_DST, SMALLEST)
    }

    fn with_size(device: &Device, usage: BufferUsages, size: u64) -> Self {
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        Self { buffer }
    }

    /// The most bytes that the device allows in such a buffer.
    pub fn limit(device: &Device) -> u64 {
        let limits = device.limits();
        limits
            .max_storage_buffer_binding_size
            .min(limits.max_buffer_size)
            / SMALLEST
            * SMALLEST
    }

    /// Writes `parts` one after another, in a larger buffer if they need it.
    pub fn write<T: Pod>(&mut self, gpu: &Gpu, parts: &[&[T]]) {
        let bytes: u64 = parts.iter().map(|&part| size_of_val(part) as u64).sum();
        if bytes > self.buffer.size() {
            let size = bytes.next_power_of_two().min(Self::limit(&gpu.device));
            *self = Self::with_size(&gpu.device, self.buffer.usage(), size);
        }
        let mut offset = 0;
        for &part in parts {
            gpu.queue
                .write_buffer(&self.buffer, offset, cast_slice(part));
            offset += size_of_val(part) as u64;
        }
    }
}

/// Entries that bind `buffers` whole, numbered from 0.
pub fn entries<'a>(buffers: impl IntoIterator<Item = &'a Buffer>) -> Vec<wgpu::BindGroupEntry<'a>> {
    let entry = |(binding, buffer): (u32, &'a Buffer)| wgpu::BindGroupEntry {
        binding,
        resource: buffer.as_entire_binding(),
    };
    (0..).zip(buffers).map(entry).collect()
}
