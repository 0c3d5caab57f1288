//! Walks that rewrite or search an expression. Each visits a shared node once, so its cost follows the size of the
//! graph and not that of the tree.

use super::{Access, Arena, Meaning, Monoid, Node, Op, Presence, Reduction, Subscript, Type};
use crate::ids::{AccessId, ExprId, IndexId, IndexSet, ReductionId};
use std::collections::{HashMap, HashSet};

type Rule<'a> = dyn FnMut(&mut Arena, ExprId) -> Option<ExprId> + 'a;

impl Arena {
    /// The node `e` over other children, given in the order of [`children`](Self::children).
    pub fn with_children(&mut self, e: ExprId, children: &[ExprId]) -> ExprId {
        if self.children(e) == children {
            return e;
        }
        let ty = self.ty(e);
        let restep = |monoid| Monoid { identity: children[2], step: children[3], ..monoid };
        let rebuilt = |reduction: &Reduction| Reduction {
            guard: children[0],
            term: children[1],
            monoid: restep(reduction.monoid),
            ..reduction.clone()
        };
        match *self.node(e) {
            Node::Apply(op, _) => self.apply_as(op, children, ty),
            Node::Call(call, _) => self.add(Node::Call(call, children.to_vec()), ty),
            Node::Gather(tensor, _) => self.add(Node::Gather(tensor, children.to_vec()), ty),
            Node::Within(tensor, _) => self.add(Node::Within(tensor, children.to_vec()), ty),
            Node::Placed(ref indices, _) => {
                let placed = Node::Placed(indices.clone(), children.to_vec());
                self.add(placed, ty)
            }
            Node::Recalls(tensor, _) => self.add(Node::Recalls(tensor, children.to_vec()), ty),
            Node::FillsUp(_) => self.add(Node::FillsUp(children.to_vec()), ty),
            Node::If(_) => self.choose(children[0], children[1], children[2]),
            Node::Reduce(id) => self.reduced(rebuilt(self.reduction(id))),
            Node::NonEmpty(id) => self.non_empty(rebuilt(self.reduction(id))),
            Node::Repeat { monoid, .. } => self.repeat(restep(monoid), children[0], children[1]),
            _ => e,
        }
    }

    /// Replaces, from the root down, each node for which `rule` has a replacement.
    pub fn rewrite(&mut self, e: ExprId, rule: &mut Rule<'_>) -> ExprId {
        fn visit(arena: &mut Arena, e: ExprId, rule: &mut Rule<'_>, done: &mut HashMap<ExprId, ExprId>) -> ExprId {
            if let Some(&known) = done.get(&e) {
                return known;
            }
            let result = rule(arena, e).unwrap_or_else(|| {
                let children = Vec::from_iter(arena.children(e).into_iter().map(|x| visit(arena, x, rule, done)));
                arena.with_children(e, &children)
            });
            done.insert(e, result);
            result
        }
        visit(self, e, rule, &mut HashMap::new())
    }

    /// The expression where the chosen accesses store nothing: each reads as a synthetic zero.
    pub fn without(&mut self, e: ExprId, absent: &dyn Fn(AccessId, &Access) -> bool) -> ExprId {
        self.rewrite(e, &mut |arena, e| {
            let (Node::Read(id) | Node::Has(id)) = *arena.node(e) else { return None };
            let is_absent = arena.access(id).pattern.into_iter().chain([id]).any(|id| absent(id, arena.access(id)));
            is_absent.then(|| arena.zero(arena.ty(e)))
        })
    }

    /// The expression where the chosen accesses are known to store a value.
    pub fn given(&mut self, e: ExprId, stored: &[AccessId]) -> ExprId {
        self.rewrite(e, &mut |arena, e| match arena.node(e) {
            Node::Has(id) if stored.contains(id) => Some(arena.truth(true)),
            _ => None,
        })
    }

    /// Reads through other accesses, where `replacement` has one.
    pub fn redirected(
        &mut self,
        e: ExprId,
        replacement: &mut dyn FnMut(&mut Self, AccessId) -> Option<AccessId>,
    ) -> ExprId {
        self.rewrite(e, &mut |arena, e| match *arena.node(e) {
            Node::Read(id) => replacement(arena, id).map(|other| arena.read(other)),
            Node::Has(id) => replacement(arena, id).map(|other| arena.has(other)),
            _ => None,
        })
    }

    /// The expression with each defined operator, such as `clamp`, written out in primitive ones.
    pub fn expanded(&mut self, e: ExprId) -> ExprId {
        fn visit(arena: &mut Arena, e: ExprId, done: &mut HashMap<ExprId, ExprId>) -> ExprId {
            if let Some(&known) = done.get(&e) {
                return known;
            }
            let children = Vec::from_iter(arena.children(e).into_iter().map(|child| visit(arena, child, done)));
            let result = match *arena.node(e) {
                Node::Apply(op, _) if let Meaning::Defined(define) = op.law().meaning => define(arena, &children),
                _ => arena.with_children(e, &children),
            };
            done.insert(e, result);
            result
        }
        visit(self, e, &mut HashMap::new())
    }

    pub fn renamed(&mut self, e: ExprId, from: IndexId, to: IndexId) -> ExprId {
        let e = self.rewrite(e, &mut |arena, e| (*arena.node(e) == Node::Index(from)).then(|| arena.index(to)));
        self.redirected(e, &mut |arena, id| {
            let renamed = arena.with_subscripts(id, &mut |arena, subscript| match subscript.computed {
                Some(computed) => {
                    let value = arena.renamed(computed.value, from, to);
                    arena.subscript(value)
                }
                None => subscript.renamed(|index| if index == from { to } else { index }),
            });
            let mut access = arena.access(renamed).clone();
            if let Some(condition) = &mut access.condition {
                condition.holds = arena.renamed(condition.holds, from, to);
                if condition.thin_along.has(from) {
                    condition.thin_along = condition.thin_along.without(from.into()).with(to.into());
                }
            }
            Some(arena.add_access(access))
        })
    }

    /// The access with each subscript replaced.
    pub fn with_subscripts(
        &mut self,
        id: AccessId,
        replace: &mut dyn FnMut(&mut Self, &Subscript) -> Subscript,
    ) -> AccessId {
        let old = self.access(id).clone();
        let subscripts = old.subscripts.iter().map(|subscript| replace(self, subscript)).collect();
        let pattern = old.pattern.map(|pattern| self.with_subscripts(pattern, replace));
        self.add_access(Access { subscripts, pattern, ..old })
    }

    /// Whether evaluating them could fail or call, even inside a reduction that is sure to run.
    pub fn have_effects(&self, roots: &[ExprId]) -> bool {
        self.nodes_under(roots, &|_| true).into_iter().any(|e| self.facts(e).effects)
    }

    /// The same condition, knowing that a dense operand stores everything, and with no term of a reduction computed.
    pub fn structure(&mut self, e: ExprId) -> ExprId {
        self.rewrite(e, &mut |arena, e| match *arena.node(e) {
            Node::Has(access) if arena.access(access).presence == Presence::Always => Some(arena.truth(true)),
            Node::NonEmpty(id) => {
                let Reduction { indices, guard, conditional, .. } = arena.reduction(id).clone();
                let guard = arena.structure(guard);
                Some(arena.any(&indices, guard, conditional))
            }
            Node::Reduce(_) => Some(e),
            _ => None,
        })
    }

    /// Every node that evaluating `roots` could come to, even inside an access.
    pub fn all_nodes(&self, roots: &[ExprId]) -> Vec<ExprId> {
        let nodes = self.nodes_under(roots, &|_| true);
        let accesses = self.accesses_under(roots);
        let hidden = Vec::from_iter(accesses.into_iter().flat_map(|access| self.access(access).hidden()));
        if hidden.is_empty() { nodes } else { [nodes, self.all_nodes(&hidden)].concat() }
    }

    /// The access that says where this one has entries.
    pub fn pattern_of(&self, access: AccessId) -> AccessId {
        self.access(access).pattern.unwrap_or(access)
    }

    /// The nodes under `roots`, from left to right, looking only inside those that `enter` allows.
    pub fn nodes_under(&self, roots: &[ExprId], enter: &dyn Fn(ExprId) -> bool) -> Vec<ExprId> {
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        let mut pending = Vec::from_iter(roots.iter().rev().copied());
        while let Some(e) = pending.pop() {
            if seen.insert(e) {
                found.push(e);
                if enter(e) {
                    pending.extend(self.children(e).into_iter().rev());
                }
            }
        }
        found
    }

    /// The nodes under `roots`, without what lies inside a reduction.
    pub fn nodes_outside_reductions(&self, roots: &[ExprId]) -> Vec<ExprId> {
        self.nodes_under(roots, &|e| !matches!(self.node(e), Node::Reduce(_) | Node::NonEmpty(_)))
    }

    /// The nodes that evaluating `roots` is sure to evaluate, whatever any condition says.
    pub fn surely_evaluated(&self, roots: &[ExprId]) -> Vec<ExprId> {
        // Of a lazy operator, only the first operand is.
        let first = |&e: &ExprId| if self.ty(e) == Type::Bool { self.parts(Op::And, e)[0] } else { e };
        self.nodes_under(&Vec::from_iter(roots.iter().map(first)), &|e| match self.node(e) {
            Node::Apply(op, _) => self.ty(e) != Type::Bool || !matches!(op, Op::And | Op::Or),
            other => matches!(other, Node::Call(..) | Node::Gather(..)),
        })
    }

    /// The accesses without whose entries a guard is false.
    pub fn required_accesses(&self, guard: ExprId) -> Vec<AccessId> {
        let mut required = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![guard];
        while let Some(e) = pending.pop() {
            match *self.node(e) {
                _ if !seen.insert(e) => {}
                Node::Has(access) => required.push(access),
                Node::NonEmpty(reduction) => pending.push(self.reduction(reduction).guard),
                Node::Apply(Op::And, ref parts) => pending.extend(parts),
                _ => {}
            }
        }
        required
    }

    /// The indices outside a reduction that it depends on.
    pub fn outer_indices(&self, id: ReductionId) -> IndexSet {
        let reduction = self.reduction(id);
        self.free(reduction.guard).with(self.free(reduction.term)).without(IndexSet::of(&reduction.indices))
    }

    /// Whether `indices` reach a reduction through different operands, of those that `counts`, and no one has them all.
    pub fn joins(&self, id: ReductionId, indices: IndexSet, counts: fn(&Access) -> bool) -> bool {
        let operands = self.accesses_under(&self.reduction(id).body().roots());
        let counted = operands.into_iter().map(|access| self.access(access)).filter(|access| counts(access));
        let shares = Vec::from_iter(counted.map(|access| access.indices().within(indices)));
        let all = shares.iter().copied().fold(IndexSet::EMPTY, IndexSet::with);
        !all.is_empty() && !shares.contains(&all)
    }

    /// The accesses under `roots`, inside reductions too, in the order they first appear.
    pub fn accesses_under(&self, roots: &[ExprId]) -> Vec<AccessId> {
        let mut accesses = Vec::new();
        for e in self.nodes_under(roots, &|_| true) {
            if let Node::Read(id) | Node::Has(id) = *self.node(e)
                && !accesses.contains(&id)
            {
                accesses.push(id);
            }
        }
        accesses
    }

    pub fn sparse_accesses_under(&self, roots: &[ExprId]) -> Vec<AccessId> {
        let mut accesses = self.accesses_under(roots);
        accesses.retain(|&id| self.access(id).is_sparse());
        accesses
    }
}
