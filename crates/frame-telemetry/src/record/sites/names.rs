//! Gives each recorded stack its functions, once, on a thread of its own. Reading a large program's
//! symbols takes many seconds.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use super::{
    files::Roots,
    symbols::{self, Function},
};
use crate::{
    heap::{Uncounted, apart::spawn_uncounted, stacks, uncounted},
    report::{CodeLocation, Engine, Origin},
};

/// The names of one audit's stacks. The thread ends once every clone is dropped.
#[derive(Debug)]
pub(crate) struct Names(Uncounted<Arc<Shared>>);

#[derive(Debug)]
struct Shared {
    engine: Engine,
    /// The program's folders, and whether its bare names are right.
    program: OnceLock<(Roots, bool)>,
    has_caught_up: AtomicBool,
    table: Mutex<Table>,
}

#[derive(Debug, Default)]
pub(super) struct Table {
    /// Each place in the code that is not plumbing.
    pub(super) code: Vec<(CodeLocation, Origin)>,
    indices: HashMap<CodeLocation, u32>,
    addresses: HashMap<usize, Address>,
    stacks: Vec<Option<Named>>,
}

#[derive(Debug)]
struct Address {
    /// Innermost first. There are several if some were inlined.
    code: Vec<u32>,
    is_rust: bool,
    is_a_hash_table: bool,
}

#[derive(Debug)]
pub(super) struct Named {
    /// Indices of the code, innermost first.
    pub(super) frames: Box<[u32]>,
    /// The return address within the first of them.
    pub(super) call: usize,
    pub(super) is_a_hash_table: bool,
}

impl Clone for Names {
    fn clone(&self) -> Self {
        Self(Uncounted::new(|| Arc::clone(&self.0)))
    }
}

impl Names {
    /// Call it before the audit starts, which would otherwise give the thread a row.
    pub(crate) fn start(engine: Engine) -> Self {
        let shared = Uncounted::new(|| {
            Arc::new(Shared {
                engine,
                program: OnceLock::new(),
                has_caught_up: AtomicBool::new(false),
                table: Mutex::default(),
            })
        });
        let (weak, mut next) = (Arc::downgrade(&shared), 0);
        // With no thread, each stack is named when it is first asked for.
        spawn_uncounted("memory symbols", move || {
            while let Some(shared) = weak.upgrade() {
                if shared.name(next) {
                    next += 1;
                } else {
                    shared.has_caught_up.store(next > 0, Relaxed);
                    drop(shared);
                    thread::sleep(Duration::from_millis(100));
                }
            }
        });
        Self(shared)
    }

    pub(super) fn engine(&self) -> Engine {
        self.0.engine
    }

    /// Whether the slow first reading of the symbols is over.
    pub(super) fn has_caught_up(&self) -> bool {
        self.0.has_caught_up.load(Relaxed)
    }

    /// Names the stack with this number now, unless it has been.
    pub(super) fn name(&self, number: usize) {
        uncounted(|| self.0.name(number));
    }

    /// `None` in a child of `fork` that can never have it.
    pub(super) fn read<R>(&self, reader: impl FnOnce(&Table) -> R) -> Option<R> {
        stacks::reading_symbols(|| reader(&self.0.lock()))
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says whether there is such a stack.
    fn name(&self, number: usize) -> bool {
        let Some(addresses) = stacks::addresses(number) else {
            return false;
        };
        let named = stacks::reading_symbols(|| {
            let mut table = self.lock();
            if table.stack(number).is_some() {
                return;
            }
            for &address in &addresses {
                if !table.addresses.contains_key(&address) {
                    drop(table);
                    let (code, found) = self.look_up(address);
                    table = self.lock();
                    let code = code.into_iter().map(|it| table.index_of(it)).collect();
                    table.addresses.insert(address, Address { code, ..found });
                }
            }
            table.add_stack(number, &addresses);
        });
        named.is_some()
    }

    fn look_up(&self, address: usize) -> (Vec<(CodeLocation, Origin)>, Address) {
        let program = || (Roots::of_this_program(), symbols::bare_names_are_right());
        let (roots, bare_names_are_right) = self.program.get_or_init(program);
        let mut functions = symbols::functions_at(address);
        functions.retain(|it| *bare_names_are_right || it.location.file.is_some());
        let is_a_hash_table = |Function { location, .. }: &Function| {
            let names = [Some(&location.function), location.file.as_ref()];
            names
                .into_iter()
                .flatten()
                .any(|it| it.contains("hashbrown"))
        };
        let address = Address {
            code: Vec::new(),
            is_rust: functions.iter().any(Function::is_rust),
            is_a_hash_table: functions.iter().any(is_a_hash_table),
        };
        let code = functions
            .into_iter()
            .filter_map(|Function { mut location, home }| {
                // The origin needs the whole path.
                let origin = self.engine.origin(home.as_deref(), &location);
                (origin != Origin::Plumbing).then(|| {
                    location.file = location.file.take().map(|file| roots.shorten(&file));
                    (location, origin)
                })
            });
        (code.collect(), address)
    }
}

impl Table {
    pub(super) fn stack(&self, number: usize) -> Option<&Named> {
        self.stacks.get(number)?.as_ref()
    }

    fn index_of(&mut self, (location, origin): (CodeLocation, Origin)) -> u32 {
        *self.indices.entry(location).or_insert_with_key(|location| {
            self.code.push((location.clone(), origin));
            self.code.len() as u32 - 1
        })
    }

    fn add_stack(&mut self, number: usize, addresses: &[usize]) {
        let known: Vec<_> = addresses.iter().map(|it| &self.addresses[it]).collect();
        // The outermost frames that are not Rust, such as the C library's that start a thread, would
        // be the site wherever the program's own functions have no names.
        let known = &known[..known
            .iter()
            .rposition(|it| it.is_rust)
            .map_or(0, |at| at + 1)];
        let first = known.iter().position(|it| !it.code.is_empty());
        let named = Named {
            frames: known.iter().flat_map(|it| &it.code).copied().collect(),
            call: first.map_or(0, |first| addresses[first]),
            is_a_hash_table: known
                .iter()
                .take(first.map_or(0, |first| first + 1))
                .any(|it| it.is_a_hash_table),
        };
        self.stacks
            .resize_with(self.stacks.len().max(number + 1), || None);
        self.stacks[number] = Some(named);
    }
}
