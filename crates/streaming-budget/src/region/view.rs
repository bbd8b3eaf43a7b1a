//! Typed views of a block.

use std::{error::Error, fmt};

use bytemuck::{AnyBitPattern, Pod};

use super::Block;

impl Block {
    /// The whole block as a slice of `T`. For part of one, use [`bytemuck`] on a sub-slice.
    ///
    /// ```
    /// let (level, _) = streaming_budget::Region::with_capacity(1024).split();
    /// let mut block = level.try_alloc(24)?;
    /// block.view_mut::<[f32; 3]>()?[1] = [1.0, 2.0, 3.0];
    /// assert_eq!(block.view::<f32>()?[3..], [1.0, 2.0, 3.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the block is not a whole number of `T`s, or was taken with less alignment than `T` needs.
    pub fn view<T: AnyBitPattern>(&self) -> Result<&[T], ViewError> {
        self.check_view::<T>()?;
        Ok(bytemuck::cast_slice(self))
    }

    /// The whole block as a mutable slice of `T`.
    ///
    /// # Errors
    ///
    /// As for [`view`](Self::view).
    pub fn view_mut<T: Pod>(&mut self) -> Result<&mut [T], ViewError> {
        self.check_view::<T>()?;
        Ok(bytemuck::cast_slice_mut(self))
    }

    /// Checks the alignment that was requested, not the address, so that a view never works only
    /// because of where the block happens to lie.
    fn check_view<T>(&self) -> Result<(), ViewError> {
        let block = self.info();
        if block.align < align_of::<T>() {
            Err(ViewError::Misaligned {
                block_align: block.align,
                item_align: align_of::<T>(),
            })
        } else if !block.len.is_multiple_of(size_of::<T>()) {
            Err(ViewError::PartialItem {
                block_len: block.len,
                item_size: size_of::<T>(),
            })
        } else {
            Ok(())
        }
    }
}

/// Why a block cannot be [viewed](Block::view) as a slice of some type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ViewError {
    /// The block was taken with less alignment than the type needs.
    #[non_exhaustive]
    Misaligned {
        /// The block's alignment.
        block_align: usize,
        /// The type's alignment.
        item_align: usize,
    },
    /// The block's length is not a multiple of the type's size.
    #[non_exhaustive]
    PartialItem {
        /// The block's length in bytes.
        block_len: usize,
        /// The type's size in bytes.
        item_size: usize,
    },
}

impl fmt::Display for ViewError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Misaligned {
                block_align,
                item_align,
            } => write!(
                f,
                "the block is aligned to {block_align} bytes, but its items need {item_align}"
            ),
            Self::PartialItem {
                block_len,
                item_size,
            } => write!(
                f,
                "a block of {block_len} bytes is not a whole number of {item_size}-byte items"
            ),
        }
    }
}

impl Error for ViewError {}
