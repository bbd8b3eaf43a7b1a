//! Runs trybuild's compile-fail cases on any compiler.
//!
//! trybuild compares each case's errors with the `.stderr` file beside it, word for word, and
//! compilers reword their errors. So that comparison is made only on the compiler that recorded the
//! files. On any other, each case must fail to build, and its errors must still quote every line
//! that the recorded ones blame, since one case may hold several misuses.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// To move to another compiler, change this and run the tests with `TRYBUILD=overwrite`.
const RECORDED_WITH: &str = "rustc 1.95.0 ";
/// Set in the child process, to the folder that holds the copied cases.
const COPIES: &str = "COMPILE_FAIL_COPIES";

/// Checks the cases in `folders`. `trybuild` must run `compile_fail` on each pattern it is given.
///
/// On another compiler this replaces the folder `scratch`, and runs the test program again. So the
/// caller must be that program's only test.
pub fn check(folders: &[&str], scratch: &Path, trybuild: impl FnOnce(Vec<PathBuf>)) {
    let patterns = |root: &Path| {
        let folders = folders.iter().map(|folder| root.join(folder));
        folders.map(|folder| folder.join("*.rs")).collect()
    };
    if let Some(copies) = env::var_os(COPIES) {
        trybuild(patterns(copies.as_ref()));
    } else if is_the_recording_compiler() {
        trybuild(patterns("".as_ref()));
    } else {
        check_copies(folders, scratch);
    }
}

fn is_the_recording_compiler() -> bool {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let version = Command::new(rustc).arg("--version").output().unwrap();
    version.stdout.starts_with(RECORDED_WITH.as_bytes())
}

/// trybuild accepts any wording only while it records, which only its environment can ask for. So
/// a child process records the errors of a copy of each case.
fn check_copies(folders: &[&str], scratch: &Path) {
    let _ = fs::remove_dir_all(scratch);
    let mut cases = Vec::new();
    for folder in folders {
        fs::create_dir_all(scratch.join(folder)).unwrap();
        for entry in fs::read_dir(folder).unwrap() {
            let case = entry.unwrap().path();
            if case.extension().is_some_and(|it| it == "rs") {
                fs::copy(&case, scratch.join(&case)).unwrap();
                cases.push(case);
            }
        }
    }
    let child = Command::new(env::current_exe().unwrap())
        .env(COPIES, scratch)
        .env("TRYBUILD", "overwrite")
        .output()
        .unwrap();
    let said = [child.stderr, child.stdout].concat();
    assert!(child.status.success(), "{}", String::from_utf8_lossy(&said));

    for case in cases {
        let errors = |case: &Path| fs::read_to_string(case.with_extension("stderr")).unwrap();
        let (recorded, now) = (errors(&case), errors(&scratch.join(&case)));
        let name = case.file_name().unwrap().to_str().unwrap();
        let lost = lines_no_longer_blamed(name, &recorded, &now);
        assert!(
            lost.is_empty(),
            "{name}: no error at lines {lost:?} in:\n{now}"
        );
    }
}

/// The first line of the file `name` that each recorded error points to, if `now` does not quote it.
fn lines_no_longer_blamed<'a>(name: &str, recorded: &'a str, now: &str) -> Vec<&'a str> {
    let quoted: Vec<_> = (now.lines())
        .filter_map(|line| Some(line.split_once(" |")?.0.trim()))
        .collect();
    (recorded.split("\nerror"))
        .filter_map(|error| error.split_once(&format!("/{name}:"))?.1.split(':').next())
        .filter(|line| !quoted.contains(line))
        .collect()
}

#[test]
fn new_wording_passes_and_a_lost_error_does_not() {
    let error = |words: &str, line: u32| {
        format!("error: {words}\n  --> tests/case.rs:{line}:5\n   |\n{line:2} |     misuse();\n\n")
    };
    let recorded = error("old", 4) + &error("old", 14);
    let lost = |now: String| lines_no_longer_blamed("case.rs", &recorded, &now);
    assert!(lost(error("new", 14) + &error("new", 4)).is_empty());
    assert_eq!(lost(error("new", 14)), ["4"]);
    assert_eq!(lost(error("new", 4)), ["14"]);
}
