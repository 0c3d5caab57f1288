//! Finds the reductions that a kernel computes more than once.
//!
//! Two loops over the same float terms can group them differently, and so round differently. A kernel that compares the
//! two results, as `argmax` does, would then find a value unequal to itself. The reductions found here get a
//! [`Grouping`](crate::expr::Grouping) that is the same wherever they stand.

use crate::budget::Bounded;
use crate::ids::{Id, IndexId, TermId};
use crate::kernel::{Kernel, Place, Statement};
use crate::syntax::{Gathered, ReduceKind, ReduceTerm, TermKind, Terms};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

/// The reductions that are the same but for the names of their indices.
#[derive(Default)]
struct Family {
    members: Vec<TermId>,
    /// How many loop nests compute one of them.
    uses: usize,
    /// Whether one of them has to wait for a branch, and so may run inside a loop that it does not depend on.
    is_lazy: bool,
}

/// Gives each a number, which is the same for those that have to agree.
pub fn repeated(kernel: &Kernel, terms: &Terms) -> Bounded<HashMap<TermId, usize>> {
    let budget = &kernel.exprs.budget;
    let free = terms.free_indices();
    let mut uses = BTreeMap::<TermId, usize>::new();
    for (_, assigned) in terms.statements.iter().flat_map(Statement::actions) {
        nearest(terms, assigned.roots()).into_iter().for_each(|id| *uses.entry(id).or_default() += 1);
    }
    let mut families = HashMap::<u64, Family>::new();
    // A term comes after its operands, so the last one has all its uses counted.
    while let Some((id, count)) = uses.pop_last() {
        let TermKind::Reduce(reduction) = &terms.terms[id].kind else { unreachable!("only reductions are counted") };
        budget.check()?;
        let is_closed = free[id].is_empty();
        let passes = if matches!(reduction.kind, ReduceKind::Place(_)) { 2 } else { 1 };
        let runs = if is_closed { passes } else { count.saturating_mul(passes) };
        for inner in nearest(terms, reduction.body.parts()) {
            let count = uses.entry(inner).or_default();
            *count = count.saturating_add(runs);
        }
        if reduction.is_adjoint {
            continue;
        }
        let mut shapes = Shapes { kernel, terms, reduced: &reduction.indices, known: HashMap::new() };
        let family = families.entry(shapes.of(id)).or_default();
        family.members.push(id);
        family.uses = family.uses.saturating_add(if is_closed { 1 } else { count });
        family.is_lazy |= reduction.conditional && terms.have_effects(vec![id]);
    }
    // What depends on no index runs outside every loop, where its own text alone decides its grouping.
    let may_differ = |family: &Family| family.uses > 1 && (family.is_lazy || !free[family.members[0]].is_empty());
    let numbered = |Family { members, .. }: Family| {
        let number = members[0].number();
        members.into_iter().map(move |member| (member, number))
    };
    Ok(families.into_values().filter(may_differ).flat_map(numbered).collect())
}

/// The reductions under `roots` that are inside no other.
fn nearest(terms: &Terms, roots: Vec<TermId>) -> Vec<TermId> {
    let is_reduction = |kind: &TermKind| matches!(kind, TermKind::Reduce(_));
    let found = terms.under(roots, |kind| !is_reduction(kind));
    found.into_iter().filter(|&id| is_reduction(&terms.terms[id].kind)).collect()
}

/// Hashes the terms of one reduction, so that renaming an index changes nothing. Two that collide only lose some speed.
struct Shapes<'a> {
    kernel: &'a Kernel,
    terms: &'a Terms,
    /// The reduction's indices, which are known by their places. All others look alike.
    reduced: &'a [IndexId],
    known: HashMap<TermId, u64>,
}

impl Shapes<'_> {
    fn of(&mut self, id: TermId) -> u64 {
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        self.kernel.exprs.budget.spend(4);
        let kind = &self.terms.terms[id].kind;
        let mut operands = Vec::from_iter(kind.children().into_iter().map(|child| self.of(child)));
        // `x * y` is `y * x`.
        operands.sort_unstable();
        let hasher = &mut DefaultHasher::new();
        (discriminant(kind), operands).hash(hasher);
        match kind {
            TermKind::Literal(value) => value.hash(hasher),
            &TermKind::Scalar(scalar) => self.kernel.scalars[scalar].source.to_string().hash(hasher),
            &TermKind::Call(call, _) => self.kernel.calls[call].source.to_string().hash(hasher),
            &TermKind::Index(index) => self.label(index).hash(hasher),
            TermKind::Read(place) | TermKind::Stored(place) | TermKind::Has(place) => self.hash_place(place, hasher),
            TermKind::Gather(Gathered { tensor, .. }) | TermKind::Size(tensor, _) => tensor.hash(hasher),
            TermKind::Apply(op, _) | TermKind::Reduce(ReduceTerm { kind: ReduceKind::Op(op), .. }) => op.hash(hasher),
            _ => {}
        }
        *self.known.entry(id).or_insert(hasher.finish())
    }

    fn label(&self, index: IndexId) -> Option<usize> {
        self.reduced.iter().position(|&other| other == index)
    }

    fn hash_place(&self, place: &Place, hasher: &mut DefaultHasher) {
        place.tensor.hash(hasher);
        for subscript in &place.subscripts {
            let labelled = subscript.terms.iter().map(|&(index, coefficient)| (self.label(index), coefficient));
            (BTreeSet::from_iter(labelled), subscript.shift.constant).hash(hasher);
            // What is read at another value of a loop's variable is another sum.
            subscript
                .shift
                .scalars
                .iter()
                .filter(|it| self.kernel.scalars[it.0].is_variable)
                .for_each(|it| it.hash(hasher));
        }
    }
}
