//! From what compiled code made to the typed result of a call.

use super::host::{CountedPattern, Made};
use super::signature::{OWNED, Type, row_major};
use crate::{Element, Filled, IndexType, Levels, Tensor};
use ndarray::{Array, Dim, Dimension, IntoDimension};
use sparse_core::format::Container;
use std::marker::PhantomData;

/// What a call can give: a tensor, `Filled`, `Vec`, an array, an element, a tuple of up to 12 of those, or `()`.
/// This trait is sealed.
pub trait Output: Assembled {}

impl<R: Assembled> Output for R {}

pub trait Assembled {
    const TYPE: Type;

    /// # Safety
    /// A kernel with this result made them. A tensor's pattern is not checked again.
    unsafe fn from_results(results: &mut dyn Iterator<Item = Made>) -> Self;
}

/// One of the results.
pub trait Part {
    const TYPE: Type;

    /// # Safety
    /// A kernel made the next one for a result of this type.
    unsafe fn from_next(results: &mut dyn Iterator<Item = Made>) -> Self;
}

fn next(results: &mut dyn Iterator<Item = Made>) -> Made {
    results.next().expect("a kernel finishes each of its results")
}

impl<R: Part> Assembled for R {
    const TYPE: Type = <R as Part>::TYPE;

    unsafe fn from_results(results: &mut dyn Iterator<Item = Made>) -> Self {
        // SAFETY: as the caller promises.
        unsafe { Self::from_next(results) }
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Part, $($rest: Part),*> Assembled for ($first, $($rest,)*) {
            const TYPE: Type = Type::tuple(const { &[<$first as Part>::TYPE, $(<$rest as Part>::TYPE),*] });

            unsafe fn from_results(results: &mut dyn Iterator<Item = Made>) -> Self {
                // SAFETY: as the caller promises, and the results come in order.
                unsafe { ($first::from_results(results), $($rest::from_results(results),)*) }
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

impl<T: Element> Part for T {
    const TYPE: Type = Type::scalar(T::LABEL);

    unsafe fn from_next(results: &mut dyn Iterator<Item = Made>) -> Self {
        // A kernel that returns `()` makes nothing.
        if T::IS_PATTERN { T::absent() } else { next(results).scalar_or_fill() }
    }
}

impl<T: Element> Part for Vec<T> {
    const TYPE: Type = Type::tensor(OWNED, Container::Vec, [T::LABEL, "usize"], row_major(1));

    unsafe fn from_next(results: &mut dyn Iterator<Item = Made>) -> Self {
        let made = next(results);
        made.into_values()
    }
}

impl<T: Element, const N: usize> Part for Array<T, Dim<[usize; N]>>
where
    Dim<[usize; N]>: Dimension,
    [usize; N]: IntoDimension<Dim = Dim<[usize; N]>>,
{
    const TYPE: Type = Type::tensor(OWNED, Container::Array, [T::LABEL, "usize"], row_major(N));

    unsafe fn from_next(results: &mut dyn Iterator<Item = Made>) -> Self {
        let made = next(results);
        let shape: [usize; N] = std::array::from_fn(|k| made.shape[k]);
        Self::from_shape_vec(shape.into_dimension(), made.into_values()).expect("there is one slot for each element")
    }
}

impl<T: Element, L: Levels<Shape = [usize; N]>, I: IndexType, const N: usize> Part for Tensor<T, L, I> {
    const TYPE: Type = Type::tensor(OWNED, Container::Tensor, [T::LABEL, I::INDEX_LABEL], L::LEVELS);

    unsafe fn from_next(results: &mut dyn Iterator<Item = Made>) -> Self {
        let mut made = next(results);
        let shape = std::array::from_fn(|k| made.shape[k]);
        let CountedPattern { pattern, count } = made.pattern.take().expect("a tensor has a pattern");
        Self { shape, pattern, values: made.into_values(), count, index: PhantomData }
    }
}

impl<T: Element, L: Levels<Shape = [usize; N]>, I: IndexType, const N: usize> Part for Filled<Tensor<T, L, I>> {
    const TYPE: Type = Type::tensor(OWNED, Container::Filled, [T::LABEL, I::INDEX_LABEL], L::LEVELS);

    unsafe fn from_next(results: &mut dyn Iterator<Item = Made>) -> Self {
        let made = next(results);
        let fill = made.scalar_or_fill();
        // SAFETY: the kernel's result is a `Filled` of this tensor type, so the pattern is one for that type.
        Self::new(unsafe { Tensor::from_next(&mut std::iter::once(made)) }, fill)
    }
}
