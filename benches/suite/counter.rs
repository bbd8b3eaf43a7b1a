//! The counting allocator, beside the heap that it wraps.

#![expect(unsafe_code, reason = "calls `GlobalAlloc`")]

use std::alloc::{GlobalAlloc, Layout, System};

use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use frame_telemetry::{Account, CountingAllocator, RowKind, Telemetry};
use mimalloc::MiMalloc;

const CALLS: usize = 2000;
const LAYOUT: Layout = Layout::new::<[u64; 4]>();
const PLAIN: &str = "plain";

pub fn table() -> Table {
    Table {
        title: "Counting allocator",
        operation: "counted call",
        metrics: &[Instructions, Nanoseconds],
        rows: [rows::<System>("system heap"), rows::<MiMalloc>("mimalloc")]
            .into_iter()
            .flatten()
            .collect(),
        comparisons: vec![
            Comparison::extra("the plain heap", &[PLAIN])
                .at_most(14.0)
                .gated(),
        ],
    }
}

/// The same calls while an audit follows each block.
pub fn audit_table() -> Table {
    let row = |calls: &str, work: fn(Meter, &dyn GlobalAlloc)| {
        Row::new(calls, CALLS)
            .with("audited", move |meter| {
                let mut telemetry = Telemetry::new(1);
                let started = telemetry.start_audit(|_| false, &[]);
                started.expect("each contender has a process");
                let system = Account::open("work", RowKind::System);
                system.run(|| work(meter, &CountingAllocator::system()));
            })
            .with(PLAIN, move |meter| work(meter, &System))
    };
    Table {
        title: "Under the audit",
        operation: "audited call",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            row("`alloc` and `dealloc`", allocate_and_free),
            row("`realloc`", reallocate),
            row("a frame's blocks, freed at its end", allocate_all_then_free),
        ],
        comparisons: vec![
            Comparison::extra("the plain heap", &[PLAIN])
                .at_most(150.0)
                .gated(),
        ],
    }
}

/// Every call goes through `dyn`, which stands for the functions that `#[global_allocator]` makes.
fn rows<G: GlobalAlloc + Default + 'static>(heap: &str) -> [Row; 2] {
    let row = |calls: &str, work: fn(Meter, &dyn GlobalAlloc)| {
        Row::new(format!("{heap}: {calls}"), CALLS)
            .with("counted", move |meter| {
                work(meter, &CountingAllocator::new(G::default()))
            })
            .with(PLAIN, move |meter| work(meter, &G::default()))
    };
    [
        row("`alloc` and `dealloc`", allocate_and_free),
        row("`realloc`", reallocate),
    ]
}

fn allocate_and_free(meter: Meter, heap: &dyn GlobalAlloc) {
    meter.measure(heap, |heap| {
        for _ in 0..CALLS {
            // SAFETY: the size is not zero, and the block is freed with the layout it was made with.
            unsafe { heap.dealloc(granted(heap.alloc(LAYOUT)), LAYOUT) };
        }
    });
}

fn allocate_all_then_free(meter: Meter, heap: &dyn GlobalAlloc) {
    meter.measure((heap, Vec::with_capacity(CALLS)), |(heap, blocks)| {
        // SAFETY: the size is not zero.
        blocks.extend((0..CALLS).map(|_| granted(unsafe { heap.alloc(LAYOUT) })));
        for block in blocks.drain(..) {
            // SAFETY: the block is freed with the layout it was made with.
            unsafe { heap.dealloc(block, LAYOUT) };
        }
    });
}

/// The size stays the same, so that the heap's own work is the same each time.
fn reallocate(meter: Meter, heap: &dyn GlobalAlloc) {
    // SAFETY: the size is not zero.
    let block = granted(unsafe { heap.alloc(LAYOUT) });
    meter.measure((heap, block), |(heap, block)| {
        for _ in 0..CALLS {
            // SAFETY: `block` is this heap's, with this layout.
            *block = granted(unsafe { heap.realloc(*block, LAYOUT, LAYOUT.size()) });
        }
    });
}

fn granted(block: *mut u8) -> *mut u8 {
    assert!(!block.is_null(), "the heap has room");
    block
}
