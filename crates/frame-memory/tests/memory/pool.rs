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
