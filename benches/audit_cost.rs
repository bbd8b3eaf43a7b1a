//! What the audit costs beside dhat-rs and heaptrack, and with ten million live blocks.
//!
//! Each contender needs the global allocator, so each turn is a process of its own.
#![expect(unsafe_code, reason = "`GlobalAlloc` is an unsafe trait")]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    env, fs,
    hint::black_box,
    process::Command,
    sync::atomic::{AtomicU8, Ordering::Relaxed},
    time::Instant,
};

use frame_telemetry::{Account, CountingAllocator, RowKind, Telemetry};

const ROUNDS: usize = 9;
/// About what a frame of one of Bevy's examples has: 512 stacks, each 20 calls deep.
const STACKS: u32 = 512;
const DEPTH: u32 = 20;

/// All three end in the system's heap, so a block may come from one and go back to another.
struct Chosen(AtomicU8);

#[global_allocator]
static HEAP: Chosen = Chosen(AtomicU8::new(0));

impl Chosen {
    fn get(&self) -> &'static dyn GlobalAlloc {
        static COUNTED: CountingAllocator = CountingAllocator::system();
        match self.0.load(Relaxed) {
            0 => &System,
            1 => &COUNTED,
            _ => &dhat::Alloc,
        }
    }
}

// SAFETY: each call is forwarded unchanged, and all three allocators forward theirs to `System`.
unsafe impl GlobalAlloc for Chosen {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller's contract.
        unsafe { self.get().alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: our caller's contract.
        unsafe { self.get().dealloc(block, layout) }
    }
}

/// Each bit of `path` chooses one of two calls, so each path is a stack of its own.
#[inline(never)]
fn descend(path: u32, depth: u32) -> u32 {
    match (depth, path >> (depth % 9) & 1) {
        (0, _) => black_box(Box::new([path; 8]))[0],
        (_, 0) => black_box(descend(path, depth - 1)) + 1,
        _ => black_box(descend(path, black_box(depth) - 1)) ^ 5,
    }
}

/// Nanoseconds for an allocation and its free, in the best of several frames.
fn frames(mut run: impl FnMut(&dyn Fn())) -> f64 {
    let frame = || (0..STACKS * 4).for_each(|path| _ = descend(path % STACKS, DEPTH));
    let times = (0..20).map(|_| {
        let start = Instant::now();
        run(&frame);
        start.elapsed().as_nanos() as f64 / f64::from(STACKS * 4)
    });
    times.fold(f64::INFINITY, f64::min)
}

fn audit_without_sites() -> Telemetry {
    let mut telemetry = Telemetry::new(1).with_warmup_frames(0);
    telemetry.start_audit(|_| false, &[]).unwrap();
    telemetry
}

fn audited() -> f64 {
    HEAP.0.store(1, Relaxed);
    let mut auditor = audit_without_sites();
    auditor.record_call_sites();
    let system = Account::open("work", RowKind::System);
    let time = frames(|frame| {
        system.run(frame);
        auditor.end_frame([]);
    });
    assert_eq!(
        auditor.system("work").unwrap().temporary,
        80 * u64::from(STACKS)
    );
    time
}

fn resident_bytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").expect("this needs Linux");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    1024.0
        * peak
            .unwrap()
            .trim_end_matches("kB")
            .trim()
            .parse::<f64>()
            .unwrap()
}

/// Holds `count` blocks, and gives the peak of memory for each, or else the time to replace one.
fn holding(count: usize, is_audited: bool, gives_bytes: bool) -> f64 {
    HEAP.0.store(1, Relaxed);
    let _audit = is_audited.then(audit_without_sites);
    let _zone = frame_telemetry::zone!("work");
    let mut blocks: Vec<_> = (0..count).map(|_| Box::new([0_u64; 3])).collect();
    if gives_bytes {
        black_box(&blocks);
        return resident_bytes() / count as f64;
    }
    let turn = |_| {
        let start = Instant::now();
        for block in &mut blocks[count - 1000..] {
            *block = black_box(Box::new([1; 3]));
        }
        start.elapsed().as_nanos() as f64 / 1000.0
    };
    (0..200).map(turn).fold(f64::INFINITY, f64::min)
}

fn measure(contender: &str) -> f64 {
    match contender {
        "plain" | "heaptrack" => frames(|frame| frame()),
        "call sites" => audited(),
        "dhat-rs" => {
            HEAP.0.store(2, Relaxed);
            let _profiler = dhat::Profiler::builder().testing().build();
            frames(|frame| frame())
        }
        "bytes, no audit" => holding(10_000_000, false, true),
        "bytes" => holding(10_000_000, true, true),
        "a thousand live" => holding(1000, true, false),
        "ten million live" => holding(10_000_000, true, false),
        _ => panic!("there is no contender `{contender}`"),
    }
}

fn in_a_child(contender: &str) -> f64 {
    let (program, folder) = (env::current_exe().unwrap(), tempfile::tempdir().unwrap());
    let mut child = Command::new(&program);
    if contender == "heaptrack" {
        // Raw output leaves the symbols for later, as the audit does.
        child = Command::new("heaptrack");
        child.arg("--raw").arg(program);
    }
    let output = child.arg(contender).current_dir(&folder).output();
    let output = output.expect("heaptrack must be installed").stdout;
    let output = String::from_utf8_lossy(&output);
    let figure = output
        .lines()
        .find_map(|line| line.strip_prefix("figure: "));
    figure.expect("the child prints a figure").parse().unwrap()
}

/// The contenders take turns, and each keeps its median.
fn medians<const N: usize>(rounds: usize, contenders: [&str; N]) -> [f64; N] {
    let rounds: Vec<_> = (0..rounds).map(|_| contenders.map(in_a_child)).collect();
    std::array::from_fn(|contender| {
        let mut figures: Vec<_> = rounds.iter().map(|round| round[contender]).collect();
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    })
}

fn main() {
    if let Some(contender) = env::args().nth(1) {
        return println!("figure: {}", measure(&contender));
    }
    let contenders = ["plain", "call sites", "dhat-rs", "heaptrack"];
    let times = medians(ROUNDS, contenders);
    println!(
        "Nanoseconds added to an allocation and its free, which take {:.0}:",
        times[0]
    );
    let added = times.map(|time| time - times[0]);
    for (contender, added) in contenders.iter().zip(added).skip(1) {
        println!("{added:8.0}  {contender}");
    }
    let [.., sites, dhat, heaptrack] = added;
    println!(
        "Call sites: {:.2}x dhat-rs, {:.2}x heaptrack",
        sites / dhat,
        sites / heaptrack
    );

    let [without, with, few, many] = medians(
        3,
        [
            "bytes, no audit",
            "bytes",
            "a thousand live",
            "ten million live",
        ],
    );
    println!(
        "With ten million live blocks, the audit takes {:.1} bytes for each",
        with - without
    );
    println!(
        "Replacing a block takes {few:.0} ns among a thousand, and {many:.0} among ten million"
    );
}
