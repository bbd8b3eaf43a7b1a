// The frame's GPU arena. Its counters hold 4-byte words, which leaves a u32 room for the head to
// pass the end of the largest arena without wrapping.

struct ArenaState {
    // Every request is rounded up to this many words, a power of two.
    granule: u32,
    // Read by the CPU alone.
    marks: array<u32, 2>,
    // The words in the arena's current buffer. A bind group that was kept past growth has fewer.
    capacity: u32,
    head: atomic<u32>,
    // One more than the head's last value inside the arena, or 0 if it has not passed the end.
    closed_at: atomic<u32>,
    // The words refused, and then the requests refused, each as a low and a high half.
    refused: array<atomic<u32>, 4>,
}

struct ArenaBlock {
    // False if the request was refused. The block then has no bytes.
    ok: bool,
    // In bytes, from the start of the arena's buffer.
    offset: u32,
    // The bytes asked for, rounded up to a multiple of 4.
    size: u32,
}

// A request of up to this many words adds to the head first, and checks afterwards. The head can
// then pass the end by this much for each thread that is between its addition and its correction.
// It would take over three million such threads at one instant to wrap it.
const ARENA_LARGEST_ADDITION = 1024u;

// Takes `size` bytes at a multiple of `align`, which is a power of two.
fn arena_alloc(size: u32, align: u32) -> ArenaBlock {
    if countOneBits(align) != 1u {
        return arena_refuse(0u);
    }
    if size == 0u {
        return ArenaBlock(true, 0u, 0u);
    }
    let granule = arena_state.granule;
    let words = (size - 1u) / 4u + 1u;
    let step = max(align / 4u, granule);
    // Taking the most padding that any position could need makes the cost independent of the
    // order of the threads, and so makes a frame's total exact.
    let cost = arena_round_up(words, granule) + (step - granule);
    let capacity = arrayLength(&arena_words);

    var start = 0u;
    var taken = false;
    if cost <= ARENA_LARGEST_ADDITION && capacity == arena_state.capacity {
        start = atomicAdd(&arena_state.head, cost);
        taken = start <= capacity && cost <= capacity - start;
        if !taken {
            // Subtracting the cost again could hand out the same bytes twice. Instead the head
            // stays just past the end, so exactly one thread sees it cross.
            atomicMin(&arena_state.head, capacity + 1u);
            if start <= capacity {
                atomicStore(&arena_state.closed_at, start + 1u);
            }
        }
    } else {
        // Check before adding. A few large additions could wrap the head. And with a bind group from before
        // growth, the `atomicMin` above would pull the head back over blocks that are in use.
        start = atomicLoad(&arena_state.head);
        // A failed swap finds a higher head, except by rare chance. In a fragment shader's helper
        // invocation it may fail for ever, so failures of that kind are limited.
        var stalls = 0u;
        while !taken && stalls < 256u && start <= capacity && cost <= capacity - start {
            let swap = atomicCompareExchangeWeak(&arena_state.head, start, start + cost);
            stalls = select(stalls + 1u, 0u, swap.old_value > start);
            start = swap.old_value;
            taken = swap.exchanged;
        }
    }
    if !taken {
        return arena_refuse(cost);
    }
    return ArenaBlock(true, arena_round_up(start, step) * 4u, words * 4u);
}

// Writes word `index` of a block. Past the block's end, or in a refused block, it does nothing.
fn arena_store(block: ArenaBlock, index: u32, value: u32) {
    if index < block.size / 4u {
        arena_words[block.offset / 4u + index] = value;
    }
}

// Reads word `index` of a block. Past the block's end, or in a refused block, it gives 0.
fn arena_load(block: ArenaBlock, index: u32) -> u32 {
    if index < block.size / 4u {
        return arena_words[block.offset / 4u + index];
    }
    return 0u;
}

fn arena_round_up(words: u32, power_of_two: u32) -> u32 {
    return (words + (power_of_two - 1u)) & ~(power_of_two - 1u);
}

fn arena_refuse(cost: u32) -> ArenaBlock {
    arena_add_wide(0u, cost);
    arena_add_wide(2u, 1u);
    return ArenaBlock(false, 0u, 0u);
}

// Adds to a 64-bit total. The one thread whose addition wraps the low half carries it.
fn arena_add_wide(low: u32, amount: u32) {
    if atomicAdd(&arena_state.refused[low], amount) > ~amount {
        atomicAdd(&arena_state.refused[low + 1u], 1u);
    }
}
