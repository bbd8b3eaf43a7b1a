//! What happens once, before the first frame: reading the scenario, importing models, and making
//! the files that the game streams.

pub mod content;
pub mod headroom;
pub mod import;
mod input;
pub mod limits;
pub mod scenario;
