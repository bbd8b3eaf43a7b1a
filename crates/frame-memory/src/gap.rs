//! Where an allocation goes and whether it fits: plain arithmetic on addresses, with no pointers.
//!
//! Each branch that refuses calls `cold_path` itself. Calling a `#[cold]` function later is not
//! enough: the optimiser ignores that hint wherever a destructor is pending, as one is in every
//! scope.

use core::alloc::Layout;
use core::hint::cold_path;

/// No buffer reaches into this many bytes at the top of the address space, so adding a
/// [small](is_small) layout to an address in a buffer cannot wrap, even with 32-bit pointers.
pub(crate) const HEADROOM: usize = 4096;

/// The highest value that either bound of a [`Gap`] takes.
pub(crate) const MAX_ADDRESS: usize = usize::MAX - HEADROOM;

/// The free addresses strictly between `below` and `above`.
///
/// With an exclusive lower bound, aligning is one bitwise OR, which cannot overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Gap {
    pub(crate) below: usize,
    pub(crate) above: usize,
}

/// The first and last addresses of an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) first: usize,
    pub(crate) last: usize,
}

/// Whether [`Gap::place_small`] may be given this layout.
pub(crate) const fn is_small(layout: Layout) -> bool {
    layout.size() != 0 && layout.size() <= HEADROOM && layout.align() <= HEADROOM
}

impl Gap {
    /// All of the `len` bytes at the non-null address `start`, short of the headroom.
    pub(crate) fn over(start: usize, len: usize) -> Self {
        Self {
            below: (start - 1).min(MAX_ADDRESS - 1),
            above: start.saturating_add(len).min(MAX_ADDRESS),
        }
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.above - self.below - 1
    }

    /// The gap without its lowest `len` bytes. It must have that many.
    pub(crate) fn without_low(self, len: usize) -> Self {
        Self {
            below: self.below + len,
            ..self
        }
    }

    /// The gap without its highest `len` bytes. It must have that many.
    pub(crate) fn without_high(self, len: usize) -> Self {
        Self {
            above: self.above - len,
            ..self
        }
    }

    /// The lowest place for `layout`. There is none for a zero-sized layout.
    #[inline(always)]
    pub(crate) fn place_low(self, layout: Layout) -> Option<Span> {
        let before = self.below | (layout.align() - 1);
        let last = before.wrapping_add(layout.size());
        // The first comparison rejects both a sum that wrapped and a size of zero.
        if last <= before || last >= self.above {
            cold_path();
            return None;
        }
        Some(Span {
            first: before + 1,
            last,
        })
    }

    /// [`place_low`](Self::place_low) for a [small](is_small) layout, which needs no wrap check.
    #[inline(always)]
    pub(crate) fn place_small(self, layout: Layout) -> Option<Span> {
        let before = self.below | (layout.align() - 1);
        let last = before + layout.size();
        if last >= self.above {
            cold_path();
            return None;
        }
        Some(Span {
            first: before + 1,
            last,
        })
    }

    /// The highest place for `layout`, which is not zero-sized.
    #[inline(always)]
    pub(crate) fn place_high(self, layout: Layout) -> Option<Span> {
        let first = self.above.checked_sub(layout.size())? & !(layout.align() - 1);
        (first > self.below).then(|| Span {
            first,
            last: first + (layout.size() - 1),
        })
    }

    /// Whether the `size` bytes at `first` end exactly where the gap begins. `floor` is the address
    /// just below the buffer; it rules out an unrelated block that happens to end where the buffer
    /// starts.
    #[inline(always)]
    pub(crate) fn follows(self, first: usize, size: usize, floor: usize) -> bool {
        first + size == self.below + 1 && first > floor
    }

    /// Whether `size` bytes at `first` would end before the gap does.
    #[inline(always)]
    pub(crate) fn reaches(self, first: usize, size: usize) -> bool {
        first.checked_add(size).is_some_and(|end| end <= self.above)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every small gap and layout, at the bottom, middle and top of the address space.
    fn for_each_case(mut check: impl FnMut(Gap, Layout)) {
        for origin in [0, usize::MAX / 2 - 12, MAX_ADDRESS - 24] {
            for below in origin..origin + 24 {
                for above in below + 1..=origin + 24 {
                    for (size, shift) in (1..26).flat_map(|size| (0..6).map(move |s| (size, s))) {
                        check(
                            Gap { below, above },
                            Layout::from_size_align(size, 1 << shift).unwrap(),
                        );
                    }
                }
            }
        }
    }

    fn all_places(gap: Gap, layout: Layout) -> impl Iterator<Item = Span> {
        (gap.below + 1..gap.above)
            .filter(move |first| first % layout.align() == 0 && gap.above - first >= layout.size())
            .map(move |first| Span {
                first,
                last: first + layout.size() - 1,
            })
    }

    #[test]
    fn placement_agrees_with_trying_every_address() {
        for_each_case(|gap, layout| {
            assert_eq!(gap.place_low(layout), all_places(gap, layout).next());
            assert_eq!(gap.place_small(layout), all_places(gap, layout).next());
            assert_eq!(gap.place_high(layout), all_places(gap, layout).last());
        });
    }

    #[test]
    fn huge_and_empty_layouts_have_no_place() {
        let gap = Gap::over(usize::MAX - 3 * HEADROOM, HEADROOM);
        let half = isize::MAX as usize;
        for (size, align) in [
            (half, 1),
            (half - 63, 64),
            (1, half / 2 + 1),
            (0, half + 1),
            (0, 1),
        ] {
            assert_eq!(
                gap.place_low(Layout::from_size_align(size, align).unwrap()),
                None
            );
        }
        assert_eq!(
            Gap::over(64, 64).place_high(Layout::from_size_align(half, 1).unwrap()),
            None
        );
    }

    #[test]
    fn the_largest_small_layout_does_not_wrap_at_the_highest_address() {
        let layout = |size, align| Layout::from_size_align(size, align).unwrap();
        assert!(is_small(layout(HEADROOM, HEADROOM)));
        assert!(!is_small(layout(HEADROOM + 1, 1)));
        assert!(!is_small(layout(1, 2 * HEADROOM)));
        assert!(!is_small(layout(0, 1)));
        let gap = Gap {
            below: MAX_ADDRESS,
            above: MAX_ADDRESS,
        };
        assert_eq!(gap.place_small(layout(HEADROOM, HEADROOM)), None);
    }

    #[test]
    fn a_buffer_is_usable_up_to_the_headroom() {
        assert_eq!(Gap::over(1, 0).len(), 0);
        assert_eq!(Gap::over(64, 10_000).len(), 10_000);
        assert_eq!(Gap::over(usize::MAX - HEADROOM - 10, 100).len(), 10);
        assert_eq!(Gap::over(MAX_ADDRESS + 10, 100).len(), 0);
    }

    #[test]
    fn only_the_buffers_newest_bytes_are_followed_by_the_gap() {
        let gap = Gap {
            below: 79,
            above: 128,
        };
        assert!(gap.follows(64, 16, 63));
        assert!(!gap.follows(64, 15, 63), "not the newest");
        assert!(!gap.follows(79, 1, 79), "adjoins an empty buffer");
    }

    #[test]
    fn a_block_can_grow_to_the_end_of_the_gap_and_no_further() {
        let gap = Gap::over(MAX_ADDRESS - 64, 64);
        assert!(gap.reaches(MAX_ADDRESS - 80, 80));
        assert!(!gap.reaches(MAX_ADDRESS - 80, 81));
        assert!(!gap.reaches(MAX_ADDRESS - 80, isize::MAX as usize), "wraps");
    }
}
