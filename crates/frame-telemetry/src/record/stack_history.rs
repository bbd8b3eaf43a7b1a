//! What the audit remembers of each recorded stack, beyond its totals.

use arrayvec::ArrayVec;

use super::{ledger, slowest::KEPT};
use crate::{
    heap::{
        list::{self, List},
        owners::OwnerId,
        stacks,
    },
    report::{Audit, SAMPLES, SlowFrame},
};

#[derive(Debug)]
pub(super) struct StackHistory {
    /// By a stack's owner, its live bytes as each whole sample ended, if they have changed since the
    /// warm-up. Unlike a row's lowest values, those of several stacks can be added up.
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
        stacks::for_each(|owner, _, totals| _ = self.note(owner.to_bits() as usize, totals));
        self.samples += 1;
    }

    /// With no memory for its history, a stack seems never to have changed.
    fn note(&mut self, owner: usize, totals: &stacks::Totals) -> Option<()> {
        if totals.growth_bytes != 0 && self.live.get(owner).is_none_or(Option::is_none) {
            while self.live.len() <= owner {
                list::try_push(&mut self.live, None)?;
            }
            let live = self.live[owner].insert(list::of_defaults(SAMPLES)?);
            live.fill(bytes(totals.live_bytes - totals.growth_bytes));
        }
        self.live.get_mut(owner)?.as_mut()?[self.samples] = bytes(totals.live_bytes);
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

    /// Adds a stack's live bytes in each sample to `sum`, the sample in progress included.
    pub(super) fn add_to(&self, sum: &mut Vec<u64>, audit: &Audit, stack: &stacks::Recorded) {
        let (totals, whole) = (stack.totals, self.live.get(stack.owner.to_bits() as usize));
        sum.resize(audit.frames.div_ceil(audit.frames_per_sample) as usize, 0);
        for (sample, sum) in sum.iter_mut().enumerate() {
            *sum += match whole {
                _ if sample >= self.samples => bytes(totals.live_bytes),
                Some(Some(live)) => live[sample],
                _ => bytes(totals.live_bytes - totals.growth_bytes),
            };
        }
    }
}

fn bytes(signed: i64) -> u64 {
    signed.max(0).cast_unsigned()
}
