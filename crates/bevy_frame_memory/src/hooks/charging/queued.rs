//! Charges the commands in the world's own queue to the system or observer that queued them.
//!
//! Observers and systems with a `DeferredWorld` leave their commands in that queue, and whichever
//! system next flushes it runs them. So we queue a command before theirs that enters their account,
//! and one after that leaves it.

use std::cell::RefCell;

use bevy_ecs::{prelude::*, world::DeferredWorld};
use frame_telemetry::{Account, Zone, as_the_audit};

use super::makers::{self, Maker};

thread_local! {
    /// The accounts entered so far, and who had the world before each. It is a stack, since a command can queue and flush further
    /// commands.
    static OPEN: RefCell<Vec<(Zone, Maker)>> = const { RefCell::new(Vec::new()) };
}

/// Charges `account` for the commands that are queued from now until [`end`].
pub(super) fn begin(mut world: DeferredWorld<'_>, account: &'static Account) {
    let open = move |world: &mut World| {
        let outer = makers::hand_over(world, Some(account.name()));
        let zone = account.enter();
        as_the_audit(|| OPEN.with_borrow_mut(|open| open.push((zone, outer))));
    };
    as_the_audit(|| world.commands().queue(open));
}

pub(super) fn end(mut world: DeferredWorld<'_>) {
    let close = |world: &mut World| {
        let outer = OPEN.with_borrow_mut(Vec::pop).map(|(_zone, outer)| outer);
        outer.map(|outer| makers::hand_over(world, outer));
    };
    as_the_audit(|| world.commands().queue(close));
}

/// Calls its function when it is dropped, so that a panic leaves no [`begin`] without its [`end`].
pub(super) struct Finally<F: FnMut()>(pub(super) F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}
