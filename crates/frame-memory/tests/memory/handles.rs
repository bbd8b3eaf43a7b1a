//! Frame data that travels between threads by handle.

use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{mem, thread};

use frame_memory::{FrameArenas, FrameHandle};

#[test]
fn a_handle_made_on_one_thread_is_read_on_another_until_the_reset() {
    let mut arenas = FrameArenas::new(2, 64);
    let make = || arenas.share(|arena| arena.collect(0..100u32));
    let visible: FrameHandle<[u32]> = thread::scope(|threads| threads.spawn(make).join().unwrap());
    assert!(arenas.get(visible).unwrap().iter().copied().eq(0..100));
    for _ in 0..3 {
        arenas.reset();
        arenas.share(|arena| arena.collect(0..100u32));
        assert_eq!(arenas.get(visible), None);
    }
}

#[test]
fn a_handle_finds_nothing_in_another_set() {
    let (mut maker, mut other) = (FrameArenas::new(1, 64), FrameArenas::new(1, 64));
    let handle = maker.share(|arena| arena.alloc(5u8));
    assert_eq!(other.get(handle), None);
    mem::swap(&mut maker, &mut other);
    assert_eq!((maker.get(handle), other.get(handle)), (None, Some(&5)));
    drop(other);
    assert_eq!(FrameArenas::new(1, 64).get(handle), None);
}

#[test]
fn a_handle_made_inside_a_scope_outlives_it() {
    let arenas = FrameArenas::new(1, 64);
    let handle = arenas.local().scope(|tmp| {
        let name = tmp.alloc_str("archer");
        arenas.share(|arena| arena.alloc_str(name))
    });
    arenas.local().alloc([0u8; 58]);
    assert_eq!(arenas.get(handle), Some("archer"));
}

#[test]
fn a_handle_can_name_a_trait_object_or_an_atomic() {
    let arenas = FrameArenas::new(1, 64);
    let label = arenas.share::<dyn Display + Sync>(|arena| arena.alloc(12u8));
    let hits = arenas.share(|arena| arena.alloc(AtomicU32::new(0)));
    thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| arenas.get(hits).unwrap().fetch_add(1, Relaxed));
        }
    });
    assert_eq!(arenas.get(label).unwrap().to_string(), "12");
    assert_eq!(arenas.get(hits).unwrap().load(Relaxed), 4);
}

#[test]
fn handles_are_equal_only_for_the_same_bytes_in_the_same_frame() {
    let mut arenas = FrameArenas::new(1, 64);
    let [first, second] = [(); 2].map(|()| arenas.share(|arena| &*arena.alloc(7u8)));
    arenas.reset();
    let in_its_place = arenas.share(|arena| &*arena.alloc(7u8));
    let distinct = std::collections::HashSet::from([first, first, second, in_its_place]);
    assert_eq!(distinct.len(), 3);
}

#[test]
fn a_unique_handle_changes_its_data_until_the_reset() {
    let (mut arenas, other) = (FrameArenas::new(2, 64), FrameArenas::new(1, 64));
    let mut list = arenas.share_mut(|arena| arena.alloc_slice_copy(&[1, 2]));
    std::thread::scope(|threads| _ = threads.spawn(|| arenas.get_mut(&mut list).unwrap()[0] = 9));
    assert_eq!(other.get_mut(&mut list), None);
    assert_eq!(other.get_ref(&list), None);
    let copied = FrameHandle::from(list);
    assert_eq!(arenas.get(copied), Some(&[9, 2][..]));

    let mut stale = arenas.share_mut(|arena| arena.alloc(1));
    arenas.reset();
    assert_eq!(arenas.get_mut(&mut stale), None);
}

#[test]
fn a_handle_carries_strings_and_slices() {
    use frame_memory::RefSlice;
    let mut arenas = FrameArenas::new(2, 256);
    let names =
        arenas.share(|arena| RefSlice::new(arena.alloc(["static", arena.alloc_str("own")])));
    let paths = arenas.share(|arena| {
        RefSlice::new(arena.alloc_slice_fill_with(3, |len| &*arena.collect(0..len)))
    });
    std::thread::scope(|threads| {
        threads.spawn(|| {
            assert!(arenas.get(names).unwrap().iter().eq(["static", "own"]));
            let paths = arenas.get(paths).unwrap();
            assert_eq!(
                (paths.len(), &paths[0], &paths[2]),
                (3, &[][..], &[0, 1][..])
            );
        });
    });
    arenas.reset();
    assert!(arenas.get(names).is_none());
}

#[test]
fn two_frame_data_lasts_through_the_next_frame_and_no_longer() {
    let mut arenas =
        frame_memory::TwoFrameArenas::from_config(1, frame_memory::ArenaConfig::fixed(128));
    let mut handles: Vec<(FrameHandle<[u8; 64]>, frame_memory::FrameHandleMut<u8>)> = Vec::new();
    for frame in 0..6 {
        let shared = arenas.share(|arena| arena.alloc([frame; 64]));
        handles.push((shared, arenas.share_mut(|arena| arena.alloc(0))));
        for ((shared, reads), made) in handles.iter_mut().zip(0..) {
            let age = Some(frame - made).filter(|&age| age < 2);
            assert_eq!(arenas.get(*shared).copied(), age.map(|_| [made; 64]));
            assert_eq!(arenas.get_ref(reads).copied(), age);
            arenas
                .get_mut(reads)
                .into_iter()
                .for_each(|reads| *reads += 1);
        }
        arenas.reset();
    }
}

#[test]
fn two_frame_figures_are_this_frames_with_the_worst_of_both_sets() {
    let mut arenas = frame_memory::TwoFrameArenas::new(0, 100);
    arenas.local().alloc([0u8; 300]);
    arenas.reset();
    assert!(arenas.stats().map(|stats| stats.max_peak_bytes).eq([300]));
    arenas.local().alloc([0u8; 10]);
    let stats = arenas.stats().next().unwrap();
    let figures = (stats.peak_bytes, stats.max_peak_bytes, stats.spilled_frames);
    assert_eq!((figures, stats.capacity), ((10, 300, 1), 100));
}
