//! Bad flags, and outputs that cannot be written.

use std::fs;

use crate::program::{demo, refuse};

#[test]
fn a_bad_flag_is_named() {
    for args in [
        "--frames 0",
        "--frames -1",
        "--frames 1e3",
        "--frames 99999999999",
        "--characters 250001",
        "--workers 0",
        "--workers 257",
        "--memory stack",
        "--seed -1",
        "--fps nan",
        "--fps -60",
        "--json",
        "--frmaes 1",
    ] {
        refuse(&mut demo(args), &[args.split(' ').next().unwrap()]);
    }
    refuse(&mut demo("compare --rounds 0"), &["--rounds"]);
    refuse(&mut demo("compare --frames 10"), &["--frames", "warm-up"]);
    refuse(&mut demo("pose x.glb --clip 0 --time inf"), &["--time"]);
}

#[test]
fn an_output_that_cannot_be_written_is_found_before_the_run() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.toml"), "seed = 3").unwrap();
    for (flags, words) in [
        (
            "--json missing/run.json",
            ["missing/run.json", "folder cannot be found"],
        ),
        ("--report .", ["--report .", "is a folder"]),
        ("--report new/", ["new/", "folder"]),
        ("--json run --report ./run", ["--json and --report", "run"]),
        ("--json s.toml", ["s.toml", "inputs"]),
    ] {
        // The run itself would take days.
        refuse(
            demo(&format!(
                "--frames 1000000 --fps 1 --scenario s.toml {flags}"
            ))
            .current_dir(&folder),
            &words,
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(
        fs::read_to_string(folder.path().join("s.toml")).unwrap(),
        "seed = 3"
    );
}
