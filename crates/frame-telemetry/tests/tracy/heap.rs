//! The heap's blocks in the Memory window.

use std::{hint::black_box, thread, time::Duration};

use frame_telemetry::{
    Account, RowKind, Telemetry,
    tracy::{self, Session},
    zone,
};
use tracy_stand_in::{Block, Capture, PATIENCE, Program, Viewer, pause};

use crate::{allocate, connect, sessions::under_anothers_client};

fn blocks_of(capture: &Capture, len: usize) -> Vec<&Block> {
    let blocks = capture.blocks.iter();
    blocks.filter(|block| block.span.1 == len).collect()
}

pub fn blocks_have_stacks_and_the_counts_still_hold(program: Option<Program>) {
    #[inline(never)]
    fn build_path() -> Vec<u8> {
        let mut path = black_box(vec![0_u8; 1001]);
        path.reserve_exact(1001);
        black_box(path)
    }
    let Some(mut program) = program else {
        let (_session, mut telemetry) = (connect(), Telemetry::default().with_audit());
        telemetry.begin_frame();
        let (_zone, _path) = (zone!("route"), build_path());
        telemetry.end_frame([]);
        let row = telemetry.system("route").unwrap();
        assert_eq!((row.last_frame, row.live_bytes), (2, 2002));
        println!("{}", (build_path as fn() -> _) as usize);
        return std::mem::forget(_path);
    };
    let capture = program.view();
    let function: usize = program.line().parse().unwrap();
    for (len, freed) in [(1001, true), (2002, false)] {
        let [block] = blocks_of(&capture, len)[..] else {
            panic!("{:?}", capture.blocks);
        };
        assert_eq!((&*block.pool, block.freed), ("", freed));
        let is_within = |address| (function..function + 1024).contains(address);
        assert!(block.stack.iter().any(is_within), "{block:?}");
    }
}

/// The stand-in fails on an address that is taken twice, which is what the heap's reuse of these
/// blocks' addresses would cause if a free went missing.
pub fn blocks_obey_the_viewers_rules_across_viewers_and_audits(program: Option<Program>) {
    let Some(mut program) = program else {
        let session = Session::start().unwrap();
        let mut kept = [const { Vec::new() }; 50];
        let mut play = |telemetry: &mut Telemetry| {
            for _ in 0..3 {
                telemetry.begin_frame();
                for block in &mut kept {
                    drop(std::mem::take(block));
                    *block = black_box(vec![0_u8; 777]);
                }
                telemetry.end_frame([]);
            }
        };
        let mut telemetry = Telemetry::default().with_audit();
        play(&mut telemetry);
        pause("connect late");
        assert!(session.wait_for_viewer(PATIENCE));
        play(&mut telemetry);
        tracy::tracy_client::Client::start().message("leave", 0);
        while tracy::is_connected() {
            thread::sleep(Duration::from_millis(1));
        }
        play(&mut telemetry);
        pause("connect again");
        assert!(session.wait_for_viewer(PATIENCE));
        play(&mut telemetry);
        drop(telemetry);
        play(&mut Telemetry::default());
        return play(&mut Telemetry::default().with_audit());
    };
    let connect = |program: &mut Program| {
        program.line();
        let viewer = Viewer::connect(program.port);
        program.resume();
        viewer
    };
    let first = connect(&mut program).capture_until(|message| message == "leave");
    assert!(blocks_of(&first, 777).len() <= 150);
    let second = connect(&mut program);
    let second = program.view_with(second);
    let blocks = blocks_of(&second, 777);
    let live = blocks.iter().filter(|block| !block.freed);
    assert_eq!((blocks.len(), live.count()), (300, 50));
}

pub fn another_crates_client_keeps_its_default_pool_and_its_systems_zones(
    program: Option<Program>,
) {
    let Some(mut program) = program else {
        return under_anothers_client(|| {
            let mut telemetry = Telemetry::default().with_audit();
            telemetry.leave_system_zones_to_the_engine();
            telemetry.begin_frame();
            Account::open("game::idle", RowKind::System).run(|| ());
            Account::open("game::aim", RowKind::System).run(|| allocate(2, 333));
            // Blocks and messages travel in different queues, so let the blocks leave first.
            thread::sleep(Duration::from_millis(200));
        });
    };
    let capture = Viewer::connect(program.port).capture_until(|message| message == "done");
    program.finish();
    let zones: Vec<_> = capture
        .zones
        .iter()
        .map(|it| (&*it.name, &*it.text))
        .collect();
    assert_eq!(
        zones,
        [("heap calls", "2 heap calls, 666 bytes in game::aim")]
    );
    let pools: Vec<_> = blocks_of(&capture, 333)
        .iter()
        .map(|it| &*it.pool)
        .collect();
    assert_eq!(pools, ["heap"; 2]);
}
