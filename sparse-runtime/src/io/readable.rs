//! From a file's contents to the type that was asked for.

use super::contents::{Contents, Values};
use super::wrong;
use crate::tensor::{has_diagonals, point};
use crate::{Compressed, Element, Error, Filled, IndexType, Levels, Tensor, memory};
use ndarray::{Array, Array1, Dimension, IntoDimension, Order, ShapeBuilder};

/// What [`read`](super::read) can return: any [`Tensor`] or [`Filled`], `Vec<T>`, or `Array1<T>` to `Array6<T>`.
/// This trait is sealed.
pub trait Readable: FromContents {}

pub trait FromContents: Sized {
    type Element: Element;
    const RANK: usize;
    /// The reader has checked the rank.
    fn from_contents(contents: Contents<Self::Element>) -> Result<Self, Error>;
}

/// A file holds a vector as a matrix of one row or one column.
fn fitted<P: Default + AsMut<[usize]>>(sizes: &[usize]) -> P {
    if P::default().as_mut().len() == 1 { point(&[sizes.iter().product()]) } else { point(sizes) }
}

fn array<T, D: Dimension>(shape: D, values: Vec<T>, order: Order) -> Result<Array<T, D>, Error> {
    memory::volume(shape.slice())?;
    Ok(Array::from_shape_vec(shape.set_f(order.is_column_major()), values)
        .expect("readers give a value for each element"))
}

impl<T: Element, L: Levels, I: IndexType> Readable for Tensor<T, L, I> {}
impl<T: Element, L: Levels, I: IndexType> FromContents for Tensor<T, L, I> {
    type Element = T;
    const RANK: usize = L::UNBLOCKED.len();

    fn from_contents(contents: Contents<T>) -> Result<Self, Error> {
        if contents.fill != T::absent() {
            let message = format!(
                "the file's `fill_value` is {:?}, but a sparse tensor is zero where it stores nothing; read it as \
                 `Filled<..>` or a dense array",
                contents.fill
            );
            return Err(wrong(0, message));
        }
        Ok(Filled::<Self>::from_contents(contents)?.stored)
    }
}

impl<T: Element, L: Levels, I: IndexType> Readable for Filled<Tensor<T, L, I>> {}
impl<T: Element, L: Levels, I: IndexType> FromContents for Filled<Tensor<T, L, I>> {
    type Element = T;
    const RANK: usize = L::UNBLOCKED.len();

    fn from_contents(Contents { shape, values, duplicates, fill }: Contents<T>) -> Result<Self, Error> {
        let shape: L::Shape = fitted(&shape);
        let batches = match values {
            Values::Listed(mut batches) => {
                batches.retain(|batch| !batch.is_padding || has_diagonals(L::LEVELS));
                batches
            }
            Values::Dense { values, is_column_major } => {
                let mut dim = L::Dim::zeros(Self::RANK);
                dim.slice_mut().copy_from_slice(shape.as_ref());
                let array = array(dim, values, Order::column_major(is_column_major))?;
                let entries = array.indexed_iter().map(|(at, &value)| (point(at.into_dimension().slice()), value));
                return Ok(Self::new(Tensor::from_entries(shape, entries)?, fill));
            }
        };
        let count = batches.iter().map(|batch| batch.values.len()).sum();
        let entries = batches.iter().flat_map(|batch| batch.entries());
        let stored = Tensor::assemble_counted(shape, count, entries, fill, |at, total| duplicates.merge(at, total))?;
        Ok(Self::new(stored, fill))
    }
}

macro_rules! arrays {
    ($($rank:literal: $($dimension:literal)*;)*) => {$(
        impl<T: Element> Readable for Array<T, ndarray::Dim<[usize; $rank]>> {}
        impl<T: Element> FromContents for Array<T, ndarray::Dim<[usize; $rank]>> {
            type Element = T;
            const RANK: usize = $rank;

            fn from_contents(contents: Contents<T>) -> Result<Self, Error> {
                let Values::Dense { values, is_column_major } = contents.values else {
                    let sparse = Filled::<Tensor<T, ($(Compressed<$dimension>,)*), usize>>::from_contents(contents)?;
                    return Ok(sparse.stored.try_to_dense(sparse.fill)?);
                };
                let shape = fitted::<[usize; $rank]>(&contents.shape).into_dimension();
                let read = array(shape, values, Order::column_major(is_column_major))?;
                if read.is_standard_layout() {
                    return Ok(read);
                }
                // Kernels are fastest on rows.
                array(shape, memory::collect(read.iter().copied())?, Order::RowMajor)
            }
        }
    )*};
}

arrays!(1: 0; 2: 0 1; 3: 0 1 2; 4: 0 1 2 3; 5: 0 1 2 3 4; 6: 0 1 2 3 4 5;);

impl<T: Element> Readable for Vec<T> {}
impl<T: Element> FromContents for Vec<T> {
    type Element = T;
    const RANK: usize = 1;

    fn from_contents(contents: Contents<T>) -> Result<Self, Error> {
        Ok(Array1::from_contents(contents)?.into_raw_vec_and_offset().0)
    }
}
