//! The stable order of a slice, as a list of its indices. The items themselves never move.
//!
//! This is a quicksort whose partitions keep the indices in their order, so it is stable with no
//! tie-break, and is done with a part as soon as all of its items are equal.

use core::cmp::Ordering;

/// A part this short is not split.
const SHORT: usize = 16;

/// From this length on, a pivot is the median of [`LARGE_SAMPLE`] items and not of three.
const LONG: usize = 256;
const LARGE_SAMPLE: usize = 15;

/// Sorts `order`, which lists every index of `items` in turn. `spare` must be as long. The first
/// `sorted` items are in order already.
pub(super) fn sort<T>(
    items: &[T],
    sorted: usize,
    order: &mut [u32],
    spare: &mut [u32],
    compare: &mut impl FnMut(&T, &T) -> Ordering,
) {
    let depth = 2 * (order.len() | 1).ilog2();
    if sorted < order.len() / 4 {
        return quicksort(items, order, spare, depth, compare);
    }

    // Sort only the rest, and merge it in from the back.
    quicksort(items, &mut order[sorted..], spare, depth, compare);
    let rest = &mut spare[sorted..];
    rest.copy_from_slice(&order[sorted..]);
    let mut unmerged = sorted;
    for (waiting, &index) in rest.iter().enumerate().rev() {
        while unmerged > 0 && compare(&items[unmerged - 1], &items[index as usize]).is_gt() {
            order[unmerged + waiting] = unmerged as u32 - 1;
            unmerged -= 1;
        }
        order[unmerged + waiting] = index;
    }
}

/// `depth` is how many more times a part may be split. It bounds the work that bad pivots cost.
fn quicksort<T>(
    items: &[T],
    mut order: &mut [u32],
    spare: &mut [u32],
    mut depth: u32,
    compare: &mut impl FnMut(&T, &T) -> Ordering,
) {
    while order.len() > SHORT && depth > 0 {
        depth -= 1;
        let [low, pivot, high] = match order.len() {
            ..LONG => sample::<_, 3>(items, order, compare),
            _ => sample::<_, LARGE_SAMPLE>(items, order, compare),
        };
        // Items that equal the pivot go to whichever side leaves some of the sample on the other.
        let (left_end, right_start);
        if compare(low, pivot).is_lt() {
            left_end = partition(items, order, spare, |item| compare(item, pivot).is_lt());
            right_start = left_end;
        } else if compare(pivot, high).is_lt() {
            left_end = partition(items, order, spare, |item| compare(item, pivot).is_le());
            right_start = left_end;
        } else if (order.iter()).all(|&index| compare(&items[index as usize], pivot).is_eq()) {
            return;
        } else {
            left_end = partition(items, order, spare, |item| compare(item, pivot).is_lt());
            let rest = &mut order[left_end..];
            let equal = partition(items, rest, spare, |item| compare(item, pivot).is_le());
            right_start = left_end + equal;
        }
        quicksort(items, &mut order[..left_end], spare, depth, compare);
        order = &mut order[right_start..];
    }
    if order.len() <= SHORT {
        sort_short(items, order, compare);
    } else {
        let item = |index: &u32| &items[*index as usize];
        order.sort_unstable_by(|a, b| compare(item(a), item(b)).then(a.cmp(b)));
    }
}

/// Counts the items that go before each one. That compares every pair, but takes no branch.
#[inline]
fn sort_short<T>(items: &[T], order: &mut [u32], compare: &mut impl FnMut(&T, &T) -> Ordering) {
    let Some(&first) = order.first() else { return };
    let (mut indices, mut ranks) = ([first; SHORT], [0; SHORT]);
    let mut seen = [&items[first as usize]; SHORT];
    for (at, &index) in order.iter().enumerate().take(SHORT) {
        let (item, mut rank) = (&items[index as usize], at as u32);
        for earlier in 0..at {
            let is_greater = u32::from(compare(seen[earlier], item).is_gt());
            ranks[earlier] += is_greater;
            rank -= is_greater;
        }
        (indices[at], seen[at], ranks[at]) = (index, item, rank);
    }
    for (&index, &rank) in indices.iter().zip(&ranks).take(order.len()) {
        order[rank as usize] = index;
    }
}

/// The least, the median and the greatest of `N` evenly spaced items.
#[inline]
fn sample<'a, T, const N: usize>(
    items: &'a [T],
    order: &[u32],
    compare: &mut impl FnMut(&T, &T) -> Ordering,
) -> [&'a T; 3] {
    let step = order.len() / N;
    let mut sample: [&T; N] =
        core::array::from_fn(|at| &items[order[step / 2 + at * step] as usize]);
    sample.sort_unstable_by(|a, b| compare(a, b));
    [sample[0], sample[N / 2], sample[N - 1]]
}

/// Moves the indices of the items that go left before the others, and returns how many they are.
/// Both sides keep their order.
#[inline(never)]
fn partition<T>(
    items: &[T],
    order: &mut [u32],
    spare: &mut [u32],
    mut goes_left: impl FnMut(&T) -> bool,
) -> usize {
    let (mut left, mut right) = (0, 0);
    for at in 0..order.len() {
        // Writing to both sides, and advancing one, leaves no branch to mispredict.
        let index = order[at];
        (order[left], spare[right]) = (index, index);
        left += usize::from(goes_left(&items[index as usize]));
        right = at + 1 - left;
    }
    order[left..].copy_from_slice(&spare[..right]);
    left
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;

    #[test]
    fn a_sort_that_may_split_no_more_is_still_stable() {
        let mut random = fastrand::Rng::with_seed(1);
        let items: Vec<_> = (0..1000).map(|_| random.u8(..50)).collect();
        let mut expected: Vec<u32> = (0..1000).collect();
        expected.sort_by_key(|&index| items[index as usize]);
        for depth in 0..3 {
            let mut order: Vec<u32> = (0..1000).collect();
            quicksort(&items, &mut order, &mut [0; 1000], depth, &mut u8::cmp);
            assert_eq!(order, expected);
        }
    }
}
