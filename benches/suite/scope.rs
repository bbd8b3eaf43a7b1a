//! Opening a scope, allocating in it, and ending it.

use std::hint::black_box;

use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use frame_memory::Arena;

use crate::contenders::{BumpScope, Contender, DOWN, OURS, SCOPE_DOWN, SCOPE_UP, UP, barrier};

const SCOPES: usize = 2000;

pub fn table() -> Table {
    let peers = &[SCOPE_UP, SCOPE_DOWN];
    Table {
        title: "Scope",
        operation: "scope",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            Row::new("four `u64`s", SCOPES)
                .with(OURS, ours)
                .with(SCOPE_UP, bump_scope::<UP>)
                .with(SCOPE_DOWN, bump_scope::<DOWN>),
        ],
        comparisons: vec![
            Comparison::ratio(Instructions, "bump-scope", peers)
                .at_most(1.15)
                .gated(),
            Comparison::ratio(Nanoseconds, "bump-scope", peers),
        ],
    }
}

/// No peer allows this, so it is set beside the same allocation from the scope itself.
pub fn outer_table() -> Table {
    const OUTER: &str = "from the outer arena";
    const INNER: &str = "from the scope";
    fn work<const FROM_OUTER: bool>(meter: Meter) {
        frames(meter, |arena: &mut Arena, value| {
            arena.scope(|tmp| {
                black_box(tmp.alloc(value));
                black_box(if FROM_OUTER { &*arena } else { tmp }.alloc(value));
            });
        });
    }
    Table {
        title: "Outer allocation inside a scope",
        operation: "scope",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            Row::new("one `u64` from the scope, then one more", SCOPES)
                .with(OUTER, work::<true>)
                .with(INNER, work::<false>),
        ],
        comparisons: vec![Comparison::extra("one from the scope", &[INNER]).gated()],
    }
}

fn frames<C: Contender>(meter: Meter, scope: impl Fn(&mut C, u64)) {
    meter.measure(C::prepared(), |contender| {
        for value in 0..SCOPES as u64 {
            barrier();
            scope(contender, value);
        }
        contender.reset();
    });
}

#[inline(always)]
fn four_times<T>(allocate: impl Fn() -> T) {
    black_box(allocate());
    black_box(allocate());
    black_box(allocate());
    black_box(allocate());
}

fn ours(meter: Meter) {
    frames(meter, |arena: &mut Arena, value| {
        arena.scope(|tmp| {
            four_times(
                #[inline(always)]
                || tmp.alloc(value),
            )
        });
    });
}

fn bump_scope<const DIRECTION: bool>(meter: Meter) {
    frames(meter, |bump: &mut BumpScope<DIRECTION>, value| {
        bump.scoped(|tmp| {
            four_times(
                #[inline(always)]
                || tmp.alloc(value).into_mut(),
            )
        });
    });
}
