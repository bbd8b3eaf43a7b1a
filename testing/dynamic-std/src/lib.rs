//! A program that uses this crate gets the standard library from a dynamic library, as one does
//! that uses `bevy_dylib`. The crate needs no code for that.
