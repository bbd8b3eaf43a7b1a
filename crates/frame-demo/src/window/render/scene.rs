//! The pipelines and buffers of the sky, the ground and all that stands on it.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::camera::rh::{proj::directx::perspective, view::look_to_mat4};
use glam::{Mat4, Vec2, Vec3, Vec4};
use wgpu::{
    BindGroup, BindGroupLayout, BufferBindingType, BufferUsages, CompareFunction, Device,
    RenderPass, RenderPipeline, TextureFormat, VertexBufferLayout, VertexStepMode,
    vertex_attr_array,
};

use super::DEPTH;
use super::sparks::{SPARK_BYTES, Sparks};
use super::upload::{self, Upload};
use crate::engine::animation::{Affine, RestJoint};
use crate::game::world::Camera;
use crate::window::body::{Body, Vertex};
use crate::window::extract::{GRID, Instance, Snapshot};
use crate::window::gpu::Gpu;
use crate::window::panel::ELEMENT_COLOURS;

const INSTANCES: Option<VertexBufferLayout> = Some(VertexBufferLayout {
    array_stride: size_of::<Instance>() as u64,
    step_mode: VertexStepMode::Instance,
    attributes: &vertex_attr_array![0 => Float32x3, 1 => Float32, 2 => Float32x3, 3 => Uint32],
});
const BODY: Option<VertexBufferLayout> = Some(VertexBufferLayout {
    array_stride: size_of::<Vertex>() as u64,
    step_mode: VertexStepMode::Vertex,
    attributes: &vertex_attr_array![4 => Float32x3, 5 => Uint32, 6 => Uint32],
});
const SPARKS: Option<VertexBufferLayout> = Some(VertexBufferLayout {
    array_stride: SPARK_BYTES as u64,
    step_mode: VertexStepMode::Instance,
    attributes: &vertex_attr_array![0 => Float32x3, 1 => Uint32],
});

/// As in `scene.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Globals {
    to_clip: Mat4,
    from_clip: Mat4,
    element_colours: [Vec4; 4],
    eye: Vec3,
    body_scale: f32,
    ground_corner: Vec2,
    ground_cell: f32,
    joints: u32,
}

pub fn world_to_clip(Snapshot { camera, aspect, .. }: &Snapshot) -> Mat4 {
    perspective(Camera::FIELD_OF_VIEW, *aspect, 0.3, 20_000.0)
        * look_to_mat4(camera.eye, camera.forward, Vec3::Y)
}

pub struct Scene {
    layout: BindGroupLayout,
    sky: RenderPipeline,
    ground: RenderPipeline,
    shadow: RenderPipeline,
    character: RenderPipeline,
    prop: RenderPipeline,
    projectile: RenderPipeline,
    spark: RenderPipeline,

    globals: Upload,
    heights: Upload,
    matrices: Upload,
    instances: Upload,
    body_vertices: Upload,
    body_indices: Upload,

    /// The rig that `body` was made for.
    rig: Vec<RestJoint>,
    body: Body,
    group: Option<BindGroup>,
    /// The numbers of the characters, the props and the projectiles in `instances`.
    ranges: [Range<u32>; 3],
}

impl Scene {
    pub fn new(device: &Device, format: TextureFormat, samples: u32) -> Self {
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some("scene"),
            source: wgpu::ShaderSource::Wgsl(
                format!("{}const GRID = {GRID}u;", include_str!("scene.wgsl")).into(),
            ),
        });
        let storage = BufferBindingType::Storage { read_only: true };
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::VERTEX_FRAGMENT,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: Some("scene"),
            entries: &[(0, BufferBindingType::Uniform), (1, storage), (2, storage)].map(entry),
        });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        });
        let pipeline = |vertex, fragment, buffers: &[_], has_depth| {
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(vertex),
                layout: Some(&pipeline_layout),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some(vertex),
                    compilation_options: Default::default(),
                    buffers,
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(fragment),
                    compilation_options: Default::default(),
                    targets: &[Some(format.into())],
                }),
                primitive: Default::default(),
                depth_stencil: Some(wgpu::DepthStencilState {
                    format: DEPTH,
                    depth_write_enabled: Some(has_depth),
                    depth_compare: Some(if has_depth {
                        CompareFunction::Less
                    } else {
                        CompareFunction::Always
                    }),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: wgpu::MultisampleState {
                    count: samples,
                    ..Default::default()
                },
                multiview_mask: None,
                cache: None,
            })
        };
        Self {
            sky: pipeline("sky", "sky_colour", &[], false),
            ground: pipeline("ground", "misted", &[], true),
            shadow: pipeline("shadow", "misted", &[INSTANCES, BODY], false),
            character: pipeline("character", "faceted", &[INSTANCES, BODY], true),
            prop: pipeline("prop", "faceted", &[INSTANCES], true),
            projectile: pipeline("projectile", "misted", &[INSTANCES], true),
            spark: pipeline("spark", "misted", &[SPARKS], true),
            layout,
            globals: Upload::new(device, BufferUsages::UNIFORM),
            heights: Upload::new(device, BufferUsages::STORAGE),
            matrices: Upload::new(device, BufferUsages::STORAGE),
            instances: Upload::new(device, BufferUsages::VERTEX),
            body_vertices: Upload::new(device, BufferUsages::VERTEX),
            body_indices: Upload::new(device, BufferUsages::INDEX),
            rig: Vec::new(),
            body: Body::default(),
            group: None,
            ranges: Default::default(),
        }
    }

    /// Returns how many characters will be drawn: all, unless their matrices overfill a buffer.
    pub fn upload(&mut self, gpu: &Gpu, snapshot: &Snapshot) -> usize {
        let rig = snapshot.form.rest_joints();
        if rig != self.rig {
            (self.body, self.rig) = (Body::new(&rig), rig);
            self.body_vertices.write(gpu, &[&self.body.vertices]);
            self.body_indices.write(gpu, &[&self.body.indices]);
        }

        let (limit, joints) = (Upload::limit(&gpu.device) as usize, snapshot.form.skin_len);
        let drawn = (snapshot.characters.len()).min(limit / size_of::<Affine>() / joints);
        let [own, others] = snapshot.matrices;
        let own = &own[..own.len().min(drawn * joints)];
        self.matrices
            .write(gpu, &[own, &others[..drawn * joints - own.len()]]);

        let instances = [
            &snapshot.characters[..drawn],
            &snapshot.props,
            &snapshot.projectiles,
        ];
        self.instances.write(gpu, &instances);
        let mut end = 0;
        self.ranges = instances.map(|kind| {
            end += kind.len() as u32;
            end - kind.len() as u32..end
        });

        let to_clip = world_to_clip(snapshot);
        let globals = Globals {
            to_clip,
            from_clip: to_clip.inverse(),
            element_colours: ELEMENT_COLOURS.map(|colour| colour.to_normalized_gamma_f32().into()),
            eye: snapshot.camera.eye,
            body_scale: self.body.scale,
            ground_corner: snapshot.ground.corner,
            ground_cell: snapshot.ground.cell,
            joints: joints as u32,
        };
        self.globals.write(gpu, &[&[globals]]);
        self.heights.write(gpu, &[&snapshot.ground.heights]);
        self.group = Some(gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("scene"),
            layout: &self.layout,
            entries: &upload::entries(
                [&self.globals, &self.heights, &self.matrices].map(|it| &it.buffer),
            ),
        }));
        drawn
    }

    pub fn draw(&self, pass: &mut RenderPass, sparks: &Sparks) {
        let [characters, props, projectiles] = self.ranges.clone();
        pass.set_bind_group(0, &self.group, &[]);
        pass.set_pipeline(&self.sky);
        pass.draw(0..3, 0..1);
        pass.set_pipeline(&self.ground);
        pass.draw(0..6 * (GRID - 1), 0..GRID - 1);

        pass.set_vertex_buffer(0, self.instances.buffer.slice(..));
        pass.set_vertex_buffer(1, self.body_vertices.buffer.slice(..));
        pass.set_index_buffer(
            self.body_indices.buffer.slice(..),
            wgpu::IndexFormat::Uint32,
        );
        for pipeline in [&self.shadow, &self.character] {
            pass.set_pipeline(pipeline);
            pass.draw_indexed(0..self.body.indices.len() as u32, 0, characters.clone());
        }
        pass.set_pipeline(&self.prop);
        pass.draw(0..45, props);
        pass.set_pipeline(&self.projectile);
        pass.draw(0..6, projectiles);
        pass.set_pipeline(&self.spark);
        sparks.draw(pass);
    }
}
