//! A device, and a shader whose threads each make one request from a list.

use std::io::Write;
use std::sync::OnceLock;
use std::time::Duration;

use frame_gpu::{ArenaBinding, GpuArena, GpuArenaStats};
use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferUsages, CommandEncoder, ComputePipeline, Device, Limits, Queue};

/// Not the first bindings, so that the numbers are seen to matter.
pub const ARENA: ArenaBinding = ArenaBinding::new(0, 2);

/// Each thread fills its block with its own number plus one. It carries on for two words past the
/// end, and does so even if it was refused, which `arena_store` must make harmless.
const SHADER: &str = "
    @group(0) @binding(0) var<storage> requests: array<vec2u>;
    @group(0) @binding(1) var<storage, read_write> answers: array<vec4u>;

    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x >= arrayLength(&requests) {
            return;
        }
        let block = arena_alloc(requests[id.x].x, requests[id.x].y);
        for (var word = 0u; word < block.size / 4u + 2u; word++) {
            arena_store(block, word, id.x + 1u);
        }
        let loaded = arena_load(block, 0u) + arena_load(block, block.size / 4u);
        answers[id.x] = vec4u(u32(block.ok), block.offset, block.size, loaded);
    }";

/// A size and an alignment, in bytes.
pub type Request = [u32; 2];

pub struct Rig {
    pub device: Device,
    pub queue: Queue,
    pipeline: ComputePipeline,
}

fn adapter() -> Option<&'static wgpu::Adapter> {
    static ADAPTER: OnceLock<Option<wgpu::Adapter>> = OnceLock::new();
    let found = ADAPTER.get_or_init(|| {
        let options = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        pollster::block_on(wgpu::Instance::new(options).request_adapter(&Default::default())).ok()
    });
    if found.is_none() {
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        let reason = "there is no GPU adapter (on Debian, mesa-vulkan-drivers has a software one)";
        assert!(std::env::var_os("REQUIRE_ALL_TESTS").is_none(), "{reason}");
        // Past the harness's capture, which would hide it.
        let note = format!("skipped {test}: {reason}\n");
        std::io::stderr().write_all(note.as_bytes()).unwrap();
    }
    found.as_ref()
}

impl Rig {
    pub fn new() -> Option<Self> {
        Self::with_limits(Limits::default())
    }

    pub fn with_limits(required_limits: Limits) -> Option<Self> {
        let options = wgpu::DeviceDescriptor {
            required_limits,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter()?.request_device(&options)).unwrap();
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &shader(&device, SHADER, ARENA),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Some(Self {
            device,
            queue,
            pipeline,
        })
    }

    pub fn encoder(&self) -> CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Records one pass, and returns the buffer of its answers.
    pub fn dispatch(
        &self,
        arena: &GpuArena,
        encoder: &mut CommandEncoder,
        requests: &[Request],
    ) -> Buffer {
        self.dispatch_on(arena.bind_group_entries(ARENA), encoder, requests)
    }

    pub fn dispatch_on(
        &self,
        arena: [wgpu::BindGroupEntry<'_>; 2],
        encoder: &mut CommandEncoder,
        requests: &[Request],
    ) -> Buffer {
        let buffer = |contents: &[u8]| {
            self.device
                .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                    label: None,
                    contents,
                    usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC,
                })
        };
        let own = [
            buffer(bytemuck::cast_slice(requests)),
            buffer(&vec![0; 16 * requests.len()]),
        ];
        let entries = (0..)
            .zip(&own)
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            });
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &entries.chain(arena).collect::<Vec<_>>(),
        });
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(requests.len().div_ceil(64) as u32, 1, 1);
        own[1].clone()
    }

    /// Records a whole frame, and does not submit it.
    pub fn record(&self, arena: &mut GpuArena, requests: &[Request]) -> (CommandEncoder, Buffer) {
        let mut encoder = self.encoder();
        arena.begin_frame(&mut encoder).unwrap();
        let answers = self.dispatch(arena, &mut encoder, requests);
        arena.end_frame(&mut encoder).unwrap();
        (encoder, answers)
    }

    /// Runs a frame, checks every block against the arena's bytes, and returns the figures and the
    /// requests that were granted.
    pub fn run(&self, arena: &mut GpuArena, requests: &[Request]) -> (GpuArenaStats, Vec<Request>) {
        let (encoder, answers) = self.record(arena, requests);
        let before = self.read(arena.buffer());
        self.queue.submit([encoder.finish()]);
        let (answers, after) = (self.read(&answers), self.read(arena.buffer()));

        let mut owners = vec![0; after.len()];
        let mut granted = Vec::new();
        let answers = answers.as_chunks().0;
        for ((owner, &[size, align]), &[ok, offset, len, loaded]) in
            (1..).zip(requests).zip(answers)
        {
            assert_eq!(loaded, if len > 0 { owner } else { 0 });
            if ok == 0 {
                assert_eq!(len, 0);
                continue;
            }
            assert_eq!((offset % align, len), (0, size.next_multiple_of(4)));
            for word in &mut owners[offset as usize / 4..][..len as usize / 4] {
                assert_eq!(*word, 0, "thread {owner} overlaps another");
                *word = owner;
            }
            granted.push([size, align]);
        }
        for word in 0..after.len() {
            let expected = if owners[word] > 0 {
                owners[word]
            } else {
                before[word]
            };
            assert_eq!(after[word], expected, "word {word}");
        }
        let stats = arena.collect().unwrap();
        assert_eq!(stats.refusals, (requests.len() - granted.len()) as u64);
        (stats, granted)
    }

    pub fn wait(&self) {
        let wait = wgpu::PollType::Wait {
            submission_index: None,
            timeout: Some(Duration::from_secs(300)),
        };
        self.device.poll(wait).unwrap();
    }

    pub fn read(&self, buffer: &Buffer) -> Vec<u32> {
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: buffer.size(),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.encoder();
        encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., Result::unwrap);
        self.queue.submit([encoder.finish()]);
        self.wait();
        bytemuck::cast_slice(&copy.get_mapped_range(..).unwrap()).to_vec()
    }
}

pub fn shader(device: &Device, source: &str, arena: ArenaBinding) -> wgpu::ShaderModule {
    device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl((source.to_owned() + &arena.wgsl()).into()),
    })
}

/// What the manual says that requests cost.
pub fn cost(requests: &[Request], granule: u64) -> u64 {
    let each = |&[size, align]: &Request| {
        u64::from(size).next_multiple_of(granule) + u64::from(align).saturating_sub(granule)
    };
    requests.iter().map(each).sum()
}

/// Sizes of 1 to 40 bytes, with one of several kilobytes now and then, at alignments of 1 to 32.
pub fn mixed(threads: u32) -> Vec<Request> {
    let each = |thread: u32| {
        let hash = thread.wrapping_mul(0x9e37_79b9) >> 8;
        let size = if thread % 1000 == 7 {
            4000 + hash % 5000
        } else {
            1 + hash % 40
        };
        [size, 1 << (hash / 40 % 6)]
    };
    (0..threads).map(each).collect()
}
