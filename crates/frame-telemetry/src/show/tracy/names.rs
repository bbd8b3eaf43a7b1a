//! Names as Tracy wants them. It tells plots and pools apart by the address of their name, and may
//! read the name at any later time, so each name has one copy that is never freed.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::{CStr, CString},
    sync::{Mutex, PoisonError},
};

use tracy_client::PlotName;

use crate::show::text::Printable;

pub(super) fn intern(name: &str) -> &'static CStr {
    static NAMES: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());
    let name = c_name(name);
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.get(name.as_c_str()).copied().unwrap_or_else(|| {
        let name = Box::leak(name.into_boxed_c_str());
        names.insert(name);
        name
    })
}

pub(super) fn plot_name(name: &str) -> PlotName {
    static NAMES: Mutex<BTreeMap<String, PlotName>> = Mutex::new(BTreeMap::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let new = || PlotName::new_leak(c_name(name).to_string_lossy().into_owned());
    *names.entry(name.to_owned()).or_insert_with(new)
}

pub(super) fn c_name(name: &str) -> CString {
    // Tracy's strings have 16-bit lengths, and an escape is at most 8 bytes for each byte.
    let name = &name[..name.floor_char_boundary(4096)];
    CString::new(Printable(name).to_string()).expect("`Printable` escapes NUL")
}
