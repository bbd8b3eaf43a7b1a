//! A reference into a frame's arena cannot outlive the system that made it.

#[test]
fn a_frame_reference_cannot_escape_its_system() {
    trybuild::TestCases::new().compile_fail("tests/escapes/*.rs");
    #[cfg(feature = "rayon")]
    trybuild::TestCases::new().compile_fail("tests/escapes/parallel/*.rs");
}
