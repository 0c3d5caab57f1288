//! A tensor's entries without its format and index type, so that the code which writes or shows them is compiled once
//! for each element type.

use super::{Description, Levels, MAX_RANK, Tensor, View, counting, spelling};
use crate::{Element, IndexType};
use sparse_levels::Kind;

/// It has zeros past the rank.
pub(crate) type Place = [usize; MAX_RANK];

type Entries<'a, T> = Box<dyn Iterator<Item = (Place, T)> + 'a>;

pub struct Listing<'a, T> {
    pub(crate) shape: Vec<usize>,
    pub(crate) count: usize,
    pub(crate) order: Order,
    pub(crate) entries: Box<dyn Fn() -> Entries<'a, T> + 'a>,
}

/// How the entries come, where a file format can keep that.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    /// This dimension is dense, and the other compressed.
    Compressed(usize),
    /// Rows of whole blocks of this shape.
    Blocks([usize; 2]),
    /// Whole diagonals of a matrix.
    Diagonals,
    Other,
}

impl<'a, T> Listing<'a, T> {
    pub(crate) fn entries(&self) -> Entries<'a, T> {
        (self.entries)()
    }
}

/// Whether they are those of a matrix that stores whole diagonals.
pub(crate) fn has_diagonals(levels: &[Description]) -> bool {
    matches!(levels, [_, inner] if inner.kind == Kind::Diagonals)
}

fn padded<'a, T, P: AsRef<[usize]>>(entries: impl Iterator<Item = (P, T)> + 'a) -> Entries<'a, T> {
    Box::new(entries.map(|(at, value)| (std::array::from_fn(|axis| *at.as_ref().get(axis).unwrap_or(&0)), value)))
}

impl<T: Element, L: Levels, I: IndexType> Tensor<T, L, I> {
    pub(crate) fn listing(&self) -> Listing<'_, T> {
        let shape = self.shape.as_ref().to_vec();
        let order = match (counting::outer(L::LEVELS), spelling::bsr_blocks(L::LEVELS)) {
            (Some(outer), _) => Order::Compressed(outer),
            (_, Some(block)) if shape[0] % block[0] == 0 && shape[1] % block[1] == 0 => Order::Blocks(block),
            _ if has_diagonals(L::LEVELS) => Order::Diagonals,
            _ => Order::Other,
        };
        Listing { shape, count: self.nnz(), order, entries: Box::new(|| padded(self.iter())) }
    }
}

impl<T: Element, const OUTER: usize, const INNER: usize, I: IndexType> View<'_, T, OUTER, INNER, I> {
    pub(crate) fn listing(&self) -> Listing<'_, T> {
        let shape = self.shape.to_vec();
        let order = Order::Compressed(OUTER);
        Listing { shape, count: self.nnz(), order, entries: Box::new(|| padded(self.iter())) }
    }
}
