//! Zones: spans of one thread's time, each a row of the audit and a zone in Tracy.

use std::{
    collections::HashMap,
    ffi::CStr,
    fmt::{self, Display, Write},
    hint::black_box,
    sync::{
        LazyLock, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use arrayvec::ArrayString;

use crate::{
    heap::{
        charge::{self, Entered, as_the_audit},
        owners::OwnerId,
        run,
    },
    record::ledger,
    report::RowKind,
    show::tracy::{Location, OpenZone},
};

/// Begins a [`Zone`], which lasts until it is dropped. Under an audit, what this thread allocates
/// meanwhile is charged to a row of that name, and under Tracy it is a zone there too.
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
/// With neither an audit nor Tracy running, a zone costs a few loads, and its name is not made.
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

/// A span of time on one thread, from [`zone!`] until it is dropped.
#[derive(Debug, Default)]
#[must_use = "a zone ends when it is dropped"]
pub struct Zone {
    _in_the_audit: Option<Entered>,
    _in_tracy: Option<OpenZone>,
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
            cache: AtomicU64::new(0),
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn begin_zone(&'static self) -> Zone {
        Zone {
            _in_the_audit: run::audit().and_then(|audit| self.enter_zone(audit)),
            _in_tracy: self.location.begin(),
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn begin_zone_as(&'static self, name: &dyn Display) -> Zone {
        if run::audit().is_none() && !Location::is_wanted() {
            return Zone::default();
        }
        let mut text = ShortName::default();
        let _ = write!(text, "{name}");
        self.renamed(&text.0, RowKind::Zone).begin_zone()
    }

    #[inline(never)]
    fn enter_zone(&self, audit: u32) -> Option<Entered> {
        let owner = self.owner(audit);
        owner.get().add_run();
        charge::enter(audit, owner, false, None)
    }

    /// The account with this name and kind, which lasts as long as the process. If an audit is
    /// running, it has a row from now on.
    #[must_use]
    pub fn open(name: &str, kind: RowKind) -> &'static Self {
        let account = zone!(@account "other zones").renamed(name, kind);
        run::audit().map(|audit| account.owner(audit));
        account
    }

    /// The one account of that name and kind, or `self` if there are too many zones.
    fn renamed(&'static self, name: &str, kind: RowKind) -> &'static Self {
        type Accounts = HashMap<RowKind, HashMap<&'static str, &'static Account>>;
        static ACCOUNTS: LazyLock<Mutex<Accounts>> = LazyLock::new(Mutex::default);
        as_the_audit(|| {
            let mut accounts = ACCOUNTS.lock().unwrap_or_else(PoisonError::into_inner);
            let alike = accounts.entry(kind).or_default();
            let is_full = kind == RowKind::Zone && alike.len() >= MAX_NAMES;
            let known = alike.get(name).copied().or(is_full.then_some(self));
            known.unwrap_or_else(|| {
                let account = &*Box::leak(Box::new(Self {
                    name: String::leak(name.to_owned()),
                    kind,
                    location: self.location.renamed(name),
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
    pub fn run<R>(&self, system: impl FnOnce() -> R) -> R {
        self.count_run();
        self.charge(system)
    }

    /// As [`run`](Self::run), for work that the system left for later, such as its commands. It
    /// does not count as a run.
    pub fn charge<R>(&self, work: impl FnOnce() -> R) -> R {
        /// Gives `work` a stack frame below `marker`. Recorded stacks are cut off at `marker`, so
        /// they would lose `work` if it were inlined into this function's caller.
        #[inline(never)]
        fn below<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        let marker = 0_u8;
        let _zone = self.enter_at(Some(black_box(&raw const marker).addr()));
        below(work)
    }

    /// As [`charge`](Self::charge), until the result is dropped: for work that is not one call.
    /// Drop such zones in the reverse of the order in which they were made.
    pub fn enter(&self) -> Zone {
        self.enter_at(None)
    }

    fn enter_at(&self, stack_base: Option<usize>) -> Zone {
        let enter = |audit| charge::enter(audit, self.owner(audit), true, stack_base);
        Zone {
            _in_the_audit: run::audit().and_then(enter),
            _in_tracy: None,
        }
    }

    /// Counts a run, for a caller that knows only after [`charge`](Self::charge) whether the
    /// system really ran.
    pub fn count_run(&self) {
        run::audit().inspect(|&audit| self.owner(audit).get().add_run());
    }

    /// From now on, charges this account with what this thread and the workers allocate while no
    /// system runs. It does nothing within a system.
    pub fn charge_between_systems(&self) {
        run::audit().inspect(|&audit| charge::rest_with(audit, self.owner(audit)));
    }
}

/// Keeps as much of a name as fits.
#[derive(Default)]
struct ShortName(ArrayString<256>);

impl Write for ShortName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(self.0.remaining_capacity());
        self.0.push_str(&text[..fits]);
        (fits == text.len()).then_some(()).ok_or(fmt::Error)
    }
}
