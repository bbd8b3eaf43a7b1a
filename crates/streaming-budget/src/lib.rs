//! One fixed memory region for streamed game data, filled from both ends.
