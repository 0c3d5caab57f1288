//! Copies terms, with some replaced. A copy is added to the end, so it still comes after those that it refers to.

use crate::ids::{IndexId, TermId};
use crate::syntax::{Assigned, Body, Term, TermKind, Terms};
use std::collections::HashMap;

/// The terms under some roots that hold any of these are copied, and the rest are shared.
pub struct Copies(HashMap<TermId, TermId>);

impl Copies {
    /// `replace` is given each term once its children are copies, and gives a new kind for it if it wants one.
    pub fn new(
        terms: &mut Terms,
        roots: Vec<TermId>,
        mut replace: impl FnMut(&mut Terms, TermId, &TermKind) -> Option<TermKind>,
    ) -> Self {
        let mut copies = Self(HashMap::new());
        for id in terms.under(roots, |_| true) {
            let Term { ref kind, ty, span } = terms.terms[id];
            let has_moved = kind.children().iter().any(|child| copies.0.contains_key(child));
            let kind = kind.map(&mut |child| copies.of(child));
            if let Some(kind) = replace(terms, id, &kind).or(has_moved.then_some(kind)) {
                copies.0.insert(id, terms.terms.add(Term { kind, ty, span }));
            }
        }
        copies
    }

    fn of(&self, term: TermId) -> TermId {
        *self.0.get(&term).unwrap_or(&term)
    }

    pub fn apply(&self, assigned: &mut Assigned) {
        assigned.body = assigned.body.map(&mut |term| self.of(term));
        assigned.at.iter_mut().chain(&mut assigned.top).for_each(|term| *term = self.of(*term));
    }
}

/// The body with each index of `from` replaced by that of `to`.
pub fn renamed(terms: &mut Terms, body: Body, from: &[IndexId], to: &[IndexId]) -> Body {
    let name = |index: IndexId| from.iter().position(|&other| other == index).map_or(index, |place| to[place]);
    let copies = Copies::new(terms, body.parts(), |_, _, kind| {
        let mut kind =
            Some(kind.clone()).filter(|kind| matches!(kind, TermKind::Index(_)) || kind.tensor().is_some())?;
        kind.rename(name);
        Some(kind)
    });
    body.map(&mut |term| copies.of(term))
}
