//! After start-up, nothing in the crate calls the heap, on the happy path or off it.

#![expect(unsafe_code, reason = "a global allocator is unsafe to implement")]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    io::Write,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use streaming_budget::{
    OutOfBudgetCause, PackedRecords, RecordTable, Region, RegionEvent, Request, Residency, Want,
};

thread_local! {
    static CALLS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes to `System` unchanged. The default `realloc` is built on these two.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        CALLS.set(CALLS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static HEAP: Counting = Counting;

fn heap_calls(work: impl FnOnce()) -> u64 {
    let before = CALLS.get();
    work();
    CALLS.get() - before
}

fn display(error: impl std::error::Error) {
    write!(&mut [0; 512][..], "{error}").unwrap();
}

#[test]
fn the_counter_counts() {
    assert_eq!(heap_calls(|| drop(std::hint::black_box(Box::new(1)))), 2);
}

#[test]
fn blocks_loads_reports_and_errors_make_no_heap_call() {
    let (level, form) = Region::builder().max_blocks(8).build(4096).unwrap().split();
    let events = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&events);
    let observer = Arc::new(move |_: RegionEvent<'_>| {
        counter.fetch_add(1, Relaxed);
    });
    let mut snapshot = Vec::with_capacity(16);

    let calls = heap_calls(|| {
        let _guard = level.add_observer(observer.clone());
        for _ in 0..100 {
            let [oldest, _rest @ ..] = [16; 8].map(|len| level.try_alloc(len).unwrap());
            let full = level.try_alloc(16).unwrap_err();
            assert_eq!(full.cause, OutOfBudgetCause::SideTableFull);
            display(full);
            drop(oldest);
            display(form.try_alloc(5 << 20).unwrap_err());

            let request = Request::new(1024).with_align(256).with_label("wolf");
            let wolf = form.clone().try_alloc_with(request).unwrap();
            let wolf = wolf.load_at_most(&[1; 100][..]).unwrap();
            display(wolf.view::<u64>().unwrap_err());
            level.snapshot(&mut snapshot);
            assert_eq!(snapshot.len(), 8);
            assert!(level.fits(Request::new(level.available_bytes())));
            display(wolf.load(&[1; 10][..]).unwrap_err());
        }
    });
    assert_eq!((calls, events.load(Relaxed)), (0, 100 * 21));
}

#[test]
fn holes_moves_and_labels_make_no_heap_call() {
    let builder = Region::builder().max_blocks(64);
    let (level, _) = builder.build(8192).unwrap().split();
    let observer = Arc::new(|_: RegionEvent<'_>| {});
    let mut blocks = [const { None }; 64];
    let (mut random, mut moved_bytes) = (fastrand::Rng::with_seed(1), 0);
    let calls = heap_calls(|| {
        let _guard = level.add_observer(observer.clone());
        for tile in 0..5000 {
            let slot = random.usize(..64);
            blocks[slot] = None;
            let request = Request::new(random.usize(..300)).with_label(tile);
            match level.try_alloc_with(request) {
                Ok(block) => blocks[slot]
                    .insert(block)
                    .relabel(format_args!("tile {tile:200}")),
                Err(error) => {
                    display(error);
                    moved_bytes += level.compact(blocks.iter_mut().flatten(), 2000).moved_bytes;
                }
            }
        }
    });
    assert_eq!((calls, moved_bytes > 0), (0, true));
}

#[test]
fn a_residency_makes_no_heap_call_however_far_it_goes() {
    let (level, _) = Region::with_capacity(4000).split();
    let builder = Residency::builder().max_items(48).patience(3);
    let mut tiles: Residency<u32> = builder.build_in(&level).unwrap();
    let mut loading = Vec::with_capacity(16);
    let (mut random, mut player) = (fastrand::Rng::with_seed(1), 100);
    let calls = heap_calls(|| {
        for _ in 0..20_000 {
            player = player + random.u32(..4) - 1;
            for tile in player..player + 12 {
                let len = [tile as usize * 37 % 700, 5000][usize::from(tile % 50 == 0)];
                let want = Want::new(len).with_priority(-(tile.abs_diff(player + 6) as i32));
                tiles.want(&tile, want).unwrap();
                tiles.failure(&tile).into_iter().for_each(display);
            }
            let _in_use = tiles.share(&(player + 3));
            tiles.update(|&tile, load, block| loading.push((tile, load, block)));
            for (tile, load, block) in loading.extract_if(.., |_| random.bool()) {
                let missing = std::io::ErrorKind::NotFound.into();
                load.finish(if tile % 31 == 0 {
                    Err(missing)
                } else {
                    Ok(block)
                });
            }
        }
    });
    let stats = tiles.stats();
    let counts = [
        stats.evictions,
        stats.hits,
        stats.waits,
        stats.cancellations,
        stats.failures,
    ];
    assert!(
        counts.iter().all(|&count| count > 100) && stats.moved_bytes > 0,
        "{stats:?}"
    );
    assert_eq!(calls, 0);
}

#[test]
fn tables_and_their_packed_form_make_no_heap_call() {
    let (level, _) = Region::with_capacity(1 << 20).split();
    let calls = heap_calls(|| {
        let mut table = RecordTable::new(level.try_alloc(200_000).unwrap());
        for _ in 0..3000 {
            table.push_aligned(b"cub", 4).unwrap();
        }
        table.parallel_writer().push(b"owl").unwrap();
        for index in (0..3000).rev() {
            table.replace(index, b"grown wolf").unwrap();
        }
        table.remove(7);
        table.compact();
        display(table.push_aligned(b"", 3).unwrap_err());

        let mut file = level.try_alloc(table.packed_len()).unwrap();
        table.write_packed(&mut file[..]).unwrap();
        display(PackedRecords::open(&file[..100]).unwrap_err());
        assert!(PackedRecords::open(file).unwrap().iter().eq(table.iter()));
    });
    assert_eq!(calls, 0);
}
