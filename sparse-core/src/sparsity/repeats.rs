//! Finds the reductions that a kernel computes more than once.
//!
//! Two loops over the same float terms can group them differently, and so round differently. A kernel that compares the
//! two results, as `argmax` does, would then find a value unequal to itself. The reductions found here get a
//! [`Grouping`](crate::expr::Grouping) that is the same wherever they stand.

use crate::budget::Bounded;
use crate::expr::{Kinds, Subscript};
use crate::ids::{Id, IndexId, IndexSet, Table, TermId};
use crate::kernel::Kernel;
use crate::syntax::{Place, ReduceKind, ReduceTerm, TermKind, Terms};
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
    let free = free_indices(terms);
    let mut uses = BTreeMap::from_iter(nearest(terms, parts(terms.body)).into_iter().map(|id| (id, 1_usize)));
    let mut families = HashMap::<u64, Family>::new();
    // A term comes after its operands, so the last one has all its uses counted.
    while let Some((id, count)) = uses.pop_last() {
        let TermKind::Reduce(reduction) = &terms.terms[id].kind else { unreachable!("only reductions are counted") };
        budget.check()?;
        let is_closed = free[id].is_empty();
        let passes = if matches!(reduction.kind, ReduceKind::Place(_)) { 2 } else { 1 };
        let runs = if is_closed { passes } else { count.saturating_mul(passes) };
        for inner in nearest(terms, parts(reduction.body)) {
            let count = uses.entry(inner).or_default();
            *count = count.saturating_add(runs);
        }
        let mut shapes = Shapes { kernel, terms, reduced: &reduction.indices, known: HashMap::new() };
        let family = families.entry(shapes.of(id)).or_default();
        family.members.push(id);
        family.uses = family.uses.saturating_add(if is_closed { 1 } else { count });
        family.is_lazy |= reduction.conditional && has_effects(terms, id);
    }
    // What depends on no index runs outside every loop, where its own text alone decides its grouping.
    let may_differ = |family: &Family| family.uses > 1 && (family.is_lazy || !free[family.members[0]].is_empty());
    let numbered = |Family { members, .. }: Family| {
        let number = members[0].number();
        members.into_iter().map(move |member| (member, number))
    };
    Ok(families.into_values().filter(may_differ).flat_map(numbered).collect())
}

fn parts(body: crate::syntax::Body) -> Vec<TermId> {
    body.some.into_iter().chain([body.value]).collect()
}

fn children(kind: &TermKind) -> Vec<TermId> {
    match kind {
        TermKind::Reduce(ReduceTerm { kind: ReduceKind::Custom { identity, step }, body, .. }) => {
            [parts(*body), vec![*identity, *step]].concat()
        }
        TermKind::Reduce(reduction) => parts(reduction.body),
        &TermKind::NonEmpty(reduction) => vec![reduction],
        other => other.operands(),
    }
}

/// The terms under `roots`, looking only inside those that `enter` allows.
fn under(terms: &Terms, mut roots: Vec<TermId>, enter: impl Fn(&TermKind) -> bool) -> BTreeSet<TermId> {
    let mut seen = BTreeSet::new();
    while let Some(id) = roots.pop() {
        if seen.insert(id) && enter(&terms.terms[id].kind) {
            roots.extend(children(&terms.terms[id].kind));
        }
    }
    seen
}

/// The reductions under `roots` that are inside no other.
fn nearest(terms: &Terms, roots: Vec<TermId>) -> Vec<TermId> {
    let is_reduction = |kind: &TermKind| matches!(kind, TermKind::Reduce(_));
    let found = under(terms, roots, |kind| !is_reduction(kind));
    found.into_iter().filter(|&id| is_reduction(&terms.terms[id].kind)).collect()
}

fn has_effects(terms: &Terms, root: TermId) -> bool {
    under(terms, vec![root], |_| true).into_iter().any(|id| match &terms.terms[id].kind {
        TermKind::Apply(op, _) => op.law().divides && terms.terms[id].ty.may_be(Kinds::INTEGER),
        other => matches!(other, TermKind::Call(..) | TermKind::Gather(..)),
    })
}

fn free_indices(terms: &Terms) -> Table<TermId, IndexSet> {
    let mut free = Table::<TermId, IndexSet>::default();
    for (_, term) in terms.terms.iter() {
        let inside = children(&term.kind).into_iter().fold(IndexSet::EMPTY, |all, child| all.with(free[child]));
        free.add(match &term.kind {
            &TermKind::Index(index) => index.into(),
            TermKind::Read(place) | TermKind::Stored(place) | TermKind::Has(place) => {
                place.subscripts.iter().map(Subscript::indices).fold(IndexSet::EMPTY, IndexSet::with)
            }
            TermKind::Reduce(reduction) => inside.without(IndexSet::of(&reduction.indices)),
            _ => inside,
        });
    }
    free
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
        let mut operands = Vec::from_iter(children(kind).into_iter().map(|child| self.of(child)));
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
            TermKind::Gather(tensor, _) | TermKind::Size(tensor, _) => tensor.hash(hasher),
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
        }
    }
}
