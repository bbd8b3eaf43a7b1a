//! Figures that come back late, and growth.

use frame_gpu::{GpuArena, GpuArenaConfig, GpuArenaError};

use crate::rig::{ARENA, Rig};

#[test]
fn a_growing_arena_fits_the_frame_after_one_that_overflowed() {
    let Some(rig) = Rig::new() else { return };
    let config = GpuArenaConfig::growing(256, u64::MAX).with_usages(wgpu::BufferUsages::VERTEX);
    let mut arena = GpuArena::new(&rig.device, config).unwrap();
    let outcomes = [16, 1000, 1000, 2000, 1].map(|threads| {
        let (stats, _) = rig.run(&mut arena, &vec![[16, 4]; threads]);
        (stats.capacity, stats.refusals)
    });
    assert_eq!(
        outcomes,
        [(256, 0), (256, 984), (32_000, 0), (32_000, 0), (32_000, 0)]
    );
    assert!(arena.buffer().usage().contains(wgpu::BufferUsages::VERTEX));
}

#[test]
fn a_bind_group_that_was_kept_past_growth_makes_no_blocks_overlap() {
    let Some(rig) = Rig::new() else { return };
    let config = GpuArenaConfig::growing(256, u64::MAX).with_granule(16);
    let mut arena = GpuArena::new(&rig.device, config).unwrap();
    let old = arena
        .bind_group_entries(ARENA)
        .map(|entry| match entry.resource {
            wgpu::BindingResource::Buffer(it) => (entry.binding, it.buffer.clone()),
            _ => unreachable!(),
        });
    let old = old
        .each_ref()
        .map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding: *binding,
            resource: buffer.as_entire_binding(),
        });
    rig.run(&mut arena, &[[4096, 4]; 2]);

    let mut encoder = rig.encoder();
    arena.begin_frame(&mut encoder).unwrap();
    let passes = [
        rig.dispatch_on(old.clone(), &mut encoder, &[[32, 4]]),
        rig.dispatch_on(old.clone(), &mut encoder, &[[512, 4]]),
        rig.dispatch(&arena, &mut encoder, &[[2048, 4]]),
        rig.dispatch_on(old.clone(), &mut encoder, &[[16, 4]]),
        rig.dispatch(&arena, &mut encoder, &[[2048, 4]]),
    ];
    arena.end_frame(&mut encoder).unwrap();
    rig.queue.submit([encoder.finish()]);
    let offsets = passes
        .map(|it| rig.read(&it))
        .map(|it| (it[0] == 1).then_some(it[1]));
    assert_eq!(offsets, [Some(0), None, Some(32), None, Some(2080)]);
    let stats = arena.collect().unwrap();
    assert_eq!((stats.used_bytes, stats.refusals), (4128, 2));
}

#[test]
fn growth_stops_at_the_callers_limit_or_the_devices() {
    let limits = wgpu::Limits {
        max_storage_buffer_binding_size: 1 << 20,
        ..Default::default()
    };
    let Some(rig) = Rig::with_limits(limits) else {
        return;
    };
    for (max_capacity, reached) in [(100_002, 100_000), (u64::MAX, 1 << 20), (0, 256)] {
        let config = GpuArenaConfig::growing(256, max_capacity);
        let mut arena = GpuArena::new(&rig.device, config).unwrap();
        let [.., (stats, _)] = [(); 3].map(|()| rig.run(&mut arena, &[[1024, 4]; 2048]));
        assert_eq!(
            (stats.capacity, stats.wanted_bytes, stats.refusals),
            (reached, 2 << 20, 2048 - reached / 1024)
        );
    }
    for capacity in [(1 << 20) + 1, u64::MAX] {
        let error = GpuArena::new(&rig.device, GpuArenaConfig::fixed(capacity)).unwrap_err();
        assert!(
            matches!(
                error,
                GpuArenaError::TooLarge {
                    limit: 0x10_0000,
                    ..
                }
            ),
            "{error}"
        );
    }
}

#[test]
fn no_frame_waits_for_an_earlier_one_and_no_spike_is_missed() {
    let Some(rig) = Rig::new() else { return };
    let mut arena = GpuArena::new(&rig.device, GpuArenaConfig::fixed(1024)).unwrap();
    // None of these is submitted yet, so waiting for any would never end.
    let frames: Vec<_> = (0..20)
        .map(|frame| vec![[8, 4]; if frame == 11 { 5000 } else { 1 + frame }])
        .map(|requests| rig.record(&mut arena, &requests).0.finish())
        .collect();
    assert_eq!(arena.collect().unwrap().frame, None);

    rig.queue.submit(frames);
    rig.wait();
    let stats = arena.collect().unwrap();
    assert_eq!((stats.frame, stats.wanted_bytes), (Some(19), 160));
    assert_eq!(
        (stats.refused_frames, stats.recommended_capacity()),
        (1, 80_000)
    );
}

#[test]
fn figures_arrive_in_a_loop_that_only_submits() {
    let Some(rig) = Rig::new() else { return };
    let mut arena = GpuArena::new(&rig.device, GpuArenaConfig::fixed(1024)).unwrap();
    // The arena's own limit on unread frames ends this loop if they never do.
    while arena.stats().frame.is_none() {
        rig.queue
            .submit([rig.record(&mut arena, &[[8, 4]]).0.finish()]);
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    assert_eq!(arena.stats().used_bytes, 8);
}
