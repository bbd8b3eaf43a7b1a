//! A real Tracy client on loopback. A process can start only one, so each test has two halves: the
//! program, in a child process, and the viewer, which outlives it. A test is called in the child
//! with `None`, and in the parent with the child.

mod exits;
mod frames;
mod heap;
mod region;
mod sessions;

use std::hint::black_box;

use frame_telemetry::{CountingAllocator, tracy::Session};
use tracy_stand_in::PATIENCE;

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

/// Starts a session, and waits for the viewer.
fn connect() -> Session {
    let session = Session::start().unwrap();
    assert!(session.wait_for_viewer(PATIENCE));
    session
}

fn allocate(times: u64, bytes: usize) {
    (0..times).for_each(|_| drop(black_box(vec![0_u8; bytes])));
}

tracy_stand_in::main![
    sessions::nothing_runs_until_a_session_starts,
    sessions::a_busy_tracy_port_is_an_error_until_it_is_free,
    sessions::a_games_own_plots_and_messages_reach_the_same_viewer,
    sessions::another_crates_client_gets_the_plots_and_no_session,
    frames::a_spike_lies_under_its_own_frame_and_its_own_zone,
    frames::totals_rise_from_zero_to_the_reports_figure_while_threads_allocate,
    frames::few_plots_are_shown_with_the_counts_first_and_steady_frames_make_no_heap_call,
    frames::detail_adds_each_worker_and_each_row,
    frames::zones_may_end_in_any_order,
    frames::findings_arrive_once_with_the_viewers_frame_numbers,
    heap::blocks_have_stacks_and_the_counts_still_hold,
    heap::blocks_obey_the_viewers_rules_across_viewers_and_audits,
    heap::another_crates_client_keeps_its_default_pool_and_its_systems_zones,
    region::blocks_moves_and_labels_arrive,
    region::a_load_that_is_retried_gets_one_message_until_it_fits,
    region::a_second_viewer_and_the_games_own_observer_miss_nothing,
    exits::a_zone_that_outlives_its_session_still_ends,
    exits::a_program_exits_while_a_worker_stays_in_a_zone,
    exits::a_program_exits_from_inside_a_zone,
    exits::threads_may_use_the_client_until_the_process_ends,
    exits::a_program_exits_though_its_viewer_has_stopped_reading,
    exits::a_program_exits_though_its_socket_is_full,
    exits::tracy_no_exit_waits_for_the_viewers_word_but_not_for_ever,
];
