//! Makes buffers so that a failure comes back as an error. Left alone, wgpu would hand it to the
//! device's error handler, which panics by default, and would not report a lost device at all.

use std::fmt;
use std::pin::{Pin, pin};
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

use wgpu::{Buffer, BufferDescriptor, BufferUsages, Device, ErrorFilter};

use crate::GpuArenaError;

trait Answer: Future<Output = Option<wgpu::Error>> + wgpu::WasmNotSend {}
impl<T: Future<Output = Option<wgpu::Error>> + wgpu::WasmNotSend> Answer for T {}

/// What the device has yet to say about a new buffer. A native device answers at once, and a browser
/// some frames later.
pub(crate) struct Verdict {
    bytes: u64,
    /// The mutex is never locked. It only keeps the arena `Sync`.
    answers: Mutex<Vec<Pin<Box<dyn Answer>>>>,
}

impl Verdict {
    /// Whether the device has accepted the buffer yet. A refusal is returned only once.
    pub fn has_arrived(&mut self) -> Result<bool, GpuArenaError> {
        let answers = self.answers.get_mut();
        let answers = answers.unwrap_or_else(PoisonError::into_inner);
        while let Some(answer) = answers.last_mut() {
            let context = &mut Context::from_waker(Waker::noop());
            let Poll::Ready(error) = answer.as_mut().poll(context) else {
                return Ok(false);
            };
            answers.pop();
            if let Some(error) = error {
                return Err(GpuArenaError::BufferRefused {
                    bytes: self.bytes,
                    reason: Vec::from_iter(error.to_string().split_whitespace()).join(" "),
                });
            }
        }
        Ok(true)
    }
}

impl fmt::Debug for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verdict").finish_non_exhaustive()
    }
}

/// A buffer of `size` bytes that holds `contents`, which are that long, or else zeros.
pub(crate) fn create(
    device: &Device,
    label: &str,
    size: u64,
    usage: BufferUsages,
    contents: Option<&[u8]>,
) -> Result<(Buffer, Verdict), GpuArenaError> {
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
    let answers = scopes.into_iter().rev();
    let answers = answers.map(|scope| Box::pin(scope.pop()) as Pin<Box<dyn Answer>>);
    let mut verdict = Verdict {
        bytes: size,
        answers: Mutex::new(answers.collect()),
    };
    if is_lost(device) {
        return Err(GpuArenaError::DeviceLost);
    }
    verdict.has_arrived()?;
    Ok((buffer, verdict))
}

/// Whether the device is lost. Its one callback for that belongs to the caller, so this maps a tiny
/// buffer, which fails with no error only on a lost device. A browser reports failures late, so
/// there the readback finds the loss instead.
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
