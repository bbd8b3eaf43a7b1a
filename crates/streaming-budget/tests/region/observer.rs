//! What an observer is told, and what happens when it misbehaves.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use streaming_budget::{Head, ObserverGuard, Region, RegionEvent, Request};

use crate::heads;

fn record_events(head: &Head) -> (Arc<Mutex<Vec<String>>>, ObserverGuard) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&events);
    let guard = head.add_observer(Arc::new(move |event: RegionEvent<'_>| {
        log.lock().unwrap().push(match event {
            RegionEvent::Taken(block) => format!("{} took {}", block.head_name, block.label),
            RegionEvent::Shrunk { from, to, .. } => format!("{} to {}", from.offset, to.offset),
            RegionEvent::Released(block) => format!("released {}", block.label),
            RegionEvent::Refused(error) => format!("refused {}", error.request.len),
            _ => unreachable!(),
        });
    }));
    (events, guard)
}

#[test]
fn an_observer_hears_of_live_blocks_and_then_of_each_change_until_removed() {
    let (level, form) = heads(256);
    let take = |head: &Head, label| {
        head.try_alloc_with(Request::new(64).with_label(label))
            .unwrap()
    };
    let mut wolf = take(&form, "wolf");
    let forest = take(&level, "forest");

    let (events, guard) = record_events(&level);
    let caves = take(&level, "caves");
    wolf.shrink_to(16);
    form.try_alloc(999).unwrap_err();
    drop(forest);
    drop(guard);
    drop(caves);

    let expected = [
        "level took forest",
        "form took wolf",
        "level took caves",
        "192 to 240",
        "refused 999",
        "released forest",
    ];
    assert_eq!(*events.lock().unwrap(), expected);
}

#[test]
fn observers_come_and_go_and_leave_the_others_alone() {
    let (level, _) = heads(256);
    let _first = level.try_alloc(16).unwrap();
    let (own, _guard) = record_events(&level);
    let heard = Arc::new(Mutex::new(0));
    let count = Arc::clone(&heard);
    let tool = level.add_observer(Arc::new(move |_: RegionEvent<'_>| {
        *count.lock().unwrap() += 1;
    }));
    // This one owns a block, which must not be dropped under the region's lock.
    let owned = level.try_alloc(16).unwrap();
    let faulty = level.add_observer(Arc::new(move |event: RegionEvent<'_>| {
        assert!(matches!(event, RegionEvent::Taken(_)), "{owned:?}");
    }));

    drop(level.try_alloc(16));
    drop(faulty);
    assert_eq!((*heard.lock().unwrap(), own.lock().unwrap().len()), (5, 5));
    drop(tool);
    drop(level.try_alloc(16));
    assert_eq!((*heard.lock().unwrap(), own.lock().unwrap().len()), (5, 7));
}

#[test]
fn an_observer_that_panics_is_detached_and_strands_no_block() {
    let (level, _) = heads(64);
    let calls = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&calls);
    let observer = Arc::new(move |_: RegionEvent<'_>| {
        count.fetch_add(1, Relaxed);
        panic!("a faulty profiler");
    });
    let _panics_at_a_change = level.add_observer(observer.clone());
    let block = level.try_alloc(64).unwrap();
    let _panics_at_a_live_block = level.add_observer(observer);
    assert_eq!(calls.load(Relaxed), 2);

    drop(block);
    assert_eq!((calls.load(Relaxed), level.stats().free_bytes), (2, 64));
}

#[test]
fn an_observer_that_re_enters_is_detached_instead_of_deadlocking() {
    let (level, form) = heads(64);
    let calls = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&calls);
    let _guard = level.add_observer(Arc::new(move |_: RegionEvent<'_>| {
        count.fetch_add(1, Relaxed);
        drop(form.try_alloc(16));
    }));
    let _blocks = [16, 16].map(|len| level.try_alloc(len).unwrap());
    assert_eq!((calls.load(Relaxed), level.stats().free_bytes), (1, 32));
}

#[test]
fn an_observer_that_owns_a_block_and_drops_its_own_guard_does_not_deadlock() {
    let (level, _) = heads(64);
    let owned = level.try_alloc(16).unwrap();
    let guard = Arc::new(Mutex::new(None));
    let own_guard = Arc::clone(&guard);
    let attached = level.add_observer(Arc::new(move |_: RegionEvent<'_>| {
        let _owned = &owned;
        drop(own_guard.lock().unwrap().take());
    }));
    *guard.lock().unwrap() = Some(attached);
    assert!(level.try_alloc(48).is_ok());
}

#[test]
fn a_guard_does_not_keep_the_regions_memory() {
    let (outer, _) = heads(64);
    let region = Region::builder().build_over(outer.try_alloc(64).unwrap());
    let (inner, _) = region.unwrap().split();
    let _guard = inner.add_observer(Arc::new(|_: RegionEvent<'_>| {}));
    drop(inner);
    assert_eq!(outer.stats().free_bytes, 64);
}

#[test]
fn an_observer_may_own_a_block_when_it_is_removed_or_panics() {
    let (level, _) = heads(64);
    for panics in [false, true] {
        let owned = level.try_alloc(64).unwrap();
        let guard = level.add_observer(Arc::new(move |_: RegionEvent<'_>| {
            assert!(!panics, "a faulty profiler that holds {owned:?}");
        }));
        drop(guard);
        assert_eq!(level.stats().free_bytes, 64);
    }
}

#[test]
fn an_observer_that_panics_with_a_block_does_not_deadlock() {
    let (level, form) = heads(64);
    let payload = Mutex::new(Some(form.try_alloc(16).unwrap()));
    let _guard = level.add_observer(Arc::new(move |_: RegionEvent<'_>| {
        std::panic::panic_any(payload.lock().unwrap().take())
    }));
    assert!(level.try_alloc(48).is_ok());
}
