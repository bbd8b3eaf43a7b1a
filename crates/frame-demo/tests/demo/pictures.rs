//! `--screenshot`, and what either flag says when it cannot draw.

use crate::program::{demo, refuse};

#[test]
fn a_screenshots_file_is_checked_as_the_other_outputs_are() {
    let folder = tempfile::tempdir().unwrap();
    for (flags, words) in [
        (
            "--screenshot missing/a.png",
            ["--screenshot", "folder cannot be found"],
        ),
        (
            "--json a --screenshot ./a",
            ["--json and --screenshot", "both"],
        ),
        ("compare --window", ["--window", "unexpected"]),
    ] {
        refuse(demo(flags).current_dir(&folder), &words);
    }
}

#[cfg(not(feature = "window"))]
#[test]
fn without_the_feature_either_flag_says_how_to_build() {
    refuse(&mut demo("--window"), &["--window", "--features window"]);
    refuse(
        &mut demo("--screenshot -"),
        &["--screenshot", "--features window"],
    );
}

#[cfg(feature = "window")]
pub mod drawn {
    use std::io::Cursor;

    use super::*;
    use crate::program::{json, skip, steady_heap_calls, succeed, text};

    /// The scene is this many pixels wide, left of the panel.
    pub const SCENE_WIDTH: usize = 920;

    pub fn has_adapter() -> bool {
        let output = demo("--frames 1 --characters 1 --screenshot -")
            .output()
            .unwrap();
        let is_missing = text(&output.stderr).contains("no GPU adapter");
        if is_missing {
            skip("there is no GPU adapter");
        }
        !is_missing
    }

    /// A picture's size, and its pixels.
    pub fn decode(png: &[u8]) -> ((u32, u32), Vec<[u8; 3]>) {
        let mut reader = png::Decoder::new(Cursor::new(png)).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut bytes).unwrap();
        ((info.width, info.height), bytes.as_chunks().0.to_vec())
    }

    fn scene(flags: &str) -> Vec<[u8; 3]> {
        let (size, pixels) = decode(&succeed(&mut demo(&format!("--screenshot - {flags}"))).stdout);
        assert_eq!(size, (1280, 720));
        pixels
            .chunks(1280)
            .flat_map(|row| &row[..SCENE_WIDTH])
            .copied()
            .collect()
    }

    #[test]
    fn a_screenshot_changes_no_result_and_its_heap_calls_are_counted_apart() {
        if !has_adapter() {
            return;
        }
        let folder = tempfile::tempdir().unwrap();
        let run = |flags: &str| {
            json(demo(&format!("--json - --frames 130 {flags}")).current_dir(&folder))
        };
        let (plain, drawn) = (run(""), run("--screenshot a.png"));
        assert_eq!(
            (&drawn["checksum"], steady_heap_calls(&drawn)),
            (&plain["checksum"], 0.0)
        );
        assert!(plain["renderer"].is_null());
        let figure = |name: &str| drawn["renderer"][name].as_u64().unwrap();
        assert!(figure("heap_allocations") > 0);
        // The sparks outgrew the GPU arena's first 16 KiB, and the next draw had room for them.
        let wanted = figure("gpu_arena_wanted_bytes");
        assert!(wanted > 16 << 10 && figure("gpu_arena_capacity") == 2 * wanted);
        assert_eq!(figure("gpu_arena_refused_frames"), 1);
        assert!(folder.path().join("a.png").exists());
        let summary = succeed(demo("--frames 3 --screenshot b.png").current_dir(&folder)).stdout;
        assert!(String::from_utf8_lossy(&summary).contains("sparks GPU arena"));
    }

    #[test]
    fn a_screenshot_shows_the_crowd_and_is_the_same_in_every_mode() {
        if !has_adapter() {
            return;
        }
        // Light scales a colour, so the shares of red, green and blue tell a head from all else.
        let heads = |flags: &str| {
            let is_skin = |&[r, g, b]: &[u8; 3]| {
                let share = |part: u8| u32::from(part) * 100 / u32::from(r).max(1);
                (84..=87).contains(&share(g)) && (70..=73).contains(&share(b))
            };
            scene(&format!("--frames 1 {flags}"))
                .into_iter()
                .filter(is_skin)
                .count()
        };
        let model = concat!(
            "--model ",
            env!("CARGO_MANIFEST_DIR"),
            "/../../assets/strider.gltf"
        );
        for form in ["", model] {
            let count = heads(&format!("--characters 300 {form}"));
            assert!((1500..60_000).contains(&count), "{count} with {form:?}");
        }
        let [arena, plain] = ["arena", "plain"]
            .map(|mode| scene(&format!("--frames 40 --characters 20 --memory {mode}")));
        assert!(arena == plain);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn with_no_adapter_or_no_display_the_message_says_what_to_do() {
        let no_driver =
            ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, "no-driver.json"));
        refuse(
            demo("--screenshot -").envs(no_driver),
            &["no GPU adapter", "mesa-vulkan-drivers"],
        );
        let mut window = demo("--window");
        for name in ["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"] {
            window.env_remove(name);
        }
        refuse(&mut window, &["no display", "--screenshot"]);
    }
}
