//! Runs each test's program in a child process, since a process can start only one client.

use std::{
    env,
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use libtest_mimic::{Arguments, Trial};

use crate::{Capture, PATIENCE, Viewer, free_port};

/// A test. It is called in the child with `None`, and in the parent with the child.
pub type Test = fn(Option<Program>);

/// Writes the `main` of a test file that has no harness, from a list of [`Test`]s.
#[macro_export]
macro_rules! main {
    ($($test:path,)*) => {
        fn main() {
            $crate::run_tests(&[$((stringify!($test), $test)),*]);
        }
    };
}

#[doc(hidden)]
pub fn run_tests(tests: &[(&'static str, Test)]) {
    if let Ok(chosen) = env::var("TRACY_TEST") {
        return tests.iter().find(|test| test.0 == chosen).unwrap().1(None);
    }
    let trials = tests.iter().map(|&(name, test)| {
        Trial::test(name, move || {
            test(Some(Program::start(name, &[])));
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

/// In the child: tells the parent `line`, and waits until it [resumes](Program::resume) this.
pub fn pause(line: &str) {
    println!("{line}");
    io::stdin().read_exact(&mut [0]).unwrap();
}

/// A test's child process, as its parent sees it.
#[derive(Debug)]
pub struct Program {
    /// Its `TRACY_PORT`.
    pub port: u16,
    test: &'static str,
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Program {
    fn start(test: &'static str, variables: &[(&str, &str)]) -> Self {
        let port = free_port();
        let mut child = Command::new(env::current_exe().unwrap())
            .env("TRACY_TEST", test)
            .env("TRACY_PORT", port.to_string())
            .env_remove("TRACY_NO_EXIT")
            .envs(variables.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self {
            port,
            test,
            child,
            output,
        }
    }

    /// The same program once more, with these environment variables.
    #[must_use]
    pub fn again_with(&self, variables: &[(&str, &str)]) -> Self {
        Self::start(self.test, variables)
    }

    /// The next line that it prints, such as the one of a [`pause`].
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    /// Ends a [`pause`].
    pub fn resume(&mut self) {
        self.child.stdin.as_ref().unwrap().write_all(&[0]).unwrap();
    }

    /// Connects a viewer, and keeps it to the program's end.
    pub fn view(&mut self) -> Capture {
        self.view_with(Viewer::connect(self.port))
    }

    /// As [`view`](Self::view), for a viewer that has connected already.
    pub fn view_with(&mut self, viewer: Viewer) -> Capture {
        let capture = thread::spawn(|| viewer.capture());
        self.finish();
        capture.join().unwrap()
    }

    /// Closes its input, expects it to exit with success, and returns its standard error.
    pub fn finish(&mut self) -> String {
        drop(self.child.stdin.take());
        let start = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < PATIENCE, "the program hangs");
            thread::sleep(Duration::from_millis(10));
        }
        let said = io::read_to_string(self.child.stderr.take().unwrap()).unwrap();
        let status = self.child.wait().unwrap();
        assert!(status.success(), "{status}: {said}");
        said
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
