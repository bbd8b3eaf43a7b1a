//! A wrapper that charges a system's or run condition's allocations to an account, and forwards
//! everything else.
#![expect(unsafe_code, reason = "forwards `System::run_unsafe`")]

use std::{any::TypeId, mem};

use bevy_ecs::{
    change_detection::{CheckChangeTicks, Tick},
    prelude::*,
    query::FilteredAccess,
    schedule::{ConditionWithAccess, InternedSystemSet, SystemWithAccess, Systems},
    system::{
        RunSystemError, SystemAccess, SystemIn, SystemParamValidationError, SystemStateFlags,
    },
    world::{DeferredWorld, unsafe_world_cell::UnsafeWorldCell},
};
use bevy_utils::DebugName;
use frame_telemetry::Account;

use super::{
    hotpatching,
    makers::{self, Watcher},
    queued::{self, Finally},
};

/// Wraps a system in place, keeping its state and its access.
pub(super) fn wrap_system(
    slot: &mut SystemWithAccess,
    account: &'static Account,
    world: &mut World,
) {
    let inner = mem::replace(slot, SystemWithAccess::new(Box::new(ApplyDeferred)));
    let charged = Charged {
        carried_access: Some(inner.access().clone()),
        has_deferred_world: has_deferred_world(inner.access()),
        is_exclusive: inner.access().is_exclusive(),
        watchers: makers::watchers_of(inner.access(), world),
        inner: Box::new(inner),
        account,
    };
    // `SystemWithAccess::new` declares no access, which would let a multi-threaded executor run
    // conflicting systems at once. Only `Systems::initialize` can set it.
    let mut scratch = Systems::default();
    let key = scratch.insert(Box::new(charged), Vec::new());
    scratch.initialize(world);
    mem::swap(slot, scratch.get_mut(key).expect("it was just inserted"));
}

/// Wraps a run condition, keeping its state and its access.
pub(super) fn wrap_condition(
    old: ConditionWithAccess,
    account: &'static Account,
) -> ConditionWithAccess {
    ConditionWithAccess {
        condition: Box::new(Charged {
            inner: old.condition,
            account,
            carried_access: None,
            has_deferred_world: false,
            is_exclusive: false,
            watchers: Vec::new(),
        }),
        access: old.access,
    }
}

/// Whether the access includes what `DeferredWorld` declares: to write everything, unfiltered.
fn has_deferred_world(access: &SystemAccess) -> bool {
    let mut everything = FilteredAccess::default();
    everything.write_all();
    matches!(access, SystemAccess::Shared(set) if set.filtered_accesses().contains(&everything))
}

/// Bevy checks a system's parameters inside its run, and gives an error if it could not start.
fn has_started<T>(result: &Result<T, RunSystemError>) -> bool {
    match result {
        Ok(_) => true,
        Err(RunSystemError::Skipped(_)) => false,
        Err(RunSystemError::Failed(error)) => {
            error.downcast_ref::<SystemParamValidationError>().is_none()
        }
    }
}

struct Charged<S: ?Sized> {
    inner: Box<S>,
    account: &'static Account,
    /// What the first `initialize` returns, so that `inner` is not initialised a second time.
    carried_access: Option<SystemAccess>,
    has_deferred_world: bool,
    is_exclusive: bool,
    watchers: Vec<Watcher>,
}

impl<S: System<In = ()> + ?Sized> System for Charged<S> {
    type In = ();
    type Out = S::Out;

    unsafe fn run_unsafe(
        &mut self,
        input: SystemIn<'_, Self>,
        world: UnsafeWorldCell,
    ) -> Result<Self::Out, RunSystemError> {
        let _end = self.has_deferred_world.then(|| {
            // SAFETY: we declare the access that a `DeferredWorld` needs, and `inner` has not
            // begun.
            queued::begin(unsafe { world.into_deferred() }, self.account);
            // SAFETY: the same, and this runs once `inner` has returned.
            Finally(move || queued::end(unsafe { world.into_deferred() }))
        });
        let name = Some(self.account.name());
        let _hand_back = self.is_exclusive.then(|| {
            // SAFETY: we declare access to the whole world, and `inner` has not begun.
            let outer = makers::hand_over(unsafe { world.world_mut() }, name);
            // SAFETY: the same, and this runs once `inner` has returned.
            Finally(move || _ = makers::hand_over(unsafe { world.world_mut() }, outer))
        });
        // SAFETY: we declare that we write to each watched resource, and `inner` is not running.
        let tell = |maker| (self.watchers.iter()).for_each(|it| unsafe { it.tell(world, maker) });
        tell(None);
        // SAFETY: we declare the access and flags of `inner`, so our caller's guarantees are the
        // ones that `inner` requires.
        let run = || unsafe { self.inner.run_unsafe(input, world) };
        let result = self.account.attempt(run, has_started);
        tell(name);
        result
    }

    fn apply_deferred(&mut self, world: &mut World) {
        if self.inner.has_deferred() {
            let outer = makers::hand_over(world, Some(self.account.name()));
            self.account.charge(|| self.inner.apply_deferred(world));
            makers::hand_over(world, outer);
            return;
        }
        // Bevy calls this for every system, and an empty zone for each would fill Tracy's timeline.
        let _zone = self.account.enter();
        self.inner.apply_deferred(world);
    }

    fn queue_deferred(&mut self, world: DeferredWorld) {
        self.account.charge(|| self.inner.queue_deferred(world));
    }

    fn initialize(&mut self, world: &mut World) -> SystemAccess {
        let carried = self.carried_access.take();
        carried.unwrap_or_else(|| self.inner.initialize(world))
    }

    fn name(&self) -> DebugName {
        self.inner.name()
    }

    fn system_type(&self) -> TypeId {
        self.inner.system_type()
    }

    fn flags(&self) -> SystemStateFlags {
        self.inner.flags()
    }

    hotpatching::if_hotpatching! {
        fn refresh_hotpatch(&mut self) {
            self.inner.refresh_hotpatch();
        }
    }

    fn check_change_tick(&mut self, check: CheckChangeTicks) {
        self.inner.check_change_tick(check);
    }

    fn default_system_sets(&self) -> Vec<InternedSystemSet> {
        self.inner.default_system_sets()
    }

    fn get_last_run(&self) -> Tick {
        self.inner.get_last_run()
    }

    fn set_last_run(&mut self, last_run: Tick) {
        self.inner.set_last_run(last_run);
    }
}

// SAFETY: `inner` is read-only, and charging does not touch the world.
unsafe impl<S: ReadOnlySystem<In = ()> + ?Sized> ReadOnlySystem for Charged<S> {}
