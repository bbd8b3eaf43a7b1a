//! What the pool's model does not cover. Worn-out generations are tested beside the slot table.

use frame_memory::{Pool, PoolHandle};
use rayon::prelude::*;

use crate::panic_message;

#[test]
fn a_handle_from_before_a_clear_finds_nothing() {
    let mut pool = Pool::with_capacity(1);
    let old = pool.try_insert("old").unwrap();
    pool.clear();
    let new = pool.try_insert("new").unwrap();
    assert_eq!((pool.get(old), pool.get(new)), (None, Some(&"new")));
    assert_eq!((pool.remove(old), pool.len()), (None, 1));
}

#[test]
fn a_handle_is_8_bytes_and_travels_whatever_it_names() {
    fn size_of_plain<T: Copy + Send + Sync + 'static>() -> usize {
        size_of::<T>()
    }
    assert_eq!(size_of_plain::<PoolHandle<std::rc::Rc<str>>>(), 8);
    assert_eq!(size_of_plain::<Option<PoolHandle<String>>>(), 8);
}

#[test]
fn a_full_pool_gives_the_value_back_or_recycles_the_oldest() {
    let mut pool = Pool::with_capacity(2);
    let [first, _] = ['a', 'b'].map(|value| pool.try_insert(value).unwrap());
    let error = pool.try_insert('c').unwrap_err();
    assert_eq!(error.value, 'c');
    assert_eq!(
        error.to_string(),
        "the pool is full: all 2 slots are in use"
    );
    assert_eq!(
        (pool.insert_recycling('d').1, pool.get(first)),
        (Some('a'), None)
    );
}

#[test]
fn a_capacity_of_zero_panics() {
    assert!(panic_message(|| Pool::<u8>::with_capacity(0)).ends_with("not 0"));
}

#[test]
fn another_pools_handle_finds_nothing_in_a_vacant_or_missing_slot() {
    let mut large = Pool::with_capacity(8);
    let handles: Vec<_> = (0..8)
        .map(|value| large.try_insert(value).unwrap())
        .collect();
    for capacity in 1..=9 {
        let mut other = Pool::with_capacity(capacity);
        assert!(handles.iter().all(|&handle| other.remove(handle).is_none()));
        assert_eq!(
            (0..20)
                .filter(|&value| other.try_insert(value).is_ok())
                .count(),
            capacity
        );
    }
}

#[test]
fn rayon_updates_hot_and_cold_slices_in_place() {
    let mut pool = Pool::with_cold(1000);
    let insert = |value| pool.try_insert_with_cold(value, 2 * value).unwrap();
    let handles: Vec<_> = (0..1000u32).map(insert).collect();
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    threads.install(|| {
        pool.values_mut()
            .par_iter_mut()
            .for_each(|value| *value += 1);
        let (values, cold) = pool.values_with_cold_mut();
        values
            .par_iter_mut()
            .zip(cold)
            .for_each(|(value, cold)| *value += *cold);
    });
    for (index, handle) in (0..).zip(handles) {
        assert_eq!(pool.get(handle), Some(&(3 * index + 1)));
    }
}

#[test]
fn a_destructor_that_panics_leaves_the_pool_whole() {
    struct Fuse(u32);
    impl Drop for Fuse {
        fn drop(&mut self) {
            assert!(self.0 != 2, "blown");
        }
    }
    let mut pool = Pool::with_capacity(5);
    let handles = [0, 1, 2, 3, 4].map(|id| pool.try_insert(Fuse(id)).unwrap());
    assert_eq!(panic_message(|| pool.clear()), "blown");
    let left: Vec<_> = (0..)
        .zip(handles)
        .filter_map(|(id, handle)| Some((id, pool.get(handle)?.0)))
        .collect();
    assert!(left.iter().all(|&(id, found)| id == found && id != 2));
    assert_eq!(left.len(), pool.len());
    pool.clear();
    assert_eq!(
        (0..9).filter(|_| pool.try_insert(Fuse(0)).is_ok()).count(),
        5
    );
}

#[test]
fn a_mutable_walk_pairs_each_value_with_its_own_handle() {
    let mut pool = Pool::with_capacity(4);
    let handles = [(); 4].map(|()| pool.insert_recycling(None::<u64>).0);
    pool.remove(handles[1]);
    for (handle, value) in pool.iter_mut() {
        *value = handles
            .iter()
            .position(|&it| it == handle)
            .map(|at| at as u64);
    }
    let found = handles.map(|handle| pool.get(handle).copied().flatten());
    assert_eq!(found, [Some(0), None, Some(2), Some(3)]);
}

fn three() -> (Pool<u32>, [PoolHandle<u32>; 3]) {
    let mut pool = Pool::with_capacity(4);
    let handles = [10, 20, 30].map(|value| pool.try_insert(value).unwrap());
    (pool, handles)
}

#[test]
fn indexing_finds_live_values_and_panics_on_others() {
    let (mut pool, [a, b, _]) = three();
    pool[a] += pool[b];
    assert_eq!(
        (pool.remove(a), pool.contains(a), pool.contains(b)),
        (Some(30), false, true)
    );
    assert!(crate::panic_message(|| pool[a]).contains("is not in this pool"));
    assert!(crate::panic_message(|| pool[a] = 1).contains("is not in this pool"));
}

#[test]
fn disjoint_borrows_refuse_a_stale_or_repeated_handle() {
    let (mut pool, [a, b, c]) = three();
    let [last, first] = pool.get_disjoint_mut([c, a]).unwrap();
    std::mem::swap(first, last);
    assert_eq!(pool.values(), [30, 20, 10]);
    assert_eq!(pool.get_disjoint_mut([a, b, a]), None);
    pool.remove(b);
    assert_eq!(pool.get_disjoint_mut([a, b]), None);
    assert_eq!(pool.get_disjoint_mut([]), Some([]));
}

#[test]
fn a_pool_iterates_by_reference_and_by_value() {
    let (mut pool, [a, b, c]) = three();
    for (_, value) in &mut pool {
        *value += 1;
    }
    assert!((&pool).into_iter().rev().eq([(c, &31), (b, &21), (a, &11)]));
    assert!(pool.handles().eq([a, b, c]));
    assert!(pool.into_iter().eq([(a, 11), (b, 21), (c, 31)]));
}

#[test]
fn a_leaked_drain_leaves_a_whole_pool() {
    let (mut pool, [a, b, c]) = three();
    let mut drain = pool.drain();
    assert_eq!((drain.next(), drain.len()), (Some((c, 30)), 2));
    std::mem::forget(drain);
    assert!(pool.iter().eq([(a, &10), (b, &20)]));
}

#[test]
fn a_copy_replays_the_same_handles_and_evictions_with_no_heap_call() {
    let (mut pool, [_, b, _]) = three();
    pool.remove(b);
    let mut saved = pool.clone();
    let play =
        |pool: &mut Pool<u32>| std::array::from_fn::<_, 9, _>(|n| pool.insert_recycling(n as u32));
    let ((), usage) = crate::heap::measure(|| {
        let first = play(&mut pool);
        pool.clone_from(&saved);
        assert_eq!(play(&mut pool), first);
        assert_eq!(play(&mut saved), first);
    });
    assert_eq!((usage.allocations, pool.stats()), (0, saved.stats()));
}

#[test]
fn a_handle_survives_as_bits_and_any_bits_are_harmless() {
    let (mut pool, [a, b, c]) = three();
    pool.remove(b);
    assert_eq!(PoolHandle::from_bits(a.to_bits()), Some(a));
    assert_eq!(PoolHandle::<u32>::from_bits(0), None);
    // These include the handles that vacant slots will give next.
    for bits in (1..100).chain(u64::MAX - 100..=u64::MAX) {
        let handle = PoolHandle::from_bits(bits).unwrap();
        if handle != a && handle != c {
            assert_eq!((pool.remove(handle), pool.get(handle)), (None, None));
            assert_eq!(pool.get_disjoint_mut([handle]), None);
        }
    }
    assert_eq!(pool.len(), 2);
}

#[test]
fn a_value_can_hold_its_own_handle() {
    struct Node(PoolHandle<Node>);
    let mut pool = Pool::with_capacity(1);
    crate::panic_message(|| pool.try_insert_with(|_| panic!("no value")));
    let handle = pool.try_insert_with(Node).unwrap();
    assert_eq!((pool[handle].0, pool.next_handle()), (handle, None));
    assert!(pool.try_insert_with(|_| unreachable!()).is_err());
    assert_eq!(pool.stats().refused, 1);
}

#[test]
fn a_pool_that_first_recycles_late_evicts_in_order_of_age_with_no_heap_call() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut pool, mut by_age) = (Pool::with_capacity(500), Vec::new());
    for value in 0..3000u32 {
        if pool.len() == 500 {
            let (handle, _) = by_age.remove(rng.usize(..500));
            pool.remove(handle).unwrap();
        }
        by_age.push((pool.try_insert(value).unwrap(), value));
        if value == 2000 {
            // Several batches of removals in one call.
            pool.retain(|value| *value % 3 == 0);
            by_age.retain(|(_, value)| value % 3 == 0);
        }
    }
    let ((), usage) = crate::heap::measure(|| {
        for (rank, &(_, oldest)) in by_age.iter().enumerate() {
            assert_eq!(pool.insert_recycling(0).1, Some(oldest));
            let mut younger = by_age[rank + 1..].iter();
            assert!(younger.all(|&(handle, value)| pool[handle] == value));
        }
    });
    assert_eq!((usage.allocations, by_age.len()), (0, 500));
}
