//! A per-frame arena that shader threads allocate from, on [`wgpu`].
//!
//! A [`GpuArena`] is a storage buffer and a head. Any shader thread takes a block from it with one
//! atomic addition, and all blocks are released together when the next frame begins. A request that
//! does not fit is refused, and the CPU learns what the frame needed without waiting for the GPU.
//!
//! ```no_run
//! use frame_gpu::{ArenaBinding, GpuArena, GpuArenaConfig};
//!
//! const ARENA: ArenaBinding = ArenaBinding::new(0, 0);
//! const SHADER: &str = "
//!     @compute @workgroup_size(64)
//!     fn main(@builtin(global_invocation_id) id: vec3u) {
//!         let block = arena_alloc(4u * (1u + id.x % 7u), 4u);
//!         if block.ok {
//!             arena_store(block, 0u, id.x);
//!         }
//!     }";
//!
//! # fn run(device: wgpu::Device, queue: wgpu::Queue) -> Result<(), frame_gpu::GpuArenaError> {
//! let mut arena = GpuArena::new(&device, GpuArenaConfig::growing(64 << 10, 64 << 20))?;
//! let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
//!     label: None,
//!     layout: None,
//!     module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
//!         label: None,
//!         source: wgpu::ShaderSource::Wgsl((SHADER.to_owned() + &ARENA.wgsl()).into()),
//!     }),
//!     entry_point: None,
//!     compilation_options: Default::default(),
//!     cache: None,
//! });
//!
//! for _frame in 0..60 {
//!     let mut encoder = device.create_command_encoder(&Default::default());
//!     arena.begin_frame(&mut encoder)?;
//!     let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
//!         label: None,
//!         layout: &pipeline.get_bind_group_layout(0),
//!         entries: &arena.bind_group_entries(ARENA),
//!     });
//!     let mut pass = encoder.begin_compute_pass(&Default::default());
//!     pass.set_pipeline(&pipeline);
//!     pass.set_bind_group(0, &bind_group, &[]);
//!     pass.dispatch_workgroups(1000, 1, 1);
//!     drop(pass);
//!     arena.end_frame(&mut encoder)?;
//!     queue.submit([encoder.finish()]);
//! }
//! println!("the busiest frame wanted {} bytes", arena.stats().max_wanted_bytes);
//! # Ok(())
//! # }
//! ```
//!
//! [`ArenaBinding::wgsl`] describes the shader's side.
//!
//! # Sizing
//!
//! A request costs its size, rounded up to the arena's [granule](GpuArenaConfig::with_granule),
//! plus the amount by which its alignment exceeds the granule. That is the most padding it could
//! need, so a frame's [total](GpuArenaStats::wanted_bytes) does not depend on the order of its
//! threads.
//!
//! Once a request of up to 4 KiB is refused, so are the frame's later ones, and less than 4 KiB is
//! left unused. A larger request that does not fit changes nothing. A
//! [growing](GpuArenaConfig::growing) arena hears of a refusal two or three frames late, so shaders
//! must always handle one.
//!
//! # In Bevy
//!
//! Keep the arena in a resource of the render world. Make it in `RenderStartup` from
//! `RenderDevice::wgpu_device()`, and call it from a `RenderGraph` system with
//! `RenderContext::command_encoder()`.
//!
//! The arena's own code calls the heap only to grow or to report an error. wgpu calls it for each
//! command that it records, the arena's included.

mod arena;
mod binding;
mod buffer;
mod config;
mod error;
mod readback;
mod state;
mod stats;

pub use wgpu;

pub use arena::GpuArena;
pub use binding::ArenaBinding;
pub use config::GpuArenaConfig;
pub use error::GpuArenaError;
pub use stats::GpuArenaStats;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
