//! Scenario files, as people save them and get them wrong.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::gltf::Gltf;
use crate::program::{demo, json, refuse, succeed, text};

fn with_file(bytes: impl AsRef<[u8]>, flags: &str) -> (TempDir, Command) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("my scene.toml"), bytes).unwrap();
    let mut command = demo(flags);
    command
        .arg("--scenario")
        .arg(folder.path().join("my scene.toml"));
    (folder, command)
}

fn run(bytes: impl AsRef<[u8]>, flags: &str) -> Value {
    json(&mut with_file(bytes, &format!("--json - {flags}")).1)
}

/// Every key of format 1, which every later release must read.
const FORMAT_1: &str = "format = 1\nframes = 12\ncharacters = 30\nworkers = 3\nmemory = \"arena\"\nseed = 5\nfps = 0\nmodels = []\n\
    sections = [\"1 MiB\", 70000]\nforms = [\"200 kB\"]\nregion = \"2 MiB\"\narena = \"8 MiB\"\npool = 77\n[clips]\n";

#[test]
fn every_key_takes_effect_and_flags_override() {
    let run = run(FORMAT_1, "--characters 31");
    for (pointer, value) in [
        ("/frames", 12),
        ("/characters", 31),
        ("/workers", 3),
        ("/seed", 5),
        ("/region/capacity", 2 << 20),
        ("/arenas/2/capacity", 8 << 20),
        ("/pools/0/capacity", 77),
    ] {
        assert_eq!(run.pointer(pointer).unwrap(), value, "{pointer}");
    }
    // Each head holds its resident item and one a little under the size asked for.
    for (head, most) in [
        ("bottom", (64 << 10) + (1 << 20)),
        ("top", (128 << 10) + 200_000),
    ] {
        assert!(
            (most * 8 / 10..=most).contains(&run["region"][head]["peak_bytes"].as_u64().unwrap()),
            "{run}"
        );
    }
}

#[test]
fn a_scenario_works_however_it_was_saved() {
    let utf16 = [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| {
        format!("\u{feff}{FORMAT_1}")
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    });
    let spellings = [
        ("\n", "\r\n"),
        ("format", "\u{feff}format"),
        ("\"8 MiB\"", "\"8mib\""),
        ("\"8 MiB\"", "8388608"),
        ("\"8 MiB\"", "\" 8_388_608 \""),
        ("\"arena\"", "\"ARENA\""),
        ("= 30", "= \"30\""),
    ];
    let essentials = |run: Value| {
        (
            run["checksum"].clone(),
            run["arenas"][0]["capacity"].clone(),
        )
    };
    let expected = essentials(run(FORMAT_1, ""));
    for bytes in spellings
        .map(|(from, to)| FORMAT_1.replace(from, to).into_bytes())
        .into_iter()
        .chain(utf16)
    {
        assert_eq!(
            essentials(run(&bytes, "")),
            expected,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
    assert_eq!(
        run(FORMAT_1.replace("8 MiB", "8 MB"), "")["arenas"][0]["capacity"],
        8_000_000
    );
}

#[test]
fn a_built_in_scenario_runs_the_same_by_name_and_from_its_file() {
    for name in ["default", "crowd", "tight-budget", "small-arenas"] {
        let [by_name, by_path] = [name.into(), format!("scenarios/{name}.toml")].map(|scenario| {
            let mut command = demo(&format!("--frames 1 --json - --scenario {scenario}"));
            let run = json(command.current_dir(env!("CARGO_MANIFEST_DIR")));
            ["/checksum", "/region/capacity", "/arenas/0/capacity"]
                .map(|at| run.pointer(at).unwrap().clone())
        });
        assert_eq!(by_name, by_path);
    }
}

#[test]
fn a_mistake_is_named_with_its_file() {
    for (contents, cause) in [
        ("", "empty"),
        ("charcters = 5", "did you mean `characters`"),
        ("Frames = 5", "did you mean `frames`"),
        ("memory = \"haep\"", "did you mean `heap`"),
        ("[clips]\nwlak = 1", "did you mean `walk`"),
        ("[clips]\nframes = 1", "move it above"),
        ("[clips]\nwalk = 1", "there is no model"),
        ("seed = 1\narena = 8MiB", "line 2 (`arena = 8MiB`)"),
        (
            "frames =\u{a0}5",
            "column 9 has a no-break space (U+00A0); use an ordinary space\n",
        ),
        ("\u{a0}frames = 5", "column 1 has a no-break space"),
        ("frames = 5\u{202f}000", "no-break space (U+202F)"),
        ("frames\u{3000}= 5", "unusual space (U+3000)"),
        ("memory = \"heap\"\u{200b}", "invisible character (U+200B)"),
        ("memory = \u{201c}heap\u{201d}", "curly quote (U+201C)"),
        ("frames \u{ff1d} 5", "not ASCII (U+FF1D)"),
        ("# Mine\rseed = 1\r", "CR line end"),
        ("arena = 8MiB # a\u{a0}note", "need quotes"),
        ("arena = \"8 MiBs\"", "not a size"),
        ("arena = 1.5", "not a size"),
        ("arena = \"4 GiB\"\nworkers = 2", "over the limit"),
        ("pool = 0", "`pool`"),
        ("frames = true", "not a boolean"),
        ("sections = []", "at least one"),
        ("forms = \"9 TB\"", "outside the limits"),
        ("format = 2\nnew_key = 1", "format 2"),
        (
            "forms = \"2 MiB\"\nsections = \"64 KiB\"\nregion = \"1 MiB\"",
            "form 1 can never fit",
        ),
        ("version https://git-lfs.github.com/spec/v1", "Git LFS"),
    ] {
        refuse(&mut with_file(contents, "").1, &["my scene.toml", cause]);
    }
    refuse(&mut with_file(b"seed = 1 # \xe9", "").1, &["UTF-8"]);
    refuse(&mut demo("--scenario crwod"), &["crwod", "tight-budget"]);
}

#[test]
fn models_are_relative_to_the_file_and_clips_can_be_chosen() {
    let scenario = |clips: &str| {
        let (folder, command) = with_file(
            format!("models = 'rigs\\arm.gltf'\nframes = 2\n[clips]\n{clips}"),
            "",
        );
        fs::create_dir(folder.path().join("rigs")).unwrap();
        let mut arm = Gltf::arm();
        arm.json["animations"] = [
            arm.json["animations"][0].clone(),
            arm.json["animations"][0].clone(),
        ]
        .into();
        arm.json["animations"][1]["name"] = "Nod".into();
        arm.save(&folder.path().join("rigs"), "arm.gltf");
        (folder, command)
    };
    let said = text(&succeed(&mut scenario("idle = ['Absent', 'nod']\nwalk = 0").1).stderr);
    assert!(
        said.contains("idle = 1 \"Nod\", walk = 0 \"Wave\""),
        "{said}"
    );
    refuse(
        &mut scenario("walk = 'Absent'").1,
        &["arm.gltf", "\"Absent\"", "clips.walk", "1 \"Nod\""],
    );
}

#[test]
fn the_default_scenario_fits_its_region_to_a_model_whether_named_or_copied() {
    let folder = tempfile::tempdir().unwrap();
    let model = Gltf::arm().save(folder.path(), "arm.gltf");
    let region = |flags: &str| {
        let mut command = demo(&format!(
            "--frames 1 --characters 1 --json - {flags} --model"
        ));
        json(command.arg(&model))["region"]["capacity"]
            .as_u64()
            .unwrap()
    };
    let copy = folder.path().join("copy.toml");
    fs::write(
        &copy,
        concat!(include_str!("../../scenarios/default.toml"), "# Mine\n"),
    )
    .unwrap();
    let fitted = region("");
    assert_eq!(region("--scenario default"), fitted);
    assert_eq!(region(&format!("--scenario {}", copy.display())), fitted);
    let default = json(&mut demo("--frames 1 --characters 1 --json -"));
    assert!(fitted != 17 << 20 && default["region"]["capacity"] == 17 << 20);
}
