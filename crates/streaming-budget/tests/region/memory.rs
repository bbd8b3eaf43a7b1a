//! The bytes behind blocks: their owner, their alignment and typed views of them.

use std::{
    panic::{RefUnwindSafe, UnwindSafe},
    sync::Arc,
};

use streaming_budget::{Block, Head, OutOfBudget, Region, Request, ViewError};

use crate::heads;

const _: () = {
    const fn travels<T: 'static + Send + Sync + UnwindSafe + RefUnwindSafe>() {}
    travels::<(Region, Head, Block, OutOfBudget)>();
};

#[test]
fn a_new_region_is_zeroed_and_starts_on_a_page() {
    let block = heads(10_000).0.try_alloc(10_000).unwrap();
    assert!(block.iter().all(|&byte| byte == 0));
    assert_eq!(block.as_ptr().addr() % 4096, 0);
}

#[test]
fn both_heads_align_beyond_a_page() {
    let (level, form) = heads(1 << 20);
    let mut kept = Vec::new();
    for align in (0..=16).map(|power| 1 << power) {
        for head in [&level, &form] {
            let block = head
                .try_alloc_with(Request::new(3).with_align(align))
                .unwrap();
            assert_eq!(block.as_ptr().addr() % align.max(16), 0);
            kept.push(block);
        }
    }
}

#[test]
fn the_callers_memory_is_kept_as_it_is_until_the_last_block_drops() {
    struct Inline {
        bytes: [u8; 100],
        _alive: Arc<()>,
    }
    impl AsMut<[u8]> for Inline {
        fn as_mut(&mut self) -> &mut [u8] {
            &mut self.bytes
        }
    }

    let alive = Arc::new(());
    let memory = Inline {
        bytes: [7; 100],
        _alive: Arc::clone(&alive),
    };
    let (bottom, top) = Region::builder().build_over(memory).unwrap().split();
    assert_eq!(bottom.stats().capacity, 100);
    let block = top.try_alloc(64).unwrap();
    drop((bottom, top));
    assert_eq!((&block[..], Arc::strong_count(&alive)), (&[7; 64][..], 2));
    drop(block);
    assert_eq!(Arc::strong_count(&alive), 1);
}

#[test]
fn a_region_can_live_in_another_regions_block() {
    let (outer, _) = heads(1024);
    let block = outer.try_alloc(256).unwrap();
    let (inner, _) = Region::builder().build_over(block).unwrap().split();
    assert_eq!(inner.available_bytes(), 256);
    drop(inner);
    assert_eq!(outer.available_bytes(), 1024);
}

#[test]
fn a_view_needs_whole_items() {
    let mut block = heads(64).0.try_alloc(10).unwrap();
    block.view_mut::<u16>().unwrap()[4] = 0x0707;
    assert_eq!(block[8..], [7, 7]);
    for error in [
        block.view::<u32>().unwrap_err(),
        block.view_mut::<u32>().unwrap_err(),
    ] {
        assert_variant!(
            error,
            ViewError::PartialItem {
                block_len: 10,
                item_size: 4
            }
        );
    }
    assert!(block.view::<()>().is_err());
}

#[test]
#[expect(unsafe_code, reason = "bytemuck's traits are unsafe to implement")]
fn a_view_needs_the_alignment_to_have_been_asked_for() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(64))]
    struct Line([u8; 64]);
    // SAFETY: it is 64 plain bytes, with no padding.
    unsafe impl bytemuck::Zeroable for Line {}
    // SAFETY: as above.
    unsafe impl bytemuck::Pod for Line {}

    let (level, _) = heads(256);
    let aligned_by_luck = level.try_alloc(64).unwrap();
    assert_variant!(
        aligned_by_luck.view::<Line>().unwrap_err(),
        ViewError::Misaligned {
            block_align: 16,
            item_align: 64
        }
    );
    let aligned = level
        .try_alloc_with(Request::new(64).with_align(64))
        .unwrap();
    assert_eq!(aligned.view::<Line>().unwrap(), [Line([0; 64])]);
}
