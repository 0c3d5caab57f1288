//! From typed tensors and scalars to the untyped form that compiled code reads.

use super::host::CountedPattern;
use super::signature::{MUTABLE, OWNED, SHARED, Type, row_major};
use crate::support::Operand;
use crate::support::targets::AnyTarget;
use crate::tensor::{MAX_RANK, Pattern};
use crate::{Element, Filled, IndexType, Levels, Tensor, View};
use ndarray::{ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Data, DataMut, Dim, Dimension};
use sparse_core::format::Container;
use sparse_core::llvm::abi;
use std::mem::MaybeUninit;
use std::{fmt, sync::Arc};

/// One argument of a call, of any type.
///
/// Where the types are known only at run time, call a kernel with a `Vec` of these, each made by `from`.
pub struct Argument<'a> {
    pub(super) ty: Type,
    /// An [`Operand`], or a scalar.
    words: [MaybeUninit<u64>; abi::operand_size(MAX_RANK) / 8],
    /// Whether neighbours along the last dimension of an array are neighbours in memory.
    pub(super) is_unit: bool,
    /// For a result that shares this tensor's pattern.
    pub(super) pattern: Option<CountedPattern<&'a Arc<Pattern>>>,
    pub(super) target: Option<&'a mut AnyTarget>,
}

impl Argument<'_> {
    pub(super) fn scalar<X: Copy>(ty: Type, value: X) -> Self {
        let mut words = [MaybeUninit::zeroed(); _];
        const { assert!(size_of::<X>() <= abi::operand_size(MAX_RANK)) };
        // SAFETY: it fits, as just asserted.
        unsafe { words.as_mut_ptr().cast::<X>().write_unaligned(value) };
        Self { ty, words, is_unit: true, pattern: None, target: None }
    }

    fn operand<T: Element, I: IndexType, const N: usize>(
        borrow: &'static str,
        container: Container,
        operand: Operand<T, I, N>,
    ) -> Self {
        let levels = if operand.levels.is_empty() { row_major(N) } else { operand.levels };
        let ty = Type::tensor(borrow, container, [T::LABEL, I::INDEX_LABEL], levels);
        Self { is_unit: container != Container::Array || operand.is_unit(), ..Self::scalar(ty, operand) }
    }

    pub(super) fn address(&self) -> *const u8 {
        self.words.as_ptr().cast()
    }
}

impl fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Argument({})", self.ty)
    }
}

impl<T: Element> From<T> for Argument<'_> {
    fn from(scalar: T) -> Self {
        Self::scalar(Type::scalar(T::LABEL), scalar)
    }
}

macro_rules! conversions {
    ($(impl[$($generics:tt)*] $source:ty $(where $dimension:ty)? = |$name:ident| $body:expr;)*) => {$(
        impl<'a, T: Element, $($generics)*> From<$source> for Argument<'a> $(where $dimension: Dimension)? {
            fn from($name: $source) -> Self {
                $body
            }
        }
    )*};
}

conversions! {
    impl[L: Levels<Shape = [usize; N]>, I: IndexType, const N: usize] &'a Tensor<T, L, I> = |tensor| {
        let pattern = Some(CountedPattern { pattern: &tensor.pattern, count: tensor.count });
        Self { pattern, ..Self::operand(SHARED, Container::Tensor, Operand::tensor(tensor)) }
    };
    impl[L: Levels<Shape = [usize; N]>, I: IndexType, const N: usize] &'a mut Tensor<T, L, I> = |tensor| {
        let operand = Self::operand(MUTABLE, Container::Tensor, Operand::tensor_mut(tensor));
        Self { target: Some(tensor), ..operand }
    };
    impl[L: Levels<Shape = [usize; N]>, I: IndexType, const N: usize] &'a Filled<Tensor<T, L, I>> = |filled| {
        let pattern = Some(CountedPattern { pattern: &filled.stored.pattern, count: filled.stored.count });
        Self { pattern, ..Self::operand(SHARED, Container::Filled, Operand::filled(filled)) }
    };
    impl[I: IndexType, const OUTER: usize, const INNER: usize] View<'a, T, OUTER, INNER, I> = |view| {
        Self::operand(OWNED, Container::View, Operand::view(&view))
    };
    impl[I: IndexType, const OUTER: usize, const INNER: usize] &View<'a, T, OUTER, INNER, I> = |view| Self::from(*view);

    impl[] &'a [T] = |slice| Self::operand(SHARED, Container::Slice, Operand::slice(slice));
    impl[] &'a mut [T] = |slice| Self::operand(MUTABLE, Container::Slice, Operand::slice_mut(slice));
    impl[] &'a Vec<T> = |vec| Self::operand(SHARED, Container::Vec, Operand::slice(vec));
    impl[] &'a mut Vec<T> = |vec| Self::operand(MUTABLE, Container::Vec, Operand::slice_mut(vec));
    impl[const N: usize] &'a [T; N] = |array| Self::from(&array[..]);
    impl[const N: usize] &'a mut [T; N] = |array| Self::from(&mut array[..]);

    impl[const N: usize] &'a ArrayRef<T, Dim<[usize; N]>> where Dim<[usize; N]> = |array| {
        Self::operand(SHARED, Container::Array, Operand::array(array))
    };
    impl[const N: usize] &'a mut ArrayRef<T, Dim<[usize; N]>> where Dim<[usize; N]> = |array| {
        Self::operand(MUTABLE, Container::Array, Operand::array_mut(array))
    };
    impl[S: Data<Elem = T>, const N: usize] &'a ArrayBase<S, Dim<[usize; N]>> where Dim<[usize; N]> = |array| Self::from(&**array);
    impl[S: DataMut<Elem = T>, const N: usize] &'a mut ArrayBase<S, Dim<[usize; N]>> where Dim<[usize; N]> = |array| {
        Self::from(&mut **array)
    };
    impl[const N: usize] ArrayView<'a, T, Dim<[usize; N]>> where Dim<[usize; N]> = |view| {
        Self::operand(SHARED, Container::Array, Operand::array(&view))
    };
    impl[const N: usize] ArrayViewMut<'a, T, Dim<[usize; N]>> where Dim<[usize; N]> = |view| {
        Self::operand(MUTABLE, Container::Array, Operand::array_mut(&mut { view }))
    };
}

/// All the arguments of a call: a tuple or a `Vec` of what converts into [`Argument`]. This trait is sealed.
pub trait Arguments<'a>: IntoArguments<'a> {}

pub trait IntoArguments<'a> {
    fn into_arguments(self) -> impl AsMut<[Argument<'a>]>;
}

impl<'a, X: IntoArguments<'a>> Arguments<'a> for X {}

impl<'a, X: Into<Argument<'a>>> IntoArguments<'a> for Vec<X> {
    fn into_arguments(self) -> impl AsMut<[Argument<'a>]> {
        Vec::from_iter(self.into_iter().map(X::into))
    }
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<'a, $($first: Into<Argument<'a>>, $($rest: Into<Argument<'a>>),*)?> IntoArguments<'a> for ($($first, $($rest),*)?) {
            #[allow(non_snake_case)]
            fn into_arguments(self) -> impl AsMut<[Argument<'a>]> {
                let ($($first, $($rest),*)?) = self;
                [$($first.into(), $($rest.into()),*)?]
            }
        }

        $(tuples!($($rest)*);)?
    };
}

tuples!(A B C D E F G H I J K L M N O P);
