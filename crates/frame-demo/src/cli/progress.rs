//! A progress line on a terminal, drawn from a fixed buffer so that it makes no heap call.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use arrayvec::ArrayString;

const BAR: usize = 24;
const INTERVAL: Duration = Duration::from_millis(100);

pub struct Progress<'a> {
    label: &'a str,
    frames: usize,
    /// `None` if standard error is not a terminal.
    next_draw: Option<Instant>,
    width: usize,
}

impl<'a> Progress<'a> {
    pub fn new(label: &'a str, frames: usize) -> Self {
        Self {
            label,
            frames,
            next_draw: io::stderr().is_terminal().then(Instant::now),
            width: 0,
        }
    }

    pub fn show(&mut self, done: usize) {
        if self.next_draw.is_none_or(|next| Instant::now() < next) {
            return;
        }
        self.next_draw = Some(Instant::now() + INTERVAL);
        let (Self { label, frames, .. }, full) = (&*self, done * BAR / self.frames);
        let mut line = ArrayString::<128>::new();
        // A line that is cut short, or a terminal that has gone, must not end the run.
        let _ = write!(
            line,
            "\r[{0:=<full$}{0:1$}] {label}frame {done} of {frames}",
            "",
            BAR - full
        );
        let _ = io::stderr().write_all(line.as_bytes());
        self.width = line.len();
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if self.width > 0 {
            // Two more for the `^C` that the terminal may have echoed.
            let _ = write!(io::stderr(), "\r{:1$}\r", "", self.width + 2);
        }
    }
}
