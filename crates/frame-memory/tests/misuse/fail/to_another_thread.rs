use frame_memory::{ArenaVec, FrameArenas, Lease};

// `Send` under another name, so that the errors do not list the crate's private fields.
trait CrossesThreads {}
#[diagnostic::do_not_recommend]
impl<T: Send> CrossesThreads for T {}

fn send(_: impl CrossesThreads) {}

fn a_workers_arena(arenas: &FrameArenas) {
    send(arenas.local());
}

fn a_vector(vec: ArenaVec<'_, u32>) {
    send(vec);
}

fn a_shared_lease(lease: &Lease<'_>) {
    send(lease);
}

fn main() {}
