//! Zones: spans of one thread's time, each a row of the audit and a zone in Tracy.

use std::{
    collections::HashMap,
    ffi::CStr,
    fmt::{Display, Write},
    hint::black_box,
    sync::{
        LazyLock, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::{
    heap::{
        charge::{self, Entered, as_the_audit},
        owners::OwnerId,
        run,
    },
    record::ledger,
    report::RowKind,
    show::{
        Truncated,
        tracy::{Location, OpenZone},
    },
};

/// Begins a [`Zone`], which lasts until it is dropped. Under an audit, what this thread allocates
/// meanwhile is charged to a row of that name, and Tracy shows it with its heap calls and bytes.
///
/// ```
/// use frame_telemetry::zone;
///
/// let _zone = zone!("physics");
/// for level in ["harbour", "mine"] {
///     let _zone = zone!(format_args!("load {level}"));
/// }
/// ```
///
/// A thread is charged to its own innermost zone, so the zones of several threads may overlap. A
/// zone within an engine's [system](Account) is listed by itself, and counts in that system too.
///
/// The name is a literal, or anything that can be displayed. The latter is cut at 256 bytes, and
/// past 10,000 such names, new ones all become `other zones`. Zones nest 128 deep.
///
/// With neither an audit nor Tracy running, a zone costs a few instructions, and its name is not made.
/// Otherwise it calls the heap only the first time that a name is used, and never for a literal
/// under Tracy alone.
#[macro_export]
macro_rules! zone {
    (@account $name:literal) => {{
        static ACCOUNT: $crate::Account = $crate::Account::of_zone(
            ::core::concat!($name, "\0"),
            ::core::concat!(::core::module_path!(), "\0"),
            ::core::concat!(::core::file!(), "\0"),
            ::core::line!(),
        );
        &ACCOUNT
    }};
    ($name:literal) => {
        $crate::zone!(@account $name).begin_zone()
    };
    ($name:expr) => {
        $crate::zone!(@account "other zones").begin_zone_as(&$name)
    };
}

const MAX_NAMES: usize = 10_000;

/// The accounts that were named at run time.
pub(crate) type Accounts = HashMap<RowKind, HashMap<&'static str, &'static Account>>;

pub(crate) fn lock_accounts() -> MutexGuard<'static, Accounts> {
    static ACCOUNTS: LazyLock<Mutex<Accounts>> = LazyLock::new(Mutex::default);
    ACCOUNTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A span of time on one thread, from [`zone!`] until it is dropped.
#[derive(Debug, Default)]
#[must_use = "a zone ends when it is dropped"]
pub struct Zone {
    /// `None` if nothing is watching, which then costs one test to drop.
    _open: Option<Open>,
}

#[derive(Debug)]
struct Open {
    _in_tracy: Option<OpenZone>,
    _in_the_audit: Option<Entered>,
}

impl Zone {
    fn new(_in_the_audit: Option<Entered>, _in_tracy: Option<OpenZone>) -> Self {
        let is_open = _in_the_audit.is_some() || _in_tracy.is_some();
        let _open = is_open.then_some(Open {
            _in_tracy,
            _in_the_audit,
        });
        Self { _open }
    }
}

/// What an engine's integration runs one of its systems under. A game needs only [`zone!`].
///
/// A system is a zone that also takes in the threads that
/// [work for it](crate::Telemetry::sort_threads). If any do, systems must run one at a time, though
/// they may nest. With no audit running, an account does nothing.
///
/// ```
/// use frame_telemetry::{Account, CountingAllocator, RowKind, Telemetry};
///
/// #[global_allocator]
/// static HEAP: CountingAllocator = CountingAllocator::system();
///
/// # fn main() {
/// let mut telemetry = Telemetry::default().with_audit();
/// let labels = Account::open("game::labels", RowKind::System);
/// for frame in 0..3 {
///     labels.run(|| std::hint::black_box(format!("frame {frame}")));
///     telemetry.end_frame([]);
/// }
/// let row = telemetry.system("labels").unwrap();
/// assert_eq!((row.last_frame, row.temporary, row.live_bytes), (1, 3, 0));
/// # }
/// ```
#[derive(Debug)]
pub struct Account {
    name: &'static str,
    kind: RowKind,
    location: Location,
    /// For a system, the zone of the work that it leaves for later.
    deferred: Option<Location>,
    /// The last answer of `ledger::owner`. From the high bits down: the audit's number, the owner
    /// that enclosed it, and its own.
    cache: AtomicU64,
}

impl Account {
    #[doc(hidden)]
    pub const fn of_zone(
        name: &'static str,
        module: &'static str,
        file: &'static str,
        line: u32,
    ) -> Self {
        const fn c_str(text: &str) -> &CStr {
            match CStr::from_bytes_with_nul(text.as_bytes()) {
                Ok(text) if text.count_bytes() < u16::MAX as usize => text,
                _ => panic!("a zone's name must be under 64 KiB and hold no NUL"),
            }
        }
        Self {
            name: name.split_at(name.len() - 1).0,
            kind: RowKind::Zone,
            location: Location::new(c_str(name), c_str(module), c_str(file), line),
            deferred: None,
            cache: AtomicU64::new(0),
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn begin_zone(&'static self) -> Zone {
        match run::zones_are_wanted() {
            true => self.open_zone(),
            false => Zone::default(),
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn begin_zone_as(&'static self, name: &dyn Display) -> Zone {
        if !run::zones_are_wanted() || run::audit().is_none() && !OpenZone::is_wanted() {
            return Zone::default();
        }
        let mut text = Truncated::<256>::default();
        let _ = write!(text, "{name}");
        self.renamed(&text.0, RowKind::Zone).open_zone()
    }

    #[cold]
    #[inline(never)]
    fn open_zone(&'static self) -> Zone {
        let entered = run::audit().and_then(|audit| {
            let owner = self.owner(audit);
            owner.get().add_run();
            charge::enter(audit, owner, false, None)
        });
        Zone::new(entered, OpenZone::of_zone(self.name, &self.location))
    }

    /// The account with this name and kind, which lasts as long as the process. If an audit is
    /// running, it has a row from now on.
    #[must_use]
    pub fn open(name: &str, kind: RowKind) -> &'static Self {
        let account = zone!(@account "other zones").renamed(name, kind);
        run::audit().map(|audit| account.owner(audit));
        account
    }

    /// The name of its row.
    #[must_use]
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The one account of that name and kind, or `self` if there are too many zones.
    fn renamed(&'static self, name: &str, kind: RowKind) -> &'static Self {
        as_the_audit(|| {
            let mut accounts = lock_accounts();
            let alike = accounts.entry(kind).or_default();
            let is_full = kind == RowKind::Zone && alike.len() >= MAX_NAMES;
            let known = alike.get(name).copied().or(is_full.then_some(self));
            known.unwrap_or_else(|| {
                let account = &*Box::leak(Box::new(Self {
                    name: String::leak(name.to_owned()),
                    kind,
                    location: match kind {
                        RowKind::Zone => self.location.renamed(name),
                        _ => Location::named(name),
                    },
                    deferred: (kind == RowKind::System)
                        .then(|| Location::named(&format!("{name} (deferred)"))),
                    cache: AtomicU64::new(0),
                }));
                alike.insert(account.name, account);
                account
            })
        })
    }

    /// The owner to charge, if the account is entered here and now.
    fn owner(&self, audit: u32) -> OwnerId {
        const { assert!(run::AUDIT_BITS + 2 * OwnerId::BITS <= u64::BITS) };
        let outer = match self.kind {
            RowKind::Zone => charge::enclosing(audit, false),
            RowKind::Observer => charge::enclosing(audit, true),
            _ => None,
        };
        let key =
            u64::from(audit) << OwnerId::BITS | u64::from(outer.unwrap_or_default().to_bits());
        let mut cached = self.cache.load(Relaxed);
        if cached >> OwnerId::BITS != key {
            let owner = ledger::owner(self.name, self.kind, outer);
            cached = key << OwnerId::BITS | u64::from(owner.to_bits());
            self.cache.store(cached, Relaxed);
        }
        OwnerId::from_bits(cached as u32 % (1 << OwnerId::BITS))
    }

    /// Runs the system, and charges it with what this thread and the workers allocate meanwhile.
    /// An [observer](RowKind::Observer)'s account also charges the row that triggered it.
    pub fn run<R>(&'static self, system: impl FnOnce() -> R) -> R {
        self.attempt(system, |_| true)
    }

    /// As [`run`](Self::run), for a system that may decline to start. It counts as a run only if
    /// `has_started` says so of its result.
    pub fn attempt<R>(&'static self, system: impl FnOnce() -> R, has_started: fn(&R) -> bool) -> R {
        // A game runs hundreds of conditions in a frame, and few of them do anything.
        let location = Some(&self.location).filter(|_| self.kind != RowKind::Condition);
        let result = self.within(location, system);
        if let Some(audit) = run::audit().filter(|_| has_started(&result)) {
            self.owner(audit).get().add_run();
        }
        result
    }

    /// As [`run`](Self::run), for work that the system left for later, such as its commands. It
    /// does not count as a run, and its zone in Tracy is `NAME (deferred)`.
    pub fn charge<R>(&'static self, work: impl FnOnce() -> R) -> R {
        self.within(self.deferred.as_ref(), work)
    }

    /// As [`charge`](Self::charge), until the result is dropped: for work that is not one call, or
    /// is usually none. Tracy shows it only if it calls the heap. Drop such zones in the reverse of
    /// the order in which they were made.
    pub fn enter(&self) -> Zone {
        self.enter_at(None, None)
    }

    fn within<R>(&self, location: Option<&'static Location>, work: impl FnOnce() -> R) -> R {
        /// Gives `work` a stack frame below `marker`. Recorded stacks are cut off at `marker`, so
        /// they would lose `work` if it were inlined into this function's caller.
        #[inline(never)]
        fn below<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        let marker = 0_u8;
        let _zone = self.enter_at(location, Some(black_box(&raw const marker).addr()));
        below(work)
    }

    fn enter_at(&self, location: Option<&'static Location>, stack_base: Option<usize>) -> Zone {
        run::audit().map_or_else(Zone::default, |audit| {
            let entered = charge::enter(audit, self.owner(audit), true, stack_base);
            Zone::new(entered, OpenZone::of_system(self.name, location))
        })
    }

    /// From now on, charges this account with what this thread and the workers allocate while no
    /// system runs. It does nothing within a system.
    pub fn charge_between_systems(&self) {
        run::audit().inspect(|&audit| charge::rest_with(audit, self.owner(audit)));
    }
}
