//! The thread that reads files into blocks. It neither takes nor drops a block that loads, so the
//! region's layout never depends on how long a read takes.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use frame_telemetry::{mark_background_thread, tracy, zone};
use streaming_budget::{Block, PackedRecords};

pub type Loaded = PackedRecords<Block>;

/// The most loads that may be requested and not yet taken.
pub const MAX_LOADS: usize = 16;

/// Loads are read and taken in the order requested. A channel would call the heap on its first
/// blocking wait, which might come at any frame; a mutex and a condition variable do not.
struct Desk {
    requests: VecDeque<(Block, Arc<File>)>,
    results: VecDeque<Result<Loaded>>,
    closed: bool,
}

impl Default for Desk {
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
    desk: Mutex<Desk>,
    changed: Condvar,
}

impl Shared {
    fn wait_until(&self, mut ready: impl FnMut(&Desk) -> bool) -> MutexGuard<'_, Desk> {
        let desk = self
            .desk
            .lock()
            .and_then(|desk| self.changed.wait_while(desk, |desk| !ready(desk)));
        desk.expect("nothing panics at the desk")
    }

    fn change(&self, change: impl FnOnce(&mut Desk)) {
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

    pub fn request(&self, block: Block, file: Arc<File>) {
        self.shared
            .change(|desk| desk.requests.push_back((block, file)));
    }

    /// Waits for the oldest `count` loads to end, and says whether it had to.
    pub fn wait(&self, count: usize) -> bool {
        let mut late = false;
        drop(self.shared.wait_until(|desk| {
            late |= desk.results.len() < count;
            desk.results.len() >= count
        }));
        late
    }

    /// The oldest load, once it has ended.
    pub fn take(&self) -> Result<Loaded> {
        let mut desk = self.shared.wait_until(|desk| !desk.results.is_empty());
        desk.results.pop_front().expect("it was waited for")
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        self.shared.change(|desk| desk.closed = true);
        if let Some(thread) = self.thread.take() {
            // A panic there has already been printed.
            let _ = thread.join();
        }
    }
}

fn serve(shared: &Shared) {
    mark_background_thread();
    tracy::set_thread_name("loader");
    loop {
        let mut desk = shared.wait_until(|desk| desk.closed || !desk.requests.is_empty());
        let Some((block, file)) = desk.requests.pop_front().filter(|_| !desk.closed) else {
            return;
        };
        drop(desk);
        let loaded = read(block, &file);
        shared.change(|desk| desk.results.push_back(loaded));
    }
}

fn read(block: Block, mut file: &File) -> Result<Loaded> {
    let _zone = zone!("load");
    file.rewind()?;
    Ok(PackedRecords::open(block.load(file)?)?)
}
