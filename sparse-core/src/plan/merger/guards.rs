//! Reads a guard for what it tells a loop: which coordinates to visit, and whether to start at all.
//!
//! Both answers may say yes where the guard is false, since it is evaluated again at each step. Neither says no where
//! it is true.

use super::{Context, Support};
use crate::budget::Bounded;
use crate::expr::{Node, Op};
use crate::ids::{AccessId, ExprId, IndexId};
use crate::kernel::Kernel;
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Atom {
    /// The coordinates that this operand stores.
    Operand(AccessId),
    /// All coordinates or none, by something that does not depend on the index.
    Invariant(ExprId),
}

/// Something that can be tested before a loop.
pub type Condition = Support<Test>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    /// An expression whose indices are all bound, and which can neither fail nor call.
    Holds(ExprId),
    /// Whether this many levels of the access, from the top, have its coordinates.
    Reaches { access: AccessId, depth: usize },
    /// Whether its segment of this level has any entry.
    HasEntries { access: AccessId, level: usize },
}

/// The coordinates of `index` at which `guard` can hold.
///
/// | Guard | Support |
/// | --- | --- |
/// | `has a[i]` | the coordinates of `a` |
/// | `x && y`, `x \|\| y` | the intersection, the union |
/// | a reduction or a workspace has a term | that of the guard of its terms |
/// | anything else with `i` in it, such as `a[i] < 0` | every coordinate |
pub fn support(kernel: &Kernel, context: &Context<'_>, guard: ExprId, index: IndexId) -> Bounded<Support<Atom>> {
    let arena = &kernel.exprs;
    let read = |e: ExprId| match *arena.node(e) {
        _ if !arena.free(e).has(index) => Reading::Known(Support::Leaf(Atom::Invariant(e))),
        Node::Has(access) if arena.access(access).context.has(index) => {
            Reading::As(context.producer(kernel, access).body.guard)
        }
        Node::Has(access) => Reading::Known(Support::Leaf(Atom::Operand(access))),
        _ => Reading::Apart,
    };
    take_apart(kernel, guard, &read, &mut HashMap::new())
}

/// False only if `guard` is false whatever the indices that are not bound yet.
///
/// For `has a[i, j] && has b[i, j]` inside `i`, it is that both rows have entries.
pub fn precondition(kernel: &Kernel, context: &Context<'_>, guard: ExprId) -> Bounded<Condition> {
    let arena = &kernel.exprs;
    let read = |e: ExprId| {
        let facts = arena.facts(e);
        let is_decided = context.bound.covers(facts.free) && !facts.effects;
        match *arena.node(e) {
            Node::Apply(Op::And, _) if facts.loops => Reading::Apart,
            _ if is_decided && context.is_sure(kernel, e) => Reading::Known(Support::All),
            _ if is_decided => Reading::Known(Support::Leaf(Test::Holds(e))),
            Node::Has(access) if !context.bound.covers(arena.access(access).context) => {
                Reading::As(context.producer(kernel, access).body.guard)
            }
            Node::Has(access) if arena.access(access).condition.is_some() => Reading::Known(Support::All),
            Node::Has(access) if arena.access(access).is_sparse() => Reading::Known(may_have(kernel, context, access)),
            _ => Reading::Apart,
        }
    };
    take_apart(kernel, guard, &read, &mut HashMap::new())
}

/// Whether anything lies beneath the levels of a sparse access that are bound.
fn may_have(kernel: &Kernel, context: &Context<'_>, access: AccessId) -> Condition {
    let depth = kernel.levels_reached(access, context.bound);
    if kernel.format_of(access).levels[depth].is_iterated() {
        Support::Leaf(Test::HasEntries { access, level: depth })
    } else if context.reaches(kernel, access, depth) {
        Support::All
    } else {
        Support::Leaf(Test::Reaches { access, depth })
    }
}

/// What one node of a guard comes to.
enum Reading<Leaf> {
    Known(Support<Leaf>),
    /// The same as another guard.
    As(ExprId),
    /// What its logic makes of its parts.
    Apart,
}

fn take_apart<Leaf: Clone + PartialEq>(
    kernel: &Kernel,
    guard: ExprId,
    read: &dyn Fn(ExprId) -> Reading<Leaf>,
    done: &mut HashMap<ExprId, Support<Leaf>>,
) -> Bounded<Support<Leaf>> {
    let arena = &kernel.exprs;
    let budget = &arena.budget;
    budget.check()?;
    if let Some(value) = arena.known(guard) {
        return Ok(if value.is_zero() { Support::Never } else { Support::All });
    }
    if let Some(known) = done.get(&guard) {
        return Ok(known.clone());
    }
    let mut of = |e: ExprId| take_apart(kernel, e, read, done);
    let support = match (read(guard), arena.node(guard)) {
        (Reading::Known(support), _) => support,
        (Reading::As(other), _) => of(other)?,
        (Reading::Apart, &Node::NonEmpty(reduction)) => of(arena.reduction(reduction).guard)?,
        (Reading::Apart, Node::Apply(Op::And, parts)) => Support::all_of([of(parts[0])?, of(parts[1])?], budget),
        (Reading::Apart, Node::Apply(Op::Or, parts)) => Support::any_of([of(parts[0])?, of(parts[1])?], budget),
        (Reading::Apart, &Node::If([condition, then, otherwise])) => {
            let taken = Support::all_of([of(condition)?, of(then)?], budget);
            Support::any_of([taken, of(otherwise)?], budget)
        }
        (Reading::Apart, _) => Support::All,
    };
    done.insert(guard, support.clone());
    Ok(support)
}
