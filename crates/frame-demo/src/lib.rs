//! Runs an animated crowd in a streaming world, and shows what frame arenas save.
