//! What shaders get. `Rig::run` checks each frame for overlap, alignment and stray writes.

use frame_gpu::{ArenaBinding, GpuArena, GpuArenaConfig};

use crate::rig::{Rig, cost, mixed, shader};

fn fixed(rig: &Rig, capacity: u64) -> GpuArena {
    GpuArena::new(&rig.device, GpuArenaConfig::fixed(capacity)).unwrap()
}

#[test]
fn a_million_threads_take_mixed_blocks_with_no_overlap() {
    let Some(rig) = Rig::new() else { return };
    let requests = mixed(1 << 20);
    let needed = cost(&requests, 4);
    let (stats, _) = rig.run(&mut fixed(&rig, needed), &requests);
    assert_eq!(
        (stats.used_bytes, stats.wanted_bytes, stats.refusals),
        (needed, needed, 0)
    );
}

#[test]
fn a_million_threads_that_overflow_report_exactly_what_they_needed() {
    let Some(rig) = Rig::new() else { return };
    let requests = mixed(1 << 20);
    let (stats, granted) = rig.run(&mut fixed(&rig, 4 << 20), &requests);
    assert_eq!(stats.wanted_bytes, cost(&requests, 4));
    assert_eq!(stats.used_bytes, cost(&granted, 4));
    assert!(((4 << 20) - 4096..=4 << 20).contains(&stats.used_bytes));
}

#[test]
fn the_wanted_bytes_are_the_smallest_capacity_that_refuses_nothing() {
    let Some(rig) = Rig::new() else { return };
    let requests = mixed(5000);
    for granule in [4, 16, 256] {
        let run = |capacity| {
            let config = GpuArenaConfig::fixed(capacity).with_granule(granule);
            rig.run(&mut GpuArena::new(&rig.device, config).unwrap(), &requests)
                .0
        };
        let wanted = run(0).wanted_bytes;
        assert_eq!(wanted, cost(&requests, granule.into()));
        assert_eq!((run(wanted).refusals, run(wanted - 4).refusals), (0, 1));
    }
}

#[test]
fn huge_requests_neither_wrap_the_head_nor_close_the_arena() {
    let Some(rig) = Rig::new() else { return };
    let kinds = [
        [u32::MAX, 4],
        [16, 4],
        [1 << 31, 1 << 31],
        [u32::MAX - 3, 1],
        [4, 1 << 31],
    ];
    let requests = kinds.repeat(10_000);
    let (stats, granted) = rig.run(&mut fixed(&rig, 160_000), &requests);
    assert_eq!(granted, [[16, 4]; 10_000]);
    assert_eq!(
        (stats.used_bytes, stats.wanted_bytes),
        (160_000, cost(&requests, 4))
    );
}

#[test]
fn refused_additions_of_more_than_a_u32_of_words_do_not_wrap_the_head() {
    let Some(rig) = Rig::new() else { return };
    let mut arena = fixed(&rig, 1 << 20);
    let requests = vec![[4096, 4]; 1 << 20];
    let mut encoder = rig.encoder();
    arena.begin_frame(&mut encoder).unwrap();
    for _ in 0..5 {
        rig.dispatch(&arena, &mut encoder, &requests);
    }
    arena.end_frame(&mut encoder).unwrap();
    rig.queue.submit([encoder.finish()]);
    rig.wait();
    let stats = arena.collect().unwrap();
    assert_eq!(
        (stats.used_bytes, stats.wanted_bytes, stats.refusals),
        (1 << 20, 20 << 30, (5 << 20) - 256)
    );
}

#[test]
fn large_blocks_that_contend_fill_the_arena_exactly() {
    let Some(rig) = Rig::new() else { return };
    let (stats, granted) = rig.run(&mut fixed(&rig, 8 << 20), &[[8192, 4]; 4096]);
    assert_eq!((granted.len(), stats.used_bytes), (1024, 8 << 20));
}

#[test]
fn an_empty_request_is_granted_and_a_bad_alignment_refused() {
    let Some(rig) = Rig::new() else { return };
    let (stats, granted) = rig.run(&mut fixed(&rig, 64), &[[8, 0], [8, 12], [0, 256], [8, 4]]);
    assert_eq!((granted, stats.wanted_bytes), (vec![[0, 256], [8, 4]], 8));
}

#[test]
fn each_frame_starts_empty_even_after_one_that_overflowed() {
    let Some(rig) = Rig::new() else { return };
    let mut arena = fixed(&rig, 1000);
    for (frame, (threads, used)) in (0..).zip([(50, 600), (500, 996), (83, 996), (1, 12)].repeat(3))
    {
        let (stats, _) = rig.run(&mut arena, &vec![[12, 4]; threads]);
        assert_eq!(
            (stats.frame, stats.used_bytes, stats.wanted_bytes),
            (Some(frame), used, 12 * threads as u64)
        );
    }
    assert_eq!(
        (arena.stats().refused_frames, arena.stats().capacity),
        (3, 1000)
    );
}

#[test]
fn fragment_threads_allocate_too_through_a_layout_of_the_callers() {
    const ARENA: ArenaBinding = ArenaBinding::new(1, 0);
    const SHADER: &str = "
        @vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return vec4f(f32(i / 2u) * 4.0 - 1.0, f32(i % 2u) * 4.0 - 1.0, 0.0, 1.0);
        }
        @fragment fn pixel(@builtin(position) at: vec4f) -> @location(0) vec4f {
            arena_store(arena_alloc(4u, 4u), 0u, u32(at.y) * 64u + u32(at.x));
            return vec4f();
        }";
    let Some(rig) = Rig::new() else { return };
    let (device, format) = (&rig.device, wgpu::TextureFormat::Rgba8Unorm);
    let mut arena = fixed(&rig, 64 * 64 * 4);
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &ARENA.layout_entries(wgpu::ShaderStages::FRAGMENT),
    });
    let module = &shader(device, SHADER, ARENA);
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(
            &device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[None, Some(&layout)],
                ..Default::default()
            }),
        ),
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    });
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: 64,
            height: 64,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    });

    let mut encoder = rig.encoder();
    arena.begin_frame(&mut encoder).unwrap();
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries: &arena.bind_group_entries(ARENA),
    });
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })],
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(1, &group, &[]);
    pass.draw(0..3, 0..1);
    drop(pass);
    arena.end_frame(&mut encoder).unwrap();
    rig.queue.submit([encoder.finish()]);

    let mut pixels = rig.read(arena.buffer());
    pixels.sort_unstable();
    assert!(pixels.into_iter().eq(0..64 * 64));
    assert_eq!(arena.collect().unwrap().wanted_bytes, 64 * 64 * 4);
}
