//! What the audit remembers of each recorded stack, beyond its totals.

use arrayvec::ArrayVec;

use super::{ledger, slowest::KEPT};
use crate::{
    heap::{
        list::{self, List},
        owners::OwnerId,
        stacks::{self, Totals},
    },
    report::{Audit, SAMPLES, SlowFrame, VISITS},
};

#[derive(Debug)]
pub(super) struct StackHistory {
    /// By a stack's owner, its live bytes as each whole sample ended and then as each visit did, if
    /// they have changed since the warm-up. Unlike a row's lowest values, those of several stacks can be added up.
    live: List<Option<List<u64>>>,
    samples: usize,
    /// For each of the audit's slow frames, by number, its row's largest stack in that frame.
    pub(super) slow: ArrayVec<(u64, OwnerId), KEPT>,
}

impl StackHistory {
    pub(super) const fn new() -> Self {
        Self {
            live: list::empty(),
            samples: 0,
            slow: ArrayVec::new_const(),
        }
    }

    /// Call it once the frame has been added to the rows.
    pub(super) fn end_frame(&mut self, audit: &Audit) {
        if self.samples == SAMPLES {
            self.samples /= 2;
            for live in self.live.iter_mut().flatten() {
                (0..self.samples).for_each(|sample| live[sample] = live[2 * sample + 1]);
            }
        }
        if !audit.frames.is_multiple_of(audit.frames_per_sample) {
            return;
        }
        stacks::for_each(|owner, _, totals| _ = self.note(owner, totals, self.samples));
        self.samples += 1;
    }

    /// With no memory for its history, a stack seems never to have changed.
    fn note(&mut self, owner: OwnerId, totals: &Totals, index: usize) -> Option<()> {
        let owner = owner.to_bits() as usize;
        if totals.growth_bytes != 0 && self.live.get(owner).is_none_or(Option::is_none) {
            while self.live.len() <= owner {
                list::try_push(&mut self.live, None)?;
            }
            let live = self.live[owner].insert(list::of_defaults(SAMPLES + VISITS)?);
            live.fill(bytes(totals.live_bytes - totals.growth_bytes));
        }
        self.live.get_mut(owner)?.as_mut()?[index] = bytes(totals.live_bytes);
        Some(())
    }

    /// Call it in the frame that `new` describes, which is about to join `others`.
    pub(super) fn note_the_largest(&mut self, others: &[SlowFrame], new: &SlowFrame) {
        (self.slow).retain(|(frame, _)| others.iter().any(|it| it.frame == *frame));
        let (Some(row), mut most, mut largest) = (new.row, 0, None) else {
            return;
        };
        ledger::with(|ledger| {
            stacks::for_each(|owner, charged, totals| {
                if totals.last_frame_bytes > most && ledger.charges_row(charged, row) {
                    (most, largest) = (totals.last_frame_bytes, Some(owner));
                }
            });
        });
        self.slow.extend(largest.map(|owner| (new.frame, owner)));
    }

    /// Call it as the census's visit with this index ends.
    pub(super) fn end_visit(&mut self, visit: usize) {
        stacks::for_each(|owner, _, totals| _ = self.note(owner, totals, SAMPLES + visit));
    }

    /// A copy of a stack's live bytes in each sample, the one in progress included, and at each
    /// visit. It is `None` if they have not changed since the warm-up.
    pub(super) fn of(&self, stack: &stacks::Recorded) -> Option<Vec<u64>> {
        let Totals {
            live_bytes,
            growth_bytes,
            ..
        } = stack.totals;
        let mut history = match self.live.get(stack.owner.to_bits() as usize) {
            Some(Some(live)) => live.as_slice().to_owned(),
            _ if growth_bytes == 0 => return None,
            _ => vec![bytes(live_bytes - growth_bytes); SAMPLES + VISITS],
        };
        if self.samples < SAMPLES {
            history[self.samples] = bytes(live_bytes);
        }
        Some(history)
    }
}

pub(super) fn bytes(signed: i64) -> u64 {
    signed.max(0).cast_unsigned()
}
