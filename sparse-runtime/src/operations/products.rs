//! `dot`, with a sparse or a dense operand on either side.

use super::lines::Lines;
use super::source::{Owned, Source, Sparse};
use crate::error::{Outcome, or_panic};
use crate::prelude::*;
use crate::{Levels, View, memory};
use ndarray::{ArrayBase, ArrayRef, Axis, Data, Ix1, Ix2};

const TRANSPOSED_ROWS: usize = 64;

#[sparse_kernel]
fn rows_times_vector<T: Number, I: IndexType>(a: CsrView<T, I>, x: &[T]) -> Result<Vec<T>, Error> {
    |i| sum(|j| a[[i, j]] * x[j])
}

#[sparse_kernel]
fn vector_times_rows<T: Number, I: IndexType>(a: CsrView<T, I>, x: &[T]) -> Result<Vec<T>, Error> {
    |j| sum(|i| a[[i, j]] * x[i])
}

#[sparse_kernel]
fn rows_times_array<T: Number, I: IndexType>(a: CsrView<T, I>, x: ArrayView2<T>) -> Result<Array2<T>, Error> {
    |i, c| sum(|j| a[[i, j]] * x[[j, c]])
}

#[sparse_kernel]
fn columns_times_array<T: Number, I: IndexType>(a: CsrView<T, I>, x: ArrayView2<T>) -> Result<Array2<T>, Error> {
    |j, c| sum(|i| a[[i, j]] * x[[i, c]])
}

#[sparse_kernel]
fn rows_times_rows<T: Number, I: IndexType, J: IndexType, K: IndexType>(
    a: CsrView<T, I>,
    b: CsrView<T, J>,
) -> Result<Csr<T, K>, Error> {
    |i, j| sum(|k| a[[i, k]] * b[[k, j]])
}

#[sparse_kernel]
fn rows_times_sparse<T: Number, I: IndexType, J: IndexType>(
    a: CsrView<T, I>,
    x: &SparseVec<T, J>,
) -> Result<SparseVec<T, usize>, Error> {
    |i| sum(|j| a[[i, j]] * x[j])
}

/// What [`Tensor::dot`] takes on the right of the sparse matrix `A`.
///
/// | It is | The product is |
/// | --- | --- |
/// | a sparse matrix | of the type of `A` |
/// | a sparse vector | a [`SparseVec`] |
/// | a slice, a `Vec` or a Rust array | a `Vec` |
/// | an `ndarray` vector or matrix, of any strides | an `Array1` or an `Array2` |
#[diagnostic::on_unimplemented(
    message = "`dot` cannot multiply `{A}` by `{Self}`",
    note = "it takes a matrix or a vector with the same element type, which `.map(|x| x as ..)` can change"
)]
pub trait Dot<A> {
    /// The type of the product.
    type Output;

    #[doc(hidden)]
    fn after(&self, a: &A) -> Outcome<Self::Output>;
}

/// A sparse matrix of numbers.
pub trait Matrix: Sparse<Element: Number, Levels: Levels<Shape = [usize; 2]>> {}
impl<A: Sparse<Element: Number, Levels: Levels<Shape = [usize; 2]>>> Matrix for A {}

impl<T: Number, L: Levels<Shape = [usize; 2]>, I: IndexType> Tensor<T, L, I> {
    /// The matrix product with a matrix or a vector, which may be [sparse or dense](Dot). With a dense operand on the left,
    /// it is `ndarray`'s own `x.dot(&a)`.
    ///
    /// ```
    /// use sparse_runtime::prelude::*;
    ///
    /// let a = Csr::<f64>::from_dense(&array![[1.0, 2.0], [0.0, 3.0]]);
    /// assert_eq!(a.dot(&[1.0, 1.0]), [3.0, 3.0]);
    /// assert_eq!(a.dot(&a).to_dense(), array![[1.0, 8.0], [0.0, 9.0]]);
    /// assert_eq!(array![1.0, 1.0].dot(&a), array![1.0, 5.0]);
    /// ```
    ///
    /// # Panics
    /// If the shapes do not fit, or the index type or memory cannot hold the product.
    #[track_caller]
    pub fn dot<B: Dot<Self> + ?Sized>(&self, other: &B) -> B::Output {
        or_panic(other.after(self))
    }
}

fn check_shapes(left: &[usize], right: &[usize]) -> Outcome {
    if left.last() == right.first() {
        return Ok(());
    }
    let message =
        format!("`dot` needs the inner sizes to agree, but its operands have the shapes {left:?} and {right:?}");
    Err(Error::Shape { message }.into())
}

impl<T: Number, L: Levels<Shape = [usize; 2]>, I: IndexType> Source<'_, T, L, I> {
    /// The product that sums over the dimension `SUMMED`.
    fn with_vector<const SUMMED: usize>(&self, x: &[T]) -> Outcome<Vec<T>> {
        let lines = self.lines()?.all()?;
        Ok(if const { SUMMED == Self::OUTER } {
            vector_times_rows(lines.view(), x)?
        } else {
            rows_times_vector(lines.view(), x)?
        })
    }

    /// The same for each column of `x`.
    fn with_array<const SUMMED: usize>(&self, x: ArrayView2<'_, T>) -> Outcome<Array2<T>> {
        let lines = self.lines()?.all()?;
        let x = with_whole_rows(x)?;
        Ok(if const { SUMMED == Self::OUTER } {
            columns_times_array(lines.view(), x.view())?
        } else {
            rows_times_array(lines.view(), x.view())?
        })
    }
}

/// An entry leads to a row of `x`, which should lie in a few cache lines.
fn with_whole_rows<T: Number>(x: ArrayView2<'_, T>) -> Outcome<ndarray::CowArray<'_, T, Ix2>> {
    if x.is_empty() || x.ncols() == 1 || x.strides()[1] == 1 {
        return Ok(x.into());
    }
    let (rows, width) = x.dim();
    let mut copy = Vec::new();
    memory::reserve(&mut copy, x.len())?;
    // A few rows at a time, so that both sides use all of each cache line while they have it.
    for block in x.axis_chunks_iter(Axis(0), TRANSPOSED_ROWS) {
        let start = copy.len();
        copy.resize(start + block.len(), T::absent());
        for (number, column) in block.columns().into_iter().enumerate() {
            ArrayViewMut2::from_shape(block.dim(), &mut copy[start..])
                .expect("it is that long")
                .column_mut(number)
                .assign(&column);
        }
    }
    Ok(Array2::from_shape_vec((rows, width), copy).expect("it has a slot for each").into())
}

impl<T: Number, A: Matrix<Element = T>> Dot<A> for [T] {
    type Output = Vec<T>;

    fn after(&self, a: &A) -> Outcome<Vec<T>> {
        check_shapes(&a.source().shape, &[self.len()])?;
        a.source().with_vector::<1>(self)
    }
}

impl<T: Number, A: Matrix<Element = T>> Dot<A> for ArrayRef<T, Ix1> {
    type Output = Array1<T>;

    fn after(&self, a: &A) -> Outcome<Array1<T>> {
        Ok(self.as_standard_layout().as_slice().expect("it is in order").after(a)?.into())
    }
}

impl<T: Number, A: Matrix<Element = T>> Dot<A> for ArrayRef<T, Ix2> {
    type Output = Array2<T>;

    fn after(&self, a: &A) -> Outcome<Array2<T>> {
        check_shapes(&a.source().shape, self.shape())?;
        a.source().with_array::<1>(self.view())
    }
}

/// What a container or a reference holds is multiplied.
macro_rules! through {
    ($([$($generics:tt)*] $holder:ty => $held:ty;)*) => {$(
        impl<A, $($generics)*> Dot<A> for $holder
        where
            $held: Dot<A>,
        {
            type Output = <$held as Dot<A>>::Output;

            fn after(&self, a: &A) -> Outcome<Self::Output> {
                <$held>::after(self, a)
            }
        }
    )*};
}

through! {
    [T] Vec<T> => [T];
    [T, const N: usize] [T; N] => [T];
    [S: Data, D] ArrayBase<S, D> => ArrayRef<S::Elem, D>;
    [B: ?Sized] &B => B;
    [B: ?Sized] &mut B => B;
}

/// The shape of a sparse operand on the right, which says what the product is.
pub trait Rank<A: Matrix>: Sized {
    type Output;
    fn product<M: Levels<Shape = Self>, J: IndexType>(a: &A, b: Source<'_, A::Element, M, J>) -> Outcome<Self::Output>;
}

impl<A: Matrix> Rank<A> for [usize; 2] {
    type Output = Owned<A>;

    fn product<M: Levels<Shape = Self>, J: IndexType>(a: &A, b: Source<'_, A::Element, M, J>) -> Outcome<Owned<A>> {
        let a = a.source();
        check_shapes(&a.shape, &b.shape)?;
        // The columns of a product are the rows of the product of the transposes, in the other order.
        if const { Source::<A::Element, A::Levels, A::Index>::OUTER == 0 } {
            multiply(a.lines()?, b.lines_along(0)?)?.into_tensor()
        } else {
            multiply(b.lines_along(1)?, a.lines()?)?.into_tensor()
        }
    }
}

impl<A: Matrix> Rank<A> for [usize; 1] {
    type Output = SparseVec<A::Element, A::Index>;

    fn product<M: Levels<Shape = Self>, J: IndexType>(a: &A, x: Source<'_, A::Element, M, J>) -> Outcome<Self::Output> {
        let a = a.source();
        check_shapes(&a.shape, &x.shape)?;
        let lines = a.lines()?;
        if const { Source::<A::Element, A::Levels, A::Index>::OUTER == 1 } {
            return multiply(x.lines()?, lines)?.into_tensor();
        }
        let found = rows_times_sparse(lines.view(), &x.lines()?.into_tensor()?)?;
        Ok(SparseVec::from_entries([a.shape[0]], found.source().entries().map(|([row], y)| ([lines.line(row)], y)))?)
    }
}

impl<A: Matrix, M: Levels<Shape: Rank<A>>, J: IndexType> Dot<A> for Tensor<A::Element, M, J> {
    type Output = <M::Shape as Rank<A>>::Output;

    fn after(&self, a: &A) -> Outcome<Self::Output> {
        M::Shape::product(a, self.source())
    }
}

impl<A: Matrix, const OUTER: usize, const INNER: usize, J: IndexType> Dot<A> for View<'_, A::Element, OUTER, INNER, J> {
    type Output = Owned<A>;

    fn after(&self, a: &A) -> Outcome<Owned<A>> {
        <[usize; 2]>::product(a, self.source())
    }
}

/// Each line of `a` is as long as `b` has lines.
fn multiply<T: Number, I: IndexType, J: IndexType, K: IndexType>(
    mut a: Lines<'_, T, I>,
    mut b: Lines<'_, T, J>,
) -> Outcome<Lines<'static, T, K>> {
    if b.can_hold_all(a.view().nnz() + b.view().nnz()) {
        b = b.all()?;
    }
    if let Some(listed) = b.listed() {
        let meeting = a.view().iter().filter_map(|([row, k], x)| Some(([row, listed.binary_search(&k).ok()?], x)));
        let renumbered = Csr::from_entries([a.view().shape[0], listed.len()], meeting)?;
        a = a.with_rows(renumbered);
    }
    let rows = rows_times_rows(a.view(), b.view())?;
    Ok(a.with_rows(rows))
}

/// `ndarray`'s `dot`, with a sparse matrix on the right.
macro_rules! dense_on_the_left {
    ($([$($generics:tt)*] $matrix:ty;)*) => {$(
        impl<$($generics)*> ndarray::linalg::Dot<$matrix> for ArrayRef<T, Ix1> {
            type Output = Array1<T>;

            #[track_caller]
            fn dot(&self, a: &$matrix) -> Array1<T> {
                or_panic(check_shapes(self.shape(), &a.shape()));
                or_panic(a.source().with_vector::<0>(self.as_standard_layout().as_slice().expect("it is in order"))).into()
            }
        }

        /// The product is stored by columns.
        impl<$($generics)*> ndarray::linalg::Dot<$matrix> for ArrayRef<T, Ix2> {
            type Output = Array2<T>;

            #[track_caller]
            fn dot(&self, a: &$matrix) -> Array2<T> {
                or_panic(check_shapes(self.shape(), &a.shape()));
                or_panic(a.source().with_array::<0>(self.t())).reversed_axes()
            }
        }
    )*};
}

dense_on_the_left! {
    [T: Number, L: Levels<Shape = [usize; 2]>, I: IndexType] Tensor<T, L, I>;
    [T: Number, const OUTER: usize, const INNER: usize, I: IndexType] View<'_, T, OUTER, INNER, I>;
}

impl<T: Number, I: IndexType> SparseVec<T, I> {
    /// The product with the operands that [a matrix takes](Dot), as if this were one row. It has one dimension fewer, so with
    /// a vector it is a scalar.
    ///
    /// # Panics
    /// If the shapes do not fit, or the index type or memory cannot hold the product.
    #[track_caller]
    pub fn dot<'a, B: Dot<CsrView<'a, T, I>, Output: OneRow> + ?Sized>(
        &'a self,
        other: &B,
    ) -> <B::Output as OneRow>::Row {
        or_panic(other.after(&self.source().direct()).and_then(OneRow::into_row))
    }
}

/// A product whose first dimension has the size 1.
pub trait OneRow {
    type Row;
    fn into_row(self) -> Outcome<Self::Row>;
}

macro_rules! one_row {
    ($([$($generics:tt)*] $product:ty => $row:ty, |$it:ident| $body:expr;)*) => {$(
        impl<T: Number, $($generics)*> OneRow for $product {
            type Row = $row;

            fn into_row(self) -> Outcome<$row> {
                let $it = self;
                $body
            }
        }
    )*};
}

one_row! {
    [] Vec<T> => T, |y| Ok(y[0]);
    [] Array1<T> => T, |y| Ok(y[0]);
    [] Array2<T> => Array1<T>, |y| Ok(y.remove_axis(Axis(0)));
    [I: IndexType] SparseVec<T, I> => T, |y| Ok(y.get(0).unwrap_or(T::absent()));
    [I: IndexType] Csr<T, I> => SparseVec<T, I>, |y| Lines::from(y).into_tensor();
}
