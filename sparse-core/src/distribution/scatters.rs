//! The tasks of a scatter whose terms may belong to other ranks' rows.
//!
//! Each rank scatters its own terms into a blank copy of the target. The owners of the rows then add those copies to theirs.

use super::draft::{compressed, dense};
use super::hoisting::Hoister;
use super::routes::may_regroup;
use super::sites::Reads;
use super::tasks::{Gives, Task};
use crate::diagnostic::{Result, at, error};
use crate::expr::{Identity, Op, Type};
use crate::format::MAX_RANK;
use crate::ids::{IndexId, IndexSet};
use crate::kernel::{Assignee, Head, Index, Place};
use crate::syntax::{Assigned, Body, TermKind};

pub fn tasks(hoister: &mut Hoister<'_, '_>, head: Head, assigned: Assigned, place: Place, op: Op) -> Result<()> {
    let draft = &mut *hoister.draft;
    let target = draft.kernel.tensors[place.tensor].clone();
    let slots = Vec::from_iter(place.subscripts.iter().filter_map(|subscript| subscript.whole()));
    let indices = IndexSet::of(&head.indices);
    if target.is_distributed && indices.is_empty() {
        return Err(super::hoisting::to_one_row(draft, place.tensor, &assigned));
    }
    let reads = Reads::under(draft, assigned.roots());
    let row = Some(slots[0]).filter(|&row| target.is_distributed && indices.has(row));
    let owner = match row {
        Some(row) if reads.row_of_matrix(draft, row.into()).is_some() => Some(row),
        Some(row) => reads.row_of_matrix(draft, indices).or(Some(row)),
        None => reads.best_owner(draft, indices).or(head.indices.first().copied().filter(|_| target.is_distributed)),
    };
    let obstacle = if !may_regroup(draft, Some(op), target.element) {
        Some(("`strict` keeps the order of its terms", "remove `strict`"))
    } else if target.format.is_sparse() && op.law().identity == Identity::None {
        Some(("only sums can be put together from sparse parts", "use `+=`, `-=`, `|=` or `^=`, or a dense target"))
    } else if target.format.is_sparse() && slots.len() == MAX_RANK {
        Some(("its parts would need one more dimension than a tensor can have", "use a dense target"))
    } else {
        None
    };
    match (owner.filter(|_| owner != row), obstacle) {
        (Some(owner), None) => in_parts(hoister, Task::new(head, assigned, Some(owner), Gives::All), place, &slots, op),
        (Some(_), Some((why, help))) if row.is_none() && target.is_distributed => {
            let message = format!("this scatter may reach rows of `{}` on other ranks, but {why}", target.name);
            return Err(error(at(draft.terms.span(assigned.body.value)), message, help));
        }
        _ => hoister.add(Task::new(head, assigned, row, Gives::All), false),
    }
    Ok(())
}

fn in_parts(hoister: &mut Hoister<'_, '_>, mut task: Task, place: Place, slots: &[IndexId], op: Op) {
    let draft = &mut *hoister.draft;
    let target = draft.kernel.tensors[place.tensor].clone();
    let is_sparse = target.format.is_sparse();
    let span = draft.terms.span(task.assigned.body.value);
    let is_widened = !is_sparse && matches!(op, Op::Add | Op::Sub | Op::Mul);
    let element = if is_widened { target.element.accumulator() } else { target.element };
    let collecting = if op == Op::Sub { Op::Add } else { op };
    let format = if is_sparse { compressed } else { dense };
    let dimensions = [slots, if is_sparse { std::slice::from_ref(&draft.rank) } else { &[] }].concat();

    // It has the target's name, which a subscript that is out of range is reported with.
    let partial = draft.tensor(&target.name, format(slots.len()), slots, element);
    let into = draft.distributed(&draft.fresh_name("t"), format(dimensions.len()), &dimensions, element);
    let mut own_slots = slots.to_vec();
    // A slot is a whole index, and the owner counts from 0 on each rank. So its true value is one more computed subscript.
    if let Some(dimension) = slots.iter().position(|&slot| Some(slot) == task.owner) {
        let computed_before = slots[..dimension].iter().filter(|slot| !task.head.indices.contains(slot)).count();
        task.assigned.at.insert(computed_before, draft.terms.add(TermKind::Index(slots[dimension]), Type::Usize, span));
        own_slots[dimension] = draft.kernel.indices.add(Index::new(format!("{}{dimension}", target.name), span));
    }
    task.head.assignee = Assignee::Scatter(Place::whole(partial, &own_slots), collecting);
    task.assigned.body.value = draft.terms.converted(Op::Widen, task.assigned.body.value, element);
    task.gives = Gives::Tensor { into, op: (!is_sparse).then_some(collecting) };
    hoister.add(task, false);

    let draft = &mut *hoister.draft;
    let (assignee, body) = if is_sparse {
        (Assignee::Scatter(place, op), draft.get(into, &dimensions, span))
    } else if !target.is_target() {
        let total = draft.read(into, slots, span);
        (Assignee::Place(place), Body::plain(draft.terms.converted(Op::Narrow, total, target.element)))
    } else {
        let old = draft.read(place.tensor, slots, span);
        let operands = [draft.terms.converted(Op::Widen, old, element), draft.read(into, slots, span)];
        let new = draft.terms.apply(op, &operands, element);
        (Assignee::Place(place), Body { value: draft.terms.converted(Op::Narrow, new, target.element), some: None })
    };
    let owner = target.is_distributed.then_some(slots[0]);
    hoister.add(Task::new(hoister.head(assignee, &dimensions), Assigned::of(body), owner, Gives::All), false);
}
