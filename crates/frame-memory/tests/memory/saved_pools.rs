//! Pools through serde.

use fastrand::Rng;
use frame_memory::{Pool, PoolHandle};
use serde_json::{Value, from_str, from_value, json, to_value};

use crate::heap;

const VERSION_1: &str = include_str!("../fixtures/pool-1.json");

type Shots = Pool<u32, char>;

fn shots() -> Shots {
    let mut pool = Pool::with_cold(5);
    let handles: Vec<_> = (0..7)
        .zip('a'..)
        .map(|(value, cold)| pool.insert_recycling_with_cold(value, cold).0)
        .collect();
    pool.remove(handles[3]);
    pool.remove(handles[5]);
    pool
}

/// Random changes, and all that they return.
fn play(pool: &mut Shots, rng: &mut Rng) -> [Option<(u64, Option<u32>)>; 30] {
    std::array::from_fn(|_| {
        if rng.u8(..3) == 0 {
            let handle = pool.handle_at(rng.usize(..=pool.len()))?;
            return Some((handle.to_bits(), pool.remove(handle)));
        }
        let (handle, evicted) = pool.insert_recycling_with_cold(rng.u32(..), 'z');
        assert_eq!(pool.cold(handle), Some(&'z'));
        Some((handle.to_bits(), evicted.map(|pair| pair.0)))
    })
}

#[test]
fn a_loaded_pool_goes_on_as_the_saved_one_does_with_no_heap_call() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let mut pool = Pool::with_cold(rng.usize(1..20));
        (0..rng.u8(..3)).for_each(|_| _ = play(&mut pool, &mut rng));
        let mut loaded: Shots = from_value(to_value(&pool).unwrap()).unwrap();
        assert!(loaded.iter().eq(pool.iter()));
        let (played, usage) = heap::measure(|| play(&mut loaded, &mut rng.clone()));
        assert_eq!(
            (played, usage.allocations),
            (play(&mut pool, &mut rng.clone()), 0)
        );
        assert_eq!(loaded.stats(), pool.stats());
    }
}

#[test]
fn version_1_is_written_and_read() {
    assert_eq!(
        to_value(shots()).unwrap(),
        from_str::<Value>(VERSION_1).unwrap()
    );
    let loaded: Shots = from_str(VERSION_1).unwrap();
    let handle: PoolHandle<u32> = from_str("17").unwrap();
    assert_eq!((loaded[handle], loaded.cold(handle)), (6, Some(&'g')));
    assert_eq!(to_value(handle).unwrap(), 17);
    assert!(from_str::<PoolHandle<u32>>("0").is_err());
}

fn load_with(place: &str, value: Value) -> Result<Shots, serde_json::Error> {
    let mut saved: Value = from_str(VERSION_1).unwrap();
    *saved.pointer_mut(place).unwrap() = value;
    from_value(saved)
}

#[test]
fn each_kind_of_damage_is_an_error_that_names_it() {
    let worn: Vec<_> = (0..5).map(|slot| u64::MAX - 7 + slot).collect();
    for (place, value, cause) in [
        ("/version", json!(2), "has version 2"),
        ("/slots/keys", json!([]), "no slots"),
        ("/slots/keys/1", json!(18), "does not belong"),
        ("/slots/keys/1", json!(1), "does not belong"),
        ("/slots/keys", json!(worn), "more worn"),
        ("/slots/owners/0", json!(9), "does not exist"),
        ("/slots/owners/0", json!(0), "has no value"),
        ("/slots/by_age/0", json!(1), "listed twice"),
        ("/slots/free/0", json!(5), "does not exist"),
        ("/slots/free", json!([0]), "neither live, free nor retired"),
        ("/values", json!([1]), "differ in number"),
        ("/cold", json!([]), "differ in number"),
        ("/peak_len", json!(2), "impossible"),
        ("/refused", json!(u64::MAX), "impossible"),
    ] {
        let error = load_with(place, value).unwrap_err().to_string();
        assert!(error.contains(cause), "{place}: {error}");
    }
    assert!(from_str::<Shots>(&VERSION_1[..VERSION_1.len() / 2]).is_err());
}

#[test]
fn any_one_changed_number_gives_an_error_or_a_pool_that_works() {
    let mut accepted = 0;
    for (list, len) in [("keys", 5), ("owners", 3), ("by_age", 3), ("free", 2)] {
        for index in 0..len {
            for number in (0..40)
                .chain([u32::MAX.into()])
                .chain(u64::MAX - 16..=u64::MAX)
            {
                if let Ok(mut pool) = load_with(&format!("/slots/{list}/{index}"), json!(number)) {
                    accepted += 1;
                    play(&mut pool, &mut Rng::with_seed(number));
                    assert!(pool.iter().all(|(handle, value)| pool[handle] == *value));
                    // With a retired slot too, it can be saved and loaded again.
                    from_value::<Shots>(to_value(&pool).unwrap()).unwrap();
                }
            }
        }
    }
    assert!(accepted > 13);
}
