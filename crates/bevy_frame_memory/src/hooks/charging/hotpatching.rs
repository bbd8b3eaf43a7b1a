//! `if_hotpatching!`, which keeps its input only if Bevy was built with `hotpatching`.
//!
//! That feature adds a required method to `System`, and Cargo does not tell a crate which features
//! its dependencies have. But the feature also adds the module `bevy_app::hotpatch`, and an import
//! by name shadows a glob import only in the namespaces where that name exists. The constants here
//! are in the value namespace, and only keep those imports from failing.
#![allow(
    unused,
    non_upper_case_globals,
    reason = "which half is used depends on Bevy's features"
)]

macro_rules! keep {
    ($($input:tt)*) => { $($input)* };
}
macro_rules! discard {
    ($($input:tt)*) => {};
}

mod bevy {
    pub(crate) use bevy_app::*;
    pub(crate) const hotpatch: () = ();
}

mod absent {
    pub(crate) mod hotpatch {
        // `bevy_ecs` can have the feature without `bevy_app`, and then ours must say so.
        #[cfg(not(feature = "hotpatching"))]
        pub(crate) use discard as if_hotpatching;
    }
}

/// Has Bevy's `hotpatch` module if there is one, and otherwise `absent`'s.
mod either {
    pub(crate) use super::{absent::*, bevy::hotpatch};
}

/// Has the macro that discards, unless the module is Bevy's.
mod contents {
    pub(crate) use super::either::hotpatch::*;
    pub(crate) const if_hotpatching: () = ();
}

mod present {
    pub(crate) use keep as if_hotpatching;
}

pub(super) use contents::if_hotpatching;
pub(super) use present::*;
