//! Declares temporary tensors, and keeps the nests that fill them.

use super::{Nest, Producers, Sink};
use crate::expr::{Access, Guarded, Presence};
use crate::format::LevelKind;
use crate::ids::{AccessId, IndexId, TensorId};
use crate::kernel::{Index, Kernel};
use proc_macro2::Span;
use std::collections::HashMap;

#[derive(Default)]
pub struct Temporaries {
    pub producers: Producers,
    /// The copy of each tensor whose dimensions are in some order.
    copies: HashMap<(TensorId, Vec<usize>), TensorId>,
    /// For each tensor that is copied, an index that spans each dimension.
    copy_indices: HashMap<TensorId, Vec<IndexId>>,
}

impl Temporaries {
    /// The access, through a copy whose levels have these dimensions. All accesses in one order share a copy.
    pub fn copy(&mut self, kernel: &mut Kernel, access: AccessId, dimensions: Vec<usize>) -> AccessId {
        let original = kernel.exprs.access(access).clone();
        let subscripts = dimensions.iter().map(|&dimension| original.subscripts[dimension].clone()).collect();
        let key = (original.tensor, dimensions);
        let tensor = match self.copies.get(&key) {
            Some(&known) => known,
            None => self.declare_copy(kernel, original.tensor, &key.1),
        };
        self.copies.insert(key, tensor);
        kernel.exprs.add_access(Access { tensor, subscripts, ..original })
    }

    fn declare_copy(&mut self, kernel: &mut Kernel, source: TensorId, dimensions: &[usize]) -> TensorId {
        let ty = kernel.tensors[source].element;
        let name = format!("{}_by_{}", kernel.tensors[source].name, dimensions[0]);
        let copy = kernel.add_temporary(name, LevelKind::Compressed, dimensions.len(), ty);
        let indices = self.copy_indices.entry(source).or_insert_with(|| spanning_indices(kernel, source));
        let reordered = Vec::from_iter(dimensions.iter().map(|&dimension| indices[dimension]));
        let loops = kernel.tensors[source].format.in_level_order(indices);
        let arena = &mut kernel.exprs;
        let from = arena.add_access(Access::plain(source, indices, Presence::Iterated, ty));
        let to = arena.add_access(Access::plain(copy, &reordered, Presence::Iterated, ty));
        let body = Guarded { guard: arena.has(from), value: arena.read(from) };
        self.producers.insert(copy, Nest { loops, body, sink: Sink::Collect { access: to, monoid: None } });
        copy
    }
}

fn spanning_indices(kernel: &mut Kernel, tensor: TensorId) -> Vec<IndexId> {
    let Kernel { tensors, indices, .. } = kernel;
    let index = |dimension| {
        let named = Index::new(format!("{}{dimension}", tensors[tensor].name), Span::call_site());
        indices.add(Index { dimensions: vec![(tensor, dimension)], ..named })
    };
    (0..tensors[tensor].format.rank()).map(index).collect()
}
