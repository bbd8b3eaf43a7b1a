//! Where projectiles are kept: in a pool or, in `plain` mode, in vectors. Both keep them in the same
//! order, and make room for a new one by removing the oldest.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use frame_memory::Pool;

use super::{Flight, Payload};

#[derive(Resource)]
pub enum Projectiles {
    Pool(Pool<Flight, Payload>),
    Vectors(Vectors),
}

impl Projectiles {
    /// Two slices of one length. A removal moves the last projectile into the gap.
    #[inline]
    pub fn all(&self) -> (&[Flight], &[Payload]) {
        match self {
            Self::Pool(pool) => pool.values_with_cold(),
            Self::Vectors(vectors) => (&vectors.flights, &vectors.payloads),
        }
    }

    #[inline]
    pub fn insert(&mut self, flight: Flight, payload: Payload) {
        match self {
            Self::Pool(pool) => _ = pool.insert_recycling_with_cold(flight, payload),
            Self::Vectors(vectors) => vectors.insert(flight, payload),
        }
    }

    #[inline]
    pub fn remove(&mut self, index: usize) {
        match self {
            Self::Pool(pool) => _ = pool.remove(pool.handle_at(index).expect("it is in the pool")),
            Self::Vectors(vectors) => vectors.remove(index),
        }
    }

    #[inline]
    pub fn retain(&mut self, keep: impl Fn(&mut Flight) -> bool) {
        match self {
            Self::Pool(pool) => pool.retain(keep),
            Self::Vectors(vectors) => {
                let mut index = 0;
                while let Some(kept) = vectors.flights[index..].iter_mut().position(|it| !keep(it))
                {
                    index += kept;
                    vectors.remove(index);
                }
            }
        }
    }
}

/// Parallel vectors with `swap_remove`, and a queue that finds the oldest without a search.
pub struct Vectors {
    flights: Vec<Flight>,
    payloads: Vec<Payload>,
    /// Each projectile's serial number: how many were fired before it.
    serials: Vec<usize>,
    /// The index of each projectile from serial `first_serial` on, or `REMOVED`.
    indices: VecDeque<u32>,
    first_serial: usize,
    limit: usize,
}

const REMOVED: u32 = u32::MAX;

impl Vectors {
    pub fn new(limit: usize) -> Self {
        Self {
            flights: Vec::with_capacity(limit),
            payloads: Vec::with_capacity(limit),
            serials: Vec::with_capacity(limit),
            indices: VecDeque::with_capacity(limit),
            first_serial: 0,
            limit,
        }
    }

    #[inline]
    fn insert(&mut self, flight: Flight, payload: Payload) {
        while self.indices.pop_front_if(|at| *at == REMOVED).is_some() {
            self.first_serial += 1;
        }
        if self.flights.len() == self.limit {
            self.remove(self.indices[0] as usize);
        }
        self.serials.push(self.first_serial + self.indices.len());
        self.indices.push_back(self.flights.len() as u32);
        self.flights.push(flight);
        self.payloads.push(payload);
    }

    #[inline]
    fn remove(&mut self, index: usize) {
        self.flights.swap_remove(index);
        self.payloads.swap_remove(index);
        self.indices[self.serials.swap_remove(index) - self.first_serial] = REMOVED;
        if let Some(moved) = self.serials.get(index) {
            self.indices[moved - self.first_serial] = index as u32;
        }
    }
}
