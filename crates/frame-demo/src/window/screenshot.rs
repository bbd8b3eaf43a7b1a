//! Draws a frame offscreen, as a PNG.

use std::time::Duration;

use anyhow::{Context, Result};
use glam::UVec2;
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use super::gpu::Gpu;
use super::{Renderer, Session};

/// The size in pixels of a new window, and of a screenshot taken without one.
pub const SIZE: UVec2 = UVec2::new(1280, 720);

/// One draw tells the GPU arena what the frame needs, and the next has that room. The panel shows
/// the figures of the draw before, so it takes a third.
const DRAWS: usize = 3;

/// Long enough for a software adapter to draw the largest crowd.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

impl Renderer {
    /// A renderer that needs no display.
    pub fn offscreen() -> Result<Self> {
        Self::new(
            Gpu::new(&Gpu::instance(), None)?,
            TextureFormat::Rgba8Unorm,
            SIZE,
            4,
        )
    }

    /// The session's last frame, as the bytes of a PNG file.
    pub fn screenshot(&mut self, session: &mut Session) -> Result<Vec<u8>> {
        anyhow::ensure!(session.frames > 0, "no frame has run");
        let target = self.texture(self.format, 1, TextureUsages::COPY_SRC);
        for _ in 0..DRAWS {
            self.draw(session, &target)?;
            self.wait()?;
        }

        let row_bytes = (4 * self.size.x).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = self.gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("screenshot"),
            size: u64::from(row_bytes) * u64::from(self.size.y),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let destination = wgpu::TexelCopyBufferInfo {
            buffer: &buffer,
            layout: wgpu::TexelCopyBufferLayout {
                bytes_per_row: Some(row_bytes),
                ..Default::default()
            },
        };
        encoder.copy_texture_to_buffer(target.as_image_copy(), destination, target.size());
        // If the mapping fails, so does reading it.
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., drop);
        self.gpu.queue.submit([encoder.finish()]);
        self.wait()?;

        let bytes = buffer
            .get_mapped_range(..)
            .context("cannot read the picture back")?;
        let order = if self.format == TextureFormat::Bgra8Unorm {
            [2, 1, 0]
        } else {
            [0, 1, 2]
        };
        let pixels: Vec<u8> = (bytes.chunks(row_bytes as usize))
            .flat_map(|row| row.chunks(4).take(self.size.x as usize))
            .flat_map(|pixel| order.map(|channel| pixel[channel]))
            .collect();
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size.x, self.size.y);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(&pixels)?;
        Ok(file)
    }

    fn wait(&self) -> Result<()> {
        self.gpu.check()?;
        let wait = wgpu::PollType::Wait {
            submission_index: None,
            timeout: Some(LONGEST_WAIT),
        };
        self.gpu
            .device
            .poll(wait)
            .context("the GPU did not finish drawing")?;
        self.gpu.check()
    }
}
