//! Lends a value to another thread while its owner has no use for it, so that copying it costs the
//! owner nothing.
#![cfg_attr(
    any(not(feature = "html"), target_family = "wasm"),
    allow(dead_code, reason = "only the saver's thread borrows")
)]

use std::{
    ops::{Deref, DerefMut},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use crate::heap::Uncounted;

/// How long the borrower waits for a good moment before it takes any.
const PATIENCE: Duration = Duration::from_millis(250);

/// A value that is on offer from each [`offer`](Self::offer) until it is next changed. Changing it
/// waits only if the borrower is in the middle of reading it, or has been kept waiting.
#[derive(Debug)]
pub(crate) struct Lent<T> {
    value: Arc<T>,
    desk: Option<Uncounted<Arc<Desk<T>>>>,
    is_on_offer: bool,
}

#[derive(Debug)]
pub(crate) struct Desk<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

#[derive(Debug)]
struct State<T> {
    offer: Option<Arc<T>>,
    offers: u64,
    wanted_since: Option<Instant>,
    is_closed: bool,
}

impl<T> Lent<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            value: Arc::new(value),
            desk: None,
            is_on_offer: false,
        }
    }

    /// The borrower's end.
    pub(crate) fn open_desk(&mut self) -> Arc<Desk<T>> {
        let state = Mutex::new(State {
            offer: None,
            offers: 0,
            wanted_since: None,
            is_closed: false,
        });
        let changed = Condvar::new();
        Arc::clone(
            self.desk
                .insert(Uncounted::new(|| Arc::new(Desk { state, changed }))),
        )
    }

    pub(crate) fn offer(&mut self) {
        if let Some(desk) = &self.desk {
            let mut state = desk.lock();
            (state.offer, self.is_on_offer) = (Some(Arc::clone(&self.value)), true);
            state.offers += 1;
            if state.wanted_since.is_some() {
                desk.changed.notify_all();
            }
        }
    }

    pub(crate) fn close_desk(&mut self) {
        if let Some(desk) = self.desk.take() {
            let mut state = desk.lock();
            (state.offer, state.is_closed) = (None, true);
            desk.changed.notify_all();
        }
    }
}

impl<T> Deref for Lent<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Lent<T> {
    fn deref_mut(&mut self) -> &mut T {
        if let Some(desk) = self.desk.as_ref().filter(|_| self.is_on_offer) {
            // An owner that always needs the value again at once would never lend it.
            let is_overdue =
                |it: &mut State<T>| it.wanted_since.is_some_and(|it| it.elapsed() > PATIENCE);
            let mut state = desk.wait_while(desk.lock(), PATIENCE, is_overdue);
            state
                .wanted_since
                .take_if(|since| since.elapsed() > PATIENCE);
            (state.offer, self.is_on_offer) = (None, false);
        }
        Arc::get_mut(&mut self.value).expect("only an offer shares it")
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        self.close_desk();
    }
}

impl<T> Desk<T> {
    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while<'a>(
        &self,
        state: MutexGuard<'a, State<T>>,
        longest: Duration,
        condition: impl FnMut(&mut State<T>) -> bool,
    ) -> MutexGuard<'a, State<T>> {
        let waited = self.changed.wait_timeout_while(state, longest, condition);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Waits for `delay`, and then reads the value. It gives `None` once the desk is closed.
    pub(crate) fn borrow<R>(&self, delay: Duration, read: impl FnOnce(&T) -> R) -> Option<R> {
        let mut state = self.wait_while(self.lock(), delay, |it| !it.is_closed);
        // Prefer a new offer, since the owner may be about to need the value. If none comes within
        // `PATIENCE`, the owner is stalled, so read the old one.
        let old = state.offers;
        while !state.is_closed && (state.offer.is_none() || state.wanted_since.is_none()) {
            state.wanted_since.get_or_insert_with(Instant::now);
            let must_wait =
                |it: &mut State<T>| !it.is_closed && (it.offer.is_none() || it.offers == old);
            state = self.wait_while(state, PATIENCE, must_wait);
        }
        state.wanted_since = None;
        self.changed.notify_all();
        state.offer.as_deref().map(read)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn an_owner_that_never_rests_still_lends_and_one_that_stalls_does_too() {
        for stalls in [false, true] {
            let mut lent = Lent::new((0_u64, 0_u64));
            let desk = lent.open_desk();
            lent.offer();
            let borrower = thread::spawn(move || (desk.borrow(Duration::ZERO, |it| *it), desk));
            while !borrower.is_finished() {
                if !stalls {
                    lent.0 += 1;
                    lent.1 += 1;
                    lent.offer();
                }
            }
            let (seen, desk) = borrower.join().unwrap();
            assert!(seen.is_some_and(|(a, b)| a == b));
            drop(lent);
            assert_eq!(desk.borrow(Duration::MAX, |it| *it), None);
        }
    }
}
