//! Draws a frame: the sparks' compute pass, the scene, and then the panel.

mod scene;
mod sparks;
mod upload;

use std::time::Instant;

use anyhow::Result;
use egui_wgpu::ScreenDescriptor;
use glam::UVec2;
use wgpu::{CommandEncoder, TextureFormat, TextureUsages, TextureView};

use super::extract::Extractor;
use super::gpu::Gpu;
use super::panel::{self, Figures};
use super::session::{Drawing, Session, count_heap_calls};
use scene::Scene;
use sparks::Sparks;

const DEPTH: TextureFormat = TextureFormat::Depth32Float;

pub struct Renderer {
    pub(super) gpu: Gpu,
    /// Not an sRGB format: the scene and the panel both write colours as they are to be shown.
    pub(super) format: TextureFormat,
    /// The picture's size in pixels, and the desktop's scale factor.
    pub(super) size: UVec2,
    pub(super) scale: f32,
    samples: u32,
    attachments: Option<Attachments>,
    extractor: Option<Extractor>,
    scene: Scene,
    sparks: Sparks,
    ui: egui::Context,
    ui_renderer: egui_wgpu::Renderer,
    adapter_name: String,
}

struct Attachments {
    size: UVec2,
    multisampled: Option<TextureView>,
    depth: TextureView,
}

impl Renderer {
    pub(super) fn new(gpu: Gpu, format: TextureFormat, size: UVec2, samples: u32) -> Result<Self> {
        let (device, adapter) = (&gpu.device, gpu.adapter.get_info());
        let renderer = Self {
            format,
            size,
            scale: 1.0,
            samples,
            attachments: None,
            extractor: None,
            scene: Scene::new(device, format, samples),
            sparks: Sparks::new(device)?,
            ui: panel::context(),
            ui_renderer: egui_wgpu::Renderer::new(device, format, Default::default()),
            adapter_name: format!("{} on {:?}", adapter.name, adapter.backend),
            gpu,
        };
        renderer.gpu.check()?;
        Ok(renderer)
    }

    pub(super) fn texture(
        &self,
        format: TextureFormat,
        samples: u32,
        usage: TextureUsages,
    ) -> wgpu::Texture {
        self.gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width: self.size.x,
                height: self.size.y,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: samples,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: usage | TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
        })
    }

    /// Draws the session's last frame on `target`, and notes in the session what that cost.
    pub(super) fn draw(&mut self, session: &mut Session, target: &wgpu::Texture) -> Result<()> {
        let start = Instant::now();
        let (drawn, heap_calls) = count_heap_calls(|| self.submit(session, target));
        session.note_drawing(Drawing {
            heap_calls,
            ms: start.elapsed().as_secs_f32() * 1e3,
            arena: self.sparks.arena.stats(),
        });
        self.gpu.check().and(drawn)
    }

    fn submit(&mut self, session: &mut Session, target: &wgpu::Texture) -> Result<()> {
        let attachments = self.take_attachments();
        let target = target.create_view(&Default::default());
        let layout = panel::Layout::new(self.size, self.scale);
        let extractor = self
            .extractor
            .get_or_insert_with(|| Extractor::new(session));
        let snapshot = extractor.extract(session, layout.scene.x / layout.scene.y);

        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.sparks
            .compute(&self.gpu, &mut encoder, &session.hits)?;
        let characters = self.scene.upload(&self.gpu, &snapshot);
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: attachments.multisampled.as_ref().unwrap_or(&target),
                depth_slice: None,
                resolve_target: attachments.multisampled.as_ref().map(|_| &target),
                ops: Default::default(),
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &attachments.depth,
                depth_ops: Some(wgpu::Operations {
                    load: wgpu::LoadOp::Clear(1.0),
                    store: wgpu::StoreOp::Discard,
                }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_viewport(0.0, 0.0, layout.scene.x, layout.scene.y, 0.0, 1.0);
        self.scene.draw(&mut pass, &self.sparks);
        drop(pass);
        self.attachments = Some(attachments);

        let to_clip = scene::world_to_clip(&snapshot);
        let figures = Figures::gather(
            session,
            characters,
            self.sparks.arena.stats(),
            &self.adapter_name,
        );
        let output = self.ui.run_ui(layout.input(), |ui| {
            panel::show(ui, session, &figures);
            panel::show_labels(ui, session, to_clip, &layout);
        });
        self.submit_with_panel(encoder, &target, output);
        Ok(())
    }

    fn take_attachments(&mut self) -> Attachments {
        let kept = self
            .attachments
            .take()
            .filter(|kept| kept.size == self.size);
        let view = |format| {
            (self.texture(format, self.samples, TextureUsages::empty()))
                .create_view(&Default::default())
        };
        kept.unwrap_or_else(|| Attachments {
            size: self.size,
            multisampled: (self.samples > 1).then(|| view(self.format)),
            depth: view(DEPTH),
        })
    }

    fn submit_with_panel(
        &mut self,
        mut encoder: CommandEncoder,
        target: &TextureView,
        mut output: egui::FullOutput,
    ) {
        let (Gpu { device, queue, .. }, ui) = (&self.gpu, &mut self.ui_renderer);
        let screen = ScreenDescriptor {
            size_in_pixels: self.size.into(),
            pixels_per_point: output.pixels_per_point,
        };
        let meshes = self.ui.tessellate(output.shapes, output.pixels_per_point);
        for (id, changes) in output.textures_delta.set.drain() {
            for change in changes {
                ui.update_texture(device, queue, id, &change);
            }
        }
        let uploads = ui.update_buffers(device, queue, &mut encoder, &meshes, &screen);
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: target,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Load,
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        ui.render(&mut pass.forget_lifetime(), &meshes, &screen);
        queue.submit(uploads.into_iter().chain([encoder.finish()]));
        for id in output.textures_delta.free.drain() {
            ui.free_texture(&id);
        }
    }
}
