//! Runs `page.test.js`, which needs Node, Chromium, and `npm ci` in this folder.

use std::{env, io::Write, path::Path, process::Command};

#[test]
fn the_page_works_in_chromium() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    if !folder.join("node_modules").exists() {
        assert!(
            env::var_os("REQUIRE_ALL_TESTS").is_none(),
            "run `npm ci` in testing/page"
        );
        // Past the harness's capture, which would hide it.
        let note = b"skipped: the page's tests need `npm ci` in testing/page\n";
        return std::io::stderr().write_all(note).unwrap();
    }
    let mut node = Command::new("node");
    node.args(["--test", "page.test.js"]).current_dir(folder);
    assert!(
        node.env("GAME", env!("CARGO_BIN_EXE_leaky-game"))
            .status()
            .unwrap()
            .success()
    );
}
