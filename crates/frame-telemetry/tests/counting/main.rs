//! Exact heap counts: the counter, the recorder and the audit.

macro_rules! trials {
        ($($(#[$only:meta])? $test:ident,)*) => {
            vec![$($(#[$only])? libtest_mimic::Trial::test(stringify!($test), || {
                $test();
                Ok(())
            })),*]
        };
    }

#[cfg(all(feature = "call-sites", feature = "html"))]
mod findings;
#[cfg(all(feature = "call-sites", feature = "html"))]
mod generated;
#[cfg(feature = "call-sites")]
mod sites;
#[cfg(all(feature = "call-sites", feature = "html"))]
mod whole;
#[cfg(all(feature = "call-sites", feature = "html"))]
mod zones;

use std::{
    alloc::System,
    env,
    hint::black_box,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    process::Command,
    sync::{
        Barrier, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
};

use frame_memory::{FrameArenas, Pool};
use frame_telemetry::{
    Account, CountingAllocator, HeapStats, RowKind, Telemetry, heap_stats, thread_heap_stats, zone,
};
use libtest_mimic::Arguments;
use streaming_budget::Region;

#[global_allocator]
static HEAP: CountingAllocator<System> = CountingAllocator::new(System);

fn allocate(times: u64) {
    for _ in 0..times {
        black_box(Box::new(0_u64));
    }
}

/// An audit with no call sites and no warm-up, in which every thread works for the running system.
fn audit() -> Telemetry {
    let mut telemetry = Telemetry::new(16).with_warmup_frames(0);
    telemetry.start_audit(|_| false, &[]).unwrap();
    #[expect(unsafe_code, reason = "the function runs inside the allocator")]
    // SAFETY: it does nothing.
    unsafe {
        telemetry.sort_threads(|| true);
    }
    telemetry
}

fn cost(work: impl FnOnce()) -> HeapStats {
    let before = heap_stats().unwrap();
    work();
    heap_stats().unwrap().since(before)
}

/// The cost of `work` on each of `threads` threads that are all alive, less that of spawning them.
fn cost_on_threads(threads: usize, work: impl Fn() + Sync) -> HeapStats {
    let barrier = Barrier::new(threads + 1);
    let meet = || _ = barrier.wait();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                meet();
                meet();
                work();
                meet();
                meet();
            });
        }
        meet();
        let cost = cost(|| {
            meet();
            meet();
        });
        meet();
        cost
    })
}

fn alloc_zeroed_and_realloc_count_as_calls_and_realloc_frees_too() {
    let counted = cost(|| {
        let mut bytes = black_box(Vec::<u8>::with_capacity(10));
        bytes.reserve_exact(300);
        black_box((bytes, vec![0_u8; 5000]));
    });
    assert_eq!((counted.allocations, counted.bytes), (3, 5310));
    assert_eq!((counted.frees, counted.freed_bytes), (3, 5310));
}

fn a_refused_call_holds_no_bytes() {
    let work = || {
        let mut kept = black_box(vec![0_u8; 100]);
        kept.try_reserve(isize::MAX as usize / 2).unwrap_err();
        black_box(Vec::<u8>::new())
            .try_reserve(isize::MAX as usize / 2)
            .unwrap_err();
        black_box(kept)
    };
    let counted = cost(|| drop(work()));
    assert_eq!(
        (counted.allocations, counted.bytes, counted.freed_bytes),
        (3, 100, 100)
    );

    let mut auditor = audit();
    let mut kept = Some(Account::open("work", RowKind::System).run(work));
    for live_bytes in [100, 0] {
        auditor.end_frame([]);
        let row = auditor.system("work").unwrap();
        assert_eq!((row.total, row.live_bytes), (3, live_bytes));
        kept.take();
    }
}

fn no_block_is_lost_while_threads_free_and_displace_each_others() {
    // Far more blocks than the table of recent ones has places.
    let shelves: Vec<Mutex<Vec<u8>>> = (0..50_000).map(|_| Mutex::default()).collect();
    let mut auditor = audit();
    let account = Account::open("work", RowKind::System);
    let (start, end) = (Barrier::new(5), Barrier::new(5));
    thread::scope(|scope| {
        for seed in 0..4 {
            let (shelves, start, end) = (&shelves, &start, &end);
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                start.wait();
                start.wait();
                for _ in 0..200_000 {
                    let mut shelf = shelves[random.usize(..shelves.len())].lock().unwrap();
                    match random.bool() {
                        true => *shelf = Vec::with_capacity(random.usize(1..200)),
                        false => (*shelf).reserve_exact(random.usize(1..200)),
                    }
                }
                end.wait();
                end.wait();
            });
        }
        start.wait();
        account.run(|| (start.wait(), end.wait()));
        end.wait();
    });
    auditor.end_frame([]);
    let held: usize = shelves.iter().map(|it| it.lock().unwrap().capacity()).sum();
    assert_eq!(auditor.system("work").unwrap().live_bytes, held as u64);
    drop(shelves);
    auditor.end_frame([]);
    assert_eq!(auditor.system("work").unwrap().live_bytes, 0);
}

fn an_account_outlives_its_audit_and_takes_no_other_rows_place() {
    let first = audit();
    let stale = Account::open("old", RowKind::System);
    drop(first);
    let mut auditor = audit();
    let _takes_the_same_place = Account::open("new", RowKind::System);
    stale.run(|| allocate(5));
    auditor.end_frame([]);
    let row = auditor.system("new").unwrap();
    assert_eq!((row.runs, row.total), (0, 0));
    assert_eq!(auditor.system("old").unwrap().total, 5);
}

fn with_no_memory_for_its_table_the_audit_goes_on_and_says_so() {
    const BLOCKS: usize = 200_000;
    if !cfg!(target_os = "linux") {
        return eprintln!("skipped: it limits memory as Linux does");
    }
    if env::var_os("IS_THE_CHILD").is_none() {
        let mut child = Command::new("sh");
        child.args(["-c", "ulimit -v 400000 && exec \"$0\" with_no_memory"]);
        let child = child
            .arg(env::current_exe().unwrap())
            .env("IS_THE_CHILD", "1");
        let output = child.output().unwrap();
        return assert!(
            String::from_utf8_lossy(&output.stdout).contains(" 1 passed"),
            "{output:?}"
        );
    }

    // The game's blocks fit in small holes, and nothing larger is left for the audit.
    let new_block = || Some(black_box(Box::new([0_u64; 3])));
    let mut blocks: Vec<_> = (0..2 * BLOCKS).map(|_| new_block()).collect();
    let mut hog = Vec::<Vec<u8>>::with_capacity(1 << 20);
    let mut auditor = audit();
    let system = Account::open("game", RowKind::System);
    auditor.end_frame([]);
    // A thread cannot start with no memory, so the audit's own must have gone to sleep first.
    let is_awake = |task: std::fs::DirEntry| {
        let stat = std::fs::read_to_string(task.path().join("stat")).unwrap_or_default();
        task.file_name() != *std::process::id().to_string() && !stat.contains("symbols) S")
    };
    while std::fs::read_dir("/proc/self/task")
        .unwrap()
        .flatten()
        .any(is_awake)
    {
        std::thread::yield_now();
    }
    for size in [1 << 24, 1 << 16, 1 << 10] {
        let mut more = Vec::new();
        while more.try_reserve_exact(size).is_ok() {
            hog.push(std::mem::take(&mut more));
        }
    }
    system.run(|| {
        for block in blocks.iter_mut().step_by(2) {
            *block = None;
            *block = new_block();
        }
    });
    drop((hog, blocks));
    auditor.end_frame([]);
    let row = auditor.system("game").unwrap();
    assert_eq!((row.total, row.live_bytes), (BLOCKS as u64, 0));
    assert!(auditor.report().audit.unwrap().lost_blocks);
    assert!(auditor.report().to_string().contains("are incomplete"));
}

fn no_call_is_lost_with_more_threads_than_slots() {
    // Twice, so that the second round carries on in the slots that the first gave back.
    for _ in 0..2 {
        let counted = cost_on_threads(300, || allocate(2000));
        assert_eq!((counted.allocations, counted.bytes), (600_000, 4_800_000));
        assert_eq!((counted.frees, counted.live_bytes()), (600_000, 0));
    }
}

fn a_thread_local_destructor_is_counted() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    struct AllocatesOnExit;
    impl Drop for AllocatesOnExit {
        fn drop(&mut self) {
            allocate(CALLS.load(Ordering::Relaxed));
        }
    }
    thread_local!(static ON_EXIT: AllocatesOnExit = const { AllocatesOnExit });
    let thread_cost = |calls| {
        CALLS.store(calls, Ordering::Relaxed);
        let body = || ON_EXIT.with(|_| allocate(1));
        cost(|| thread::spawn(body).join().unwrap()).allocations
    };
    thread_cost(0);
    assert_eq!(thread_cost(7) - thread_cost(0), 7);
}

fn a_thread_can_read_its_own_count() {
    let counted = cost_on_threads(2, || {
        let before = thread_heap_stats().unwrap();
        allocate(5000);
        let own = thread_heap_stats().unwrap().since(before);
        assert_eq!((own.allocations, own.bytes), (5000, 40_000));
    });
    assert_eq!(counted.allocations, 10_000);
}

fn calls_between_frames_count_and_start_up_does_not() {
    let mut telemetry = Telemetry::new(8);
    allocate(100);
    for frame in 0..4 {
        telemetry.begin_frame();
        allocate(frame);
        telemetry.end_frame([]);
        allocate(10);
    }
    let counts = telemetry
        .live()
        .history
        .iter()
        .map(|record| record.heap_allocations);
    assert!(counts.eq([0, 11, 12, 13].map(Some)));
}

fn recording_a_steady_frame_makes_no_heap_call() {
    let mut arenas = FrameArenas::new(2, 1 << 16);
    let (level, _form) = Region::with_capacity(1 << 16).split();
    let pool = Pool::<u32>::with_capacity(4);
    let mut telemetry = audit();
    telemetry.watch_region(&level);
    let account = Account::open("work", RowKind::System);
    let mut frame = || {
        telemetry.begin_frame();
        let _block = account.run(|| level.try_alloc(*arenas.local().alloc(64)).unwrap());
        telemetry.record("sparks", pool.stats());
        telemetry.record_arenas("render", arenas.stats());
        drop((zone!("fixed"), zone!(format_args!("made {}", 7))));
        telemetry.end_frame(arenas.stats());
        arenas.reset();
    };
    frame();
    assert_eq!(cost(|| (0..1000).for_each(|_| frame())).allocations, 0);
}

fn an_account_is_charged_only_for_itself_even_when_an_inner_one_panics() {
    let mut auditor = audit();
    let outer = Account::open("game::outer", RowKind::System);
    let inner = Account::open("game::inner", RowKind::System);
    for panics in [false, true] {
        outer.run(|| {
            allocate(1);
            let _ = catch_unwind(AssertUnwindSafe(|| {
                inner.run(|| {
                    allocate(20);
                    if panics {
                        resume_unwind(Box::new(()));
                    }
                });
            }));
            allocate(2);
        });
        outer.charge(|| allocate(4));
        auditor.end_frame([]);
        assert_eq!(auditor.system("outer").unwrap().last_frame, 7);
        assert!(panics || auditor.system("inner").unwrap().last_frame == 20);
    }
    assert_eq!(auditor.system("outer").unwrap().runs, 2);
}

fn a_row_has_the_last_mean_and_worst_frames() {
    let mut auditor = audit();
    let account = Account::open("a::cull", RowKind::System);
    for calls in [2, 9, 0, 1] {
        account.run(|| allocate(calls));
        auditor.end_frame([]);
    }
    let row = auditor.system("cull").unwrap();
    assert_eq!((row.last_frame, row.mean, row.worst_frame), (1, 3.0, 9));
    assert_eq!(
        (row.last_frame_bytes, row.mean_bytes, row.worst_frame_bytes),
        (8, 24.0, 72)
    );
    assert_eq!((row.worst_frame_index, row.allocating_frames), (1, 3));

    let _namesake = Account::open("b::cull", RowKind::System);
    auditor.end_frame([]);
    assert!(auditor.system("cull").is_none());
    assert_eq!(auditor.system("a::cull").unwrap().total, 12);
}

fn only_one_audit_lives_at_a_time() {
    let first = audit();
    let start = || Telemetry::new(1).start_audit(|_| false, &[]);
    assert!(start().unwrap_err().to_string().contains("process-wide"));
    drop(first);
    assert!(start().is_ok());
}

#[cfg(feature = "call-sites")]
fn a_stack_that_is_gone_is_not_read_again() {
    use corosensei::{on_stack, stack::DefaultStack};

    #[inline(never)]
    fn job(stack: &mut DefaultStack) {
        on_stack(stack, || allocate(1));
    }
    let mut auditor = audit();
    let system = Account::open("jobs", RowKind::System);
    // Stacks this small lie close enough to pass for one.
    let [outer, mut inner] = [(); 2].map(|()| DefaultStack::new(48 << 10).unwrap());
    auditor.record_call_sites();
    system.run(|| {
        on_stack(outer, || job(&mut inner));
        job(&mut inner);
    });
    auditor.end_frame([]);
    assert_eq!(auditor.system("jobs").unwrap().total, 2);
}

fn main() {
    let trials = trials![
        alloc_zeroed_and_realloc_count_as_calls_and_realloc_frees_too,
        a_refused_call_holds_no_bytes,
        no_block_is_lost_while_threads_free_and_displace_each_others,
        an_account_outlives_its_audit_and_takes_no_other_rows_place,
        with_no_memory_for_its_table_the_audit_goes_on_and_says_so,
        no_call_is_lost_with_more_threads_than_slots,
        a_thread_local_destructor_is_counted,
        a_thread_can_read_its_own_count,
        calls_between_frames_count_and_start_up_does_not,
        recording_a_steady_frame_makes_no_heap_call,
        an_account_is_charged_only_for_itself_even_when_an_inner_one_panics,
        a_row_has_the_last_mean_and_worst_frames,
        only_one_audit_lives_at_a_time,
        #[cfg(feature = "call-sites")]
        a_stack_that_is_gone_is_not_read_again,
    ];
    #[cfg(all(feature = "call-sites", feature = "html"))]
    let trials = [
        trials,
        zones::trials(),
        findings::trials(),
        generated::trials(),
        whole::trials(),
    ]
    .into_iter()
    .flatten()
    .collect();
    #[cfg(feature = "call-sites")]
    let trials = [trials, sites::trials()].into_iter().flatten().collect();
    let arguments = Arguments {
        test_threads: Some(1),
        ..Arguments::from_args()
    };
    libtest_mimic::run(&arguments, trials).exit();
}
