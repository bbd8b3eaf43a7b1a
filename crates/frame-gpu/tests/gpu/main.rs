//! Runs the arena on whatever adapter this machine has. With none, each test says that it skipped.

mod allocation;
mod failures;
mod rig;
mod sizing;
