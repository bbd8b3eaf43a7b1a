//! A lost device, and frames whose figures cannot arrive.

use frame_gpu::{GpuArena, GpuArenaConfig, GpuArenaError};

use crate::rig::Rig;

const CONFIG: GpuArenaConfig = GpuArenaConfig::growing(64, 1 << 20);

/// A frame with no pass, which needs nothing of the device but the arena's own calls.
fn empty_frame(rig: &Rig, arena: &mut GpuArena) -> Result<(), GpuArenaError> {
    let mut encoder = rig.encoder();
    arena.begin_frame(&mut encoder)?;
    arena.end_frame(&mut encoder)?;
    rig.queue.submit([encoder.finish()]);
    Ok(())
}

#[test]
fn a_lost_device_is_an_error_within_two_frames_and_from_then_on() {
    for (threads, is_read, is_polled) in [
        (1, true, true),
        (1, false, true),
        (1, false, false),
        (100, true, false),
    ] {
        let Some(rig) = Rig::new() else { return };
        let mut arena = GpuArena::new(&rig.device, CONFIG).unwrap();
        rig.queue
            .submit([rig.record(&mut arena, &vec![[8, 4]; threads]).0.finish()]);
        if is_read {
            rig.wait();
            arena.collect().unwrap();
        }
        rig.device.destroy();
        if is_polled {
            rig.wait();
        }
        let frames = [(); 4].map(|()| empty_frame(&rig, &mut arena));
        assert_eq!(frames[1..], [const { Err(GpuArenaError::DeviceLost) }; 3]);
        assert_eq!(arena.stats().capacity, 64);
        assert_eq!(
            GpuArena::new(&rig.device, CONFIG).unwrap_err(),
            GpuArenaError::DeviceLost
        );
    }
}

#[test]
fn a_dropped_encoder_is_one_error_and_the_frame_that_hears_of_it_still_works() {
    let Some(rig) = Rig::new() else { return };
    let mut arena = GpuArena::new(&rig.device, CONFIG).unwrap();
    rig.run(&mut arena, &[[60, 4]]);
    drop(rig.record(&mut arena, &[[8, 4]]));

    let mut encoder = rig.encoder();
    let error = arena.begin_frame(&mut encoder).unwrap_err();
    assert!(
        matches!(error, GpuArenaError::ReadbackFailed { frame: 1, .. }),
        "{error}"
    );
    rig.dispatch(&arena, &mut encoder, &[[24, 4]]);
    arena.end_frame(&mut encoder).unwrap();
    rig.queue.submit([encoder.finish()]);
    rig.wait();
    let stats = arena.collect().unwrap();
    assert_eq!((stats.frame, stats.wanted_bytes), (Some(2), 24));
}

#[test]
fn a_rejected_submission_is_an_error_and_not_an_older_frames_figures() {
    let Some(rig) = Rig::new() else { return };
    let mut arena = GpuArena::new(&rig.device, CONFIG).unwrap();
    rig.run(&mut arena, &[[40, 4]]);

    let (encoder, answers) = rig.record(&mut arena, &[[8, 4]]);
    let commands = encoder.finish();
    answers.destroy();
    let scope = rig.device.push_error_scope(wgpu::ErrorFilter::Validation);
    rig.queue.submit([commands]);
    assert!(pollster::block_on(scope.pop()).is_some());
    rig.queue.submit([]);
    rig.wait();

    let error = arena.collect().unwrap_err();
    assert!(
        matches!(error, GpuArenaError::ReadbackFailed { frame: 1, .. }),
        "{error}"
    );
    assert_eq!(arena.stats().frame, Some(0));
    assert_eq!(rig.run(&mut arena, &[[12, 4]]).0.used_bytes, 12);
}

#[test]
fn frames_that_are_never_submitted_end_in_an_error_and_not_in_endless_buffers() {
    let Some(rig) = Rig::new() else { return };
    let mut arena = GpuArena::new(&rig.device, CONFIG).unwrap();
    let mut encoder = rig.encoder();
    let error = (0..1000).find_map(|_| arena.end_frame(&mut encoder).err());
    assert!(
        matches!(error, Some(GpuArenaError::Backlog { frames: 256, .. })),
        "{error:?}"
    );

    rig.queue.submit([encoder.finish()]);
    rig.wait();
    assert_eq!(rig.run(&mut arena, &[[12, 4]]).0.frame, Some(257));
}

#[test]
fn a_buffer_that_the_device_refuses_is_an_error_with_the_reason() {
    let Some(rig) = Rig::new() else { return };
    let config = CONFIG.with_usages(wgpu::BufferUsages::MAP_READ);
    let error = GpuArena::new(&rig.device, config).unwrap_err().to_string();
    assert!(
        error.contains("64 bytes") && error.contains("MAP"),
        "{error}"
    );
}
