//! Where a shader finds the arena, and the WGSL that allocates from it.

use wgpu::{BindGroupLayoutEntry, BindingType, BufferBindingType, ShaderStages};

/// The two neighbouring bindings that an arena takes in one of your bind groups: its counters, and
/// then its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArenaBinding {
    group: u32,
    first: u32,
}

impl ArenaBinding {
    /// Bindings `first` and `first + 1` of bind group `group`.
    #[must_use]
    pub const fn new(group: u32, first: u32) -> Self {
        Self { group, first }
    }

    /// The WGSL to append to a shader that allocates. Every name in it starts with `arena`.
    ///
    /// | WGSL | Meaning |
    /// |---|---|
    /// | `arena_alloc(size: u32, align: u32) -> ArenaBlock` | Takes `size` bytes at a multiple of `align`. It is refused if it does not fit, or if `align` is not a power of two |
    /// | `ArenaBlock { ok: bool, offset: u32, size: u32 }` | Bytes of [the buffer](crate::GpuArena::buffer). A refused block is not `ok`, and is empty |
    /// | `arena_store(block, index: u32, value: u32)` | Writes one 4-byte word of a block, and nothing outside it |
    /// | `arena_load(block, index: u32) -> u32` | Reads one, or gives 0 outside the block |
    /// | `arena_words: array<u32>` | The whole buffer, for access that you check yourself |
    ///
    /// A new block holds whatever an earlier frame left there. Use `bitcast` for floats.
    #[must_use]
    pub fn wgsl(self) -> String {
        let ([state, words], group) = (self.numbers(), self.group);
        format!(
            "\n@group({group}) @binding({state}) var<storage, read_write> arena_state: ArenaState;\n\
             @group({group}) @binding({words}) var<storage, read_write> arena_words: array<u32>;\n\n{}",
            include_str!("arena.wgsl")
        )
    }

    /// The entries for a bind group layout of your own. `stages` are those that allocate; the
    /// vertex stage needs [`wgpu::Features::VERTEX_WRITABLE_STORAGE`].
    #[must_use]
    pub fn layout_entries(self, stages: ShaderStages) -> [BindGroupLayoutEntry; 2] {
        self.numbers().map(|binding| BindGroupLayoutEntry {
            binding,
            visibility: stages,
            ty: BindingType::Buffer {
                ty: BufferBindingType::Storage { read_only: false },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        })
    }

    pub(crate) fn numbers(self) -> [u32; 2] {
        [self.first, self.first.saturating_add(1)]
    }
}
