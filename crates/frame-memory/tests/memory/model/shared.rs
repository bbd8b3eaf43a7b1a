//! Interleaves a shared arena's leases and direct allocations on one thread.

use frame_memory::SharedArena;

use super::block::{Claims, random_layout};
use super::{RUN, for_each_seed};

#[test]
fn a_shared_arena_and_its_leases_hand_each_byte_out_once() {
    const FRAMES: u64 = 10;
    for_each_seed(|mut rng| {
        let mut arena = SharedArena::fixed(rng.usize(..80_000));
        let mut max_peak = 0;
        for _ in 0..FRAMES {
            let (mut claims, mut blocks, mut refused) = (Claims::default(), Vec::new(), 0);
            let mut leases = [(); 3].map(|()| arena.lease());
            for _ in 0..RUN / FRAMES {
                let (layout, before) = (random_layout(&mut rng), arena.stats());
                let result = match leases.get_mut(rng.usize(..4)) {
                    Some(lease) if rng.u8(..16) == 0 => {
                        *lease = arena.lease();
                        continue;
                    }
                    Some(lease) => lease.try_alloc_layout(layout),
                    None => arena.try_alloc_layout(layout),
                };
                let after = arena.stats();
                match result {
                    Ok(first) => blocks.push(claims.claim(first, layout)),
                    Err(error) => {
                        refused += 1;
                        assert!(after.used_bytes <= before.used_bytes);
                        assert_eq!(error.free_bytes, after.capacity - after.used_bytes);
                        assert!(error.free_bytes < layout.size() + layout.align() - 1);
                    }
                }
                max_peak = max_peak.max(after.used_bytes);
            }
            drop(leases);

            let stats = arena.stats();
            assert_eq!(stats.allocations, blocks.len() as u64);
            assert_eq!((stats.refused, stats.max_peak_bytes), (refused, max_peak));
            let live: usize = blocks.iter().map(|block| block.layout.size()).sum();
            assert!((live..=stats.capacity).contains(&stats.used_bytes));
            blocks.iter().for_each(|block| claims.release(block));
            arena.reset();
        }
    });
}
