//! Measures wall time, in turns so short that a row's contenders meet the same machine.
//!
//! Each contender's process stays alive, and runs one turn for each line that it is sent.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use crate::{Result, statistics};

/// Far shorter than a time slice, so that most turns are not interrupted even on a busy machine.
const TURN: Duration = Duration::from_micros(250);

const TURNS: usize = 21;

/// Runs a turn for each line of standard input, and prints the nanoseconds that one run took.
/// `timed` does the work so many times.
pub(crate) fn serve(mut timed: impl FnMut(u32) -> Duration) {
    let fastest = (0..5).map(|_| timed(1)).min().unwrap_or_default();
    let runs = TURN.as_nanos().div_ceil(fastest.as_nanos().max(1)) as u32;
    println!("ready");
    for _ in io::stdin().lines().map_while(io::Result::ok) {
        // The last contender had the caches and the branch predictor.
        timed(runs.max(2));
        println!("{}", timed(runs).as_nanos() as f64 / f64::from(runs));
    }
}

/// Starts `program` once for each of the `cells`, which are its arguments, and lets them take
/// turns. Returns the nanoseconds of each one's median turn.
pub(crate) fn time(program: &Path, cells: &[[String; 4]]) -> Result<Vec<f64>> {
    let contenders = cells.iter().map(|cell| Contender::start(program, cell));
    let mut contenders = contenders.collect::<Result<Vec<_>>>()?;
    let mut turns = vec![Vec::new(); cells.len()];
    for _ in 0..TURNS {
        for (contender, turns) in contenders.iter_mut().zip(&mut turns) {
            turns.push(contender.turn()?);
        }
    }
    Ok(turns.into_iter().map(statistics::median).collect())
}

/// A process that [`serve`]s.
struct Contender {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Contender {
    fn start(program: &Path, arguments: &[String]) -> Result<Self> {
        let mut process = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut this = Self { process, answers };
        this.answer()?;
        Ok(this)
    }

    fn turn(&mut self) -> Result<f64> {
        writeln!(self.process.stdin.as_ref().expect("it is piped"))?;
        Ok(self.answer()?.trim().parse()?)
    }

    fn answer(&mut self) -> Result<String> {
        let mut line = String::new();
        if self.answers.read_line(&mut line)? == 0 {
            return Err(format!("the timed run failed ({})", self.process.wait()?).into());
        }
        Ok(line)
    }
}

impl Drop for Contender {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        _ = self.process.wait();
    }
}
