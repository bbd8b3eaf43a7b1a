//! The GPU arena on a browser's WebGPU, whose answers all come late.

use frame_gpu::{ArenaBinding, GpuArena, GpuArenaConfig, GpuArenaError};
use wasm_bindgen::prelude::*;
use wgpu::{BufferUsages, ComputePipeline, Device, Queue};

const ARENA: ArenaBinding = ArenaBinding::new(0, 0);
const THREADS: u32 = 6400;

/// Each thread fills its block with its own number plus one. A few ask for a large block.
const SHADER: &str = "
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        let block = arena_alloc(4u * select(1u + id.x % 7u, 2000u, id.x % 1000u == 9u), 4u);
        for (var word = 0u; word < block.size / 4u + 2u; word++) {
            arena_store(block, word, id.x + 1u);
        }
    }";

fn words_of(thread: u32) -> u32 {
    if thread % 1000 == 9 {
        2000
    } else {
        1 + thread % 7
    }
}

#[wasm_bindgen]
extern "C" {
    /// Resolves once the browser has had a turn.
    async fn pause();
    /// While this is on, the browser refuses each buffer of over 10,000 bytes.
    #[wasm_bindgen(js_name = refuseLargeBuffers)]
    fn refuse_large_buffers(is_on: bool);
}

struct Rig {
    device: Device,
    queue: Queue,
    pipeline: ComputePipeline,
}

impl Rig {
    async fn new() -> Self {
        let instance = wgpu::Instance::default();
        let adapter = instance.request_adapter(&Default::default()).await.unwrap();
        let (device, queue) = adapter.request_device(&Default::default()).await.unwrap();
        device.on_uncaptured_error(std::sync::Arc::new(|it| crate::error(&it.to_string())));
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source: wgpu::ShaderSource::Wgsl((SHADER.to_owned() + &ARENA.wgsl()).into()),
            }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Self {
            device,
            queue,
            pipeline,
        }
    }

    /// Runs a frame, and returns its first error.
    async fn frame(&self, arena: &mut GpuArena, has_a_pass: bool) -> Option<GpuArenaError> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let begun = arena.begin_frame(&mut encoder);
        if has_a_pass {
            let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &self.pipeline.get_bind_group_layout(0),
                entries: &arena.bind_group_entries(ARENA),
            });
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(THREADS / 64, 1, 1);
        }
        let ended = arena.end_frame(&mut encoder);
        self.queue.submit([encoder.finish()]);
        self.read(None).await;
        begun.and(ended).err()
    }

    /// The errors of ten frames.
    async fn play(&self, arena: &mut GpuArena, has_a_pass: bool) -> Vec<GpuArenaError> {
        let mut errors = Vec::new();
        for _ in 0..10 {
            errors.extend(self.frame(arena, has_a_pass).await);
        }
        errors
    }

    /// Waits for the GPU, and gives the buffer's words.
    async fn read(&self, buffer: Option<&wgpu::Buffer>) -> Vec<u32> {
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: buffer.map_or(4, wgpu::Buffer::size),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        buffer.inspect(|it| encoder.copy_buffer_to_buffer(it, 0, &copy, 0, None));
        let (answer, answered) = std::sync::mpsc::channel();
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., move |it| {
            _ = answer.send(it)
        });
        self.queue.submit([encoder.finish()]);
        while answered.try_recv().is_err() {
            pause().await;
        }
        buffer.map_or(Vec::new(), |_| {
            let bytes = copy.get_mapped_range(..).unwrap();
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|&it| u32::from_le_bytes(it))
                .collect()
        })
    }
}

#[wasm_bindgen]
pub async fn an_arena_grows_to_fit_and_each_thread_has_its_own_block() {
    let rig = Rig::new().await;
    let mut arena = GpuArena::new(&rig.device, GpuArenaConfig::growing(256, u64::MAX)).unwrap();
    assert_eq!(rig.play(&mut arena, true).await, []);
    let (stats, words) = (arena.stats(), (0..THREADS).map(words_of).sum::<u32>());
    let bytes = 4 * u64::from(words);
    assert_eq!(
        (stats.used_bytes, stats.refusals, stats.capacity),
        (bytes, 0, 2 * bytes)
    );

    let buffer = rig.read(Some(arena.buffer())).await;
    let blocks = buffer[..words as usize].chunk_by(u32::eq);
    let mut blocks: Vec<_> = blocks.map(|it| (it[0] - 1, it.len() as u32)).collect();
    blocks.sort_unstable();
    assert!(
        blocks
            .into_iter()
            .eq((0..THREADS).map(|it| (it, words_of(it))))
    );
}

#[wasm_bindgen]
pub async fn a_refused_growth_is_one_error_and_the_arena_keeps_its_buffer() {
    let rig = Rig::new().await;
    let mut arena = GpuArena::new(&rig.device, GpuArenaConfig::growing(256, u64::MAX)).unwrap();
    refuse_large_buffers(true);
    let errors = rig.play(&mut arena, true).await;
    refuse_large_buffers(false);
    assert!(
        matches!(errors[..], [GpuArenaError::BufferRefused { .. }]),
        "{errors:?}"
    );
    let stats = arena.stats();
    assert!(
        stats.capacity == 256 && stats.used_bytes > 200 && stats.frame > Some(6),
        "{stats:?}"
    );
}

#[wasm_bindgen]
pub async fn a_first_buffer_that_is_refused_is_an_error_with_the_reason() {
    let rig = Rig::new().await;
    let config = GpuArenaConfig::fixed(64).with_usages(BufferUsages::MAP_READ);
    let mut arena = GpuArena::new(&rig.device, config).unwrap();
    let errors = rig.play(&mut arena, false).await;
    assert!(
        errors.len() >= 8 && errors.iter().all(|it| it.to_string().contains("MapRead")),
        "{errors:?}"
    );
}

#[wasm_bindgen]
pub async fn a_dropped_encoder_is_one_error_and_a_lost_device_is_for_good() {
    let rig = Rig::new().await;
    let mut arena = GpuArena::new(&rig.device, GpuArenaConfig::fixed(64)).unwrap();
    arena
        .end_frame(&mut rig.device.create_command_encoder(&Default::default()))
        .unwrap();
    let errors = rig.play(&mut arena, true).await;
    assert!(
        matches!(errors[..], [GpuArenaError::ReadbackFailed { frame: 0, .. }]),
        "{errors:?}"
    );

    rig.device.destroy();
    let errors = rig.play(&mut arena, true).await;
    assert!(
        errors.len() >= 8 && errors.iter().all(|it| *it == GpuArenaError::DeviceLost),
        "{errors:?}"
    );
}
