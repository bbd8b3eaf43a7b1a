//! Live bytes, growth, temporaries, call sites, and the findings that follow from them.

use std::{hint::black_box, sync::Mutex, thread, time::Duration};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::{
    frame_telemetry::{Finding, FindingKind, Report},
    prelude::*,
};

use crate::*;

trials![
    live_bytes_growth_and_temporaries_are_exact_for_1000_frames_on_four_threads,
    a_kept_string_is_growing_and_a_dropped_one_could_use_an_arena,
    a_burst_at_start_up_is_no_reason_for_an_arena,
    a_slow_frame_shows_its_bytes_and_its_system,
    sites_have_their_function_file_line_and_callers,
    two_snapshots_show_what_a_level_left_behind,
    the_diagnostics_have_constant_paths_and_units,
];

fn live_bytes_growth_and_temporaries_are_exact_for_1000_frames_on_four_threads() {
    const WARM_UP: u64 = 10;
    /// For each of the four threads: blocks of this frame, and of the last.
    type Shelf = [Option<Box<[u8]>>; 3];
    static SHELVES: [Mutex<Shelf>; 4] = [const { Mutex::new([const { None }; 3]) }; 4];
    #[derive(Resource, Default)]
    struct Log(Vec<u8>);

    // Each thread leaks 24 bytes, and shelves 100 for this frame and 1,000 for the next.
    fn producer(threads: Res<Crew>) {
        threads.each(|thread| {
            Box::leak(black_box(Box::new([0_u8; 24])));
            let mut shelf = SHELVES[thread].lock().unwrap();
            shelf[0] = Some(vec![0; 100].into());
            shelf[1] = Some(vec![0; 1000].into());
        });
    }
    fn consumer(threads: Res<Crew>) {
        threads.each(|thread| {
            let mut shelf = SHELVES[(thread + 1) % 4].lock().unwrap();
            shelf[0] = None;
            shelf[2] = shelf[1].take();
        });
    }
    fn grow(mut log: ResMut<Log>) {
        log.0.reserve_exact(8);
        log.0.extend([0; 8]);
    }
    fn grow_again(log: ResMut<Log>) {
        grow(log);
    }

    let mut app = App::new();
    app.add_plugins(quiet().with_warmup_frames(WARM_UP).with_call_sites())
        .init_resource::<Log>()
        .insert_resource(Crew::new())
        .add_systems(Update, (producer, consumer, grow, grow_again).chain());
    update(&mut app, WARM_UP);
    for frames in 1..=1000 {
        app.update();
        let figures = |name| {
            let row = audit(&app).system(name).unwrap();
            (row.live_bytes, row.growth_bytes as u64, row.temporary)
        };
        let all = WARM_UP + frames;
        assert_eq!(
            figures("producer"),
            (4 * (24 * all + 1000), 4 * 24 * frames, 4 * frames)
        );
        assert_eq!(figures("consumer"), (0, 0, 0));
        // Each `realloc` moves the whole block to the row that asked.
        assert_eq!(figures("grow"), (0, 0, frames));
        assert_eq!(figures("grow_again"), (16 * all, 16 * frames, 0));
    }
    let sites = audit(&app).call_sites("producer");
    let mut live: Vec<_> = sites
        .iter()
        .map(|site| (site.live_bytes, site.total))
        .collect();
    live.sort_unstable();
    assert_eq!(live, [(0, 4000), (4000, 4000), (4 * 24 * 1010, 4000)]);
}

/// Four workers that run a function each, and never allocate for themselves.
#[derive(Resource)]
struct Crew(&'static Shift);

struct Shift {
    job: Mutex<Option<fn(usize)>>,
    barrier: std::sync::Barrier,
}

impl Crew {
    fn new() -> Self {
        let shift: &Shift = Box::leak(Box::new(Shift {
            job: Mutex::new(None),
            barrier: std::sync::Barrier::new(5),
        }));
        for index in 0..4 {
            let named = thread::Builder::new().name(format!("Compute Task Pool ({index})"));
            let work = move || loop {
                shift.barrier.wait();
                let job = *shift.job.lock().unwrap();
                job.into_iter().for_each(|job| job(index));
                shift.barrier.wait();
            };
            named.spawn(work).unwrap();
        }
        Self(shift)
    }

    fn each(&self, job: fn(usize)) {
        *self.0.job.lock().unwrap() = Some(job);
        self.0.barrier.wait();
        self.0.barrier.wait();
    }
}

fn of_kind(findings: &[Finding], kind: FindingKind) -> impl Iterator<Item = &Finding> {
    findings.iter().filter(move |it| it.kind == kind)
}

fn keeper(mut kept: Local<Vec<String>>) {
    kept.push("k".repeat(4096));
}

fn dropper() {
    black_box("d".repeat(4096));
}

fn a_kept_string_is_growing_and_a_dropped_one_could_use_an_arena() {
    fn doubler(mut list: Local<Vec<u64>>) {
        list.push(0);
    }
    fn cache(mut entries: Local<Vec<Vec<u8>>>) {
        if entries.len() < 300 {
            entries.push(vec![0; 10_000]);
        }
    }
    let mut app = App::new();
    app.add_plugins(quiet().with_call_sites())
        .add_systems(Update, (keeper, dropper, doubler, cache));
    update(&mut app, 1000);

    let report = audit(&app).snapshot();
    let findings = audit(&app).findings();
    let last_segment = |path: &str| path.rsplit("::").next().unwrap().to_owned();
    let growing = of_kind(&findings, FindingKind::Leak).map(|it| last_segment(&it.name));
    assert_eq!(growing.collect::<Vec<_>>(), ["keeper", "doubler"]);
    let leak = &findings[0];
    assert!((4096.0..4200.0).contains(&leak.per_frame), "{leak:?}");
    assert!(leak.site.as_ref().unwrap().function.ends_with("keeper"));
    let candidates = of_kind(&findings, FindingKind::Churn);
    let candidates = candidates.map(|it| (last_segment(&it.name), it.per_frame));
    assert_eq!(candidates.collect::<Vec<_>>(), [("dropper".into(), 1.0)]);

    let text = audit(&app).to_string();
    let place = |words: &str| text.find(words).expect(words);
    assert!(place("Growing") < place("keeper") && place("keeper") < place("Could use an arena"));
    assert!(place("Could use an arena") < place("worst bytes"), "{text}");
    assert_eq!(
        Report::from_json(&audit(&app).to_json())
            .unwrap()
            .audit
            .unwrap()
            .rows[3..],
        report.audit.unwrap().rows[3..]
    );
}

fn a_burst_at_start_up_is_no_reason_for_an_arena() {
    fn load() {
        allocate(1000);
    }
    fn churn() {
        allocate(1);
    }
    let mut app = audited_app();
    app.add_systems(Startup, load).add_systems(Update, churn);
    update(&mut app, 50);
    let findings = audit(&app).findings();
    let names = of_kind(&findings, FindingKind::Churn).map(|it| it.name.rsplit("::").next());
    assert!(names.eq([Some("churn")]), "{findings:?}");
}

fn a_slow_frame_shows_its_bytes_and_its_system() {
    fn autosave(mut frame: Local<u64>) {
        *frame += 1;
        if frame.is_multiple_of(60) {
            black_box(vec![1_u8; 32 << 20]);
            thread::sleep(Duration::from_millis(100));
        }
    }
    let mut app = App::new();
    app.add_plugins(quiet().with_warmup_frames(10).with_call_sites())
        .add_systems(Update, (autosave, || allocate(50)));
    update(&mut app, 100);

    let report = audit(&app).snapshot();
    let spike = report.findings().remove(0);
    assert_eq!((spike.spike.unwrap().frame, spike.bytes), (59, 32 << 20));
    assert!(spike.name.ends_with("autosave"));
    assert!(spike.site.unwrap().function.ends_with("autosave"));
    assert!(report.to_string().contains("; it asked for 32.0 MiB"));
}

fn sites_have_their_function_file_line_and_callers() {
    const FIRST_LINE: u32 = line!();
    #[inline(never)]
    fn label(count: u32) -> usize {
        black_box(format!("{count}")).len()
    }
    #[inline(never)]
    fn spawn_sparks(mut frame: Local<u32>) {
        for count in 0..black_box(3) {
            black_box(label(count));
        }
        // The same depth of stack, with another return address.
        if black_box(frame.is_multiple_of(2)) {
            black_box(std::collections::HashSet::from([1_u8]));
        }
        *frame += 1;
    }

    let mut app = App::new();
    app.add_plugins(quiet().with_call_sites())
        .add_systems(Update, spawn_sparks);
    update(&mut app, 10);
    let sites = audit(&app).call_sites("spawn_sparks");
    assert_eq!(sites.iter().map(|it| it.total).collect::<Vec<_>>(), [30, 5]);
    assert!(sites[0].function.ends_with("label"), "{sites:?}");
    assert!(sites[0].callers[0].function.ends_with("spawn_sparks"));
    assert!(sites[1].function.ends_with("spawn_sparks"));
    assert!(audit(&app).call_sites("no_such_system").is_empty());

    // The release profile has no debug information.
    if cfg!(debug_assertions) {
        assert!(sites[0].file.as_ref().unwrap().ends_with("live.rs"));
        let lines = [sites[0].line, sites[0].callers[0].line, sites[1].line];
        assert_eq!(lines, [3, 8, 12].map(|line| Some(FIRST_LINE + line)));
    } else {
        assert!(audit(&app).to_string().contains("line-tables-only"));
    }
}

fn two_snapshots_show_what_a_level_left_behind() {
    #[derive(Resource, Default)]
    struct Level(Vec<u8>, bool);
    fn load(mut level: ResMut<Level>) {
        level.0 = vec![0; if level.1 { 50_000 } else { 0 }];
    }
    let mut app = App::new();
    app.add_plugins(quiet().with_call_sites())
        .init_resource::<Level>()
        .add_systems(Update, (load, keeper.run_if(|level: Res<Level>| level.1)));
    update(&mut app, 3);

    let before = audit(&app).snapshot();
    for is_in_the_level in [true, true, true, true, false] {
        app.world_mut().resource_mut::<Level>().1 = is_in_the_level;
        app.update();
    }
    let after = audit(&app).snapshot();
    let growth = after.growth_since(&before);
    let kept = 4 * (4096 + size_of::<String>() as u64);
    assert_eq!(growth.bytes, Some(kept as i64), "{growth}");
    assert!(
        matches!(growth.rows[..], [row] if row.bytes == kept),
        "{growth}"
    );
    assert!(growth.rows[0].site.unwrap().function.ends_with("keeper"));
    assert!(
        growth
            .to_string()
            .contains("+16.1 KiB: counted::live::keeper")
    );
}

fn the_diagnostics_have_constant_paths_and_units() {
    let mut app = audited_app();
    app.add_systems(Update, (keeper, dropper));
    update(&mut app, 2);
    let read = |app: &App, path| {
        let store = app.world().resource::<bevy_diagnostic::DiagnosticsStore>();
        let diagnostic = store.get(&path).unwrap();
        (diagnostic.value().unwrap(), diagnostic.suffix.to_string())
    };
    let (before, _) = read(&app, FrameTelemetry::HEAP_LIVE_BYTES);
    let reading = crate::heap_calls();
    app.update();
    assert_eq!(crate::heap_calls() - reading, 2);
    // Reading the first value allocated its unit, in this frame.
    assert_eq!(
        read(&app, FrameTelemetry::HEAP_LIVE_BYTES),
        (before + 4096.0, " B".into())
    );
    assert_eq!(
        read(&app, FrameTelemetry::HEAP_ALLOCATED_BYTES),
        (8194.0, " B".into())
    );
    assert_eq!(
        read(&app, FrameTelemetry::HEAP_ALLOCATIONS),
        (3.0, String::new())
    );
    assert_eq!(
        read(&app, FrameTelemetry::ARENA_ALLOCATIONS),
        (0.0, String::new())
    );
    assert_eq!(
        read(&app, FrameTelemetry::ARENA_PEAK_BYTES),
        (0.0, " B".into())
    );
}
