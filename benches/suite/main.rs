//! Every benchmark. `docs/benchmarks/README.md` gives the method and the results.

mod allocate;
mod contenders;
mod counter;
mod pool;
#[cfg(feature = "bevy")]
mod query;
mod queues;
mod records;
mod region;
mod reset;
mod residency;
mod scope;
mod sort;
mod threads;
mod vector;
mod workers;

fn main() -> std::process::ExitCode {
    benches::main(vec![
        allocate::table(),
        vector::table(),
        sort::table(),
        queues::table(),
        scope::table(),
        scope::slow_paths_table(),
        workers::table(),
        reset::table(),
        threads::shared_arena_table(),
        threads::lease_table(),
        threads::padding_table(),
        #[cfg(feature = "bevy")]
        query::table(),
        pool::handles_table(),
        pool::iteration_table(),
        pool::boxes_table(),
        records::build_table(),
        records::read_table(),
        region::rival_table(),
        region::scaling_table(),
        region::compact_table(),
        residency::table(),
        counter::table(),
        counter::audit_table(),
    ])
}
