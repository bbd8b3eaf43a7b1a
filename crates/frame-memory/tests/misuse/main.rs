//! Each way to misuse an arena fails to build, for the reason in the `.stderr` file beside it.
//!
//! No error may point into the standard library, as it would read differently with `rust-src`
//! installed. `TRYBUILD=overwrite` rewrites the expectations.

#![cfg(all(feature = "std", not(loom), not(miri)))]

#[test]
fn misuse_does_not_build() {
    let scratch = concat!(env!("CARGO_TARGET_TMPDIR"), "/misuse");
    compile_fail::check(&["tests/misuse/fail"], scratch.as_ref(), |patterns| {
        let cases = trybuild::TestCases::new();
        // With a passing case, trybuild builds rather than checks, and so sees the destructor errors.
        cases.pass("tests/misuse/pass/*.rs");
        patterns.iter().for_each(|it| cases.compile_fail(it));
    });
}
