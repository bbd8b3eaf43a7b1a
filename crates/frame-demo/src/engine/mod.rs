//! What every stage builds on: the memory modes, typed records, and the animation runtime.

pub mod animation;
pub mod memory;
pub mod records;
