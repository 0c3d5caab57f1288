//! Splits an expression into its absent value and the places where it can differ from that.
//!
//! | Expression | Can differ where |
//! | --- | --- |
//! | a sparse operand | it stores an entry |
//! | `x && y`, both false when absent | `x` and `y` can |
//! | `x + y`, `x < y`, `f(x)` | any operand can |
//! | a reduction | some term can |

use crate::expr::{Absent, Access, Arena, Kinds, Node, Op, Reduction, Type};
use crate::ids::{ExprId, IndexId, IndexSet};
use std::collections::HashMap;

/// Where `differs` is false, the expression equals `absent`.
#[derive(Clone, Copy)]
pub struct Split {
    pub absent: ExprId,
    /// Built only from which entries are stored, so evaluating it can neither fail nor call.
    pub differs: ExprId,
}

/// Takes as absent every sparse operand that has one of `indices`.
pub fn along(arena: &mut Arena, e: ExprId, indices: IndexSet) -> Split {
    Splitter { arena, indices, is_taken: &Access::is_sparse, done: HashMap::new() }.whole(e, false)
}

/// Like [`along`], but a term that lacks one of `indices` is kept, since it is broadcast along that
/// index. A product is still sparse if it has a factor along every index.
pub fn across(arena: &mut Arena, e: ExprId, indices: IndexSet) -> Split {
    Splitter { arena, indices, is_taken: &Access::is_sparse, done: HashMap::new() }.whole(e, true)
}

/// Like [`along`], but takes as absent only the accesses that `is_taken` picks.
pub fn along_some(arena: &mut Arena, e: ExprId, indices: IndexSet, is_taken: &dyn Fn(&Access) -> bool) -> Split {
    Splitter { arena, indices, is_taken, done: HashMap::new() }.whole(e, false)
}

/// Gives `differs && guard`, so that loops can see which entries to skip. A guard that already needs a stored entry
/// along each of `indices` is left as it is.
pub fn narrowed(arena: &mut Arena, guard: ExprId, differs: ExprId, indices: IndexSet) -> ExprId {
    if indices.iter().all(|index| needs_an_entry(arena, guard, index)) { guard } else { arena.and(differs, guard) }
}

/// Whether `guard` implies that some sparse operand along `index` stores an entry. With dense `x`, `has(a[i]) && x[i] >
/// 0` does, and `has(a[i]) || x[i] > 0` does not.
fn needs_an_entry(arena: &Arena, guard: ExprId, index: IndexId) -> bool {
    fn visit(arena: &Arena, guard: ExprId, index: IndexId, done: &mut HashMap<ExprId, bool>) -> bool {
        if let Some(&known) = done.get(&guard) {
            return known;
        }
        let mut needs = |&e: &ExprId| visit(arena, e, index, done);
        let answer = arena.free(guard).has(index)
            && match arena.node(guard) {
                // `c == label[i]` spares a loop over `c` its steps, but not one over `i`.
                &Node::Has(access) => match arena.access(access).condition {
                    Some(condition) => condition.thin_along.has(index),
                    None => arena.access(access).is_sparse(),
                },
                &Node::NonEmpty(reduction) => needs(&arena.reduction(reduction).guard),
                Node::Apply(Op::And, parts) => parts.iter().any(needs),
                Node::Apply(Op::Or, parts) => parts.iter().all(needs),
                Node::If([condition, then, otherwise]) => (needs(condition) || needs(then)) && needs(otherwise),
                _ => false,
            };
        done.insert(guard, answer);
        answer
    }
    visit(arena, guard, index, &mut HashMap::new())
}

/// True at least where `differs` holds for some value of `indices`. Each alternative is sought only
/// along the indices that it has, since no entry would lead a loop along the others.
fn somewhere(arena: &mut Arena, indices: &[IndexId], differs: ExprId) -> ExprId {
    let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
    for part in alternatives(arena, indices, differs) {
        groups.entry(arena.free(part).pick(indices)).or_default().push(part);
    }
    let each = Vec::from_iter(groups.into_iter().map(|(used, parts)| {
        let either = arena.or_all(parts);
        if used.is_empty() { either } else { arena.any(&used, either, false) }
    }));
    arena.or_all(each)
}

/// The operands of a chain of `||`. A nested `any` is distributed over its alternatives if one of them lacks an index
/// that the whole has: along `j`, `any(|k| has(a[[j, k]]) || has(b[k]))` has two parts, of which only one needs a loop.
fn alternatives(arena: &mut Arena, indices: &[IndexId], union: ExprId) -> Vec<ExprId> {
    if arena.budget.is_exhausted() {
        return vec![union];
    }
    let of_part = |arena: &mut Arena, part| {
        let Node::NonEmpty(id) = *arena.node(part) else { return vec![part] };
        let reduction = arena.reduction(id).clone();
        let wanted = arena.free(part).within(IndexSet::of(indices));
        let inner = alternatives(arena, indices, reduction.guard);
        match inner.iter().all(|&alternative| arena.free(alternative).covers(wanted)) {
            true => vec![part],
            false => inner.into_iter().map(|alternative| somewhere(arena, &reduction.indices, alternative)).collect(),
        }
    };
    arena.parts(Op::Or, union).into_iter().flat_map(|part| of_part(arena, part)).collect()
}

/// Whether it makes a call, and has no other way to fail.
fn only_calls(arena: &Arena, e: ExprId) -> bool {
    let may_fail = |e: ExprId| match arena.node(e) {
        Node::Apply(op, operands) => arena.may_divide_by_zero(*op, operands),
        other => matches!(other, Node::Gather(..) | Node::Within(..)),
    };
    arena.facts(e).effects && !arena.nodes_under(&[e], &|_| true).into_iter().any(may_fail)
}

struct Splitter<'a> {
    arena: &'a mut Arena,
    indices: IndexSet,
    is_taken: &'a dyn Fn(&Access) -> bool,
    done: HashMap<(ExprId, bool), Split>,
}

impl Splitter<'_> {
    fn whole(&mut self, e: ExprId, keeps_broadcasts: bool) -> Split {
        let split = self.split(e, keeps_broadcasts);
        Split { absent: self.arena.settled(split.absent), ..split }
    }

    fn split(&mut self, e: ExprId, keeps_broadcasts: bool) -> Split {
        let free = self.arena.free(e);
        let is_taken_apart = if keeps_broadcasts { free.covers(self.indices) } else { free.meets(self.indices) };
        if !is_taken_apart || self.arena.budget.is_exhausted() {
            return Split { absent: e, differs: self.arena.truth(false) };
        }
        if let Some(&known) = self.done.get(&(e, keeps_broadcasts)) {
            return known;
        }
        let split = self.split_node(e, keeps_broadcasts);
        self.done.insert((e, keeps_broadcasts), split);
        split
    }

    /// Whether a product has a factor along `index`: a sparse one, or a dense one that pays for the range.
    fn has_factor(&mut self, product: ExprId, index: IndexId) -> bool {
        let rest = self.arena.without(product, &|_, access| access.is_sparse() && access.indices().has(index));
        self.arena.is_zero(rest)
            || self.arena.accesses_under(&[rest]).iter().any(|&id| self.arena.access(id).indices().has(index))
    }

    /// The rules of the table above. The absent value is the node over its children's absent values. It can differ
    /// where any child can, unless the operator gives a narrower condition.
    fn split_node(&mut self, e: ExprId, keeps_broadcasts: bool) -> Split {
        let node = self.arena.node(e).clone();
        match node {
            Node::Read(access) | Node::Has(access) if (self.is_taken)(self.arena.access(access)) => {
                return Split { absent: self.arena.zero(self.arena.ty(e)), differs: self.arena.has(access) };
            }
            Node::Apply(Op::And, _) if keeps_broadcasts && self.arena.ty(e) == Type::Bool => {
                let product = self.split(e, false);
                if self.arena.is_zero(product.absent) && self.indices.iter().all(|index| self.has_factor(e, index)) {
                    return product;
                }
            }
            _ => {}
        }
        let parts = Vec::from_iter(self.arena.children(e).into_iter().map(|child| self.split(child, keeps_broadcasts)));
        let arena = &mut *self.arena;
        let absent = arena.with_children(e, &Vec::from_iter(parts.iter().map(|part| part.absent)));
        // A reduction in an absent value is wanted only where there is a gap, so it must not fail sooner.
        let absent = match *arena.node(absent) {
            Node::Reduce(id) if absent != e => {
                arena.reduced(Reduction { conditional: true, ..arena.reduction(id).clone() })
            }
            Node::NonEmpty(id) if absent != e => {
                arena.non_empty(Reduction { conditional: true, ..arena.reduction(id).clone() })
            }
            // Asking `coin()` at every gap would cost the whole space, for an answer that changes nothing.
            Node::If([condition, then, otherwise])
                if (then == otherwise || arena.is_zero(then) && arena.is_zero(otherwise))
                    && only_calls(arena, condition) =>
            {
                otherwise
            }
            _ => absent,
        };
        let any = arena.or_all(parts.iter().map(|part| part.differs));
        let differs = match node {
            Node::Apply(op, _) if parts.len() == 2 && arena.ty(e).is(Kinds::BITS) => {
                // An operand that decides the result while it is absent must itself differ.
                let decides = |side: usize| match op.law().absent {
                    _ if op == Op::Or => arena.is_true(parts[side].absent),
                    Absent::Annihilates => arena.is_zero(parts[side].absent),
                    _ => false,
                };
                match (decides(0), decides(1)) {
                    (true, true) => arena.and(parts[0].differs, parts[1].differs),
                    (true, false) => parts[0].differs,
                    (false, true) => parts[1].differs,
                    (false, false) => any,
                }
            }
            Node::If(_) => match arena.known(parts[0].absent) {
                Some(condition) => {
                    let (usual, other) = if condition.is_zero() { (parts[2], parts[1]) } else { (parts[1], parts[2]) };
                    let switched = match other.absent == usual.absent {
                        true => arena.and(parts[0].differs, other.differs),
                        false => parts[0].differs,
                    };
                    arena.or(switched, usual.differs)
                }
                None if parts[1].absent == parts[2].absent => arena.or(parts[1].differs, parts[2].differs),
                None => any,
            },
            Node::Reduce(id) | Node::NonEmpty(id) => {
                let reduction = arena.reduction(id).clone();
                let is_empty = arena.is_zero(parts[0].absent);
                let is_narrow = self
                    .indices
                    .within(arena.free(e))
                    .iter()
                    .all(|index| needs_an_entry(arena, reduction.guard, index));
                if is_empty && is_narrow && !arena.facts(e).effects {
                    arena.non_empty(reduction)
                } else {
                    somewhere(arena, &reduction.indices, if is_empty { parts[0].differs } else { any })
                }
            }
            _ => any,
        };
        Split { absent, differs }
    }
}
