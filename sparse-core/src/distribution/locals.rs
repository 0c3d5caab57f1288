//! Gives each local tensor a type, and says whether it is distributed.
//!
//! It is stored as one process would store it. A dense one that may lack entries gets a second tensor of flags, and what
//! reads it is told all that `sparsity` would have known of it.

use super::draft::{Draft, by_rows, dense};
use super::sites::Reads;
use crate::expr::Type;
use crate::ids::{TensorId, TermId};
use crate::kernel::{Head, Place, Returned, Role};
use crate::locals::Copies;
use crate::sparsity::{Flags, Storage, Survey};
use crate::syntax::{Assigned, Body, Carried, Gathered, Term, TermKind, Terms};
use std::collections::HashMap;

/// The local tensors so far that had no type, and whose reads have to say more than their new one does.
#[derive(Default)]
pub struct Settled(HashMap<TensorId, Local>);

struct Local {
    flags: Option<TensorId>,
    reads_sparse: bool,
    has_true_gaps: bool,
}

impl Settled {
    /// Gives the action, and after it any that sets its flags.
    pub fn settle(&mut self, draft: &mut Draft<'_>, head: Head, mut assigned: Assigned) -> Vec<(Head, Assigned)> {
        let roots = assigned.roots();
        Copies::new(&mut draft.terms, roots, |terms, id, kind| self.read(terms, id, kind)).apply(&mut assigned);
        let Some(tensor) = head.tensor().filter(|&tensor| draft.kernel.tensors[tensor].role == Role::Result) else {
            return vec![(head, assigned)];
        };
        if !draft.kernel.results.contains(&Returned::Tensor(tensor)) {
            // `top` has to see all the entries along its last index.
            let may_split = assigned.top.is_none() || head.indices.len() > 1;
            let is_split = may_split && !Reads::under(draft, assigned.roots()).all.is_empty();
            let made = &mut draft.kernel.tensors[tensor];
            made.is_distributed = is_split && made.format.splits_by_rows();
        }
        let flags = draft.kernel.tensors[tensor].is_open.then(|| self.store(draft, tensor, &head, &assigned)).flatten();
        [(head, assigned)].into_iter().chain(flags).collect()
    }

    fn store(
        &mut self,
        draft: &mut Draft<'_>,
        tensor: TensorId,
        head: &Head,
        assigned: &Assigned,
    ) -> Option<(Head, Assigned)> {
        let storage = Survey::of(&draft.kernel, &draft.terms, head, assigned, |survey| survey.storage(tensor));
        let Storage { format, flags, reads_sparse, has_true_gaps } = storage?;
        // A call would give the flags other values than it gave the tensor.
        let is_sparse = format.is_sparse() || flags == Flags::Apart && draft.fresh_call(assigned.roots()).is_some();
        let is_in_order = format.blocks.is_empty() && format.levels.iter().map(|it| it.dimension).is_sorted();
        let indices = &head.indices;
        let format = match is_sparse {
            true if is_in_order && format.is_sparse() && format.splits_by_rows() => format,
            true => by_rows(&draft.kernel, indices, draft.kernel.is_paid_for(indices[0])),
            false => dense(indices.len()),
        };
        let made = &mut draft.kernel.tensors[tensor];
        made.format = format;
        made.is_open = false;

        let made = made.clone();
        let flags = match flags {
            Flags::Apart if !is_sparse => {
                let flags = draft.tensor(&format!("{}_is_stored", made.name), made.format, indices, Type::Bool);
                draft.kernel.tensors[flags].is_distributed = made.is_distributed;
                Some(flags)
            }
            Flags::Values => Some(tensor),
            _ => None,
        };
        if is_sparse || flags.is_some() || reads_sparse {
            self.0.insert(tensor, Local { flags, reads_sparse, has_true_gaps });
        }
        let flags = flags.filter(|&flags| flags != tensor)?;
        let span = draft.terms.span(assigned.body.value);
        let entry = draft.terms.add(TermKind::Entry(assigned.body), made.element, span);
        let value = draft.terms.add(TermKind::IsStored(entry), Type::Bool, span);
        let head = Head { bounds: head.bounds.clone(), ..head.making(flags, indices) };
        Some((head, Assigned::of(Body::plain(value))))
    }

    fn read(&self, terms: &mut Terms, id: TermId, kind: &TermKind) -> Option<TermKind> {
        let Local { flags, reads_sparse, has_true_gaps } = *self.0.get(&kind.tensor()?)?;
        let Term { ty, span, .. } = terms.terms[id];
        let is_there = match (kind, flags) {
            (TermKind::Gather(place) | TermKind::HasAt(place), Some(tensor)) => {
                TermKind::Gather(Gathered { tensor, ..place.clone() })
            }
            (TermKind::Gather(place) | TermKind::HasAt(place), None) => TermKind::HasAt(place.clone()),
            (_, Some(tensor)) => TermKind::Stored(Place { tensor, ..kind.place()?.clone() }),
            (_, None) => TermKind::Has(kind.place()?.clone()),
        };
        let present = terms.terms.add(Term { kind: is_there, ty: Type::Bool, span });
        let asks = matches!(kind, TermKind::Has(_) | TermKind::HasAt(_));
        let value = if asks { present } else { terms.terms.add(Term { kind: kind.clone(), ty, span }) };
        // What is read with `get` has no zeros to count.
        let has_true_gaps = has_true_gaps || !matches!(kind, TermKind::Read(_) | TermKind::Gather(_));
        Some(TermKind::Carried(Carried { value, present, stored: present, reads_sparse, has_true_gaps }))
    }
}
