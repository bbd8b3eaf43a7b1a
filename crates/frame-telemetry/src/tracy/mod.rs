//! Output to the [Tracy](https://github.com/wolfpld/tracy) profiler.
//!
//! With the `tracy` feature, [`Telemetry`](crate::Telemetry) and [`Auditor`](crate::Auditor) send
//! their plots, messages and memory pools to whichever client is running, such as the one that
//! Bevy's `trace_tracy` starts, and leave frame marks to its owner.
//!
//! With `tracy-standalone`, nothing of Tracy runs until you start a `Session`. That client listens
//! on loopback only, and `Telemetry` marks its frames.
//!
//! With neither, [`zone!`](crate::zone) and this module's functions compile to nothing.

mod client;
mod output;
mod plot;
mod pools;
#[cfg(feature = "tracy-standalone")]
mod port;
#[cfg(feature = "tracy-standalone")]
mod session;
mod zone;

use std::{
    collections::BTreeSet,
    ffi::{CStr, CString},
    fmt::{self, Write},
    sync::{Mutex, PoisonError},
};

use arrayvec::ArrayString;

use crate::Printable;
use client::Client;
pub(crate) use output::{AuditOutput, FrameOutput};
#[cfg(feature = "tracy-standalone")]
pub use session::{AlreadyStarted, Session, StartError};
pub use zone::Zone;
#[doc(hidden)]
pub use zone::ZoneSite;

/// The name of a plot that every run has, so configuring it makes no heap call and adds no plot to
/// the capture.
static PLOT_IN_EVERY_RUN: &CStr = c"arena allocations";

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
fn message(text: fmt::Arguments<'_>) {
    if let Some(client) = Client::running() {
        let mut buffer = ArrayString::<1024>::new();
        let _ = buffer.write_fmt(text);
        client.warning(&buffer);
    }
}

/// Ends the frame in the viewer, if the client is ours. Any other client's owner marks the frames.
fn frame_mark() {
    if let Some(client) = Client::running().filter(Client::is_ours) {
        client.frame_mark();
    }
}

/// Returns the one `'static` copy of `name`. Tracy tells plots and pools apart by the address of
/// their name, and may read the name at any later time.
fn intern(name: &str) -> &'static CStr {
    static NAMES: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());
    let name = c_name(name);
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.insert(PLOT_IN_EVERY_RUN);
    names.get(name.as_c_str()).copied().unwrap_or_else(|| {
        let name = Box::leak(name.into_boxed_c_str());
        names.insert(name);
        name
    })
}

fn c_name(name: &str) -> CString {
    // Tracy's strings have 16-bit lengths, and an escape is at most 8 bytes for each byte.
    let name = &name[..name.floor_char_boundary(4096)];
    CString::new(Printable(name).to_string()).expect("`Printable` escapes NUL")
}
