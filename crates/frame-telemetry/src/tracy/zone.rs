use std::ffi::CStr;

use super::client::{Client, Location, OpenZone};

/// Begins a Tracy zone that lasts until the returned [`Zone`](crate::tracy::Zone) is dropped.
///
/// It never calls the heap, not even on first use. With no client running it costs two loads.
///
/// ```
/// let _zone = frame_telemetry::zone!("blend poses");
/// ```
#[macro_export]
macro_rules! zone {
    ($name:literal) => {{
        static SITE: $crate::tracy::ZoneSite = $crate::tracy::ZoneSite::new(
            ::core::concat!($name, "\0"),
            ::core::concat!(::core::module_path!(), "\0"),
            ::core::concat!(::core::file!(), "\0"),
            ::core::line!(),
        );
        SITE.begin()
    }};
}

/// A span of time on one thread, from [`zone!`](crate::zone) until it is dropped.
#[derive(Debug)]
#[must_use = "a zone ends when it is dropped"]
pub struct Zone(Option<OpenZone>);

impl Drop for Zone {
    #[inline]
    fn drop(&mut self) {
        if let Some(zone) = self.0.take()
            && let Some(client) = Client::running()
        {
            client.end_zone(zone);
        }
    }
}

/// What `zone!` expands to. Not public API.
#[derive(Debug)]
pub struct ZoneSite(Location);

impl ZoneSite {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        module: &'static str,
        file: &'static str,
        line: u32,
    ) -> Self {
        const fn c_str(text: &str) -> &CStr {
            match CStr::from_bytes_with_nul(text.as_bytes()) {
                Ok(text) if text.count_bytes() < u16::MAX as usize => text,
                _ => panic!("a zone's name must be under 64 KiB and hold no NUL"),
            }
        }
        Self(Location::new(c_str(name), c_str(module), c_str(file), line))
    }

    #[doc(hidden)]
    #[inline]
    pub fn begin(&'static self) -> Zone {
        Zone(Client::running().map(|client| client.begin_zone(&self.0)))
    }
}
