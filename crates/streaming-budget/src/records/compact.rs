//! Compaction in place.
//!
//! Records move down one at a time, lowest first. Each was aligned where it lay, so its new place
//! is never higher than its old one, and it cannot overwrite a record that has yet to move.

use std::ops::Range;

use super::slot::{MAX_ALIGN, MAX_LEN, SLOT_SIZE, Slot};
use crate::align::padding_after;

/// Compacts `data`, updates `slots` (index 0 last), and returns where the records now end.
pub(super) fn compact(data: &mut [u8], slots: &mut [[u8; SLOT_SIZE]]) -> usize {
    let end_of_data = data.len();
    let mut mover = Mover { data, end: 0 };
    if occupied(slots)
        .map(|(_, slot)| slot.offset())
        .rev()
        .is_sorted()
    {
        for slot in slots.iter_mut().rev().filter(|slot| has_bytes(slot)) {
            *slot = mover.move_down(Slot::from_bytes(*slot), 0).to_bytes();
        }
    } else {
        move_out_of_order(&mut mover, slots, Widths::choose(end_of_data, slots));
    }

    // Empty records were not moved above. Each gets the lowest offset that has its alignment.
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

/// Sorts the slots by offset, in place, moves their records, and puts the slots back.
///
/// A record's index is just its slot's position, which sorting loses, and there is no spare memory
/// to save it in. So while a slot is being sorted, it holds its position in its own 8 bytes, using
/// bits taken from the offset and the length. One pass can therefore handle only a *window*: a
/// range of offsets that fits the remaining bits, with no record whose length does not. A longer
/// record is moved on its own. Most tables are a single window.
fn move_out_of_order(mover: &mut Mover<'_>, slots: &mut [[u8; SLOT_SIZE]], widths: Widths) {
    // Every record below this has moved, and every other one is still at or above it.
    let mut floor = 0;
    loop {
        let (mut first, mut first_long) = (usize::MAX, (usize::MAX, 0));
        for (position, slot) in occupied(slots).filter(|(_, slot)| slot.offset() >= floor) {
            first = first.min(slot.offset());
            if slot.len() >> widths.len != 0 {
                first_long = first_long.min((slot.offset(), position));
            }
        }
        if first == usize::MAX {
            return;
        }
        if first == first_long.0 {
            let bytes = &mut slots[first_long.1];
            *bytes = mover.move_down(Slot::from_bytes(*bytes), 0).to_bytes();
            floor = first + 1;
        } else {
            // Moving by a multiple of `MAX_ALIGN` keeps any record aligned, so every record in the
            // window moves down by at least `shift`. Its new offset, counted from `mover.end`, is
            // then no larger than its old one counted from the window's origin, and fits the same
            // bits.
            let shift = (first - mover.end) / MAX_ALIGN * MAX_ALIGN;
            let span = 1_usize.checked_shl(widths.offset).unwrap_or(usize::MAX);
            floor = (mover.end + shift).saturating_add(span).min(first_long.0);
            move_window(mover, slots, widths, first..floor, shift);
        }
    }
}

fn move_window(
    mover: &mut Mover<'_>,
    slots: &mut [[u8; SLOT_SIZE]],
    widths: Widths,
    window: Range<usize>,
    shift: usize,
) {
    let (old_origin, new_origin) = (mover.end + shift, mover.end);
    let mut count = 0;
    for position in 0..slots.len() {
        let slot = Slot::from_bytes(slots[position]);
        if has_bytes(&slots[position]) && window.contains(&slot.offset()) {
            slots[position] = slots[count];
            slots[count] = widths.pack(slot, old_origin, position);
            count += 1;
        }
    }

    let gathered = &mut slots[..count];
    gathered.sort_unstable_by_key(|bytes| u64::from_le_bytes(*bytes));
    for bytes in &mut *gathered {
        let (slot, position) = widths.unpack(*bytes, old_origin);
        *bytes = widths.pack(mover.move_down(slot, shift), new_origin, position);
    }

    // Undoing the swaps in reverse puts back the slots that they displaced, too.
    gathered.sort_unstable_by_key(|bytes| widths.position(*bytes));
    for at in (0..count).rev() {
        let (slot, position) = widths.unpack(slots[at], new_origin);
        slots[at] = slots[position];
        slots[position] = slot.to_bytes();
    }
}

/// How a slot's 64 bits are divided while it is being sorted. From the highest: offset, length,
/// alignment, position.
#[derive(Clone, Copy)]
struct Widths {
    offset: u32,
    len: u32,
    position: u32,
}

impl Widths {
    const ALIGN: u32 = bits(MAX_ALIGN.ilog2() as usize);

    /// The widths that need the fewest passes: one for each window, and one for each long record.
    fn choose(end_of_data: usize, slots: &[[u8; SLOT_SIZE]]) -> Self {
        let mut by_len_bits = [0; bits(MAX_LEN) as usize + 1];
        for (_, slot) in occupied(slots) {
            by_len_bits[bits(slot.len()) as usize] += 1;
        }
        let position = bits(slots.len());
        let all = (0..=bits(MAX_LEN)).map(|len| Self {
            offset: u64::BITS - Self::ALIGN - position - len,
            len,
            position,
        });
        // A window must reach its first record, which may be almost `MAX_ALIGN` past its origin.
        all.filter(|widths| widths.offset >= bits(MAX_ALIGN))
            .min_by_key(|widths| {
                let long: u64 = by_len_bits[widths.len as usize + 1..].iter().sum();
                2 * long + (end_of_data as u64 >> widths.offset)
            })
            .expect("with no bits for the length, the offset has over 30")
    }

    fn pack(self, slot: Slot, origin: usize, position: usize) -> [u8; SLOT_SIZE] {
        let word = ((slot.offset() - origin) as u64) << self.len | slot.len() as u64;
        let word = word << Self::ALIGN | u64::from(slot.align().ilog2());
        (word << self.position | position as u64).to_le_bytes()
    }

    fn unpack(self, bytes: [u8; SLOT_SIZE], origin: usize) -> (Slot, usize) {
        let word = u64::from_le_bytes(bytes) >> self.position;
        let (align, word) = (low_bits(word, Self::ALIGN), word >> Self::ALIGN);
        let (len, offset) = (low_bits(word, self.len), (word >> self.len) as usize);
        let slot = Slot::new(origin + offset, len, 1 << align);
        (slot, self.position(bytes))
    }

    fn position(self, bytes: [u8; SLOT_SIZE]) -> usize {
        low_bits(u64::from_le_bytes(bytes), self.position)
    }
}

/// How many bits it takes to write `value`.
const fn bits(value: usize) -> u32 {
    usize::BITS - value.leading_zeros()
}

fn low_bits(word: u64, count: u32) -> usize {
    (word & ((1 << count) - 1)) as usize
}

/// The slots of records with bytes to move, and their positions.
fn occupied(slots: &[[u8; SLOT_SIZE]]) -> impl DoubleEndedIterator<Item = (usize, Slot)> {
    let occupied = slots.iter().enumerate().filter(|(_, slot)| has_bytes(slot));
    occupied.map(|(position, slot)| (position, Slot::from_bytes(*slot)))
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
    /// Moves a record down as far as it goes, which is at least `least_shift`.
    fn move_down(&mut self, slot: Slot, least_shift: usize) -> Slot {
        let padding = padding_after(self.data.as_ptr().addr(), self.end, slot.align());
        // The bound matters only if the buffer itself has moved since the record was aligned.
        let offset = (self.end + padding).min(slot.offset() - least_shift);
        if offset < slot.offset() {
            self.data.copy_within(slot.range(), offset);
        }
        self.end = offset + slot.len();
        slot.moved_to(offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Real tables need several windows only at gigabytes, so this narrows the fields by hand.
    #[test]
    fn narrow_windows_and_long_records_give_the_same_table_as_one_window() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut data: Vec<_> = (0..1 << 20).map(|_| random.u8(..)).collect();
        let (base, mut end, mut slots) = (data.as_ptr().addr(), 0, Vec::new());
        while end < data.len() - 50_000 {
            let longest = [30, 30, 30, 3000][random.usize(..4)];
            let (len, align) = (random.usize(1..longest), 1 << random.u8(..8));
            let dead = [0, 0, 7, 500][random.usize(..4)];
            let offset = end + dead + padding_after(base, end + dead, align);
            slots.push(Slot::new(offset, len, align).to_bytes());
            slots.extend((dead > 0).then_some(Slot::REMOVED.to_bytes()));
            end = offset + len;
        }
        random.shuffle(&mut slots);
        let records = |data: &[u8], slots: &[[u8; SLOT_SIZE]]| -> Vec<_> {
            let record = |(position, slot): (_, Slot)| (position, data[slot.range()].to_vec());
            occupied(slots).map(record).collect()
        };
        let (original, expected) = (data.clone(), records(&data, &slots));

        let position = bits(slots.len());
        let layouts = [(28, 12), (16, 12), (16, 11), (17, 5)].map(|(offset, len)| {
            let mut slots = slots.clone();
            data.copy_from_slice(&original);
            let mut mover = Mover {
                data: &mut data,
                end: 0,
            };
            move_out_of_order(
                &mut mover,
                &mut slots,
                Widths {
                    offset,
                    len,
                    position,
                },
            );
            assert!(mover.end < end - 100_000);
            assert_eq!(records(&data, &slots), expected);
            slots
        });
        assert!(layouts.iter().all(|slots| *slots == layouts[0]));
    }
}
