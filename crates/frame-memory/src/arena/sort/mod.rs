//! Stable sorts whose scratch is in a scope.
//!
//! They sort the items' indices, and only then move the items. So a comparison that panics leaves
//! the items as they were.

mod order;

use core::cmp::Ordering;
use core::mem::replace;

use super::Arena;

impl Arena {
    /// Sorts `items`, and keeps equal ones in their order. The standard stable sort calls the heap
    /// once its scratch passes 4 KiB; this one takes 8 bytes for each item from a scope.
    ///
    /// # Panics
    ///
    /// If the arena cannot provide the scratch. It may if the order is not total.
    #[track_caller]
    pub fn sort<T: Ord>(&self, items: &mut [T]) {
        self.sort_by(items, T::cmp);
    }

    /// As [`sort`](Self::sort), in the order that `compare` gives.
    #[track_caller]
    pub fn sort_by<T>(&self, items: &mut [T], mut compare: impl FnMut(&T, &T) -> Ordering) {
        self.scope(|tmp| Order::of(tmp, items, &mut compare).arrange(items));
    }

    /// As [`sort`](Self::sort), by a key. Each key is made once and kept in the scratch.
    ///
    /// ```
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// let mut sprites = [(2, "tree"), (1, "grass"), (2, "bird"), (1, "path")];
    /// arena.sort_by_key(&mut sprites, |sprite| sprite.0);
    /// assert_eq!(sprites.map(|sprite| sprite.1), ["grass", "path", "tree", "bird"]);
    /// ```
    #[track_caller]
    pub fn sort_by_key<T, K: Ord>(&self, items: &mut [T], key: impl FnMut(&T) -> K) {
        self.scope(|tmp| {
            let mut keys = tmp.vec_with_capacity(items.len());
            keys.extend(items.iter().map(key));
            Order::of(tmp, &keys, &mut K::cmp).arrange(items);
        });
    }
}

/// For each index of a sorted slice, the index that its item has now.
enum Order<'a> {
    Unchanged,
    Reversed,
    Narrow(&'a mut [u32]),
    /// For a slice whose indices do not fit in a `u32`.
    Wide(&'a mut [usize]),
}

impl<'a> Order<'a> {
    #[track_caller]
    fn of<T>(tmp: &'a Arena, items: &[T], compare: &mut impl FnMut(&T, &T) -> Ordering) -> Self {
        let Some(descent) = items
            .array_windows()
            .position(|[a, b]| compare(a, b).is_gt())
        else {
            return Self::Unchanged;
        };
        if descent == 0 && items.is_sorted_by(|a, b| compare(a, b).is_gt()) {
            Self::Reversed
        } else if u32::try_from(items.len()).is_ok() {
            let order = tmp.alloc_slice_fill_with(items.len(), |index| index as u32);
            let spare = tmp.alloc_slice_fill_copy(items.len(), 0);
            order::sort(items, descent + 1, order, spare, compare);
            Self::Narrow(order)
        } else {
            let order = tmp.alloc_slice_fill_with(items.len(), |index| index);
            order.sort_unstable_by(|&a, &b| compare(&items[a], &items[b]).then(a.cmp(&b)));
            Self::Wide(order)
        }
    }

    fn arrange<T>(self, items: &mut [T]) {
        match self {
            Self::Unchanged => {}
            Self::Reversed => items.reverse(),
            Self::Narrow(order) => {
                follow_cycles(items, |index| {
                    replace(&mut order[index], index as u32) as usize
                });
            }
            Self::Wide(order) => follow_cycles(items, |index| replace(&mut order[index], index)),
        }
    }
}

/// Applies a permutation in place, one cycle at a time. `take_source` gives the index whose item
/// belongs at an index, and from then on gives that index itself, which marks it as done.
fn follow_cycles<T>(items: &mut [T], mut take_source: impl FnMut(usize) -> usize) {
    for start in 0..items.len() {
        let mut index = start;
        loop {
            let from = take_source(index);
            if from == start || from == index {
                break;
            }
            items.swap(index, from);
            index = from;
        }
    }
}
