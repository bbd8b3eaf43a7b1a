//! Calls that do nothing unless a client is running.

use std::fmt::{self, Write};

use arrayvec::ArrayString;

use super::{client::Client, names::c_name};

/// Whether a client is running and a viewer is connected to it.
#[must_use]
pub fn is_connected() -> bool {
    Client::running().is_some_and(|client| client.is_connected())
}

/// Names the calling thread in the viewer, if a client is running.
///
/// Call it as each worker starts: it also does the one-time setup that would otherwise fall in the
/// frame of the thread's first zone.
pub fn set_thread_name(name: &str) {
    if let Some(client) = Client::running() {
        client.set_thread_name(&c_name(name));
    }
}

/// Sends a line to the message list. One too long for the buffer is cut short.
pub(super) fn message(text: fmt::Arguments<'_>) {
    if let Some(client) = Client::running() {
        let mut buffer = ArrayString::<1024>::new();
        let _ = buffer.write_fmt(text);
        client.warning(&buffer);
    }
}

/// Ends the frame in the viewer, if the client is ours. Any other client's owner marks the frames.
pub(super) fn frame_mark() {
    if let Some(client) = Client::running().filter(Client::is_ours) {
        client.frame_mark();
    }
}
