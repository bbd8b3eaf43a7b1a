//! The client delivers its last frames as the process exits, so a capture is checked after that.

#![expect(unsafe_code, reason = "declares C's `atexit`")]

use std::{ffi::c_int, sync::Mutex, thread::JoinHandle};

use tracy_stand_in::Capture;

static CHECK: Mutex<Option<Box<dyn FnOnce() + Send>>> = Mutex::new(None);

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

/// Call it before a session starts: exit handlers run in reverse order.
pub fn install() {
    extern "C" fn run() {
        // A panic here aborts, which fails the test.
        if let Some(check) = CHECK.lock().unwrap().take() {
            check();
        }
    }
    assert_eq!(atexit(run), 0);
}

pub fn check(viewer: JoinHandle<Capture>, check: impl FnOnce(Capture) + Send + 'static) {
    *CHECK.lock().unwrap() = Some(Box::new(|| {
        let capture = viewer.join().unwrap();
        assert!(capture.released);
        check(capture);
    }));
}
