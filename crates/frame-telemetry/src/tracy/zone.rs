//! `zone!`, with and without the `tracy` feature.

use std::{ffi::CStr, marker::PhantomData};

#[cfg(feature = "tracy")]
use super::client::{Client, Location, OpenZone};

/// Begins a Tracy zone that lasts until the returned [`Zone`](crate::tracy::Zone) is dropped.
///
/// It never calls the heap, not even on first use. With no client running it costs two loads, and
/// without the `tracy` feature it compiles to nothing.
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
pub struct Zone {
    #[cfg(feature = "tracy")]
    open: Option<OpenZone>,
    /// Present without the feature too, so that turning it on never breaks a build.
    _not_send: PhantomData<*mut ()>,
}

impl Drop for Zone {
    #[inline]
    fn drop(&mut self) {
        #[cfg(feature = "tracy")]
        if let Some(zone) = self.open.take() {
            zone.end();
        }
    }
}

/// What `zone!` expands to. Not public API.
#[derive(Debug)]
pub struct ZoneSite(#[cfg(feature = "tracy")] Location);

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
        #[cfg_attr(not(feature = "tracy"), expect(unused, reason = "only checked"))]
        let (name, module, file, line) = (c_str(name), c_str(module), c_str(file), line);
        Self(
            #[cfg(feature = "tracy")]
            Location::new(name, module, file, line),
        )
    }

    #[doc(hidden)]
    #[inline]
    pub fn begin(&'static self) -> Zone {
        Zone {
            #[cfg(feature = "tracy")]
            open: Client::running().and_then(|client| client.begin_zone(&self.0)),
            _not_send: PhantomData,
        }
    }
}

// Every build without the feature checks that a zone compiles, and that it holds nothing.
#[cfg(not(feature = "tracy"))]
const _: () = {
    const _: fn() -> Zone = || zone!("unused");
    assert!(size_of::<Zone>() == 0 && size_of::<ZoneSite>() == 0);
};
