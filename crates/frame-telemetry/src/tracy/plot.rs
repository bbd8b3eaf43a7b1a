use std::ffi::CStr;

use super::{client::Client, intern};

/// One named plot. Making it allocates; sending points does not.
#[derive(Debug)]
pub(crate) struct Plot {
    name: &'static CStr,
    in_bytes: bool,
    configured: bool,
}

impl Plot {
    pub(crate) fn new(name: &str, in_bytes: bool) -> Self {
        Self {
            name: intern(name),
            in_bytes,
            configured: false,
        }
    }

    pub(crate) fn send(&mut self, value: u64) {
        if let Some(client) = Client::running() {
            if !std::mem::replace(&mut self.configured, true) {
                client.configure_plot(self.name, self.in_bytes);
            }
            client.plot(self.name, value as f64);
        }
    }
}
