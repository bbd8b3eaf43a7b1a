//! A region's blocks in Tracy's Memory window, one pool for each head, and its refused loads.

use std::sync::{
    Arc, Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use arrayvec::ArrayVec;
use streaming_budget::{
    BlockInfo, Head, ObserverGuard, OutOfBudget, RegionEvent, RegionObserver, Request, Side,
};
use tracy_client::Client;

use super::{
    client::{is_connected, message, recording},
    ffi::Pool,
    messages::WARNING,
    names::intern,
};

/// Two recorders could send the same blocks, or clear each other's pools, so only one is attached.
static IS_ATTACHED: AtomicBool = AtomicBool::new(false);

/// Observes a region for as long as a viewer is connected. Attaching replays the live blocks, so
/// the viewer never hears of a release without having heard of the block.
#[derive(Debug)]
pub(super) struct RegionPools {
    head: Head,
    observer: Arc<Observer>,
    attached: Option<ObserverGuard>,
}

impl RegionPools {
    pub(super) fn new(head: &Head) -> Self {
        let stats = head.stats();
        Self {
            head: head.clone(),
            observer: Arc::new(Observer {
                bottom: Pool(Some(intern(stats.bottom.name))),
                top: Pool(Some(intern(stats.top.name))),
                refused: Mutex::default(),
            }),
            attached: None,
        }
    }

    pub(super) fn follow_viewer(&mut self) {
        if !is_connected() {
            self.detach();
        } else if self.attached.is_none() && !IS_ATTACHED.swap(true, SeqCst) {
            self.attached = Some(self.head.add_observer(self.observer.clone()));
        }
    }

    fn detach(&mut self) {
        if self.attached.take().is_some() {
            self.observer.refused().clear();
            if let Some(client) = recording() {
                self.observer.bottom.clear(&client);
                self.observer.top.clear(&client);
            }
            IS_ATTACHED.store(false, SeqCst);
        }
    }
}

impl Drop for RegionPools {
    fn drop(&mut self) {
        self.detach();
    }
}

/// The requests that the viewer has been told of and that have not been met since, oldest first.
type Refused = ArrayVec<(Side, Request), 256>;

#[derive(Debug)]
struct Observer {
    bottom: Pool,
    top: Pool,
    refused: Mutex<Refused>,
}

impl Observer {
    fn refused(&self) -> MutexGuard<'_, Refused> {
        self.refused.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An empty block is left out, as it may share its address with another.
    fn pool_for(&self, block: &BlockInfo) -> Option<(Client, Pool)> {
        let pool = match block.side {
            Side::Bottom => self.bottom,
            Side::Top => self.top,
        };
        Some((recording().filter(|_| block.len > 0)?, pool))
    }

    fn taken(&self, block: &BlockInfo) {
        if let Some((client, pool)) = self.pool_for(block) {
            pool.alloc(&client, block.address, block.len, 0);
        }
    }

    fn released(&self, block: &BlockInfo) {
        if let Some((client, pool)) = self.pool_for(block) {
            pool.free(&client, block.address);
        }
    }

    /// A load that is retried until it fits gets one message.
    fn tell_once(&self, error: &OutOfBudget) {
        let (mut refused, load) = (self.refused(), (error.side, error.request));
        if !refused.contains(&load) {
            if refused.is_full() {
                refused.drain(..1);
            }
            refused.push(load);
            message(WARNING, format_args!("load refused: {error}"));
        }
    }
}

impl RegionObserver for Observer {
    fn observe(&self, event: RegionEvent<'_>) {
        match event {
            RegionEvent::Taken(block) => {
                let met = (block.side, block.len, block.label);
                (self.refused()).retain(|(side, it)| (*side, it.len, it.label) != met);
                self.taken(block);
                announce(block);
            }
            RegionEvent::Relabelled(block) => announce(block),
            RegionEvent::Released(block) => self.released(block),
            RegionEvent::Shrunk { from, to, .. } | RegionEvent::Moved { from, to, .. } => {
                self.released(from);
                self.taken(to);
                if to.address != from.address {
                    announce(to);
                }
            }
            RegionEvent::Refused(error) => self.tell_once(error),
            _ => {}
        }
    }
}

/// The Memory window has no names for blocks, so a message says which label is at which address.
fn announce(block: &BlockInfo) {
    let (label, len, address) = (block.label.as_str(), block.len, block.address);
    if len > 0 && !label.is_empty() {
        message(None, format_args!("{len} B at {address:#x}: {label}"));
    }
}
