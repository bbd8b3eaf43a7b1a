//! The thread that reads files into blocks. It neither takes nor drops a block that loads, so the
//! region's layout never depends on how long a read takes.

use std::fs::File;
use std::io::{self, Seek};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use frame_telemetry::{mark_background_thread, tracy, zone};
use streaming_budget::{Block, PackedRecords};

pub type Loaded = PackedRecords<Block>;

/// One load at a time for each head. A channel would call the heap on its first blocking wait,
/// which might come at any frame; a mutex and a condition variable do not.
#[derive(Default)]
struct Desk {
    requests: [Option<(Block, Arc<File>)>; 2],
    results: [Option<Result<Loaded>>; 2],
    closed: bool,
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

    pub fn request(&self, lane: usize, block: Block, file: Arc<File>) {
        self.shared
            .change(|desk| desk.requests[lane] = Some((block, file)));
    }

    /// Waits for the lane's load to end, and says whether it had to.
    pub fn wait(&self, lane: usize) -> bool {
        let mut late = false;
        drop(self.shared.wait_until(|desk| {
            late |= desk.results[lane].is_none();
            desk.results[lane].is_some()
        }));
        late
    }

    pub fn take(&self, lane: usize) -> Result<Loaded> {
        self.shared
            .wait_until(|desk| desk.results[lane].is_some())
            .results[lane]
            .take()
            .expect("it was waited for")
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
        let mut desk =
            shared.wait_until(|desk| desk.closed || desk.requests.iter().any(Option::is_some));
        let mut requests = desk.requests.iter_mut().enumerate();
        let Some((lane, (block, file))) =
            requests.find_map(|(lane, request)| Some((lane, request.take()?)))
        else {
            return;
        };
        drop(desk);
        let loaded = read(block, &file);
        shared.change(|desk| desk.results[lane] = Some(loaded));
    }
}

fn read(block: Block, mut file: &File) -> Result<Loaded> {
    let _zone = zone!("load");
    file.rewind()?;
    Ok(PackedRecords::open(block.load(file)?)?)
}
