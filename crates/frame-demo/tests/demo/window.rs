//! `--window`, on an X server of the test's own, with real key presses.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::pictures::drawn::{SCENE_WIDTH, decode, has_adapter};
use crate::program::{column, demo, json, refuse, skip, steady_heap_calls, succeed, text};

const WIDTH: usize = 1280;
const HEIGHT: usize = 720;

/// A pixel of each mode's tab in the panel, and its colour when that mode is chosen.
const TABS: [((usize, usize), [u8; 3]); 4] = [
    ((940, 40), [92, 214, 150]),
    ((1024, 40), [255, 138, 101]),
    ((1108, 40), [110, 180, 255]),
    ((1192, 40), [255, 140, 200]),
];

/// Ends its process when a test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
            let _ = self.0.wait();
        }
    }
}

struct Desktop {
    _server: Running,
    display: String,
    folder: TempDir,
}

impl Desktop {
    fn start() -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let server = Command::new("xdotool").arg("version").output().and_then(|_| {
            Command::new("Xvfb")
                .args(format!("-displayfd 1 -noreset -nolisten tcp -screen 0 {WIDTH}x{HEIGHT}x24 -fbdir").split(' '))
                .arg(folder.path())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
        });
        let Ok(mut server) = server.map(Running) else {
            skip("Xvfb or xdotool is missing");
            return None;
        };
        let number = BufReader::new(server.0.stdout.take().unwrap())
            .lines()
            .next();
        has_adapter().then(|| Self {
            _server: server,
            display: format!(":{}", number.unwrap().unwrap()),
            folder,
        })
    }

    fn command(&self, flags: &str) -> Command {
        let mut command = demo(&format!("--window --characters 40 --json run.json {flags}"));
        command
            .current_dir(&self.folder)
            .env("DISPLAY", &self.display);
        command.env("WINIT_X11_SCALE_FACTOR", "1");
        command
            .env_remove("WAYLAND_DISPLAY")
            .env_remove("WAYLAND_SOCKET");
        command
    }

    /// Returns once the first frame shows.
    fn open(&self, flags: &str) -> Running {
        let program = Running(self.command(flags).stdout(Stdio::null()).spawn().unwrap());
        self.wait_for_tab(0);
        self.on_window("windowfocus --sync");
        program
    }

    fn close(&self, mut program: Running, status: i32) -> Value {
        assert_eq!(program.0.wait().unwrap().code(), Some(status));
        serde_json::from_slice(&fs::read(self.folder.path().join("run.json")).unwrap()).unwrap()
    }

    fn xdotool(&self, args: &str) -> String {
        text(
            &succeed(
                Command::new("xdotool")
                    .args(args.split(' '))
                    .env("DISPLAY", &self.display),
            )
            .stdout,
        )
    }

    fn on_window(&self, action: &str) {
        self.xdotool(&format!("search --name ^frame-demo$ {action}"));
    }

    /// Waits until the screen passes `test`, and is not in the middle of being drawn.
    #[track_caller]
    fn wait_for(&self, what: &str, test: impl Fn(&[[u8; 3]]) -> bool) -> Vec<[u8; 3]> {
        let read = || -> Vec<_> {
            let file = fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
            let pixels = file[file.len() - 4 * WIDTH * HEIGHT..].as_chunks().0;
            pixels.iter().map(|&[b, g, r, _]| [r, g, b]).collect()
        };
        for _ in 0..2400 {
            if test(&read()) {
                sleep(Duration::from_millis(50));
                return read();
            }
            sleep(Duration::from_millis(50));
        }
        panic!("the screen never showed {what}");
    }

    #[track_caller]
    fn wait_for_tab(&self, mode: usize) -> Vec<[u8; 3]> {
        let ((x, y), colour) = TABS[mode];
        self.wait_for("the mode's tab", |screen| screen[y * WIDTH + x] == colour)
    }
}

fn same_scene(a: &[[u8; 3]], b: &[[u8; 3]]) -> bool {
    (a.chunks(WIDTH).zip(b.chunks(WIDTH))).all(|(a, b)| a[..SCENE_WIDTH] == b[..SCENE_WIDTH])
}

#[test]
fn every_key_works_and_none_changes_the_checksum() {
    let Some(desktop) = Desktop::start() else {
        return;
    };
    let program = desktop.open("--report run.html");
    desktop.xdotool("key space 2");
    let paused = desktop.wait_for_tab(1);
    // Coming back to the same picture shows both that C works and that the game stands still.
    for key in ["w", "a", "s", "d", "q", "e", "Left", "Right", "Up", "Down"] {
        desktop.xdotool(&format!("keydown {key} sleep 0.1 keyup {key}"));
        desktop.wait_for(key, |screen| !same_scene(screen, &paused));
        desktop.xdotool("key c");
        desktop.wait_for("the game's view", |screen| same_scene(screen, &paused));
    }

    // Turned away, the view shows characters that the game has not posed.
    desktop.xdotool("keydown Left sleep 1 keyup Left key space");
    for mode in [1, 3, 2, 0] {
        desktop.xdotool(&format!("key {}", mode + 1));
        let mut last = desktop.wait_for_tab(mode);
        for _ in 0..12 {
            last = desktop.wait_for("a new frame", |screen| !same_scene(screen, &last));
        }
    }
    desktop.xdotool("key Escape");

    let run = desktop.close(program, 0);
    assert_eq!(
        (&run["interrupted"], &run["memory"]),
        (&false.into(), &"arena".into())
    );
    let heap_calls = column(&run, "heap_allocations");
    assert!(heap_calls[10..].iter().any(|&calls| calls > 20.0) && heap_calls.ends_with(&[0.0; 5]));
    let headless = json(&mut demo(&format!(
        "--characters 40 --json - --frames {}",
        run["frames"]
    )));
    assert_eq!(run["checksum"], headless["checksum"]);
    assert!(desktop.folder.path().join("run.html").exists());
}

#[test]
fn the_window_survives_resizing_and_hiding_and_a_signal_writes_the_outputs() {
    let Some(desktop) = Desktop::start() else {
        return;
    };
    let program = desktop.open("--screenshot last.png");
    for action in [
        "windowsize --sync %1 1 1",
        "windowunmap --sync",
        "windowmap --sync",
    ] {
        desktop.on_window(action);
        sleep(Duration::from_millis(300));
    }
    desktop.on_window("windowsize --sync %1 701 360");
    // The panel is now half its size, at the new right edge.
    desktop.wait_for("a smaller panel", |screen| {
        screen[20 * WIDTH + 532] == TABS[0].1
    });
    kill_process(Pid::from_child(&program.0), Signal::TERM).unwrap();

    assert!(desktop.close(program, 130)["renderer"]["heap_allocations"].as_u64() > Some(0));
    let (size, pixels) = decode(&fs::read(desktop.folder.path().join("last.png")).unwrap());
    assert_eq!((size, pixels[20 * 701 + 532]), ((701, 360), TABS[0].1));
}

#[test]
fn a_window_ends_after_the_frames_asked_for_with_no_heap_call_in_the_simulation() {
    let Some(desktop) = Desktop::start() else {
        return;
    };
    let program = Running(
        desktop
            .command("--frames 25")
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let run = desktop.close(program, 0);
    assert_eq!((&run["frames"], steady_heap_calls(&run)), (&25.into(), 0.0));
    assert!(run["renderer"]["heap_allocations"].as_u64() > Some(0));

    let no_driver = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, "no-driver.json"));
    refuse(desktop.command("").envs(no_driver), &["no GPU adapter"]);
}
