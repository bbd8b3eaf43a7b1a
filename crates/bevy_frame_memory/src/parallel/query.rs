//! A query whose parallel loop runs on rayon.
//!
//! A `Query` cannot be split from outside Bevy, so this is a system parameter of its own. It has a
//! `Query`'s access, and fetches each item as Bevy's iterator does.

#![expect(unsafe_code, reason = "fetches a query's items on several threads")]

use std::{
    fmt,
    ops::{Deref, Range},
};

use bevy_ecs::{
    archetype::Archetype,
    change_detection::Tick,
    prelude::*,
    query::{IterQueryData, QueryFilter, ReadOnlyQueryData},
    storage::TableRow,
    system::{
        ReadOnlySystemParam, SystemAccess, SystemChangeTick, SystemMeta, SystemParam,
        SystemParamValidationError,
    },
    world::unsafe_world_cell::UnsafeWorldCell,
};
use frame_memory::{Arena, FrameArenas};
use rayon::prelude::*;

/// With several batches for each thread, one that finishes early can take over another's work.
const BATCHES_PER_THREAD: usize = 8;

/// A [`Query`] with a parallel loop that makes no heap call. It dereferences to the `Query`.
///
/// Bevy's `par_iter` allocates for each task that it spawns. This loop runs on rayon instead, and
/// takes any data and filter that `par_iter` does. Add
/// [`SerialExecutorPlugin`](crate::SerialExecutorPlugin) too: it puts the main thread in rayon's
/// pool, and from outside the pool about one loop in 64 calls the heap.
///
/// ```
/// use bevy_app::prelude::*;
/// use bevy_ecs::prelude::*;
/// use bevy_frame_memory::prelude::*;
///
/// #[derive(Component)]
/// struct Samples([u32; 3]);
///
/// fn find_loud(frame: Res<FrameMemory>, mut sources: ParQuery<(Entity, &Samples)>) {
///     let loud = frame.par_list();
///     sources.par_for_each_scoped(&frame, |tmp, (entity, samples)| {
///         let sorted = tmp.alloc_slice_copy(&samples.0);
///         sorted.sort_unstable();
///         if sorted[1] > 50 {
///             loud.push(entity);
///         }
///     });
///     assert_eq!(loud.into_vec(frame.local()).len(), 1);
/// }
///
/// let mut app = App::new();
/// app.add_plugins((FrameMemoryPlugin::default(), SerialExecutorPlugin::default()))
///     .add_systems(Update, find_loud);
/// app.world_mut().spawn_batch([Samples([90, 0, 60]), Samples([90, 0, 10])]);
/// app.update();
/// ```
pub struct ParQuery<'w, 's, D: IterQueryData, F: QueryFilter = ()> {
    /// Never lent out as `&mut`: the caller could swap in another query, and `rows` would then
    /// alias the one that was taken out.
    query: Query<'w, 's, D, F>,
    rows: Rows<'w, 's, D, F>,
}

/// What it takes to fetch any of the query's items.
struct Rows<'w, 's, D: IterQueryData, F: QueryFilter> {
    world: UnsafeWorldCell<'w>,
    state: &'s (QueryState<D, F>, D::State, F::State),
    last_run: Tick,
    this_run: Tick,
}

impl<'s, D: IterQueryData, F: QueryFilter> ParQuery<'_, 's, D, F> {
    /// Calls `body` with each item, on all of rayon's threads, in no particular order.
    #[inline]
    pub fn par_for_each<'a>(&'a mut self, body: impl Fn(D::Item<'a, 's>) + Sync) {
        self.in_batches(|| &body);
    }

    /// As [`par_for_each`](Self::par_for_each), and gives `body` a [scope](Arena::scope) of its
    /// thread's arena. What it allocates there is released after each item.
    #[inline]
    pub fn par_for_each_scoped<'a>(
        &'a mut self,
        arenas: &FrameArenas,
        body: impl Fn(&Arena, D::Item<'a, 's>) + Sync,
    ) {
        self.in_batches(|| {
            let (arena, body) = (arenas.local(), &body);
            move |item| arena.scope(|tmp| body(tmp, item))
        });
    }

    /// The query, for its methods that give mutable items.
    pub fn query_mut(&mut self) -> Query<'_, 's, D, F> {
        self.query.reborrow()
    }

    /// Splits the rows evenly, and gives each batch's items to a closure that `start` makes.
    #[inline]
    fn in_batches<'a, B: FnMut(D::Item<'a, 's>)>(&'a mut self, start: impl Fn() -> B + Sync) {
        let rows: &'a Rows<'_, 's, D, F> = &self.rows;
        let len: usize = rows.archetypes().map(|found| found.len() as usize).sum();
        let batch = len.div_ceil(rayon::current_num_threads() * BATCHES_PER_THREAD);
        let firsts = (0..len).into_par_iter().step_by(batch.max(1));
        firsts.for_each(|first| {
            // SAFETY: the batches do not overlap, and `self` is borrowed mutably for `'a`.
            unsafe { rows.for_each(first..first.saturating_add(batch), start()) };
        });
    }
}

impl<'s, D: IterQueryData, F: QueryFilter> Rows<'_, 's, D, F> {
    fn archetypes(&self) -> impl Iterator<Item = &Archetype> {
        let archetypes = self.world.archetypes();
        (self.state.0.matched_archetypes())
            .map(|id| &archetypes[id])
            .filter(|archetype| !archetype.is_empty())
    }

    /// Visits a range of the matching entities, which are numbered consecutively across archetypes.
    ///
    /// # Safety
    ///
    /// Nothing else fetches these entities through this query during `'a`.
    #[inline]
    unsafe fn for_each<'a>(&'a self, range: Range<usize>, mut body: impl FnMut(D::Item<'a, 's>)) {
        let (_, data, filter) = self.state;
        // SAFETY: the states are this world's, and the system has declared the query's access.
        let (mut fetch, mut test, tables) = unsafe {
            (
                D::init_fetch(self.world, data, self.last_run, self.this_run),
                F::init_fetch(self.world, filter, self.last_run, self.this_run),
                &self.world.storages().tables,
            )
        };
        let mut passed = 0;
        for archetype in self.archetypes() {
            let len = archetype.len() as usize;
            let own = range.start.saturating_sub(passed)..(range.end - passed).min(len);
            if !own.is_empty() {
                let table = &tables[archetype.table_id()];
                // SAFETY: the archetype matches the query, and this is its table.
                unsafe {
                    D::set_archetype(&mut fetch, data, archetype, table);
                    F::set_archetype(&mut test, filter, archetype, table);
                }
                let mut visit = |entity, row| {
                    // SAFETY: the entity is at this row of that table. It is fetched once, and
                    // `IterQueryData` guarantees that the items of different entities do not alias.
                    let item = unsafe {
                        F::filter_fetch(filter, &mut test, entity, row)
                            .then(|| D::fetch(data, &mut fetch, entity, row))
                    };
                    item.flatten().map(&mut body);
                };
                if table.entities().len() == len {
                    // The archetype has the table to itself, so walk the rows in order, which the
                    // compiler can vectorise.
                    for (&entity, row) in table.entities()[own.clone()].iter().zip(own) {
                        // SAFETY: a table has fewer than `u32::MAX` rows.
                        let row = unsafe { (row as u32).try_into().unwrap_unchecked() };
                        visit(entity, TableRow::new(row));
                    }
                } else {
                    for entity in &archetype.entities()[own] {
                        visit(entity.id(), entity.table_row());
                    }
                }
            }
            passed += len;
            if passed >= range.end {
                break;
            }
        }
    }
}

// SAFETY: it declares the access of `Query<D, F>`, and fetches only what that query would.
// That relies on `init_state` giving the same access each time that it is called on one world.
unsafe impl<D: IterQueryData + 'static, F: QueryFilter + 'static> SystemParam
    for ParQuery<'_, '_, D, F>
{
    /// `QueryState` keeps its fetch and filter states private, so this has a second copy of each.
    type State = (QueryState<D, F>, D::State, F::State);
    type Item<'w, 's> = ParQuery<'w, 's, D, F>;

    fn init_state(world: &mut World) -> Self::State {
        let query = <Query<D, F>>::init_state(world);
        (query, D::init_state(world), F::init_state(world))
    }

    fn init_access(
        state: &Self::State,
        meta: &mut SystemMeta,
        access: &mut SystemAccess,
        world: &mut World,
    ) {
        <Query<D, F>>::init_access(&state.0, meta, access, world);
    }

    #[inline]
    unsafe fn get_param<'w, 's>(
        state: &'s mut Self::State,
        meta: &SystemMeta,
        world: UnsafeWorldCell<'w>,
        this_run: Tick,
    ) -> Result<Self::Item<'w, 's>, SystemParamValidationError> {
        state.0.update_archetypes_unsafe_world_cell(world);
        D::update_archetypes(&mut state.1, world);
        F::update_archetypes(&mut state.2, world);
        let state = &*state;
        // SAFETY: the caller's promise: this is the state's world, with the access declared above.
        unsafe {
            let last_run = SystemChangeTick::get_param(&mut (), meta, world, this_run)?.last_run();
            Ok(ParQuery {
                query: (state.0).query_unchecked_manual_with_ticks(world, last_run, this_run),
                rows: Rows {
                    world,
                    state,
                    last_run,
                    this_run,
                },
            })
        }
    }
}

// SAFETY: the query only reads.
unsafe impl<D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static> ReadOnlySystemParam
    for ParQuery<'_, '_, D, F>
{
}

impl<'w, 's, D: IterQueryData, F: QueryFilter> Deref for ParQuery<'w, 's, D, F> {
    type Target = Query<'w, 's, D, F>;

    fn deref(&self) -> &Self::Target {
        &self.query
    }
}

impl<D: IterQueryData, F: QueryFilter> fmt::Debug for ParQuery<'_, '_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ParQuery").field(&self.query).finish()
    }
}
