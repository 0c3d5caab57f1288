//! Declares temporary tensors, and keeps the nests that fill them.

use super::{Nest, Producers, Sink};
use crate::conditions;
use crate::expr::{Access, Guarded, Presence, Type};
use crate::format::{Container, Format, LevelKind};
use crate::ids::{AccessId, IndexId, TensorId};
use crate::kernel::{Index, Kernel, Role, Tensor};
use proc_macro2::Span;
use std::collections::HashMap;

#[derive(Default)]
pub struct Temporaries {
    pub producers: Producers,
    /// Those of the copies, which outlast the steps of a `for`.
    copiers: Producers,
    copies: HashMap<Reordering, TensorId>,
    inverses: HashMap<AccessId, AccessId>,
    /// The workspace that stands for a gather, inside some loops.
    pub listings: HashMap<(AccessId, Vec<IndexId>), AccessId>,
    /// For each tensor that is copied, an index that spans each dimension.
    copy_indices: HashMap<TensorId, Vec<IndexId>>,
}

/// A copy of a tensor in another order.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reordering {
    pub source: TensorId,
    /// The dimension of the source that each level holds.
    pub dimensions: Vec<usize>,
    /// Whether it is a matrix with a dense first level, which is made by counting. Otherwise its entries are sorted.
    pub is_counted: bool,
}

impl Temporaries {
    /// Those of the action that has just been placed.
    pub fn take(&mut self, is_in_loop: bool) -> Producers {
        self.inverses.clear();
        self.listings.clear();
        let mut producers = std::mem::take(&mut self.producers);
        if !is_in_loop {
            producers.append(&mut self.take_copies());
        }
        producers
    }

    pub fn take_copies(&mut self) -> Producers {
        self.copies.clear();
        std::mem::take(&mut self.copiers)
    }

    /// The tensor that this one is a copy of, if any, and the dimension of it that one of this one's is.
    pub fn original(&self, tensor: TensorId, dimension: usize) -> (TensorId, usize) {
        let copied = self.copies.iter().find(|&(_, &copy)| copy == tensor);
        copied.map_or((tensor, dimension), |(reordering, _)| (reordering.source, reordering.dimensions[dimension]))
    }

    /// An index for each dimension of a tensor, with that dimension's range.
    pub fn spanning(&mut self, kernel: &mut Kernel, tensor: TensorId) -> Vec<IndexId> {
        self.copy_indices.entry(tensor).or_insert_with(|| spanning_indices(kernel, tensor)).clone()
    }

    /// The access, through a copy. All accesses that want the same one share it.
    pub fn copy(&mut self, kernel: &mut Kernel, access: AccessId, reordering: Reordering) -> AccessId {
        let original = kernel.exprs.access(access).clone();
        let subscripts =
            reordering.dimensions.iter().map(|&dimension| original.subscripts[dimension].clone()).collect();
        let tensor = match self.copies.get(&reordering) {
            Some(&known) => known,
            None => self.declare_copy(kernel, &reordering),
        };
        self.copies.insert(reordering, tensor);
        kernel.exprs.add_access(Access { tensor, subscripts, pattern: None, ..original })
    }

    /// A condition on two indices as a stored pattern, whose last level has `innermost`. It is thin along the other.
    pub fn inverse(&mut self, kernel: &mut Kernel, condition: AccessId, innermost: IndexId) -> AccessId {
        let indices = kernel.exprs.access(condition).indices();
        let thin = indices.without(innermost.into()).iter().next().expect("it has two indices");
        let from = conditions::with_innermost(&mut kernel.exprs, condition, thin);
        *self.inverses.entry(from).or_insert_with(|| {
            let tensor =
                kernel.add_temporary(format!("w{}", kernel.tensors.count()), LevelKind::Compressed, 2, Type::Bool);
            let arena = &mut kernel.exprs;
            let access = arena.add_access(Access::plain(tensor, &[thin, innermost], Presence::Iterated, Type::Bool));
            let body = Guarded { guard: arena.has(from), value: arena.truth(true) };
            self.producers.insert(
                tensor,
                Nest { loops: vec![innermost, thin], body, sink: Sink::Collect { access, monoid: None } },
            );
            access
        })
    }

    fn declare_copy(&mut self, kernel: &mut Kernel, reordering: &Reordering) -> TensorId {
        let &Reordering { source, ref dimensions, is_counted } = reordering;
        let ty = kernel.tensors[source].element;
        let name = format!("{}_by_{}", kernel.tensors[source].name, dimensions[0]);
        let indices = &self.spanning(kernel, source);
        let reordered = Vec::from_iter(dimensions.iter().map(|&dimension| indices[dimension]));
        let copy = match is_counted {
            true => add_built(kernel, name, LevelKind::Dense, &reordered, ty),
            false => kernel.add_temporary(name, LevelKind::Compressed, dimensions.len(), ty),
        };
        let loops = kernel.tensors[source].format.in_level_order(indices);
        let arena = &mut kernel.exprs;
        let from = arena.add_access(Access::plain(source, indices, Presence::Iterated, ty));
        let to = arena.add_access(Access::plain(copy, &reordered, Presence::Iterated, ty));
        let body = Guarded { guard: arena.has(from), value: arena.read(from) };
        let nest = match is_counted {
            true => Nest { loops: Vec::new(), body, sink: Sink::Transpose { access: to, source } },
            false => Nest { loops, body, sink: Sink::Collect { access: to, monoid: None } },
        };
        self.copiers.insert(copy, nest);
        kernel.copies.push(copy);
        copy
    }
}

/// The format of a temporary that is built in order. The levels beneath the first are compressed.
pub fn built_format(first: LevelKind, rank: usize) -> Format {
    let mut format = Format::uniform(Container::Tensor, LevelKind::Compressed, rank);
    format.levels[0].kind = first;
    format
}

/// Declares a temporary that is built in order. It has narrow indices if operands do, along all of `indices`.
pub fn add_built(kernel: &mut Kernel, name: String, first: LevelKind, indices: &[IndexId], element: Type) -> TensorId {
    let format = Format { index_type: kernel.index_type_along(indices), ..built_format(first, indices.len()) };
    kernel.tensors.add(Tensor::new(name, Role::Temporary, format, element))
}

fn spanning_indices(kernel: &mut Kernel, tensor: TensorId) -> Vec<IndexId> {
    let Kernel { tensors, indices, .. } = kernel;
    let index = |dimension| {
        let named = Index::new(format!("{}{dimension}", tensors[tensor].name), Span::call_site());
        indices.add(Index { dimensions: vec![(tensor, dimension)], ..named })
    };
    (0..tensors[tensor].format.rank()).map(index).collect()
}
