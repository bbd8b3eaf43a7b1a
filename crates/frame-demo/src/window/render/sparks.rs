//! Sparks for hits, from the GPU arena. One shader thread for each hit decides how many sparks it
//! still has, takes a block for them, and fills it. The CPU never knows their number, so the arena's
//! buffer is drawn as instances, by an indirect call.

use std::collections::VecDeque;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use frame_gpu::{ArenaBinding, GpuArena, GpuArenaConfig, GpuArenaError};
use glam::Vec3;
use wgpu::{BufferUsages, CommandEncoder, ComputePipeline, Device, RenderPass};

use super::upload::{self, Upload};
use crate::game::combat::Hit;
use crate::window::gpu::Gpu;
use crate::window::session::HIT_FRAMES;

/// The arena's bindings come after the pass's own three.
const ARENA: ArenaBinding = ArenaBinding::new(0, 3);

/// A position, and a word that packs the element and the life that is left.
pub const SPARK_BYTES: u32 = 16;

/// Less than the default scene needs, so that the panel shows the arena finding its size.
const FIRST_CAPACITY: u64 = 16 << 10;

const WORKGROUP: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Burst {
    position: Vec3,
    /// From 0 to 1.
    age: f32,
    damage: u32,
    element: u32,
    padding: [u32; 2],
}

pub struct Sparks {
    pub arena: GpuArena,
    pipeline: ComputePipeline,
    count: Upload,
    bursts: Upload,
    draw: Upload,
}

impl Sparks {
    pub fn new(device: &Device) -> Result<Self> {
        // With a granule of one spark, blocks have no padding between them, and so form one array.
        let config = GpuArenaConfig::growing(FIRST_CAPACITY, u64::MAX)
            .with_granule(SPARK_BYTES)
            .with_usages(BufferUsages::VERTEX);
        let source = include_str!("sparks.wgsl").to_owned() + &ARENA.wgsl();
        Ok(Self {
            arena: GpuArena::new(device, config)?,
            pipeline: device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some("sparks"),
                layout: None,
                module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
                    label: Some("sparks"),
                    source: wgpu::ShaderSource::Wgsl(source.into()),
                }),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            }),
            count: Upload::new(device, BufferUsages::UNIFORM),
            bursts: Upload::new(device, BufferUsages::STORAGE),
            draw: Upload::new(device, BufferUsages::STORAGE | BufferUsages::INDIRECT),
        })
    }

    pub fn compute(
        &mut self,
        gpu: &Gpu,
        encoder: &mut CommandEncoder,
        hits: &VecDeque<(Hit, u32)>,
    ) -> Result<(), GpuArenaError> {
        let burst = |&(hit, age): &(Hit, u32)| Burst {
            position: hit.position,
            age: age as f32 / HIT_FRAMES as f32,
            damage: hit.damage.into(),
            element: hit.element.into(),
            padding: [0; 2],
        };
        let bursts: Vec<_> = hits.iter().map(burst).collect();
        self.count.write(gpu, &[&[bursts.len() as u32]]);
        self.bursts.write(gpu, &[&bursts]);
        // The indirect draw's arguments: six vertices, and no instances until the shader counts them.
        self.draw.write(gpu, &[&[6_u32, 0, 0, 0]]);

        self.arena.begin_frame(encoder)?;
        let mut entries =
            upload::entries([&self.count, &self.bursts, &self.draw].map(|it| &it.buffer));
        entries.extend(self.arena.bind_group_entries(ARENA));
        let group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("sparks"),
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(bursts.len().div_ceil(WORKGROUP) as u32, 1, 1);
        drop(pass);
        self.arena.end_frame(encoder)
    }

    pub fn draw(&self, pass: &mut RenderPass) {
        pass.set_vertex_buffer(0, self.arena.buffer().slice(..));
        pass.draw_indirect(&self.draw.buffer, 0);
    }
}
