//! Names as Tracy wants them.

use std::{
    collections::BTreeSet,
    ffi::{CStr, CString},
    sync::{Mutex, PoisonError},
};

use crate::show::text::Printable;

/// The name of a plot that every run has, so configuring it makes no heap call and adds no plot to
/// the capture.
pub(super) static PLOT_IN_EVERY_RUN: &CStr = c"arena allocations";

/// Returns the one `'static` copy of `name`. Tracy tells plots and pools apart by the address of
/// their name, and may read the name at any later time.
pub(super) fn intern(name: &str) -> &'static CStr {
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

pub(super) fn c_name(name: &str) -> CString {
    // Tracy's strings have 16-bit lengths, and an escape is at most 8 bytes for each byte.
    let name = &name[..name.floor_char_boundary(4096)];
    CString::new(Printable(name).to_string()).expect("`Printable` escapes NUL")
}
