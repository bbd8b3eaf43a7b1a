//! Reusing holes, and random operations with moves against a model that searches for places.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    sync::{Arc, Mutex},
};

use fastrand::Rng;
use streaming_budget::{Block, BlockInfo, Head, ObserverGuard, Region, RegionEvent, Request, Side};

use crate::heads;

const MIB: usize = 1 << 20;

#[test]
fn a_window_of_three_tiles_runs_for_ever_in_their_own_bytes() {
    let (level, form) = heads(16 * MIB);
    for head in [level, form] {
        let mut window = VecDeque::new();
        for _ in 0..10_000 {
            if window.len() == 3 {
                window.pop_front();
            }
            window.push_back(head.try_alloc(MIB).unwrap());
        }
        assert_eq!(head.stats().peak_held_bytes, 3 * MIB);
    }
}

/// A head grows only when each hole is smaller than the new section. With three sections live there
/// are at most three holes, so it never holds more than seven of the largest section.
#[test]
fn a_default_region_streams_uneven_sections_for_ever_loading_before_it_drops() {
    let (level, form) = Region::with_capacity(32 * MIB).split();
    for seed in 0..20 {
        let head = [&level, &form][seed as usize % 2];
        let mut random = Rng::with_seed(seed);
        let mut window = VecDeque::new();
        for load in 0..20_000 {
            match head.try_alloc(random.usize(2 * MIB..=4 * MIB)) {
                Ok(section) => window.push_back(section),
                Err(error) => panic!("seed {seed}, load {load}: {error}"),
            }
            if window.len() > 3 {
                window.pop_front();
            }
        }
    }
    assert!(level.stats().peak_held_bytes <= 7 * 4 * MIB);
}

#[test]
fn a_block_takes_the_smallest_hole_that_fits_and_then_the_nearest() {
    let (level, _) = heads(1024);
    let mut blocks = [64, 16, 32, 16, 48, 16, 32, 16].map(|len| level.try_alloc(len).ok());
    blocks.iter_mut().step_by(2).for_each(|block| *block = None);
    let taken = [32, 32, 32, 64, 32].map(|len| level.try_alloc(len).unwrap());
    assert_eq!(taken.map(|block| block.offset()), [80, 192, 128, 0, 240]);
}

#[test]
fn a_head_that_frees_in_stack_order_has_no_holes() {
    let mut random = Rng::with_seed(1);
    let heads: [Head; 2] = heads(4096).into();
    let mut stacks = [Vec::new(), Vec::new()];
    for _ in 0..5000 {
        let side = random.usize(..2);
        match random.u8(..20) {
            0 => stacks[side].clear(),
            1..8 => drop(stacks[side].pop()),
            _ => {
                let request = Request::new(random.usize(..200)).with_align(1 << random.u8(..10));
                let before = heads[side].stats();
                match heads[side].try_alloc_with(request) {
                    Ok(block) => {
                        let gap = before.bottom.held_bytes..4096 - before.top.held_bytes;
                        let padding = [
                            block.offset().checked_sub(gap.start),
                            gap.end.checked_sub(block.offset() + block.len()),
                        ];
                        assert!(padding[side].is_some_and(|bytes| bytes < block.info().align));
                        stacks[side].push(block);
                    }
                    Err(error) => assert_eq!(error.bottom_pinned.or(error.top_pinned), None),
                }
            }
        }
    }
}

#[test]
fn a_search_gets_past_any_number_of_misaligned_holes() {
    let (level, _) = heads(257 * 64);
    let mut blocks: Vec<_> = (0..257 * 4).map(|_| level.try_alloc(16).ok()).collect();
    for group in blocks.chunks_mut(4) {
        group[1] = None;
    }
    blocks[1001..1005].fill_with(|| None);
    let aligned = level.try_alloc_with(Request::new(16).with_align(64));
    assert_eq!(aligned.unwrap().offset(), 1004 * 16);
}

struct Live {
    block: Block,
    content: Vec<u8>,
    /// More than its padding can be. Shrinking a top block by less than its alignment adds to that.
    padding_bound: usize,
}

struct Model {
    heads: [Head; 2],
    base: usize,
    capacity: usize,
    minimums: [usize; 2],
    live: Vec<Live>,
    /// The blocks by id, as an observer knows them.
    observed: Arc<Mutex<BTreeMap<u64, BlockInfo>>>,
    _guard: ObserverGuard,
}

impl Model {
    fn new(random: &mut Rng) -> Self {
        let (skew, capacity) = (random.usize(..128), random.usize(300..900));
        let minimums = [(); 2].map(|()| random.usize(..2) * random.usize(..100));
        // The seed alone decides how the memory is aligned, so that each run is the same.
        let memory = vec![0; 256 + capacity].leak();
        let start = memory.as_ptr().align_offset(128) + skew;
        let memory = &mut memory[start..start + capacity];
        let base = memory.as_ptr().addr();
        let builder = Region::builder().max_blocks(64);
        let region = builder
            .minimums(minimums[0], minimums[1])
            .build_over(memory);
        let heads: [Head; 2] = region.unwrap().split().into();

        let observed = Arc::new(Mutex::new(BTreeMap::new()));
        let known = Arc::clone(&observed);
        let guard = heads[0].add_observer(Arc::new(move |event: RegionEvent<'_>| {
            let mut known = known.lock().unwrap();
            match event {
                RegionEvent::Taken(block) => assert_eq!(known.insert(block.id, *block), None),
                RegionEvent::Released(block) => assert_eq!(known.remove(&block.id), Some(*block)),
                RegionEvent::Shrunk { from, to, .. } | RegionEvent::Moved { from, to, .. } => {
                    assert_eq!(known.insert(to.id, *to), Some(*from));
                }
                _ => {}
            }
        }));
        Self {
            heads,
            base,
            capacity,
            minimums,
            live: Vec::new(),
            observed,
            _guard: guard,
        }
    }

    fn depths(&self, side: Side, offset: usize, len: usize) -> Range<usize> {
        match side {
            Side::Bottom => offset..offset + len,
            Side::Top => self.capacity - offset - len..self.capacity - offset,
        }
    }

    fn spans(&self, side: Side) -> impl Iterator<Item = Range<usize>> {
        let blocks = self.live.iter().map(|live| live.block.info());
        (blocks.filter(move |block| block.side == side))
            .map(move |block| self.depths(side, block.offset, block.len))
    }

    fn held(&self, side: Side) -> usize {
        self.spans(side).map(|span| span.end).max().unwrap_or(0)
    }

    /// The nearest aligned place that meets no block and leaves the other head its claim. The
    /// region passes over padding, so the model leaves out places that could lie within some.
    fn nearest(&self, side: Side, request: Request) -> Option<usize> {
        let other = [Side::Top, Side::Bottom][side as usize];
        let end = self.capacity - self.held(other).max(self.minimums[other as usize]);
        let offsets = (0..=self.capacity.checked_sub(request.len)?)
            .filter(|offset| (self.base + offset).is_multiple_of(request.align.max(16)));
        let is_free = |place: &Range<usize>| {
            let in_padding = |live: &Live| {
                let block = live.block.info();
                let near = self.depths(side, block.offset, block.len).start;
                block.side == side && place.start <= near && near < place.start + live.padding_bound
            };
            place.end <= end
                && self
                    .spans(side)
                    .all(|span| span.end <= place.start || place.end <= span.start)
                && !self.live.iter().any(in_padding)
        };
        let places = offsets.map(|offset| self.depths(side, offset, request.len));
        places.filter(is_free).map(|place| place.start).min()
    }

    fn take(&mut self, side: Side, request: Request, random: &mut Rng) {
        let (head, nearest) = (
            self.heads[side as usize].clone(),
            self.nearest(side, request),
        );
        match head.try_alloc_with(request) {
            Ok(mut block) => {
                let near = self.depths(side, block.offset(), block.len()).start;
                // The gap is used only if no hole will do.
                let held = self.held(side);
                assert!(
                    request.len == 0
                        || near < held
                        || nearest.is_none_or(|nearest| near <= nearest)
                );
                block.fill_with(|| random.u8(..));
                let content = block.to_vec();
                let padding_bound = block.info().align;
                self.live.push(Live {
                    block,
                    content,
                    padding_bound,
                });
            }
            Err(error) => {
                assert!(request.len == 0 || nearest.is_none());
                assert_eq!(
                    error.fits_after_compaction,
                    self.fits_if_packed(side, request)
                );
                if error.fits_after_compaction {
                    head.compact(self.live.iter_mut().map(|live| &mut live.block), usize::MAX);
                    assert!(head.fits(request));
                }
            }
        }
    }

    /// Whether `request` fits beyond the blocks once each is as near as it goes, in its turn.
    fn fits_if_packed(&self, side: Side, request: Request) -> bool {
        let mut blocks = Vec::new();
        self.heads[0].snapshot(&mut blocks);
        let pack = |side: Side, reach: usize, len: usize, align: usize| {
            let edge = |near: usize| [near, self.capacity.wrapping_sub(near + len)][side as usize];
            let is_aligned =
                |near: &usize| self.base.wrapping_add(edge(*near)).is_multiple_of(align);
            (reach..).find(is_aligned).unwrap() + len
        };
        let (mut reaches, split) = (
            [0, 0],
            blocks.partition_point(|block| block.side == Side::Bottom),
        );
        blocks[split..].reverse();
        for block in blocks {
            let reach = &mut reaches[block.side as usize];
            *reach = pack(block.side, *reach, block.len, block.align);
        }
        let (own, other) = (side as usize, 1 - side as usize);
        let reach = pack(side, reaches[own], request.len, request.align.max(16));
        reach + reaches[other].max(self.minimums[other]) <= self.capacity
    }

    fn compact_some(&mut self, random: &mut Rng) {
        let before: Vec<_> = self.live.iter().map(|live| live.block.info()).collect();
        let is_lent: Vec<_> = before.iter().map(|_| random.u8(..4) > 0).collect();
        let lent = self
            .live
            .iter_mut()
            .zip(&is_lent)
            .filter(|(_, is_lent)| **is_lent);
        let allowance = random.usize(..300);
        let done = self.heads[1].compact(lent.map(|(live, _)| &mut live.block), allowance);

        let mut moved = (0, 0);
        for ((old, live), is_lent) in before.iter().zip(&self.live).zip(is_lent) {
            if old.offset != live.block.offset() {
                assert!(
                    is_lent && (live.block.offset() < old.offset) == (old.side == Side::Bottom)
                );
                moved = (moved.0 + old.len, moved.1 + 1);
            }
        }
        assert_eq!((done.moved_bytes, done.moved_blocks), moved);
        assert!(done.moved_bytes <= allowance);
    }

    fn check(&self) {
        let stats = self.heads[0].stats();
        for (head, side) in self.heads.iter().zip([Side::Bottom, Side::Top]) {
            let live_bytes = self.spans(side).map(|span| span.len()).sum();
            let stats = stats.head(side);
            assert_eq!(
                (stats.held_bytes, stats.live_bytes),
                (self.held(side), live_bytes)
            );
            assert!(stats.held_bytes + self.minimums[1 - side as usize] <= self.capacity);
            let available = head.available_bytes();
            assert!(available == 0 || head.fits(Request::new(available)));
            assert!(!head.fits(Request::new(available + 1)));
        }
        for Live { block, content, .. } in &self.live {
            assert_eq!(block[..], content[..]);
            assert_eq!(block.as_ptr().addr(), self.base + block.offset());
            assert_eq!(block.as_ptr().addr() % block.info().align, 0);
        }

        let mut snapshot = Vec::new();
        self.heads[0].snapshot(&mut snapshot);
        assert!(snapshot.is_sorted_by(|low, high| low.offset + low.len <= high.offset));
        assert!(snapshot.is_sorted_by_key(|block| block.side == Side::Top));
        snapshot.sort_by_key(|block| block.id);
        assert!(self.observed.lock().unwrap().values().eq(&snapshot));
        assert!(self.live.iter().map(|live| live.block.info()).eq(snapshot));
    }
}

#[test]
fn empty_blocks_at_one_place_all_move_in_whatever_order_they_are_lent() {
    let (head, _) = Region::with_capacity(160).split();
    // Entries in the side table are then reused, so their numbers are not in the blocks' order.
    drop([0; 5].map(|len| head.try_alloc(len).unwrap()));
    let first = head.try_alloc(64).unwrap();
    let mut blocks = [0, 0, 0, 64].map(|len| head.try_alloc(len).unwrap());
    // The smallest hole is beyond the empty blocks, so they cannot jump to it and must slide.
    let [smallest, _last] = [16, 16].map(|len| head.try_alloc(len).unwrap());
    drop((first, smallest));
    assert!(head.try_alloc(80).unwrap_err().fits_after_compaction);
    head.compact(blocks.iter_mut().rev(), usize::MAX);
    assert_eq!(blocks.each_ref().map(Block::offset), [0; 4]);
}

#[test]
fn holes_and_moves_agree_with_the_model() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let mut model = Model::new(random);
        for _ in 0..200 {
            let which = random.usize(..model.live.len().max(1));
            match random.u8(..10) {
                0..5 if model.live.len() < 60 => {
                    let len = [
                        random.usize(..3),
                        random.usize(..120),
                        16 * random.usize(..8),
                    ];
                    let align = [16, 1 << random.u8(..8)][random.usize(..2)];
                    let request = Request::new(len[random.usize(..3)]).with_align(align);
                    model.take(
                        [Side::Bottom, Side::Top][random.usize(..2)],
                        request,
                        random,
                    );
                }
                _ if model.live.is_empty() => {}
                5 => model.compact_some(random),
                6 => {
                    let (live, len) = (&mut model.live[which], random.usize(..80));
                    live.block.shrink_to(len);
                    live.content.truncate(len);
                    live.padding_bound += live.block.info().align;
                }
                _ => drop(model.live.remove(which)),
            }
            model.check();
        }
    }
}
