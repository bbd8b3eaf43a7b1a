//! What an observer is told, and what happens when it misbehaves.

use std::sync::{Arc, Mutex};

use streaming_budget::{Head, RegionEvent, Request};

use crate::heads;

fn record_events(head: &Head) -> Arc<Mutex<Vec<String>>> {
    let events = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&events);
    head.set_observer(Arc::new(move |event: RegionEvent<'_>| {
        log.lock().unwrap().push(match event {
            RegionEvent::Taken(block) => format!("{} took {}", block.head_name, block.label),
            RegionEvent::Shrunk { from, to, .. } => format!("{} to {}", from.offset, to.offset),
            RegionEvent::Released(block) => format!("released {}", block.label),
            RegionEvent::Refused(error) => format!("refused {}", error.request.len),
            _ => unreachable!(),
        });
    }));
    events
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

    let events = record_events(&level);
    let caves = take(&level, "caves");
    wolf.shrink_to(16);
    form.try_alloc(999).unwrap_err();
    drop(forest);
    form.remove_observer();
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
fn added_observers_come_and_go_and_leave_the_others_alone() {
    let (level, _) = heads(256);
    let _first = level.try_alloc(16).unwrap();
    let own = record_events(&level);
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
    let observer = Arc::new(|_: RegionEvent<'_>| panic!("a faulty profiler"));
    level.set_observer(observer.clone());
    let block = level.try_alloc(64).unwrap();
    assert_eq!(Arc::strong_count(&observer), 1);

    level.set_observer(observer.clone());
    assert_eq!(Arc::strong_count(&observer), 1);
    drop(block);
    assert_eq!(level.stats().free_bytes, 64);
}

#[test]
fn an_observer_that_re_enters_is_detached_instead_of_deadlocking() {
    let (level, form) = heads(64);
    let observer = Arc::new(move |_: RegionEvent<'_>| drop(form.try_alloc(16)));
    level.set_observer(observer.clone());
    let _block = level.try_alloc(16).unwrap();
    assert_eq!(Arc::strong_count(&observer), 1);
    assert_eq!(level.stats().free_bytes, 48);
}

#[test]
fn an_observer_may_own_a_block_when_it_is_replaced_or_detached() {
    let (level, _) = heads(64);
    for panics in [false, true] {
        let owned = level.try_alloc(64).unwrap();
        level.set_observer(Arc::new(move |_: RegionEvent<'_>| {
            assert!(!panics, "a faulty profiler that holds {owned:?}");
        }));
        level.remove_observer();
        assert_eq!(level.stats().free_bytes, 64);
    }
}

#[test]
fn an_observer_that_panics_with_a_block_does_not_deadlock() {
    let (level, form) = heads(64);
    let payload = Mutex::new(Some(form.try_alloc(16).unwrap()));
    level.set_observer(Arc::new(move |_: RegionEvent<'_>| {
        std::panic::panic_any(payload.lock().unwrap().take())
    }));
    assert!(level.try_alloc(48).is_ok());
}
