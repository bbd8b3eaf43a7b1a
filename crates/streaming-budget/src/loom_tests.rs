//! Every interleaving of the real region and parallel writer, on loom's lock and atomic.
//!
//! `RUSTFLAGS="--cfg loom" cargo test -p streaming-budget --lib`

use std::sync::{Arc, Mutex};

use loom::{
    sync::atomic::{AtomicU8, Ordering::Relaxed},
    thread,
};

use crate::{BlockInfo, ParallelWriter, RecordTable, Region, RegionEvent};

fn region(capacity: usize) -> Region {
    Region::builder().max_blocks(4).build(capacity).unwrap()
}

#[test]
fn one_of_two_heads_wins_the_last_bytes() {
    loom::model(|| {
        let (bottom, top) = region(64).split();
        let other = thread::spawn(move || top.try_alloc(64).ok());
        let ours = bottom.try_alloc(64).ok();
        assert_ne!(ours.is_some(), other.join().unwrap().is_some());
    });
}

#[test]
fn a_rewind_never_frees_another_threads_block() {
    loom::model(|| {
        let (head, _) = region(96).split();
        let threads = [1, 2].map(|mark| {
            let head = head.clone();
            thread::spawn(move || {
                drop(head.try_alloc(16).unwrap());
                let mut block = head.try_alloc(32).unwrap();
                block.fill(mark);
                block.shrink_to(16);
                block
            })
        });
        let [first, second] = threads.map(|thread| thread.join().unwrap());
        assert_eq!((&first[..], &second[..]), (&[1; 16][..], &[2; 16][..]));
        assert_eq!(head.stats().bottom.live_bytes, 32);
        drop((first, second));
        assert_eq!(head.stats().free_bytes, 96);
    });
}

#[test]
fn reused_bytes_come_after_their_last_owners_writes() {
    loom::model(|| {
        let (bottom, top) = region(16).split();
        let mut old = bottom.try_alloc(16).unwrap();
        // loom cannot see the region's bytes, so a relaxed atomic is written beside them.
        let witness = Arc::new(AtomicU8::new(0));
        let writer = thread::spawn({
            let witness = Arc::clone(&witness);
            move || {
                old.fill(7);
                witness.store(7, Relaxed);
            }
        });
        if let Ok(new) = top.try_alloc(16) {
            assert_eq!((new[0], witness.load(Relaxed)), (7, 7));
        }
        writer.join().unwrap();
    });
}

#[test]
fn an_observer_attached_mid_race_sees_each_take_before_its_release() {
    loom::model(|| {
        let (bottom, top) = region(16).split();
        let threads = [bottom.clone(), top].map(|head| {
            thread::spawn(move || {
                drop(head.try_alloc(16));
            })
        });
        let live = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&live);
        let _guard = bottom.add_observer(Arc::new(move |event: RegionEvent<'_>| match event {
            RegionEvent::Taken(block) => log.lock().unwrap().push((block.id, true)),
            RegionEvent::Released(block) => log.lock().unwrap().push((block.id, false)),
            _ => {}
        }));
        for thread in threads {
            thread.join().unwrap();
        }
        for pair in live.lock().unwrap().chunks(2) {
            assert_eq!(pair, [(pair[0].0, true), (pair[0].0, false)]);
        }
    });
}

/// A block slides over its own bytes, or jumps, while another thread drops the block before it and
/// takes whatever it can. loom cannot see bytes, so the observer checks the places.
#[test]
fn a_moving_block_shares_its_places_with_no_other_thread() {
    for len in [16, 48] {
        loom::model(move || {
            let (head, _) = region(48 + len).split();
            let [first, hole, mut block] = [16, 32, len].map(|len| head.try_alloc(len).unwrap());
            drop(hole);
            block.fill(7);
            let places = Mutex::new(Vec::<BlockInfo>::new());
            let check = Arc::new(move |event: RegionEvent<'_>| {
                let (RegionEvent::Taken(new)
                | RegionEvent::Released(new)
                | RegionEvent::Moved { to: new, .. }) = event
                else {
                    return;
                };
                let mut places = places.lock().unwrap();
                places.retain(|old| old.id != new.id);
                if !matches!(event, RegionEvent::Released(_)) {
                    let is_apart = |old: &BlockInfo| {
                        old.offset + old.len <= new.offset || new.offset + new.len <= old.offset
                    };
                    assert!(places.iter().all(is_apart));
                    places.push(*new);
                }
            });
            let _guard = head.add_observer(check.clone());
            let holders = Arc::strong_count(&check);

            let theirs = head.clone();
            let other = thread::spawn(move || {
                drop(first);
                let mut taken = theirs.try_alloc(32).ok()?;
                taken.fill(9);
                Some(taken)
            });
            head.compact([&mut block], usize::MAX);
            let taken = other.join().unwrap();
            assert!(block.iter().all(|&byte| byte == 7));
            assert!(
                taken
                    .iter()
                    .flat_map(|taken| &taken[..])
                    .all(|&byte| byte == 9)
            );
            assert_eq!(Arc::strong_count(&check), holders, "the observer panicked");
        });
    }
}

/// Pushes each list from a thread of its own, checks the table, and returns how many fitted.
#[expect(unsafe_code, reason = "loom has no scoped threads")]
fn race_to_push(capacity: usize, lists: &[&'static [(&'static [u8], usize)]]) -> usize {
    let table = Box::into_raw(Box::new(RecordTable::new(vec![0; capacity])));
    // SAFETY: the box is not touched again until the writer has been dropped.
    let writer: Arc<ParallelWriter<'static>> = Arc::new(unsafe { &mut *table }.parallel_writer());
    let spawn = |&list: &&'static [(&'static [u8], usize)]| {
        let writer = Arc::clone(&writer);
        thread::spawn(move || {
            let push =
                |&(record, align)| Some((writer.push_aligned(record, align).ok()?, record, align));
            list.iter().filter_map(push).collect::<Vec<_>>()
        })
    };
    let threads: Vec<_> = lists.iter().map(spawn).collect();
    let mut pushed = Vec::new();
    for thread in threads {
        pushed.extend(thread.join().unwrap());
    }
    drop(Arc::into_inner(writer).unwrap());
    // SAFETY: it came from `into_raw`, and its only borrower is gone.
    let table = unsafe { Box::from_raw(table) };

    pushed.sort_unstable();
    assert!(
        table
            .iter()
            .eq(pushed.iter().map(|&(index, record, _)| (index, record)))
    );
    for &(index, _, align) in &pushed {
        assert_eq!(table.get(index).unwrap().as_ptr().addr() % align, 0);
    }
    pushed.len()
}

#[test]
fn parallel_pushes_all_arrive_whole() {
    loom::model(|| {
        let lists: [&[(&[u8], _)]; 2] = [&[(b"wolf", 4), (b"", 1)], &[(b"owl", 1), (b"badger", 8)]];
        assert_eq!(race_to_push(128, &lists), 4);
    });
}

#[test]
fn a_refused_push_takes_no_room_from_the_others() {
    loom::model(|| {
        let lists: [&[(&[u8], _)]; 3] = [&[(b"wolf", 1)], &[(&[9; 64], 1)], &[(b"bear", 1)]];
        assert_eq!(race_to_push(12, &lists), 1);
    });
}
