//! Shows the game, in a window or in a picture. It only reads the app, between frames, so drawing
//! changes no result.
//!
//! A [`Session`] runs the app and measures it, `extract` copies out what is to be seen, and `render`
//! draws that with `panel` beside it.

mod body;
mod events;
mod extract;
mod gpu;
mod panel;
mod render;
mod screenshot;
mod session;
mod view;

pub use events::Display;
pub use render::Renderer;
pub use session::Session;
