//! The thread that reads files. It neither allocates nor frees blocks, unless a read fails, so the
//! region's layout never depends on how long a read takes.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use frame_telemetry::{mark_background_thread, tracy, zone};
use streaming_budget::{Block, PackedRecords};
use thread_priority::{ThreadPriority, set_current_thread_priority};

use crate::engine::records::ALIGN;

/// What a file is read into.
pub enum Target {
    Block(Block),
    Heap { len: usize },
}

pub type Request = (Target, Arc<File>);

pub enum Loaded {
    InBlock(PackedRecords<Block>),
    OnHeap(PackedRecords<HeapBytes>),
}

/// A file in a vector, after enough padding to align its records.
pub struct HeapBytes {
    vector: Vec<u8>,
    padding: usize,
}

impl HeapBytes {
    /// Reads into spare capacity, so that the bytes are not zeroed first.
    fn read(file: &File, len: usize) -> Result<Self> {
        let mut vector = Vec::<u8>::new();
        vector.try_reserve_exact(len + ALIGN)?;
        let padding = vector.as_ptr().addr().wrapping_neg() % ALIGN;
        vector.resize(padding, 0);
        file.take(len as u64).read_to_end(&mut vector)?;
        Ok(Self { vector, padding })
    }
}

impl AsRef<[u8]> for HeapBytes {
    fn as_ref(&self) -> &[u8] {
        &self.vector[self.padding..]
    }
}

/// The most loads that may be requested and not yet taken.
pub const MAX_LOADS: usize = 16;

/// From 0 to 99: a nice value of 10 on Linux, and "below normal" on Windows. At normal priority the
/// loader takes a core from a worker in mid-task, and the whole frame then waits for the read.
const PRIORITY: u8 = 22;

/// Loads are read and taken in the order requested. A channel would call the heap on its first
/// blocking wait, which might come at any frame; a mutex and a condition variable do not.
struct Queues {
    requests: VecDeque<Request>,
    results: VecDeque<Result<Loaded>>,
    closed: bool,
}

impl Default for Queues {
    fn default() -> Self {
        Self {
            requests: VecDeque::with_capacity(MAX_LOADS),
            results: VecDeque::with_capacity(MAX_LOADS),
            closed: false,
        }
    }
}

#[derive(Default)]
struct Shared {
    queues: Mutex<Queues>,
    changed: Condvar,
}

impl Shared {
    fn wait_until(&self, mut ready: impl FnMut(&Queues) -> bool) -> MutexGuard<'_, Queues> {
        let queues = self
            .queues
            .lock()
            .and_then(|queues| self.changed.wait_while(queues, |queues| !ready(queues)));
        queues.expect("nothing panics while the queues are locked")
    }

    fn change(&self, change: impl FnOnce(&mut Queues)) {
        change(&mut self.wait_until(|_| true));
        self.changed.notify_all();
    }
}

pub struct Loader {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Loader {
    pub fn spawn() -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let theirs = Arc::clone(&shared);
        let thread = thread::Builder::new()
            .name("loader".into())
            .spawn(move || serve(&theirs))?;
        Ok(Self {
            shared,
            thread: Some(thread),
        })
    }

    /// Takes all of `requests`.
    pub fn request(&self, requests: &mut Vec<Request>) {
        if !requests.is_empty() {
            self.shared
                .change(|queues| queues.requests.extend(requests.drain(..)));
        }
    }

    /// Waits for the oldest `count` loads to end. Returns how long that took, or zero if they had.
    pub fn wait(&self, count: usize) -> Duration {
        let mut late_since = None;
        drop(self.shared.wait_until(|queues| {
            let is_late = queues.results.len() < count;
            if is_late {
                late_since.get_or_insert_with(Instant::now);
            }
            !is_late
        }));
        late_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// The oldest load, once it has ended.
    pub fn take(&self) -> Result<Loaded> {
        let mut queues = self.shared.wait_until(|queues| !queues.results.is_empty());
        queues.results.pop_front().expect("it was waited for")
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        self.shared.change(|queues| queues.closed = true);
        if let Some(thread) = self.thread.take() {
            // A panic there has already been printed.
            let _ = thread.join();
        }
    }
}

fn serve(shared: &Shared) {
    mark_background_thread();
    tracy::set_thread_name("loader");
    // If the system refuses, loads still work.
    let _ = (PRIORITY.try_into())
        .map(|value| set_current_thread_priority(ThreadPriority::Crossplatform(value)));
    loop {
        let mut queues = shared.wait_until(|queues| queues.closed || !queues.requests.is_empty());
        let Some((target, file)) = queues.requests.pop_front().filter(|_| !queues.closed) else {
            return;
        };
        drop(queues);
        let loaded = read(target, &file);
        shared.change(|queues| queues.results.push_back(loaded));
    }
}

fn read(target: Target, mut file: &File) -> Result<Loaded> {
    let _zone = zone!("load");
    file.rewind()?;
    Ok(match target {
        Target::Block(block) => Loaded::InBlock(PackedRecords::open(block.load(file)?)?),
        Target::Heap { len } => Loaded::OnHeap(PackedRecords::open(HeapBytes::read(file, len)?)?),
    })
}
