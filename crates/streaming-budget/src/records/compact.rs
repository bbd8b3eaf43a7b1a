//! Compaction in place.
//!
//! Records move down one at a time, lowest first. Each was aligned where it lay, so its new place
//! is never higher than its old one, and it cannot overwrite a record that has yet to move.

use super::slot::{SLOT_SIZE, Slot};
use crate::align::padding_after;

/// How many records one scan of the slots puts in order.
const BATCH: usize = 1024;

/// Compacts `data`, updates `slots` (index 0 last), and returns where the records now end.
pub(super) fn compact(data: &mut [u8], slots: &mut [[u8; SLOT_SIZE]]) -> usize {
    let mut mover = Mover { data, end: 0 };
    if keys(slots).rev().is_sorted() {
        for slot in slots.iter_mut().rev().filter(|slot| has_bytes(slot)) {
            mover.move_down(slot);
        }
    } else {
        move_in_batches(&mut mover, slots);
    }

    // Empty records have no place in the order. They share the first address that suits them.
    let base = mover.data.as_ptr().addr();
    let mut end = mover.end;
    for bytes in slots {
        let slot = Slot::from_bytes(*bytes);
        if slot.len() == 0 {
            let offset = padding_after(base, 0, slot.align()).min(slot.offset());
            *bytes = slot.moved_to(offset).to_bytes();
            end = end.max(offset);
        }
    }
    end
}

/// The slots cannot be sorted, as a slot's position is its record's only link to its index, and
/// there is no heap for a sorted copy. So each scan selects the next few on the stack.
#[inline(never)]
fn move_in_batches(mover: &mut Mover<'_>, slots: &mut [[u8; SLOT_SIZE]]) {
    let mut lowest = [0; 2 * BATCH];
    // A record's key only falls when it moves, so one that has moved is never selected again.
    let mut floor = 0;
    loop {
        let mut count = 0;
        let mut ceiling = u64::MAX;
        for key in keys(slots).rev() {
            if (floor..ceiling).contains(&key) {
                lowest[count] = key;
                count += 1;
                if count == lowest.len() {
                    ceiling = *lowest.select_nth_unstable(BATCH).1;
                    count = BATCH;
                }
            }
        }

        let batch = &mut lowest[..count];
        batch.sort_unstable();
        for &key in &*batch {
            mover.move_down(&mut slots[key as u32 as usize]);
        }
        if ceiling == u64::MAX {
            return;
        }
        floor = ceiling;
    }
}

/// For each record with bytes to move, its offset above its slot's position.
fn keys(slots: &[[u8; SLOT_SIZE]]) -> impl DoubleEndedIterator<Item = u64> {
    let occupied = slots.iter().enumerate().filter(|(_, slot)| has_bytes(slot));
    occupied
        .map(|(position, slot)| (Slot::from_bytes(*slot).offset() as u64) << 32 | position as u64)
}

fn has_bytes(slot: &[u8; SLOT_SIZE]) -> bool {
    let slot = Slot::from_bytes(*slot);
    slot != Slot::REMOVED && slot.len() > 0
}

struct Mover<'a> {
    data: &'a mut [u8],
    /// The end of the records moved so far.
    end: usize,
}

impl Mover<'_> {
    fn move_down(&mut self, bytes: &mut [u8; SLOT_SIZE]) {
        let slot = Slot::from_bytes(*bytes);
        let padding = padding_after(self.data.as_ptr().addr(), self.end, slot.align());
        // The bound matters only if the buffer itself has moved since the record was aligned.
        let offset = (self.end + padding).min(slot.offset());
        if offset < slot.offset() {
            self.data.copy_within(slot.range(), offset);
            *bytes = slot.moved_to(offset).to_bytes();
        }
        self.end = offset + slot.len();
    }
}
