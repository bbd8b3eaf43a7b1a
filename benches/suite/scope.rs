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
            Comparison::ratio(Instructions, "the better bump-scope", peers).gated(),
            Comparison::ratio(Instructions, SCOPE_UP, &[SCOPE_UP]),
            Comparison::ratio(Nanoseconds, "the better bump-scope", peers),
        ],
    }
}

/// What leaves the inline path, beside a scope that makes the same two allocations and does not.
pub fn slow_paths_table() -> Table {
    const INLINE: &str = "both from the scope";
    let inline = |meter| {
        frames(meter, |arena: &mut Arena, value| {
            arena.scope(|tmp| {
                black_box(tmp.alloc(value));
                black_box(tmp.alloc(value));
            });
        });
    };
    let outer = |meter| {
        frames(meter, |arena: &mut Arena, value| {
            arena.scope(|tmp| {
                black_box(tmp.alloc(value));
                black_box(arena.alloc(value));
            });
        });
    };
    let new_peak = |meter| {
        frames(meter, |arena: &mut Arena, value| {
            black_box(arena.alloc(value));
            arena.scope(|tmp| _ = black_box(tmp.alloc(value)));
        });
    };
    let pinning = |meter| {
        frames(meter, |arena: &mut Arena, value| {
            if value == 0 {
                pin(arena);
            }
            arena.scope(|tmp| {
                black_box(tmp.alloc(value));
                black_box(arena.alloc(value));
            });
        });
    };
    let row = |name| Row::new(name, SCOPES);
    Table {
        title: "Scope: slow paths",
        operation: "scope and two `u64`s",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            row("one kept from before the scope, so each sets a new peak")
                .with(OURS, new_peak)
                .with(INLINE, inline),
            row("one from the outer arena, inside the scope")
                .with(OURS, outer)
                .with(INLINE, inline),
            row("the same, into bytes that an earlier one pinned")
                .with(OURS, pinning)
                .with(INLINE, inline),
        ],
        comparisons: vec![Comparison::extra("the inline path", &[INLINE]).gated()],
    }
}

/// Leaves `arena` a hole with room for a frame's values.
#[inline(never)]
fn pin(arena: &Arena) {
    arena.scope(|tmp| {
        black_box(tmp.alloc_uninit::<[u64; SCOPES]>());
        tmp.scope(|inner| {
            black_box(inner.alloc(0u8));
            black_box(tmp.alloc_uninit::<[u64; SCOPES]>());
        });
        black_box(arena.alloc(0u64));
    });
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
