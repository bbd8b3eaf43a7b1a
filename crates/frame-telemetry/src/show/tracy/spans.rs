//! Each thread's open zones in Tracy, which can end only the innermost. Ours end in any order.

use std::{
    cell::{Cell, RefCell},
    mem::ManuallyDrop,
};

use arrayvec::ArrayVec;
use tracy_client::Client;

use super::ffi::{Location, Span};

/// Outermost first. A zone that is nested deeper is not shown.
type Stack = ArrayVec<(SpanId, &'static Location, Span), 128>;

thread_local! {
    /// It has no destructor, so it lasts as long as any zone of its thread.
    static OPEN: RefCell<ManuallyDrop<Stack>> =
        const { RefCell::new(ManuallyDrop::new(Stack::new_const())) };
    static BEGUN: Cell<u64> = const { Cell::new(0) };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SpanId(u64);

pub(super) fn begin(client: &Client, location: &'static Location) -> Option<SpanId> {
    let id = SpanId(BEGUN.replace(BEGUN.get() + 1));
    OPEN.with_borrow_mut(|open| {
        (!open.is_full()).then(|| open.push((id, location, Span::begin(client, location))))
    })?;
    Some(id)
}

/// Any zones within it end first, and begin again after it.
pub(super) fn end(id: SpanId, text: &str) {
    OPEN.with_borrow_mut(|open| {
        let mut inner = ArrayVec::<_, 128>::new();
        while let Some((own, location, span)) = open.pop() {
            if own == id {
                span.end(text);
                break;
            }
            span.end("");
            inner.push((own, location));
        }
        if let Some(client) = Client::running() {
            let again = inner.into_iter().rev();
            open.extend(again.map(|(id, location)| (id, location, Span::begin(&client, location))));
        }
    });
}
