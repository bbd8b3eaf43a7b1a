use std::{error::Error, fmt};

use super::{
    Region, Side, ledger::Ledger, memory::Memory, placement::Axis, shared::Shared, stack::Stack,
};

/// The settings of a [`Region`].
///
/// ```
/// use streaming_budget::Region;
///
/// let (level, form) = Region::builder()
///     .names("level", "form")
///     .minimums(0, 256 << 10)
///     .build(1 << 20)?
///     .split();
/// assert_eq!(level.available_bytes(), 768 << 10);
/// assert_eq!(form.available_bytes(), 1 << 20);
/// # Ok::<(), streaming_budget::BuildError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RegionBuilder {
    bottom_name: &'static str,
    top_name: &'static str,
    bottom_minimum: usize,
    top_minimum: usize,
    max_blocks: usize,
}

impl Default for RegionBuilder {
    fn default() -> Self {
        Self {
            bottom_name: "bottom",
            top_name: "top",
            bottom_minimum: 0,
            top_minimum: 0,
            max_blocks: 4096,
        }
    }
}

impl RegionBuilder {
    /// Names the heads, for errors and profilers. The defaults are `"bottom"` and `"top"`.
    pub fn names(mut self, bottom: &'static str, top: &'static str) -> Self {
        (self.bottom_name, self.top_name) = (bottom, top);
        self
    }

    /// Guarantees that each head can always hold this many bytes, padding included, whatever the
    /// other one takes. The defaults are 0.
    pub fn minimums(mut self, bottom_bytes: usize, top_bytes: usize) -> Self {
        (self.bottom_minimum, self.top_minimum) = (bottom_bytes, top_bytes);
        self
    }

    /// Sizes the side table: the most live blocks that each head can have. The default is 4,096.
    /// A residency adds its own items to this.
    ///
    /// The table is made up front, outside the region, at about 250 bytes a block.
    pub fn max_blocks(mut self, per_head: usize) -> Self {
        self.max_blocks = per_head;
        self
    }

    /// Makes a region of `capacity` bytes: zeroed, pre-faulted and aligned to 4,096.
    ///
    /// # Errors
    ///
    /// If the minimums exceed the capacity, or the system cannot provide the memory.
    pub fn build(self, capacity: usize) -> Result<Region, BuildError> {
        self.check_minimums(capacity)?;
        let memory = Memory::allocate(capacity).ok_or(BuildError::OutOfMemory { capacity })?;
        self.finish(memory)
    }

    /// Makes a region over all of `memory`, such as a `Vec<u8>`, a `&'static mut [u8]`, a writable
    /// mapping or a [`Block`](super::Block) of another region. It is dropped with the region.
    ///
    /// The memory is neither cleared nor pre-faulted. It may have any alignment; blocks are aligned
    /// by address, so an odd start costs some padding.
    ///
    /// # Errors
    ///
    /// If the minimums exceed the memory's length, or the side table cannot be allocated.
    pub fn build_over(
        self,
        memory: impl AsMut<[u8]> + Send + 'static,
    ) -> Result<Region, BuildError> {
        let memory = Memory::adopt(memory);
        self.check_minimums(memory.len())?;
        self.finish(memory)
    }

    fn check_minimums(&self, capacity: usize) -> Result<(), BuildError> {
        match self.bottom_minimum.checked_add(self.top_minimum) {
            Some(sum) if sum <= capacity => Ok(()),
            _ => Err(BuildError::MinimumsExceedCapacity {
                bottom_bytes: self.bottom_minimum,
                top_bytes: self.top_minimum,
                capacity,
            }),
        }
    }

    fn finish(self, memory: Memory) -> Result<Region, BuildError> {
        let max_blocks = self.max_blocks;
        let too_large = BuildError::SideTableTooLarge { max_blocks };
        let stack = |side, name, minimum| {
            let axis = Axis::new(side, memory.start().addr().get(), memory.len());
            Stack::new(axis, name, minimum, max_blocks).ok_or(too_large)
        };
        let ledger = Ledger::new(
            stack(Side::Bottom, self.bottom_name, self.bottom_minimum)?,
            stack(Side::Top, self.top_name, self.top_minimum)?,
        );
        let mut lent = Vec::new();
        (lent.try_reserve_exact(max_blocks.saturating_mul(2))).map_err(|_| too_large)?;
        Ok(Region {
            shared: Shared::new(memory, ledger, lent),
        })
    }
}

/// Why a [`RegionBuilder`] or a [`ResidencyBuilder`](crate::ResidencyBuilder) could not build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildError {
    /// The two heads' minimums add up to more than the region.
    #[non_exhaustive]
    MinimumsExceedCapacity {
        /// The bottom head's minimum.
        bottom_bytes: usize,
        /// The top head's minimum.
        top_bytes: usize,
        /// The region's size in bytes.
        capacity: usize,
    },
    /// The system could not provide the region's memory.
    #[non_exhaustive]
    OutOfMemory {
        /// The region's size in bytes.
        capacity: usize,
    },
    /// The system could not provide the side table's memory.
    #[non_exhaustive]
    SideTableTooLarge {
        /// The blocks asked for, for each head.
        max_blocks: usize,
    },
    /// The system could not provide a residency's table of items.
    #[non_exhaustive]
    ItemTableTooLarge {
        /// The items asked for.
        max_items: usize,
    },
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MinimumsExceedCapacity {
                bottom_bytes,
                top_bytes,
                capacity,
            } => write!(
                f,
                "minimums of {bottom_bytes} and {top_bytes} bytes do not fit in a region of \
                 {capacity} bytes"
            ),
            Self::OutOfMemory { capacity } => {
                write!(f, "cannot allocate a region of {capacity} bytes")
            }
            Self::SideTableTooLarge { max_blocks } => {
                write!(f, "cannot allocate a side table for {max_blocks} blocks")
            }
            Self::ItemTableTooLarge { max_items } => {
                write!(f, "cannot allocate a table for {max_items} items")
            }
        }
    }
}

impl Error for BuildError {}
