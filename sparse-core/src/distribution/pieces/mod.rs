//! Compiles each piece as an ordinary kernel. Its parameters are what a rank holds or has fetched, and its results are what
//! later steps read.

mod tensors;
mod translation;

use super::draft::Draft;
use super::schedule::{Stage, Uses};
use super::steps::{Output, Piece, Step};
use super::tasks::{Gives, Task};
use crate::Compiled;
use crate::diagnostic::Result;
use crate::ids::{ScalarId, Table, TensorId};
use crate::kernel::{Assignee, Kernel, Returned, Statement};
use crate::syntax::Terms;
use std::collections::{HashMap, HashSet};
use tensors::Tensors;
use translation::Translation;

/// What the steps after some point read.
#[derive(Clone, Default)]
struct Live {
    tensors: HashSet<TensorId>,
    scalars: HashSet<ScalarId>,
}

/// A piece's kernel while its tasks are added.
struct Local {
    kernel: Kernel,
    terms: Terms,
    tensors: Tensors,
    /// The variables that its statements assign to.
    variables: Vec<ScalarId>,
    /// For a variable of an earlier piece that is in a subscript, a copy. As a variable, it is checked where it is used.
    copies: HashMap<ScalarId, ScalarId>,
}

pub fn steps(draft: &mut Draft<'_>, stages: Vec<Stage>) -> Result<Vec<Step>> {
    let mut live = Live::default();
    for result in &draft.kernel.results {
        match *result {
            Returned::Tensor(tensor) => live.tensors.insert(tensor),
            Returned::Variable(variable) => live.scalars.insert(variable),
        };
    }
    backwards(draft, stages, &mut live)
}

fn backwards(draft: &mut Draft<'_>, stages: Vec<Stage>, live: &mut Live) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for stage in stages.into_iter().rev() {
        steps.push(match stage {
            Stage::Piece { tasks, overlaps } => {
                let piece = piece(draft, &tasks, overlaps, live)?;
                for Uses { sites, scalars, .. } in tasks.iter().map(|task| Uses::of(draft, task)) {
                    live.tensors.extend(sites.iter().map(|site| site.tensor));
                    live.scalars.extend(scalars);
                }
                Step::Piece(Box::new(piece))
            }
            Stage::Copy { source, into } => {
                live.tensors.insert(source);
                let rows = draft.size(source, 0);
                match draft.kernel.tensors[into].is_distributed {
                    true => Step::Transpose { source, into, rows },
                    false => Step::AllGather { source, into, rows },
                }
            }
            Stage::AllReduce(partials) => Step::AllReduce(partials),
            Stage::Confirm => Step::Confirm,
            Stage::If { condition, then, otherwise } => {
                live.scalars.insert(condition);
                Step::If {
                    condition,
                    then: backwards(draft, then, live)?,
                    otherwise: backwards(draft, otherwise, live)?,
                }
            }
        });
    }
    steps.reverse();
    Ok(steps)
}

fn piece(draft: &mut Draft<'_>, tasks: &[Task], overlaps: bool, live: &Live) -> Result<Piece> {
    let Kernel { name, options, calls, hidden, .. } = draft.kernel.clone();
    let mut local = Local {
        kernel: Kernel { name, options, calls, hidden, returns_tuple: true, ..Kernel::default() },
        terms: Terms { terms: Table::default(), statements: Vec::new() },
        tensors: Tensors::new(tasks, overlaps),
        variables: Vec::new(),
        copies: HashMap::new(),
    };
    let mut shares = Vec::new();
    let mut outputs = Vec::new();
    for task in tasks {
        let share = task.owner.map(|owner| draft.share(owner));
        shares.extend(share.filter(|share| !shares.contains(share)));
        let is_wanted = task.head.tensor().is_some_and(|tensor| live.tensors.contains(&tensor));
        let made = local.tensors.declare_written(draft, &mut local.kernel, task, is_wanted);
        let (head, assigned) = Translation::action(draft, &mut local, task, share)?;
        local.terms.statements.push(Statement::Action(head, assigned));
        let output = match (&task.head.assignee, task.gives) {
            (&Assignee::Variable(variable), gives) => {
                local.variables.push(variable);
                let output = match gives {
                    Gives::Scalar(partials) => Some(Output::Partial(partials)),
                    _ => live.scalars.contains(&variable).then_some(Output::Variable(variable)),
                };
                output.map(|output| (Returned::Variable(variable), output))
            }
            _ => made,
        };
        local.kernel.results.extend(output.map(|(result, _)| result));
        outputs.extend(output.map(|(_, output)| output));
    }

    let Local { mut kernel, terms, tensors, variables, .. } = local;
    kernel.scalars = draft.kernel.scalars.clone();
    for id in kernel.scalars.ids() {
        kernel.scalars[id].is_variable = variables.contains(&id);
    }
    let compiled = Compiled::of_terms(kernel, &terms, Vec::new(), draft.name)?;
    let Tensors { halos, prepared, inputs, combined, .. } = tensors;
    Ok(Piece { compiled, shares, halos, overlaps, prepared, inputs, outputs, combined })
}
