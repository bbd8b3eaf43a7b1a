//! Random operations against a model that marks each byte's use and searches for places.

use std::ops::Range;

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use streaming_budget::{Block, Head, OutOfBudgetCause, Region, Request, Side};

const MAX_BLOCKS: usize = 6;
const SIDES: [Side; 2] = [Side::Bottom, Side::Top];

#[derive(Clone, Debug)]
enum Op {
    Take {
        head: usize,
        len: usize,
        align: usize,
    },
    Shrink(Index, usize),
    Drop(Index),
}

fn op() -> impl Strategy<Value = Op> {
    let len = prop_oneof![0..3_usize, 0..100_usize, (0..8_usize).prop_map(|n| n * 16)];
    prop_oneof![
        4 => (0..2_usize, len, 0..8).prop_map(|(head, len, power)| Op::Take { head, len, align: 1_usize << power }),
        1 => (any::<Index>(), 0..80_usize).prop_map(|(which, len)| Op::Shrink(which, len)),
        3 => any::<Index>().prop_map(Op::Drop),
    ]
}

/// Memory that starts `skew` bytes past a multiple of 128.
struct Skewed {
    block: Block,
    skew: usize,
}

impl AsMut<[u8]> for Skewed {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.block[self.skew..]
    }
}

struct Live {
    block: Block,
    head: usize,
    /// The depth at which its padding starts.
    floor: usize,
    offset: usize,
    align: usize,
    content: Vec<u8>,
}

/// Where a block would go.
struct Place {
    offset: usize,
    /// The depth at which the hole or the gap starts.
    floor: usize,
    /// Its index in `Model::live`.
    index: usize,
}

struct Model {
    heads: [Head; 2],
    skew: usize,
    capacity: usize,
    minimums: [usize; 2],
    /// Each head's blocks are in order of depth, which is the distance from that head's end.
    live: Vec<Live>,
    /// For each head, from its end of the region: whether each held byte was dropped.
    dropped: [Vec<bool>; 2],
    peaks: [usize; 3],
    refused: [u64; 2],
}

impl Model {
    fn new(skew: usize, capacity: usize, minimums: [usize; 2]) -> Self {
        let block = crate::heads(skew + capacity)
            .0
            .try_alloc(skew + capacity)
            .unwrap();
        let region = Region::builder()
            .minimums(minimums[0], minimums[1])
            .max_blocks(MAX_BLOCKS)
            .build_over(Skewed { block, skew });
        Self {
            heads: region.unwrap().split().into(),
            skew,
            capacity,
            minimums,
            live: Vec::new(),
            dropped: Default::default(),
            peaks: [0; 3],
            refused: [0; 2],
        }
    }

    fn of(&self, head: usize) -> impl Iterator<Item = &Live> {
        self.live.iter().filter(move |live| live.head == head)
    }

    fn reach(&self, live: &Live) -> usize {
        [
            live.offset + live.content.len(),
            self.capacity - live.offset,
        ][live.head]
    }

    fn held(&self, head: usize) -> usize {
        self.of(head)
            .map(|live| self.reach(live))
            .max()
            .unwrap_or(0)
    }

    /// The aligned offsets at which `len` bytes lie within `depths`, from the head's end.
    fn offsets(
        &self,
        head: usize,
        depths: Range<usize>,
        len: usize,
        align: usize,
    ) -> impl Iterator<Item = usize> {
        (depths.start..=depths.end)
            .filter(move |near| near + len <= depths.end)
            .map(move |near| [near, self.capacity - near - len][head])
            .filter(move |offset| (self.skew + offset).is_multiple_of(align))
    }

    fn in_gap(&self, head: usize, len: usize, align: usize, reserved: usize) -> Option<Place> {
        let gap = self.held(head)..self.capacity - self.held(1 - head).max(reserved);
        Some(Place {
            floor: gap.start,
            offset: self.offsets(head, gap, len, align).next()?,
            index: self.live.len(),
        })
    }

    /// A hole is the space before a block, if it has dropped bytes and room for a block of one
    /// byte. Holes are compared by the longest block that each takes.
    fn in_smallest_hole(&self, head: usize, len: usize, align: usize) -> Option<Place> {
        let (mut floor, mut places) = (0, Vec::new());
        for (index, live) in self.live.iter().enumerate() {
            if live.head != head {
                continue;
            }
            let space = floor..self.reach(live) - live.content.len();
            let first_fit = |len, align| self.offsets(head, space.clone(), len, align).next();
            if self.dropped[head][space.clone()].contains(&true)
                && let Some(longest) = (1..=space.len()).rfind(|&len| first_fit(len, 16).is_some())
                && let Some(offset) = first_fit(len, align)
            {
                places.push((
                    longest,
                    Place {
                        offset,
                        floor,
                        index,
                    },
                ));
            }
            floor = self.reach(live);
        }
        let (_, place) = places.into_iter().min_by_key(|(longest, _)| *longest)?;
        Some(place)
    }

    fn predict(&self, head: usize, len: usize, align: usize) -> Result<Place, OutOfBudgetCause> {
        let in_hole = self.in_smallest_hole(head, len, align);
        match in_hole.or_else(|| self.in_gap(head, len, align, self.minimums[1 - head])) {
            Some(_) if self.of(head).count() == MAX_BLOCKS => Err(OutOfBudgetCause::SideTableFull),
            Some(place) => Ok(place),
            None if self.in_gap(head, len, align, 0).is_some() => Err(OutOfBudgetCause::Reserved),
            None => Err(OutOfBudgetCause::NoRoom),
        }
    }

    fn take(&mut self, head: usize, request: Request, mark: usize) {
        let align = request.align.max(16);
        let expected = self.predict(head, request.len, align);
        assert_eq!(self.heads[head].fits(request), expected.is_ok());
        match self.heads[head].try_alloc_with(request) {
            Ok(mut block) => {
                let Place {
                    offset,
                    floor,
                    index,
                } = expected.unwrap();
                assert_eq!(block.offset(), offset);
                let content: Vec<_> = (0..request.len).map(|at| (mark * 31 + at) as u8).collect();
                block.copy_from_slice(&content);
                let live = Live {
                    block,
                    head,
                    floor,
                    offset,
                    align,
                    content,
                };
                let reach = self.reach(&live);
                if let Some(next) = self.live.get_mut(index) {
                    self.dropped[head][floor..reach].fill(false);
                    next.floor = next.floor.max(reach);
                }
                self.live.insert(index, live);
            }
            Err(error) => {
                self.refused[head] += 1;
                assert_eq!(Some(error.cause), expected.err());
                assert_eq!(error.stats, self.heads[head].stats());
                for (head, pinned) in [error.bottom_pinned, error.top_pinned].iter().enumerate() {
                    assert_eq!(
                        pinned.map(|pinned| (pinned.bytes, pinned.by.id)),
                        self.pinned(head)
                    );
                }
            }
        }
    }

    fn pinned(&self, head: usize) -> Option<(usize, u64)> {
        let last = self.dropped[head].iter().rposition(|&dropped| dropped)?;
        let above = self.of(head).find(|live| self.reach(live) > last)?;
        let bytes = self.dropped[head]
            .iter()
            .filter(|&&dropped| dropped)
            .count();
        Some((bytes, above.block.info().id))
    }

    fn shrink(&mut self, index: usize, len: usize) {
        let old_reach = self.reach(&self.live[index]);
        let live = &mut self.live[index];
        live.block.shrink_to(len);
        let old_end = live.offset + live.content.len();
        while live.head == 1 && live.offset + live.align + len <= old_end {
            live.offset += live.align;
        }
        live.content.truncate(len);
        let (head, reach) = (live.head, self.reach(&self.live[index]));
        self.dropped[head][reach..old_reach].fill(true);
    }

    fn drop(&mut self, index: usize) {
        let live = self.live.remove(index);
        let reach = self.reach(&live);
        self.dropped[live.head][live.floor..reach].fill(true);
    }

    fn check(&mut self) {
        let held = [self.held(0), self.held(1), self.held(0) + self.held(1)];
        self.peaks = std::array::from_fn(|at| self.peaks[at].max(held[at]));
        let stats = self.heads[0].stats();
        assert_eq!(stats.free_bytes + held[2], stats.capacity);
        assert_eq!(stats.peak_held_bytes, self.peaks[2]);

        for (head, side) in SIDES.into_iter().enumerate() {
            self.dropped[head].resize(held[head], false);
            let stats = stats.head(side);
            assert_eq!(
                (stats.held_bytes, stats.peak_held_bytes),
                (held[head], self.peaks[head])
            );
            assert_eq!(
                stats.live_bytes,
                self.of(head).map(|live| live.content.len()).sum()
            );
            assert_eq!(
                (stats.blocks, stats.refused),
                (self.of(head).count(), self.refused[head])
            );

            let available = self.heads[head].available_bytes();
            assert!(available == 0 || self.predict(head, available, 16).is_ok());
            assert!(self.predict(head, available + 1, 16).is_err());
        }

        for live in &self.live {
            assert_eq!(
                (&live.block[..], live.block.offset()),
                (&live.content[..], live.offset)
            );
            assert_eq!(live.block.info().address, live.block.as_ptr().addr());
            assert_eq!(live.block.as_ptr().addr() % live.align, 0);
        }

        let mut snapshot = Vec::new();
        self.heads[1].snapshot(&mut snapshot);
        assert!(snapshot.is_sorted_by(|low, high| low.offset + low.len <= high.offset));
        let mut blocks: Vec<_> = self.live.iter().map(|live| live.block.info()).collect();
        blocks.sort_by_key(|block| block.id);
        snapshot.sort_by_key(|block| block.id);
        assert_eq!(blocks, snapshot);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_region_agrees_with_the_model(
        skew in prop_oneof![Just(0), 0..128_usize],
        capacity in 200..700_usize,
        minimums in prop_oneof![Just([0, 0]), [0..100_usize, 0..100_usize]],
        ops in prop::collection::vec(op(), 0..100),
    ) {
        let mut model = Model::new(skew, capacity, minimums);
        for (step, op) in ops.into_iter().enumerate() {
            let count = model.live.len();
            match op {
                Op::Take { head, len, align } => {
                    model.take(head, Request::new(len).with_align(align), step);
                }
                Op::Shrink(which, len) if count > 0 => model.shrink(which.index(count), len),
                Op::Drop(which) if count > 0 => model.drop(which.index(count)),
                Op::Shrink(..) | Op::Drop(_) => {}
            }
            model.check();
        }
        model.live.clear();
        assert_eq!(model.heads[0].stats().free_bytes, capacity);
    }
}
