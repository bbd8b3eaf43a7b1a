//! A reference into a frame's arena cannot outlive the system that made it.

#[test]
fn a_frame_reference_cannot_escape_its_system() {
    let folders = [
        "tests/escapes",
        #[cfg(feature = "rayon")]
        "tests/escapes/parallel",
    ];
    let scratch = concat!(env!("CARGO_TARGET_TMPDIR"), "/escapes");
    compile_fail::check(&folders, scratch.as_ref(), |patterns| {
        let cases = trybuild::TestCases::new();
        patterns.iter().for_each(|it| cases.compile_fail(it));
    });
}
