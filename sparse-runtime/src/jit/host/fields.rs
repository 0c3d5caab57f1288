//! Reads and writes an [`Operand`] whose types and rank are known only at run time, given its address.

use crate::buffer::Buffer;
use crate::support::operand::{Structure, nest};
use crate::support::partials::Block;
use crate::support::{Array, Operand};
use crate::tensor::{Description, Layout, LevelArrays, Pattern};
use sparse_core::llvm::abi::{self, Field, Word};
use sparse_core::loops::Part;
use std::mem::offset_of;
use std::slice;

const _: () = {
    type Sample = Operand<u8, u16, 3>;
    let positions = Field::Start(Part::Positions(0));
    let coordinates = Field::Start(Part::Coordinates(0));
    assert!(offset_of!(Sample, values) == Field::Start(Part::Values).offset(3));
    assert!(offset_of!(Sample, flags) == Field::Start(Part::Flags).offset(3));
    assert!(offset_of!(Sample, base) == Field::Base.offset(3) && offset_of!(Sample, levels) == Field::Levels.offset(3));
    assert!(
        offset_of!(Sample, shape) == Field::Size(0).offset(3)
            && offset_of!(Sample, strides) == Field::Stride(0).offset(3)
    );
    assert!(
        offset_of!(Sample, positions) == positions.offset(3)
            && offset_of!(Sample, coordinates) == coordinates.offset(3)
    );
    assert!(offset_of!(Sample, fill) == Field::Fill.offset(3));
};

/// It points into an argument or into the stack of compiled code, and lasts no longer than the call.
#[derive(Clone, Copy)]
pub struct Fields {
    start: *mut u8,
    rank: usize,
}

impl Fields {
    pub fn new(start: *mut u8, rank: usize) -> Self {
        Self { start, rank }
    }

    fn at<X>(self, field: Field) -> *mut X {
        self.start.wrapping_add(field.offset(self.rank)).cast()
    }

    /// One item for each dimension, from `first`.
    ///
    /// # Safety
    /// The fields have been written, and are not written while the slice lives. They hold `X` there.
    unsafe fn each<'a, X>(self, first: Field) -> &'a [X] {
        // SAFETY: as the caller promises.
        unsafe { slice::from_raw_parts(self.at(first), self.rank) }
    }

    /// # Safety
    /// The fields have been written, and are not written while the slice lives.
    pub unsafe fn shape<'a>(self) -> &'a [usize] {
        // SAFETY: as the caller promises.
        unsafe { self.each(Field::Size(0)) }
    }

    /// # Safety
    /// As for [`shape`](Self::shape), and `T` is the element type.
    pub unsafe fn block<'a, T>(self) -> Block<'a, T> {
        // SAFETY: as the caller promises.
        unsafe {
            let values = self.at::<Array<T>>(Field::Start(Part::Values));
            let flags = self.at::<Array<bool>>(Field::Start(Part::Flags));
            Block {
                shape: self.shape(),
                strides: self.each(Field::Stride(0)),
                values: values.read(),
                flags: flags.read(),
            }
        }
    }

    /// # Safety
    /// As for [`shape`](Self::shape), and `I` is the index type.
    pub unsafe fn structure<'a, I>(self) -> Structure<'a, I> {
        // SAFETY: as the caller promises.
        unsafe {
            let positions = self.each(Field::Start(Part::Positions(0)));
            let coordinates = self.each(Field::Start(Part::Coordinates(0)));
            let levels = self.at::<&[Description]>(Field::Levels).read();
            let base = self.at::<usize>(Field::Base).read();
            Structure { levels, shape: self.shape(), positions, coordinates, base }
        }
    }

    /// Describes a dense block. Its strides and its arrays of indices may then be written.
    ///
    /// # Safety
    /// There is room for an operand of this rank, which nothing else is using.
    unsafe fn write<T>(self, shape: &[usize], values: Array<T>, flags: Array<bool>) {
        // SAFETY: as the caller promises. All zeros is a value of each field but the levels.
        unsafe {
            self.start.write_bytes(0, abi::operand_size(self.rank));
            self.at::<&[Description]>(Field::Levels).write(&[]);
            self.at::<usize>(Field::Size(0)).copy_from_nonoverlapping(shape[..self.rank].as_ptr(), self.rank);
            self.at::<Array<T>>(Field::Start(Part::Values)).write(values);
            self.at::<Array<bool>>(Field::Start(Part::Flags)).write(flags);
        }
    }

    /// # Safety
    /// As for [`write`](Self::write). `other` has this rank, and has been written.
    pub unsafe fn copy_from(self, other: Self) {
        // SAFETY: as the caller promises.
        unsafe { self.start.copy_from_nonoverlapping(other.start, abi::operand_size(self.rank)) }
    }

    /// Has the fields of a dense tensor describe another block of its shape.
    ///
    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn write_block<T>(self, block: Block<'_, T>) {
        // SAFETY: as the caller promises.
        unsafe {
            self.at::<Array<T>>(Field::Start(Part::Values)).write(block.values);
            self.at::<Array<bool>>(Field::Start(Part::Flags)).write(block.flags);
            self.at::<usize>(Field::Stride(0)).copy_from_nonoverlapping(block.strides[..self.rank].as_ptr(), self.rank);
        }
    }

    /// Describes slots whose dimensions are nested in `order`.
    ///
    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn write_dense(
        self,
        shape: &[usize],
        order: impl DoubleEndedIterator<Item = usize>,
        values: Array<u8>,
        flags: &mut [bool],
    ) {
        // SAFETY: as the caller promises.
        unsafe {
            self.write(shape, values, Array::new(flags.as_mut_ptr(), flags.len()));
            nest(slice::from_raw_parts_mut(self.at(Field::Stride(0)), self.rank), shape, order);
        }
    }

    /// Says what the levels are, of a tensor that [`write_compressed`](Self::write_compressed) has described.
    ///
    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn write_levels(self, levels: &'static [Description]) {
        // SAFETY: as the caller promises.
        unsafe { self.at::<&[Description]>(Field::Levels).write(levels) }
    }

    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn write_compressed(self, shape: &[usize], levels: &[LevelArrays], values: &Buffer) {
        // SAFETY: as the caller promises.
        unsafe {
            self.write::<u8>(shape, Array::in_buffer(values), Array::EMPTY);
            self.write_pattern(levels);
        }
    }

    /// Describes a whole `Tensor`, whose dimensions are nested in `order`.
    ///
    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn write_tensor(
        self,
        layout: &Layout,
        order: impl DoubleEndedIterator<Item = usize>,
        pattern: &Pattern,
        values: Array<u8>,
    ) {
        // SAFETY: as the caller promises.
        unsafe {
            self.write_dense(&layout.shape, order, values, &mut []);
            self.write_pattern(pattern);
            self.write_levels(layout.levels);
        }
    }

    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn write_fill(self, fill: Word) {
        // SAFETY: as the caller promises, and the room ends with a word for it.
        unsafe { self.at::<Word>(Field::Fill).write(fill) }
    }

    /// # Safety
    /// As for [`write`](Self::write).
    unsafe fn write_pattern(self, levels: &[LevelArrays]) {
        // SAFETY: as the caller promises.
        unsafe {
            for (level, LevelArrays { positions, coordinates, .. }) in levels[..self.rank].iter().enumerate() {
                self.at::<Array<usize>>(Field::Start(Part::Positions(level))).write(Array::in_buffer(positions));
                self.at::<Array<usize>>(Field::Start(Part::Coordinates(level))).write(Array::in_buffer(coordinates));
            }
        }
    }
}
