//! What is known of the ranges of indices before the kernel runs.

use super::{Index, Kernel, Role};
use crate::expr::Type;
use crate::ids::{IndexId, IndexSet, TensorId};
use proc_macro2::TokenStream;
use quote::quote;

impl Kernel {
    /// The most that a kernel may be as it is written. The rest of an [`IndexSet`] is for its gradient and its ranks.
    pub const LARGEST: usize = 127;

    /// Whether a stage may add so many indices.
    pub fn has_room_for(&self, more: usize) -> bool {
        self.size() + 2 * more <= IndexSet::CAPACITY
    }

    /// The indices that it may come to have. Later stages twin them, and need one for each dimension of a tensor that is copied.
    pub fn size(&self) -> usize {
        let dimensions: usize =
            self.tensors.iter().filter(|(_, it)| it.is_named()).map(|(_, it)| it.format.rank()).sum();
        2 * self.indices.count() + dimensions
    }

    /// A new index with the same name and range.
    pub fn twin(&mut self, index: IndexId) -> IndexId {
        let original = self.indices[index].clone();
        self.indices.add(Index { fits: Vec::new(), twin_of: Some(index), writes: None, ..original })
    }

    /// Notes that an index is now a subscript wherever another was, whose range it is known to be within.
    pub fn inherit_dimensions(&mut self, heir: IndexId, index: IndexId) {
        let mut dimensions = self.indices[index].dimensions.clone();
        dimensions.retain(|dimension| !self.indices[heir].dimensions.contains(dimension));
        self.indices[heir].dimensions.extend(dimensions);
    }

    /// Whether some tensor that the index is a subscript of is at least as large as its range.
    pub fn has_dense_range(&self, index: IndexId) -> bool {
        self.indices[index].dimensions.iter().any(|&(id, dimension)| match &self.tensors[id] {
            tensor if tensor.format.is_dense_in(dimension) => true,
            tensor => tensor.role == Role::Result && self.has_dense_range(tensor.indices[dimension]),
        })
    }

    /// The same, for any tensor of the signature that has a dimension with that range.
    pub fn is_paid_for(&self, index: IndexId) -> bool {
        let is_dense = |(id, dimension): (TensorId, usize)| {
            !self.tensors[id].is_open && self.tensors[id].format.is_dense_in(dimension)
        };
        self.has_dense_range(index) || self.alike(index).into_iter().flat_map(|it| self.spanned(it)).any(is_dense)
    }

    /// The index type for a tensor over these indices that nobody has spelled. It is narrow if operands' are along all.
    pub fn index_type_along(&self, indices: &[IndexId]) -> TokenStream {
        let is_narrow = |&(tensor, _): &(TensorId, usize)| {
            let format = &self.tensors[tensor].format;
            format.is_sparse() && format.blocks.is_empty() && matches!(format.index(), Some(Type::U16 | Type::U32))
        };
        let are_narrow = indices.iter().all(|&index| self.indices[index].dimensions.iter().any(is_narrow));
        if are_narrow { quote!(u32) } else { quote!(usize) }
    }

    /// The first index that has the same range, as the checks on entry make sure.
    pub fn representative(&self, index: IndexId) -> IndexId {
        self.alike(index).into_iter().fold(index, IndexId::min)
    }

    /// The loops for these indices, where `used` are free: each has one for its quotient and one for its remainder, if those
    /// are among them.
    pub fn with_parts(&self, indices: &[IndexId], used: IndexSet) -> Vec<IndexId> {
        let parts = |whole: IndexId| {
            used.iter().filter(move |&it| self.indices[it].part.is_some_and(|part| part.whole == whole))
        };
        indices.iter().flat_map(|&index| parts(index).chain([index])).collect()
    }

    fn alike(&self, index: IndexId) -> Vec<IndexId> {
        let mut found = vec![index];
        let mut reached = self.spanned(index);
        let is_tied = |x: IndexId, y: IndexId| {
            let [first, second] = [&self.indices[x], &self.indices[y]];
            first.twin_of == Some(y)
                || second.twin_of == Some(x)
                || first.extent.is_some() && first.extent == second.extent
        };
        while let Some(next) = self.indices.ids().filter(|other| !found.contains(other)).find(|&other| {
            self.spanned(other).iter().any(|dimension| reached.contains(dimension))
                || found.iter().any(|&known| is_tied(known, other))
        }) {
            found.push(next);
            reached.extend(self.spanned(next));
        }
        found
    }

    /// The dimensions that are just as long as its range.
    fn spanned(&self, index: IndexId) -> Vec<(TensorId, usize)> {
        let index = &self.indices[index];
        let read = index.dimensions.iter().filter(|_| !index.has_own_range());
        read.chain(&index.writes).copied().collect()
    }
}
