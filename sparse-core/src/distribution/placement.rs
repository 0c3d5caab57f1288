//! Finds how a task reaches each distributed tensor that it reads.
//!
//! | The row's subscript | The rank reads |
//! | --- | --- |
//! | is the owner | its own block |
//! | is not, but that of a matrix's column is | its block of a transposed copy |
//! | runs over a [halo](super::halos) | just those rows |
//! | is anything else | a whole copy |

use super::draft::{Draft, compressed};
use super::halos;
use super::sites::Site;
use super::tasks::{Item, Task};
use crate::diagnostic::{Result, at, error};
use crate::format::{Format, LevelKind};
use crate::ids::TensorId;
use crate::kernel::{Role, Tensor, Warning};
use crate::locals;
use crate::syntax::TermKind;
use std::collections::HashMap;

/// The copies that earlier tasks have had made, and whose sources have not changed since.
#[derive(Clone, Default)]
pub struct Copies(HashMap<(TensorId, Kind), TensorId>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Transposed,
    Whole,
}

impl Copies {
    pub fn forget(&mut self, written: &[TensorId]) {
        self.0.retain(|(source, _), _| !written.contains(source));
    }

    /// Has the task read a copy at this site.
    fn redirect(&mut self, draft: &mut Draft<'_>, task: &mut Task, site: &Site, kind: Kind, items: &mut Vec<Item>) {
        let into = *self.0.entry((site.tensor, kind)).or_insert_with(|| {
            let into = new_copy(draft, site.tensor, kind);
            items.push(Item::Copy { source: site.tensor, into });
            into
        });
        let copies = locals::Copies::new(&mut draft.terms, task.assigned.roots(), |terms, _, old| {
            (Site::of(terms, old).as_ref() == Some(site)).then(|| redirected(old.clone(), into, kind))
        });
        copies.apply(&mut task.assigned);
    }
}

pub fn place(draft: &mut Draft<'_>, mut task: Task, copies: &mut Copies, items: &mut Vec<Item>) -> Result<()> {
    let owner = task.owner;
    let is_own =
        |draft: &mut Draft<'_>, site: &Site, dimension| owner.is_some() && site.spanning(draft, dimension) == owner;
    for site in Site::under(&draft.terms, task.assigned.roots()) {
        if site.is_transposable(&draft.kernel) && !is_own(draft, &site, 0) && is_own(draft, &site, 1) {
            copies.redirect(draft, &mut task, &site, Kind::Transposed, items);
        }
    }
    while let Some(led) = halos::next(draft, &task) {
        led.crosswise.iter().for_each(|site| copies.redirect(draft, &mut task, site, Kind::Transposed, items));
        task.halos.push((led.index, led.halo));
    }
    for site in Site::under(&draft.terms, task.assigned.roots()) {
        let is_fetched = site.whole(0).is_some_and(|row| task.halo_of(row).is_some());
        if site.is_distributed(&draft.kernel) && !is_own(draft, &site, 0) && !is_fetched {
            warn_if_large(draft, &task, &site);
            copies.redirect(draft, &mut task, &site, Kind::Whole, items);
        }
    }
    if let Some(call) = draft.fresh_call(task.assigned.roots()).filter(|_| owner.is_none()) {
        let message = "every rank would make this call for itself, so they could get different results";
        let help =
            "make it once, in a `let` before the kernel's statements, or give its values to a distributed tensor first";
        return Err(error(at(draft.terms.span(call)), message, help));
    }
    items.push(Item::Task(task));
    Ok(())
}

fn new_copy(draft: &mut Draft<'_>, source: TensorId, kind: Kind) -> TensorId {
    let Tensor { name, format, element, .. } = draft.kernel.tensors[source].clone();
    if kind == Kind::Whole {
        let rank = format.rank();
        return draft.copy(source, Tensor::new(name, Role::Result, format, element), 0..rank);
    }
    let mut levels = if format.is_sparse() { compressed(2).levels } else { format.levels.clone() };
    if format.levels.iter().any(|level| !level.is_iterated()) {
        levels[0].kind = LevelKind::Dense;
    }
    let format = Format { levels, blocks: Vec::new(), ..format };
    let transposed = Tensor::new(format!("{name}_transposed"), Role::Result, format, element);
    draft.copy(source, Tensor { is_distributed: true, ..transposed }, [1, 0].into_iter())
}

fn redirected(mut term: TermKind, copy: TensorId, kind: Kind) -> TermKind {
    fn reorder<X>(subscripts: &mut [X], kind: Kind) {
        if kind == Kind::Transposed {
            subscripts.reverse();
        }
    }
    match &mut term {
        TermKind::Read(place) | TermKind::Stored(place) | TermKind::Has(place) => {
            place.tensor = copy;
            reorder(&mut place.subscripts, kind);
        }
        TermKind::Gather(place) | TermKind::HasAt(place) => {
            place.tensor = copy;
            reorder(&mut place.at, kind);
            reorder(&mut place.affine, kind);
        }
        TermKind::Within(tensor, at) => {
            *tensor = copy;
            reorder(at, kind);
        }
        _ => unreachable!("it is a site"),
    }
    term
}

/// A matrix is distributed because no rank can hold it, unless the task makes one that is not.
fn warn_if_large(draft: &mut Draft<'_>, task: &Task, site: &Site) {
    let kernel = &draft.kernel;
    let is_sparse_matrix = |tensor: &Tensor| tensor.format.is_sparse() && tensor.format.rank() > 1;
    let written = task.head.tensor().map(|tensor| &kernel.tensors[tensor]);
    let is_asked_for = task.owner.is_none() && written.is_some_and(is_sparse_matrix);
    let tensor = &kernel.tensors[site.tensor];
    let is_partial = tensor.indices.contains(&draft.rank);
    if !is_sparse_matrix(tensor)
        || is_partial
        || is_asked_for
        || kernel.options.allow_dense
        || !kernel.warnings.is_empty()
    {
        return;
    }
    let is_here = |&id: &_| Site::of(&draft.terms, draft.terms.kind(id)).as_ref() == Some(site);
    let read = draft.terms.under(task.assigned.roots(), |_| true).into_iter().find(is_here);
    let message =
        "every rank gets a copy of all of this matrix, since it could need any of its rows here; if the matrix is \
                   small, pass it as a plain operand, or add the option `allow_dense`"
            .to_owned();
    let span = draft.terms.span(read.expect("it is one of the task's sites"));
    draft.kernel.warnings.push(Warning { name: "whole_on_every_rank", span, message });
}
