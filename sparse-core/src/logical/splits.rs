//! Splits an index whose quotient or remainder is a subscript of a sparse level.
//!
//! No iterator can follow `a[[i, j / n]] * b[[k, j % n]]` along `j`. With a loop for each part, `a` leads one and `b` the
//! other, and a third of one step gives `j`. That still takes its values in order, so an output can be appended to.

use crate::conditions;
use crate::expr::{Access, Arena, Guarded, Node, Op, Reduction, Stride, Subscript};
use crate::ids::{AccessId, ExprId, IndexId};
use crate::kernel::{Assignee, Bound, Head, Index, Kernel, Part};
use crate::sparsity::Outcome;
use std::collections::HashMap;

pub fn split(kernel: &mut Kernel, head: &Head, outcome: &mut Outcome, notes: &mut Vec<String>) {
    let mut splitter = Splitter { kernel, notes, done: HashMap::new() };
    for &index in head.indices.iter().filter(|_| outcome.top.is_none()).collect::<Vec<_>>() {
        if may_split(splitter.kernel, head, index)
            && let Some(parts) = splitter.parts(outcome.body, index)
        {
            outcome.bodies_mut().for_each(|body| *body = in_parts(splitter.kernel, *body, &parts));
        }
    }
    outcome.bodies_mut().for_each(|body| *body = body.map(|e| splitter.in_reductions(e)));
}

/// A dense level of the output pays for the whole range anyway.
fn may_split(kernel: &Kernel, head: &Head, index: IndexId) -> bool {
    let Assignee::Place(place) = &head.assignee else { return true };
    let format = &kernel.tensors[place.tensor].format;
    let is_sparse =
        format.levels.iter().any(|level| level.is_iterated() && place.subscripts[level.dimension] == index.into());
    is_sparse && format.blocks.is_empty() && !head.is_in_place(kernel) && kernel.tensors[place.tensor].pattern.is_none()
}

struct Parts {
    whole: IndexId,
    divisor: ExprId,
    quotient: IndexId,
    remainder: IndexId,
}

struct Splitter<'a> {
    kernel: &'a mut Kernel,
    notes: &'a mut Vec<String>,
    done: HashMap<ExprId, ExprId>,
}

impl Splitter<'_> {
    fn in_reductions(&mut self, e: ExprId) -> ExprId {
        if !self.kernel.exprs.facts(e).loops {
            return e;
        }
        if let Some(&known) = self.done.get(&e) {
            return known;
        }
        let children = Vec::from_iter(self.kernel.exprs.children(e).into_iter().map(|child| self.in_reductions(child)));
        let rebuilt = self.kernel.exprs.with_children(e, &children);
        let split = match *self.kernel.exprs.node(rebuilt) {
            Node::Reduce(id) => {
                let reduction = self.reduction(self.kernel.exprs.reduction(id).clone());
                self.kernel.exprs.reduced(reduction)
            }
            Node::NonEmpty(id) => {
                let reduction = self.reduction(self.kernel.exprs.reduction(id).clone());
                self.kernel.exprs.non_empty(reduction)
            }
            _ => rebuilt,
        };
        *self.done.entry(e).or_insert(split)
    }

    fn reduction(&mut self, written: Reduction) -> Reduction {
        let mut body = written.body();
        let mut indices = Vec::new();
        for &index in &written.indices {
            if let Some(parts) = self.parts(body, index) {
                body = in_parts(self.kernel, body, &parts);
                indices.extend([parts.quotient, parts.remainder]);
            }
            indices.push(index);
        }
        Reduction { indices, guard: body.guard, term: body.value, ..written }
    }

    /// `None` if the index is better left whole.
    fn parts(&mut self, body: Guarded, whole: IndexId) -> Option<Parts> {
        let kernel = &mut *self.kernel;
        let accesses = kernel.exprs.sparse_accesses_under(&body.roots());
        let is_condition = |&access: &AccessId| {
            kernel.exprs.access(access).condition.is_some() && kernel.exprs.access(access).indices().has(whole)
        };
        let divisor = accesses.iter().find_map(|&access| divisor(kernel, access, whole))?;
        if accesses.iter().any(is_condition) || !kernel.has_room_for(2) {
            return None;
        }
        let [quotient, remainder] = [true, false].map(|is_quotient| {
            let part = Some(Part { whole, divisor, is_quotient });
            let known = kernel.indices.iter().find(|(_, index)| index.part == part).map(|(id, _)| id);
            let Index { name, span, .. } = &kernel.indices[whole];
            let name = format!("{name}_{}", if is_quotient { "quotient" } else { "remainder" });
            let index = Index { part, ..Index::new(name, *span) };
            known.unwrap_or_else(|| kernel.indices.add(index))
        });
        let note =
            format!("{} has a loop for each of {}", kernel.names(&[whole]), kernel.names(&[quotient, remainder]));
        self.notes.extend((!self.notes.contains(&note)).then_some(note));
        Some(Parts { whole, divisor, quotient, remainder })
    }
}

/// What a sparse level of the access divides the index by, if that is known on entry.
fn divisor(kernel: &Kernel, access: AccessId, index: IndexId) -> Option<ExprId> {
    let arena = &kernel.exprs;
    let is_known = |e: ExprId| match *arena.node(e) {
        Node::Scalar(scalar) => !kernel.scalars[scalar].is_variable,
        Node::Size(tensor, _) => kernel.tensors[tensor].is_parameter(),
        ref other => matches!(other, Node::Const(_) | Node::Apply(..)),
    };
    let levels = kernel.format_of(access).levels.iter().zip(kernel.level_subscripts(access));
    levels.filter(|(level, _)| level.is_iterated()).find_map(|(_, subscript)| {
        let Node::Apply(Op::Div | Op::Rem, sides) = arena.node(subscript.computed?.value) else { return None };
        let suits = *arena.node(sides[0]) == Node::Index(index)
            && arena.nodes_under(&[sides[1]], &|_| true).into_iter().all(is_known);
        suits.then_some(sides[1])
    })
}

/// The body in terms of the parts, wherever a sparse tensor can follow those.
fn in_parts(kernel: &mut Kernel, body: Guarded, parts: &Parts) -> Guarded {
    let arena = &mut kernel.exprs;
    let mut changed = Vec::new();
    let body = body.map(|e| {
        arena.redirected(e, &mut |arena, id| {
            if !arena.access(id).is_sparse() || arena.access(id).condition.is_some() {
                return None;
            }
            let split = arena.with_subscripts(id, &mut |arena, subscript| parts.subscript(arena, subscript));
            let mut access = arena.access(split).clone();
            // The last quotient may lack some remainders.
            access.is_padded |= split != id;
            access.pattern = access.pattern.map(|pattern| {
                let model = arena.access(pattern).clone();
                arena.add_access(Access { is_padded: access.is_padded, ..model })
            });
            changed.push(access.clone());
            Some(arena.add_access(access))
        })
    });
    for access in changed {
        for (dimension, subscript) in access.subscripts.into_iter().enumerate() {
            let bound = Bound { tensor: access.tensor, dimension, subscript, is_padded: true };
            if bound.subscript.stride(parts.quotient).is_some() && !kernel.bounds.contains(&bound) {
                kernel.bounds.push(bound);
            }
        }
    }

    let arena = &mut kernel.exprs;
    let [whole, quotient, remainder] = [parts.whole, parts.quotient, parts.remainder].map(|index| arena.index(index));
    let period = arena.extent(parts.remainder);
    let start = arena.apply(Op::Mul, &[period, quotient]);
    let joined = arena.apply(Op::Add, &[start, remainder]);
    let are_equal = arena.apply(Op::Eq, &[whole, joined]);
    let are_equal = conditions::recognised(kernel, are_equal);
    Guarded { guard: kernel.exprs.and(are_equal, body.guard), ..body }
}

impl Parts {
    fn subscript(&self, arena: &Arena, written: &Subscript) -> Subscript {
        if let Some(computed) = written.computed {
            return match arena.node(computed.value) {
                Node::Apply(op @ (Op::Div | Op::Rem), sides)
                    if *arena.node(sides[0]) == Node::Index(self.whole) && sides[1] == self.divisor =>
                {
                    if *op == Op::Div { self.quotient.into() } else { self.remainder.into() }
                }
                _ => written.clone(),
            };
        }
        let start = Subscript::strided(self.quotient, Stride::Extent(self.remainder));
        let whole = start.plus(1, &self.remainder.into()).expect("its numbers are small");
        let rest = written.without(self.whole);
        let factor = written.coefficient(self.whole);
        let suits = written.stride(self.whole).is_none() && rest.may_add(factor, &whole);
        suits.then(|| rest.plus(factor, &whole)).flatten().unwrap_or_else(|| written.clone())
    }
}
