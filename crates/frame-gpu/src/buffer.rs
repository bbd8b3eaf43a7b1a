//! Makes buffers so that a failure comes back as an error. Left alone, wgpu would hand it to the
//! device's error handler, which panics by default, and would not report a lost device at all.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use wgpu::{Buffer, BufferDescriptor, BufferUsages, Device, ErrorFilter};

use crate::GpuArenaError;

/// A buffer of `size` bytes that holds `contents`, which are that long, or else zeros.
pub(crate) fn create(
    device: &Device,
    label: &str,
    size: u64,
    usage: BufferUsages,
    contents: Option<&[u8]>,
) -> Result<Buffer, GpuArenaError> {
    let scopes = [ErrorFilter::Validation, ErrorFilter::OutOfMemory]
        .map(|filter| device.push_error_scope(filter));
    let buffer = device.create_buffer(&BufferDescriptor {
        label: Some(label),
        size,
        usage,
        mapped_at_creation: contents.is_some(),
    });
    if let Some(contents) = contents {
        if let Ok(mut bytes) = buffer.get_mapped_range_mut(..) {
            bytes.copy_from_slice(contents);
        }
        buffer.unmap();
    }
    let mut error = None;
    for scope in scopes.into_iter().rev() {
        // Native devices answer at once. A browser's answer comes later, and is not waited for.
        let answer = pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop()));
        if let Poll::Ready(Some(found)) = answer {
            error.get_or_insert(found);
        }
    }
    match error {
        _ if is_lost(device) => Err(GpuArenaError::DeviceLost),
        Some(error) => Err(GpuArenaError::BufferRefused {
            bytes: size,
            reason: error
                .to_string()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
        }),
        None => Ok(buffer),
    }
}

/// A device has one callback for its loss, and that is the caller's. So this tries the smallest
/// thing that only a lost device fails at in silence.
pub(crate) fn is_lost(device: &Device) -> bool {
    let out_of_memory = device.push_error_scope(ErrorFilter::OutOfMemory);
    let probe = device.create_buffer(&BufferDescriptor {
        label: Some("GPU arena probe"),
        size: wgpu::MAP_ALIGNMENT,
        usage: BufferUsages::MAP_WRITE,
        mapped_at_creation: true,
    });
    let answer = pin!(out_of_memory.pop()).poll(&mut Context::from_waker(Waker::noop()));
    !matches!(answer, Poll::Ready(Some(_))) && probe.get_mapped_range_mut(..).is_err()
}
