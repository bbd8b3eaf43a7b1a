//! Every call into Tracy's C API, behind one guard that proves the client is alive.
#![expect(unsafe_code, reason = "calls Tracy's C API")]

#[cfg(feature = "tracy-standalone")]
pub(super) mod lifetime;

use std::{
    cell::Cell,
    ffi::CStr,
    marker::PhantomData,
    ptr,
    sync::{
        RwLock, RwLockReadGuard,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use tracy_client::sys;

/// Whether a session is open. `tracy-client` is not told of our client, since its handles assume
/// that a client never stops.
static OURS: AtomicBool = AtomicBool::new(false);
/// Whether we have ever started a client. It then lives until the process exits: threads keep
/// pointers into it, which any later client would follow. While it lives, Tracy refuses a second.
static STARTED: AtomicBool = AtomicBool::new(false);
/// Whether our client has begun to stop. It is set while `ALIVE` is held for writing.
static STOPPED: AtomicBool = AtomicBool::new(false);
/// How many zones are open in our client. A viewer does not let the client stop until none is.
static OPEN_ZONES: AtomicUsize = AtomicUsize::new(0);
/// Held for reading across each call into Tracy, and for writing while our client stops.
static ALIVE: RwLock<()> = RwLock::new(());

// When a thread exits, the destructor of Tracy's own thread-local writes to the thread's queue, so
// the client must not stop just then. Thread-locals are destroyed in reverse order of first use,
// and `enter` first uses `EXIT_GUARD`, then Tracy's, then `THREAD_EXIT`. So `THREAD_EXIT` locks
// `ALIVE` before Tracy's destructor runs, and `EXIT_GUARD` unlocks it afterwards.
thread_local! {
    static EXIT_GUARD: Cell<Option<RwLockReadGuard<'static, ()>>> = const { Cell::new(None) };
    static THREAD_EXIT: ThreadExit = const { ThreadExit };
    static HAS_QUEUE: Cell<bool> = const { Cell::new(false) };
}

/// Locks `ALIVE` for the rest of its thread's exit. Once it is dropped, the thread emits nothing.
struct ThreadExit;

impl Drop for ThreadExit {
    fn drop(&mut self) {
        let alive = ALIVE.read().ok();
        // On a platform that destroys thread-locals in another order, `EXIT_GUARD` is already gone
        // and there is nothing left to guard.
        let _ = EXIT_GUARD.try_with(|guard| guard.set(alive));
    }
}

/// Proof that a client is running, and will be until this is dropped.
pub(super) struct Client {
    _alive: RwLockReadGuard<'static, ()>,
}

/// Where a zone is in the source, in Tracy's layout.
#[derive(Debug)]
pub(crate) struct Location(sys::___tracy_source_location_data);

// SAFETY: its pointers are to immutable `'static` strings.
unsafe impl Sync for Location {}
// SAFETY: the same.
unsafe impl Send for Location {}

impl Location {
    pub(crate) const fn new(
        name: &'static CStr,
        function: &'static CStr,
        file: &'static CStr,
        line: u32,
    ) -> Self {
        Self(sys::___tracy_source_location_data {
            name: name.as_ptr(),
            function: function.as_ptr(),
            file: file.as_ptr(),
            line,
            color: 0,
        })
    }

    /// The same place in the source, under another name.
    pub(crate) fn renamed(&self, name: &str) -> Self {
        Self(sys::___tracy_source_location_data {
            name: super::names::intern(name).as_ptr(),
            ..self.0
        })
    }

    /// Whether a zone that began now could reach Tracy.
    #[inline]
    pub(crate) fn is_wanted() -> bool {
        is_running()
    }

    #[inline]
    pub(crate) fn begin(&'static self) -> Option<OpenZone> {
        Client::running()?.begin_zone(self)
    }
}

/// A zone that has begun. It belongs to the thread that began it.
#[derive(Debug)]
pub(crate) struct OpenZone {
    context: sys::___tracy_c_zone_context,
    /// Whether `OPEN_ZONES` includes it.
    is_counted: bool,
    _not_send: PhantomData<*mut ()>,
}

impl Drop for OpenZone {
    /// Ends the zone, even if the session has been dropped since it began.
    fn drop(&mut self) {
        if let Some(_client) = Client::enter(|| !STOPPED.load(Ordering::Relaxed)) {
            // SAFETY: the zone shows that a client was started, and `_client` that it has not
            // stopped. The zone began on this thread and ends once.
            unsafe { sys::___tracy_emit_zone_end(self.context) }
        }
        if self.is_counted {
            OPEN_ZONES.fetch_sub(1, Ordering::SeqCst);
        }
    }
}

#[inline]
fn is_running() -> bool {
    OURS.load(Ordering::Acquire)
        || tracy_client::Client::is_running() && !STARTED.load(Ordering::Relaxed)
}

impl Client {
    #[inline]
    pub(super) fn running() -> Option<Self> {
        is_running().then(|| Self::enter(is_running))?
    }

    /// `is_alive` is asked under the lock, since the client may stop at any time before that.
    fn enter(is_alive: impl FnOnce() -> bool) -> Option<Self> {
        let _alive = ALIVE.try_read().ok()?;
        let client = is_alive().then_some(Self { _alive })?;
        if !HAS_QUEUE.replace(true) {
            EXIT_GUARD.try_with(|_| ()).ok()?;
            // Forces Tracy to create this thread's queue. A plot configuration is the one event
            // that is queued even with no viewer.
            client.configure_plot(super::names::PLOT_IN_EVERY_RUN, false);
        }
        THREAD_EXIT.try_with(|_| client).ok()
    }

    pub(super) fn is_ours(&self) -> bool {
        !tracy_client::Client::is_running()
    }

    pub(super) fn is_connected(&self) -> bool {
        // SAFETY: `self` keeps the client alive.
        unsafe { sys::___tracy_connected() != 0 }
    }

    pub(super) fn set_thread_name(&self, name: &CStr) {
        // SAFETY: `self` keeps the client alive, and Tracy copies the name.
        unsafe { sys::___tracy_set_thread_name(name.as_ptr()) }
    }

    pub(super) fn frame_mark(&self) {
        // SAFETY: `self` keeps the client alive; null names the main frame set.
        unsafe { sys::___tracy_emit_frame_mark(ptr::null()) }
    }

    pub(super) fn configure_plot(&self, name: &'static CStr, in_bytes: bool) {
        let format = if in_bytes {
            sys::TracyPlotFormatEnum_TracyPlotFormatMemory
        } else {
            sys::TracyPlotFormatEnum_TracyPlotFormatNumber
        };
        let (stepped, filled, default_color) = (1, 1, 0);
        // SAFETY: `self` keeps the client alive, and the name outlives it.
        unsafe {
            sys::___tracy_emit_plot_config(
                name.as_ptr(),
                format as _,
                stepped,
                filled,
                default_color,
            )
        }
    }

    pub(super) fn plot(&self, name: &'static CStr, value: f64) {
        // SAFETY: `self` keeps the client alive, and the name outlives it.
        unsafe { sys::___tracy_emit_plot(name.as_ptr(), value) }
    }

    pub(super) fn warning(&self, text: &str) {
        self.log(
            sys::TracyMessageSeverity_TracyMessageSeverityWarning as i8,
            text,
        );
    }

    pub(super) fn info(&self, text: &str) {
        self.log(
            sys::TracyMessageSeverity_TracyMessageSeverityInfo as i8,
            text,
        );
    }

    fn log(&self, severity: i8, text: &str) {
        let len = text.floor_char_boundary(usize::from(u16::MAX) - 1);
        // SAFETY: `self` keeps the client alive. Tracy copies `len` bytes, within its limit.
        unsafe { sys::___tracy_emit_logString(severity, 0, 0, len, text.as_ptr().cast()) }
    }

    pub(super) fn pool_alloc(&self, pool: &'static CStr, address: usize, len: usize) {
        let address = ptr::without_provenance(address);
        // SAFETY: `self` keeps the client alive, the name outlives it, and `address` is never read.
        unsafe { sys::___tracy_emit_memory_alloc_named(address, len, pool.as_ptr()) }
    }

    pub(super) fn pool_free(&self, pool: &'static CStr, address: usize) {
        let address = ptr::without_provenance(address);
        // SAFETY: as for `pool_alloc`.
        unsafe { sys::___tracy_emit_memory_free_named(address, pool.as_ptr()) }
    }

    pub(super) fn pool_clear(&self, pool: &'static CStr) {
        // A discard for a pool that the viewer has not heard of corrupts its timestamps, so send an
        // event for the pool first.
        self.pool_free(pool, 0);
        // SAFETY: `self` keeps the client alive, and the name outlives it.
        unsafe { sys::___tracy_emit_memory_discard(pool.as_ptr()) }
    }

    fn begin_zone(&self, location: &'static Location) -> Option<OpenZone> {
        let is_counted = self.is_ours();
        if is_counted {
            // Our client records nothing without a viewer.
            if !self.is_connected() {
                return None;
            }
            // At exit, `OURS` is cleared and then `OPEN_ZONES` is read. Here the order is the
            // opposite, so either the exit waits for this zone or the zone does not begin.
            OPEN_ZONES.fetch_add(1, Ordering::SeqCst);
            if !OURS.load(Ordering::SeqCst) {
                OPEN_ZONES.fetch_sub(1, Ordering::SeqCst);
                return None;
            }
        }
        Some(OpenZone {
            // SAFETY: `self` keeps the client alive, and the location outlives it.
            context: unsafe { sys::___tracy_emit_zone_begin(&location.0, 1) },
            is_counted,
            _not_send: PhantomData,
        })
    }
}
