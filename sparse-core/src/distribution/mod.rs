//! Decides what each rank of a job computes, and what the ranks send, for a kernel with distributed tensors.
//!
//! A statement has an *owner*: an index whose values are shared out, as the rows of distributed tensors are. Each rank runs
//! the statement for its own share. One with no owner is run by all of them alike. What a rank reads and does not hold is
//! fetched first, and a reduction over an owner gives partial results that are then combined.
//!
//! | Part | Does |
//! | --- | --- |
//! | `locals` | gives each local tensor a type, so that it can be sent |
//! | `hoisting`, `scatters` | turn statements into *tasks*. A reduction that another index should own gets tasks of its own |
//! | `placement` | finds how each task reaches what it reads: in its block, transposed, by a halo, or whole |
//! | `schedule` | groups the tasks into *pieces*, between which the ranks send |
//! | `pieces` | makes each piece an ordinary kernel over one rank's data, which the other stages compile |

mod demands;
mod draft;
mod factors;
mod halos;
mod hoisting;
mod locals;
mod partials;
mod pieces;
mod placement;
mod print;
mod routes;
mod scatters;
mod schedule;
mod sites;
mod steps;
mod tasks;

use crate::Compiled;
use crate::diagnostic::{Result, too_complex};
use crate::kernel::{Kernel, Statement};
use crate::sparsity;
use crate::syntax::{Assigned, TermKind, Terms};
use draft::Draft;
use hoisting::Hoister;
use placement::Copies;
pub use steps::*;
use tasks::Item;

/// Gives the checks on entry, with the rest as their [`Distribution`].
pub(crate) fn compile(mut kernel: Kernel, mut terms: Terms, notes: Vec<String>, name: &syn::Ident) -> Result<Compiled> {
    // The mistakes and the warnings are those of one process.
    let strategy = kernel.options.backend.strategy();
    let alone = sparsity::analyse(kernel.clone(), &terms, strategy, Vec::new()).map_err(|_| too_complex(name))??;
    kernel.warnings = alone.kernel.warnings;
    // Two copies of a sum have to agree even if they end up in different pieces.
    for (id, family) in sparsity::repeated(&kernel, &terms).map_err(|_| too_complex(name))? {
        if let TermKind::Reduce(reduction) = &mut terms.terms[id].kind {
            reduction.family = Some(family);
        }
    }
    let statements = std::mem::take(&mut terms.statements);
    let mut draft = Draft::new(kernel, terms, name)?;
    let items = items(&mut draft, statements, &mut locals::Settled::default(), Copies::default())?;
    let stages = schedule::schedule(&mut draft, items);
    let steps = pieces::steps(&mut draft, stages)?;
    draft.finish(steps, notes)
}

fn items(
    draft: &mut Draft<'_>,
    statements: Vec<Statement<Assigned>>,
    settled: &mut locals::Settled,
    mut copies: Copies,
) -> Result<Vec<Item>> {
    let mut all = Vec::new();
    for statement in statements {
        let written = statement.written();
        match statement {
            Statement::Action(head, assigned) => {
                let actions = settled.settle(draft, head, assigned);
                for task in Hoister::tasks(draft, actions)? {
                    placement::place(draft, task, &mut copies, &mut all)?;
                }
            }
            Statement::If { condition, then, otherwise } => {
                let then = items(draft, then, settled, copies.clone())?;
                all.push(Item::If { condition, then, otherwise: items(draft, otherwise, settled, copies.clone())? });
            }
            Statement::For(..) => unreachable!("the parser refuses it"),
        }
        copies.forget(&written);
        draft.check_budget()?;
    }
    Ok(all)
}
