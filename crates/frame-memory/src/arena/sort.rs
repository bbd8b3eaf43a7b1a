//! Stable sorts whose scratch is in a scope.
//!
//! They sort the items' indices, with the index as the last tie-break, and then move each item
//! once. So a comparison that panics leaves the items as they were.

use core::cmp::Ordering;
use core::mem::replace;

use super::Arena;

impl Arena {
    /// Sorts `items`, and keeps equal ones in their order. The standard stable sort calls the heap
    /// once its scratch passes 4 KiB; this one takes a `usize` for each item from a scope.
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
        self.scope(|tmp| {
            let order = tmp.alloc_slice_fill_with(items.len(), |index| index);
            order.sort_unstable_by(|&a, &b| compare(&items[a], &items[b]).then(a.cmp(&b)));
            arrange(items, order, |source| source);
        });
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
            let mut order = tmp.vec_with_capacity(items.len());
            order.extend(items.iter().map(key).zip(0..));
            order.sort_unstable();
            arrange(items, &mut order, |(_, source)| source);
        });
    }
}

/// Applies a permutation in place, one cycle at a time: index `i` receives the item that was at the
/// index in `order[i]`.
fn arrange<T, E>(items: &mut [T], order: &mut [E], source: impl Fn(&mut E) -> &mut usize) {
    for start in 0..items.len() {
        let mut index = start;
        loop {
            // An entry that names its own index is done.
            let from = replace(source(&mut order[index]), index);
            if from == start || from == index {
                break;
            }
            items.swap(index, from);
            index = from;
        }
    }
}
