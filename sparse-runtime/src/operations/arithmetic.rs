//! The operators. `*` is element-wise, as in `ndarray`.

use super::source::{Owned, Source, Sparse};
use crate::error::{Outcome, or_panic};
use crate::prelude::*;
use crate::{Levels, View};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

/// An operator between two tensors.
trait Operator {
    const SYMBOL: char;
    fn on_lines<T: Number, I: IndexType, J: IndexType>(a: CsrView<T, I>, b: CsrView<T, J>) -> Result<Csr<T, I>, Error>;
    /// At a place that one or both store.
    fn on_entries<T: Number>(x: Option<T>, y: Option<T>) -> Option<T>;
}

struct Sum;
struct Difference;
struct Product;

impl Operator for Sum {
    const SYMBOL: char = '+';

    #[sparse_kernel]
    fn on_lines<T: Number, I: IndexType, J: IndexType>(a: CsrView<T, I>, b: CsrView<T, J>) -> Result<Csr<T, I>, Error> {
        |i, j| a[[i, j]] + b[[i, j]]
    }

    fn on_entries<T: Number>(x: Option<T>, y: Option<T>) -> Option<T> {
        Some(T::op_add(x.unwrap_or(T::absent()), y.unwrap_or(T::absent())))
    }
}

impl Operator for Difference {
    const SYMBOL: char = '-';

    #[sparse_kernel]
    fn on_lines<T: Number, I: IndexType, J: IndexType>(a: CsrView<T, I>, b: CsrView<T, J>) -> Result<Csr<T, I>, Error> {
        |i, j| a[[i, j]] - b[[i, j]]
    }

    fn on_entries<T: Number>(x: Option<T>, y: Option<T>) -> Option<T> {
        Some(T::op_sub(x.unwrap_or(T::absent()), y.unwrap_or(T::absent())))
    }
}

impl Operator for Product {
    const SYMBOL: char = '*';

    #[sparse_kernel]
    fn on_lines<T: Number, I: IndexType, J: IndexType>(a: CsrView<T, I>, b: CsrView<T, J>) -> Result<Csr<T, I>, Error> {
        |i, j| a[[i, j]] * b[[i, j]]
    }

    fn on_entries<T: Number>(x: Option<T>, y: Option<T>) -> Option<T> {
        Some(T::op_mul(x?, y?))
    }
}

impl<T: Number, L: Levels, I: IndexType> Source<'_, T, L, I> {
    fn combine<O: Operator, M: Levels<Shape = L::Shape>, J: IndexType>(
        self,
        other: Source<'_, T, M, J>,
    ) -> Outcome<Tensor<T, L, I>> {
        if self.shape != other.shape {
            let [left, right] = [self.shape, other.shape];
            let message = format!("`{}` needs one shape, but its operands have {left:?} and {right:?}", O::SYMBOL);
            return Err(Error::Shape { message }.into());
        }
        if const { Self::RANK <= 2 } {
            let (a, b) = self.lines()?.align(other.lines_along(Self::OUTER)?)?;
            let rows = O::on_lines(a.view(), b.view())?;
            a.with_rows(rows).into_tensor()
        } else {
            let own = self.entries().map(|(at, x)| (at, Some(x), other.get(at)));
            let others = other.entries().filter(|&(at, _)| self.get(at).is_none()).map(|(at, y)| (at, None, Some(y)));
            let entries = own.chain(others).filter_map(|(at, x, y)| Some((at, O::on_entries(x, y)?)));
            Ok(Tensor::from_entries(self.shape, entries)?)
        }
    }
}

#[sparse_kernel]
fn times<T: Number>(x: &[T], factor: T) -> Vec<T> {
    |i| x[i] * factor
}

#[sparse_kernel]
fn divide<T: Number>(x: &[T], divisor: T) -> Result<Vec<T>, Error> {
    |i| x[i] / divisor
}

#[sparse_kernel]
fn negate<T: Number>(x: &[T]) -> Vec<T> {
    |i| -x[i]
}

#[sparse_kernel]
fn times_assign<T: Number>(x: &mut [T], factor: T) {
    |i| x[i] *= factor
}

#[sparse_kernel]
fn divide_assign<T: Number>(x: &mut [T], divisor: T) -> Result<(), Error> {
    |i| x[i] /= divisor
}

/// The caller wrote an operator, and has never heard of its kernel.
fn renamed(error: Error, symbol: &str) -> Box<Error> {
    Box::new(match error {
        Error::DivisionByZero { row, .. } => Error::DivisionByZero { kernel: symbol.to_owned(), row },
        other => other,
    })
}

/// What `*` takes on the right of `A`: a scalar of its element type, or a tensor of its shape, element by element. For the
/// product of matrices, there is [`Tensor::dot`].
#[diagnostic::on_unimplemented(
    message = "`*` cannot multiply `{A}` by `{Self}`",
    note = "it takes a scalar or a sparse tensor with the same element type; for a matrix product, call `.dot(..)`"
)]
pub trait Factor<A: Sparse> {
    #[doc(hidden)]
    fn scale(self, a: &A) -> Owned<A>;

    #[doc(hidden)]
    fn scale_in_place(self, a: &mut Owned<A>);
}

impl<T: Number, A: Sparse<Element = T>> Factor<A> for T {
    fn scale(self, a: &A) -> Owned<A> {
        a.with_values(times(a.source().values(), self))
    }

    fn scale_in_place(self, a: &mut Owned<A>) {
        times_assign(a.values_mut(), self);
    }
}

/// `$tensor` has the elements `T`, and a shape of the type `$shape`.
macro_rules! operators {
    ($([$($generics:tt)*] $tensor:ty, $shape:ty;)*) => {$(
        impl<$($generics)*, B: Sparse<Element = T, Levels: Levels<Shape = $shape>>> Add<B> for $tensor {
            type Output = Owned<Self>;

            #[track_caller]
            fn add(self, other: B) -> Owned<Self> {
                or_panic(self.source().combine::<Sum, _, _>(other.source()))
            }
        }

        impl<$($generics)*, B: Sparse<Element = T, Levels: Levels<Shape = $shape>>> Sub<B> for $tensor {
            type Output = Owned<Self>;

            #[track_caller]
            fn sub(self, other: B) -> Owned<Self> {
                or_panic(self.source().combine::<Difference, _, _>(other.source()))
            }
        }

        impl<$($generics)*, A: Sparse<Element = T, Levels: Levels<Shape = $shape>>> Factor<A> for $tensor {
            #[track_caller]
            fn scale(self, a: &A) -> Owned<A> {
                or_panic(a.source().combine::<Product, _, _>(self.source()))
            }

            #[track_caller]
            fn scale_in_place(self, a: &mut Owned<A>) {
                *a = or_panic(a.source().combine::<Product, _, _>(self.source()));
            }
        }

        impl<$($generics)*, B: Factor<Self>> Mul<B> for $tensor {
            type Output = Owned<Self>;

            #[track_caller]
            fn mul(self, factor: B) -> Owned<Self> {
                factor.scale(&self)
            }
        }

        impl<$($generics)*> Div<T> for $tensor {
            type Output = Owned<Self>;

            #[track_caller]
            fn div(self, divisor: T) -> Owned<Self> {
                self.with_values(or_panic(divide(self.source().values(), divisor).map_err(|error| renamed(error, "/"))))
            }
        }

        impl<$($generics)*> Neg for $tensor
        where
            T: Neg,
        {
            type Output = Owned<Self>;

            fn neg(self) -> Owned<Self> {
                self.with_values(negate(self.source().values()))
            }
        }
    )*};
}

operators! {
    [T: Number, L: Levels, I: IndexType] Tensor<T, L, I>, L::Shape;
    [T: Number, L: Levels, I: IndexType] &Tensor<T, L, I>, L::Shape;
    [T: Number, const OUTER: usize, const INNER: usize, I: IndexType] View<'_, T, OUTER, INNER, I>, [usize; 2];
    [T: Number, const OUTER: usize, const INNER: usize, I: IndexType] &View<'_, T, OUTER, INNER, I>, [usize; 2];
}

/// Rust lets no impl be generic over a scalar on the left.
macro_rules! scalars_on_the_left {
    ($($t:ty),*) => {$(
        impl<L: Levels, I: IndexType> Mul<&Tensor<$t, L, I>> for $t {
            type Output = Tensor<$t, L, I>;

            fn mul(self, a: &Tensor<$t, L, I>) -> Self::Output {
                a * self
            }
        }

        impl<L: Levels, I: IndexType> Mul<Tensor<$t, L, I>> for $t {
            type Output = Tensor<$t, L, I>;

            fn mul(self, mut a: Tensor<$t, L, I>) -> Self::Output {
                a *= self;
                a
            }
        }

        impl<const OUTER: usize, const INNER: usize, I: IndexType> Mul<View<'_, $t, OUTER, INNER, I>> for $t {
            type Output = Tensor<$t, (Dense<OUTER>, Compressed<INNER>), I>;

            fn mul(self, a: View<'_, $t, OUTER, INNER, I>) -> Self::Output {
                a * self
            }
        }

        impl<const OUTER: usize, const INNER: usize, I: IndexType> Mul<&View<'_, $t, OUTER, INNER, I>> for $t {
            type Output = Tensor<$t, (Dense<OUTER>, Compressed<INNER>), I>;

            fn mul(self, a: &View<'_, $t, OUTER, INNER, I>) -> Self::Output {
                a * self
            }
        }
    )*};
}

scalars_on_the_left!(i8, i16, i32, i64, u8, u16, u32, u64, usize, f16, bf16, f32, f64, Complex<f32>, Complex<f64>);

impl<T: Number, L: Levels, I: IndexType, B: Sparse<Element = T, Levels: Levels<Shape = L::Shape>>> AddAssign<B>
    for Tensor<T, L, I>
{
    #[track_caller]
    fn add_assign(&mut self, other: B) {
        *self = &*self + other;
    }
}

impl<T: Number, L: Levels, I: IndexType, B: Sparse<Element = T, Levels: Levels<Shape = L::Shape>>> SubAssign<B>
    for Tensor<T, L, I>
{
    #[track_caller]
    fn sub_assign(&mut self, other: B) {
        *self = &*self - other;
    }
}

impl<T: Number, L: Levels, I: IndexType, B: Factor<Self>> MulAssign<B> for Tensor<T, L, I> {
    #[track_caller]
    fn mul_assign(&mut self, factor: B) {
        factor.scale_in_place(self);
    }
}

impl<T: Number, L: Levels, I: IndexType> DivAssign<T> for Tensor<T, L, I> {
    #[track_caller]
    fn div_assign(&mut self, divisor: T) {
        or_panic(divide_assign(self.values_mut(), divisor).map_err(|error| renamed(error, "/=")));
    }
}
