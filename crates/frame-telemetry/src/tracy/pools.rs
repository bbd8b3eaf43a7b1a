//! A region's blocks in Tracy's memory view, one pool for each head.

use std::{ffi::CStr, sync::Arc};

use streaming_budget::{BlockInfo, Head, RegionEvent, RegionObserver, Side};

use super::{client::Client, intern, is_connected, message};

/// Observes a region for as long as a viewer is connected. Attaching replays the live blocks, so
/// the viewer never hears of a release without having heard of the block.
#[derive(Debug)]
pub(crate) struct RegionPools {
    head: Head,
    pools: Arc<Pools>,
    attached: bool,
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
            attached: false,
        }
    }

    pub(crate) fn follow_viewer(&mut self) {
        if !is_connected() {
            self.detach();
        } else if !std::mem::replace(&mut self.attached, true) {
            self.head.set_observer(self.pools.clone());
        }
    }

    fn detach(&mut self) {
        if std::mem::take(&mut self.attached) {
            self.head.remove_observer();
            // An address that is taken twice with no release between ends the capture.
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
            RegionEvent::Taken(block) => self.taken(block),
            RegionEvent::Released(block) => self.released(block),
            RegionEvent::Shrunk { from, to, .. } => {
                self.released(from);
                self.taken(to);
            }
            RegionEvent::Refused(error) => message(format_args!("load refused: {error}")),
            _ => {}
        }
    }
}
