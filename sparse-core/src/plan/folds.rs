//! A nest's body goes in, and comes out fit for its loops: each fold has been placed, and each operand in the wrong
//! order has become a copy.
//!
//! A fold is *pulled* when its loops can run inside those of the indices that it depends on, giving
//! one value at a time. Otherwise it is *pushed*: its loops go outside some of those indices, and
//! scatter terms into a temporary that the outer loops then read like an operand.

use super::{Nest, Shortcut, Sink, order};
use crate::expr::{Access, CombineKind, Fold, Node, Op, Presence, Type};
use crate::format::{Container, Format, LevelKind};
use crate::ids::{AccessId, ExprId, FoldId, IndexId, IndexSet, TensorId};
use crate::kernel::{Index, Kernel, Role, Tensor};
use proc_macro2::Span;
use std::collections::{BTreeMap, HashMap};

pub struct Planner<'a> {
    pub kernel: &'a mut Kernel,
    pub stages: BTreeMap<TensorId, Nest>,
    pub shortcut: Option<Shortcut>,
    pub notes: Vec<String>,
    /// The guard and value of each nest around the present one.
    around: Vec<[ExprId; 2]>,
    /// The value of each fold, and whether it found a term, beneath some loops.
    placed: HashMap<(FoldId, Vec<IndexId>), [ExprId; 2]>,
    /// The copy of each tensor whose dimensions are in some order.
    copies: HashMap<(TensorId, Vec<usize>), TensorId>,
    /// For each tensor that is copied, an index for each dimension.
    spanning: HashMap<TensorId, Vec<IndexId>>,
}

/// Why a fold should not be pulled.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    Repeated,
    Join,
    AgainstOrder,
}

impl<'a> Planner<'a> {
    pub fn new(kernel: &'a mut Kernel, notes: Vec<String>) -> Self {
        Self {
            kernel,
            stages: BTreeMap::new(),
            shortcut: None,
            notes,
            around: Vec::new(),
            placed: HashMap::new(),
            copies: HashMap::new(),
            spanning: HashMap::new(),
        }
    }

    /// Makes a guard and a value fit to be computed in `loops`, which are inside `outer`.
    pub fn nest(&mut self, outer: &[IndexId], loops: &[IndexId], body: [ExprId; 2]) -> [ExprId; 2] {
        let (loops, mut done) = ([outer, loops].concat(), HashMap::new());
        self.around.push(body);
        let body = body.map(|e| self.fit(e, &loops, &mut done));
        self.around.pop();
        body
    }

    fn fit(&mut self, e: ExprId, loops: &[IndexId], done: &mut HashMap<ExprId, ExprId>) -> ExprId {
        if let Some(&known) = done.get(&e) {
            return known;
        }
        let fitted = match *self.kernel.exprs.node(e) {
            Node::Fold(id) => self.place(id, loops)[0],
            Node::Found(id) => self.place(id, loops)[1],
            Node::Read(access) | Node::Has(access) => {
                let copy = order::reordering(self.kernel, access, loops)
                    .map(|dimensions| self.copy(access, dimensions, loops));
                self.kernel.exprs.redirected(e, &mut |_, _| copy)
            }
            _ => {
                let children =
                    Vec::from_iter(self.kernel.exprs.children(e).into_iter().map(|child| self.fit(child, loops, done)));
                self.kernel.exprs.with_children(e, &children)
            }
        };
        done.insert(e, fitted);
        fitted
    }

    /// The indices outside a fold that it depends on.
    fn needs(&self, id: FoldId) -> IndexSet {
        let (arena, fold) = (&self.kernel.exprs, self.kernel.exprs.fold(id));
        arena.free(fold.guard).with(arena.free(fold.term)).without(IndexSet::of(&fold.indices))
    }

    fn operands(&self, id: FoldId) -> Vec<AccessId> {
        let fold = self.kernel.exprs.fold(id);
        self.kernel.exprs.accesses_under(&[fold.guard, fold.term])
    }

    /// Whether `indices` reach the fold through different operands, of those that `counts`. Looping
    /// over them first would try every combination, though few may have a term.
    fn joins(&self, id: FoldId, indices: IndexSet, counts: fn(&Access) -> bool) -> bool {
        let accesses = self.operands(id).into_iter().map(|id| self.kernel.exprs.access(id));
        let shares =
            Vec::from_iter(accesses.filter(|access| counts(access)).map(|access| access.indices().within(indices)));
        let all = shares.iter().fold(IndexSet::EMPTY, |all, &share| all.with(share));
        !all.is_empty() && !shares.contains(&all)
    }

    /// `loops` ends with an index that the fold depends on.
    pub fn obstacle(&self, id: FoldId, loops: &[IndexId]) -> Option<Obstacle> {
        let bound = IndexSet::of(loops);
        let is_against =
            |&access: &AccessId| loops.iter().any(|&index| order::is_early(self.kernel, access, index, bound));
        if !self.needs(id).covers(bound) {
            Some(Obstacle::Repeated)
        } else if self.joins(id, bound, Access::is_sparse) {
            Some(Obstacle::Join)
        } else {
            self.operands(id).iter().any(is_against).then_some(Obstacle::AgainstOrder)
        }
    }

    /// Whether the fold is wanted only where some sparse operand with all of its indices is stored.
    fn is_masked(&mut self, id: FoldId) -> bool {
        let needs = self.needs(id);
        let arena = &mut self.kernel.exprs;
        let is_own = |node: &Node| matches!(*node, Node::Fold(own) | Node::Found(own) if own == id);
        self.around.iter().any(|&body| {
            let holds = |arena: &crate::expr::Arena, roots: &[ExprId]| {
                arena.nodes_under(roots, &|_| true).into_iter().any(|e| is_own(arena.node(e)))
            };
            let [guard, value] =
                body.map(|e| arena.without(e, &|_, access| access.is_sparse() && access.indices().covers(needs)));
            holds(arena, &body) && (arena.is_zero(guard) || !holds(arena, &[guard, value]))
        })
    }

    /// Whether loops over `indices` inside the fold would follow stored entries, or else a dense operand.
    fn is_narrow(&mut self, fold: &Fold, indices: IndexSet) -> bool {
        indices.iter().all(|index| {
            let elsewhere =
                self.kernel.exprs.without(fold.guard, &|_, access| access.is_sparse() && access.indices().has(index));
            self.kernel.exprs.is_zero(elsewhere) || self.kernel.has_dense_range(index)
        })
    }

    fn place(&mut self, id: FoldId, loops: &[IndexId]) -> [ExprId; 2] {
        let needs = self.needs(id);
        let loops = &loops[..loops.iter().rposition(|&index| needs.has(index)).map_or(0, |last| last + 1)];
        if let Some(&known) = self.placed.get(&(id, loops.to_vec())) {
            return known;
        }
        let fold = self.kernel.exprs.fold(id).clone();
        let is_lazy = fold.conditional && [fold.guard, fold.term].iter().any(|&e| self.kernel.exprs.facts(e).effects);
        let placed = match self.obstacle(id, loops) {
            None => self.pull(fold, loops, ""),
            Some(_) if self.joins(id, needs, |_| true) && self.is_masked(id) => {
                self.pull(fold, loops, ", only where its mask is stored")
            }
            Some(_) if is_lazy => {
                self.pull(fold, loops, ", since it may fail or call, and so must wait for its branch")
            }
            Some(_) if !self.is_narrow(&fold, needs) => self.pull(fold, loops, ", since it has terms all along those"),
            Some(obstacle) => self.push(id, loops, obstacle),
        };
        self.placed.insert((id, loops.to_vec()), placed);
        placed
    }

    fn pull(&mut self, fold: Fold, outer: &[IndexId], why: &str) -> [ExprId; 2] {
        let indices = order::for_fold(self.kernel, outer, &[], &fold, &[]);
        self.note(format!("the reduction over {} runs {}{why}", self.kernel.names(&indices), self.how_often(outer)));
        let [guard, term] = self.nest(outer, &indices, [fold.guard, fold.term]);
        let fold = Fold { indices, guard, term, ..fold };
        [self.kernel.exprs.folded(fold.clone()), self.kernel.exprs.found(fold)]
    }

    fn push(&mut self, id: FoldId, loops: &[IndexId], obstacle: Obstacle) -> [ExprId; 2] {
        let (fold, needs) = (self.kernel.exprs.fold(id).clone(), self.needs(id));
        // The more loops stay outside, the less the temporary holds at a time.
        let stays = |depth: &usize| {
            let outer = IndexSet::of(&loops[..*depth]);
            let is_torn =
                self.operands(id).into_iter().any(|access| order::is_torn(self.kernel, access, &loops[..*depth]));
            needs.covers(outer) && !self.joins(id, outer, Access::is_sparse) && !is_torn
        };
        let (outer, inner) = loops.split_at((1..loops.len()).take_while(stays).last().unwrap_or(0));
        let spread = needs.pick(inner);
        let is_kept = obstacle == Obstacle::Repeated
            && (spread.len() > 1 || self.obstacle(id, &[outer, &spread].concat()).is_none());
        let has_dense_twin = self.kernel.output.is_some_and(|output| !self.kernel.tensors[output].format.is_sparse());
        let is_dense = !is_kept && has_dense_twin && outer.is_empty() && spread == self.kernel.output_indices;

        let result = self.kernel.exprs.ty(fold.combine.identity);
        let fold = if is_kept { fold } else { self.doubled(&fold).unwrap_or(fold) };
        let identity = fold.combine.identity;
        let tensor = self.temporary(
            &format!("w{}", self.kernel.tensors.count()),
            spread.len(),
            self.kernel.exprs.ty(identity),
            is_dense,
        );
        let presence = if is_dense { Presence::Flagged } else { Presence::Iterated };
        let ty = self.kernel.tensors[tensor].element;
        let access = self
            .kernel
            .exprs
            .add_access(Access { context: IndexSet::of(outer), ..Access::plain(tensor, &spread, presence, ty) });
        let (own, body, sink) = if is_kept {
            let arena = &mut self.kernel.exprs;
            let value = if fold.combine.kind == CombineKind::Any { fold.term } else { arena.folded(fold.clone()) };
            (spread.clone(), [arena.found(fold.clone()), value], Sink::Collect(access, None))
        } else {
            let sink =
                if is_dense { Sink::Scatter(access, fold.combine) } else { Sink::Collect(access, Some(fold.combine)) };
            (order::for_fold(self.kernel, outer, &spread, &fold, &[]), [fold.guard, fold.term], sink)
        };
        let why = match obstacle {
            Obstacle::Repeated => "it would otherwise be repeated by loops that it does not depend on".to_owned(),
            Obstacle::Join => format!("most values of {} may have no term", self.kernel.names(loops)),
            Obstacle::AgainstOrder => {
                format!("an operand stores {} beneath an index of the reduction", self.kernel.names(&spread))
            }
        };
        let (over, into, order) =
            (self.kernel.names(&fold.indices), self.kernel.show_access(access), self.kernel.names(&own));
        self.note(format!(
            "the reduction over {over} fills the scratch tensor {into} {}, in loops over {order}, because {why}",
            self.how_often(outer)
        ));

        // What masks the reader does not mask the loops that fill the temporary.
        let around = std::mem::take(&mut self.around);
        let [guard, value] = self.nest(outer, &own, body);
        self.around = around;
        self.stages.insert(tensor, Nest { loops: own, guard, value, sink });
        let arena = &mut self.kernel.exprs;
        let (has, read) = (arena.has(access), arena.read(access));
        let value = if is_dense || arena.is_zero(identity) { read } else { arena.choose(has, read, identity) };
        [arena.apply_as(Op::FromDouble, &[value], result), has]
    }

    /// The access, through a copy whose levels have these dimensions.
    fn copy(&mut self, id: AccessId, dimensions: Vec<usize>, loops: &[IndexId]) -> AccessId {
        let original = self.kernel.exprs.access(id).clone();
        let subscripts = Vec::from_iter(dimensions.iter().map(|&dimension| original.subscripts[dimension].clone()));
        let key = (original.tensor, dimensions);
        let existing = self.copies.get(&key).copied();
        let name = format!("{}_by_{}", self.kernel.tensors[original.tensor].name, key.1[0]);
        let tensor = existing.unwrap_or_else(|| self.temporary(&name, subscripts.len(), original.ty, false));
        let copy = self.kernel.exprs.add_access(Access { tensor, subscripts, ..original });
        if existing.is_none() {
            let (from, to) = (self.kernel.show_access(id), self.kernel.show_access(copy));
            self.note(format!(
                "{from} is not stored in the order of the loops over {}, so it is copied to {to}",
                self.kernel.names(loops)
            ));
            let indices = self.spanning(original.tensor);
            let reordered = Vec::from_iter(key.1.iter().map(|&dimension| indices[dimension]));
            let (loops, arena) = (self.kernel.format_of(id).in_level_order(&indices), &mut self.kernel.exprs);
            let [source, sink] = [(original.tensor, indices), (tensor, reordered)].map(|(tensor, indices)| {
                arena.add_access(Access::plain(tensor, &indices, Presence::Iterated, original.ty))
            });
            self.stages.insert(
                tensor,
                Nest { loops, guard: arena.has(source), value: arena.read(source), sink: Sink::Collect(sink, None) },
            );
            self.copies.insert(key, tensor);
        }
        copy
    }

    fn spanning(&mut self, tensor: TensorId) -> Vec<IndexId> {
        let Kernel { tensors, indices, .. } = &mut *self.kernel;
        let index = |dimension| {
            let named = Index::new(format!("{}{dimension}", tensors[tensor].name), Span::call_site());
            indices.add(Index { dimensions: vec![(tensor, dimension)], ..named })
        };
        self.spanning.entry(tensor).or_insert_with(|| (0..tensors[tensor].format.rank()).map(index).collect()).clone()
    }

    pub fn temporary(&mut self, name: &str, rank: usize, element: Type, is_dense: bool) -> TensorId {
        let format =
            Format::uniform(Container::Tensor, if is_dense { LevelKind::Dense } else { LevelKind::Compressed }, rank);
        self.kernel.tensors.add(Tensor { name: name.to_owned(), role: Role::Temporary, format, element })
    }

    fn how_often(&self, outer: &[IndexId]) -> String {
        if outer.is_empty() { "once".to_owned() } else { format!("once for each {}", self.kernel.names(outer)) }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
