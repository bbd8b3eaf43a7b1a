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
