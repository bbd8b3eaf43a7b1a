//! Drives a pool and a list, oldest value first, with the same operations.

use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use fastrand::Rng;
use frame_memory::{Pool, PoolHandle, PoolStats};

use super::{RUN, for_each_seed};

/// The cold data repeats the value, and holds an `Rc` that counts how many have not been dropped.
type Cold = (u64, Rc<()>);

struct Driver {
    rng: Rng,
    pool: Pool<u64, Cold>,
    live: Vec<(PoolHandle<u64>, u64)>,
    issued: Vec<PoolHandle<u64>>,
    stats: PoolStats,
    witness: Rc<()>,
}

#[test]
fn a_pool_agrees_with_its_model() {
    for_each_seed(|mut rng| {
        let mut stats = PoolStats::default();
        stats.capacity = rng.usize(1..=33);
        let mut driver = Driver {
            rng,
            pool: Pool::with_cold(stats.capacity),
            live: Vec::new(),
            issued: Vec::new(),
            stats,
            witness: Rc::new(()),
        };
        // Until it first recycles, a pool keeps its ages in another form.
        let recycles_from = driver.rng.u64(..RUN);
        for step in 0..RUN {
            driver.operate(step >= recycles_from);
            driver.check();
        }
        let distinct: HashSet<_> = driver.issued.iter().collect();
        assert_eq!(distinct.len(), driver.issued.len(), "a handle came twice");
        drop(driver.pool);
        assert_eq!(Rc::strong_count(&driver.witness), 1);
    });
}

impl Driver {
    fn operate(&mut self, may_recycle: bool) {
        let value = self.rng.u64(..);
        let cold = (value, self.witness.clone());
        let full = self.live.len() == self.stats.capacity;
        let operation = match self.rng.u8(..200) {
            50..100 if !may_recycle => 7,
            operation => operation,
        };
        match operation {
            0 => {
                self.pool.clear();
                self.live.clear();
            }
            1..4 => self.retain(),
            4 => self.pool = self.pool.clone(),
            5 => {
                let mut copy = Pool::with_cold(self.rng.usize(1..=33));
                copy.insert_recycling_with_cold(value, cold);
                copy.clone_from(&self.pool);
                self.pool = copy;
            }
            6 => {
                let taken = self.rng.usize(..=self.live.len());
                let drained: Vec<_> = self.pool.drain().take(taken).collect();
                assert_eq!(drained.len(), taken);
                assert!(drained.iter().all(|pair| self.live.contains(pair)));
                self.live.clear();
            }
            7..50 => match self.pool.try_insert_with_cold(value, cold) {
                Ok(handle) => {
                    assert!(!full);
                    self.record(handle, value);
                }
                Err(error) => {
                    assert!(full);
                    assert_eq!((error.value.0, error.value.1.0), (value, value));
                    self.stats.refused += 1;
                }
            },
            50..100 => {
                let (handle, evicted) = self.pool.insert_recycling_with_cold(value, cold);
                let oldest = full.then(|| self.live.remove(0).1);
                let evicted = evicted.map(|(value, cold)| (value, cold.0));
                assert_eq!(evicted, oldest.zip(oldest));
                self.stats.recycled += u64::from(full);
                self.record(handle, value);
            }
            100..160 => {
                if let Some((handle, index)) = self.pick() {
                    let expected = index.map(|index| self.live.remove(index).1);
                    assert_eq!(self.pool.remove(handle), expected);
                }
            }
            _ => match self.pick() {
                Some((handle, Some(index))) => {
                    *self.pool.get_mut(handle).unwrap() = value;
                    *self.pool.cold_mut(handle).unwrap() = cold;
                    self.live[index].1 = value;
                }
                Some((stale, None)) => {
                    assert!(self.pool.get(stale).is_none() && self.pool.get_mut(stale).is_none());
                    assert!(self.pool.cold(stale).is_none() && self.pool.cold_mut(stale).is_none());
                }
                None => {}
            },
        }
    }

    fn record(&mut self, handle: PoolHandle<u64>, value: u64) {
        self.live.push((handle, value));
        self.issued.push(handle);
    }

    /// A recent handle, and its place in the model if it is live.
    fn pick(&mut self) -> Option<(PoolHandle<u64>, Option<usize>)> {
        let recent = self.issued.len().saturating_sub(2 * self.stats.capacity);
        let handle = *self.rng.choice(&self.issued[recent..])?;
        Some((handle, self.live.iter().position(|live| live.0 == handle)))
    }

    /// Removes about a third of the values, and sometimes panics part of the way through.
    fn retain(&mut self) {
        let panic_at = self.rng.usize(..=3 * self.live.len());
        let mut seen = HashSet::new();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            self.pool.retain_with_cold(|value, cold| {
                if seen.len() == panic_at {
                    panic::resume_unwind(Box::new(()));
                }
                assert!(*value == cold.0 && seen.insert(*value));
                *value % 3 > 0
            });
        }));
        assert_eq!(outcome.is_err(), panic_at < self.live.len());
        assert_eq!(seen.len(), self.live.len().min(panic_at));
        self.live
            .retain(|(_, value)| value % 3 > 0 || !seen.contains(value));
    }

    fn check(&mut self) {
        self.stats.len = self.live.len();
        self.stats.peak_len = self.stats.peak_len.max(self.live.len());
        assert_eq!(self.pool.stats(), self.stats);
        assert_eq!(self.pool.is_empty(), self.live.is_empty());
        assert_eq!(Rc::strong_count(&self.witness), 1 + self.live.len());
        for &(handle, value) in &self.live {
            assert_eq!(self.pool.get(handle), Some(&value));
            assert_eq!(self.pool.cold(handle).unwrap().0, value);
        }
        let (values, cold) = self.pool.values_with_cold();
        assert_eq!(self.pool.iter().len(), self.live.len());
        for (index, (handle, value)) in self.pool.iter().enumerate() {
            assert_eq!(self.pool.handle_at(index), Some(handle));
            assert_eq!(self.pool.get(handle), Some(value));
            assert_eq!((values[index], cold[index].0), (*value, *value));
        }
        assert_eq!(self.pool.handle_at(self.live.len()), None);
    }
}
