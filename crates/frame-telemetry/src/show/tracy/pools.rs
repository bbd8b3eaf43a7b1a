//! A region's blocks in Tracy's memory view, one pool for each head.

use std::{ffi::CStr, fmt::Write, sync::Arc};

use arrayvec::ArrayString;
use streaming_budget::{BlockInfo, Head, ObserverGuard, RegionEvent, RegionObserver, Side};

use super::{
    calls::{is_connected, message},
    client::Client,
    names::intern,
};
use crate::show::text::Printable;

/// Observes a region for as long as a viewer is connected. Attaching replays the live blocks, so
/// the viewer never hears of a release without having heard of the block.
#[derive(Debug)]
pub(crate) struct RegionPools {
    head: Head,
    pools: Arc<Pools>,
    attached: Option<ObserverGuard>,
}

impl RegionPools {
    pub(crate) fn new(head: &Head) -> Self {
        let stats = head.stats();
        Self {
            head: head.clone(),
            pools: Arc::new(Pools {
                bottom: intern(stats.bottom.name),
                top: intern(stats.top.name),
            }),
            attached: None,
        }
    }

    pub(crate) fn follow_viewer(&mut self) {
        if !is_connected() {
            self.detach();
        } else if self.attached.is_none() {
            self.attached = Some(self.head.add_observer(self.pools.clone()));
        }
    }

    fn detach(&mut self) {
        if let Some(guard) = self.attached.take() {
            drop(guard);
            // The viewer ends the capture if an address is allocated twice with no free between,
            // which the replay on the next attach would otherwise cause.
            if let Some(client) = Client::running() {
                client.pool_clear(self.pools.bottom);
                client.pool_clear(self.pools.top);
            }
        }
    }
}

impl Drop for RegionPools {
    fn drop(&mut self) {
        self.detach();
    }
}

#[derive(Debug)]
struct Pools {
    bottom: &'static CStr,
    top: &'static CStr,
}

impl Pools {
    /// An empty block is left out, as it may share its address with another.
    fn pool_for(&self, block: &BlockInfo) -> Option<(Client, &'static CStr)> {
        let pool = match block.side {
            Side::Bottom => self.bottom,
            Side::Top => self.top,
        };
        Client::running()
            .filter(|_| block.len > 0)
            .map(|client| (client, pool))
    }

    fn taken(&self, block: &BlockInfo) {
        if let Some((client, pool)) = self.pool_for(block) {
            client.pool_alloc(pool, block.address, block.len);
        }
    }

    fn released(&self, block: &BlockInfo) {
        if let Some((client, pool)) = self.pool_for(block) {
            client.pool_free(pool, block.address);
        }
    }
}

impl RegionObserver for Pools {
    fn observe(&self, event: RegionEvent<'_>) {
        match event {
            RegionEvent::Taken(block) => {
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
            RegionEvent::Refused(error) => message(format_args!("load refused: {error}")),
            _ => {}
        }
    }
}

/// The memory view has no names for blocks, so a message says which label is at which address.
fn announce(block: &BlockInfo) {
    let label = block.label.as_str();
    if let Some(client) = Client::running().filter(|_| block.len > 0 && !label.is_empty()) {
        let (label, len, address) = (Printable(label), block.len, block.address);
        let mut text = ArrayString::<1024>::new();
        // A label too long for the buffer is cut short.
        let _ = write!(text, "{len} B at {address:#x}: {label}");
        client.info(&text);
    }
}
