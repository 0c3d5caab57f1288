//! Joins the statements of a kernel, each of which is scheduled by itself.

use super::{Setting, sequence};
use crate::budget::Bounded;
use crate::expr::Type;
use crate::format::LevelKind;
use crate::ids::TensorId;
use crate::kernel::{Assignee, Kernel};
use crate::plan::nests::{Ordered, Recurrence};
use crate::plan::{For, OutputStorage, Step};
use crate::sparsity::Reason;
use crate::strategy::Strategy;

pub fn schedule(kernel: &mut Kernel, statements: &[Ordered], strategy: Strategy) -> Bounded<Step> {
    let mut steps = each(kernel, statements, Setting { strategy, is_in_one_pass: false, lasting: &[] })?;
    while matches!(steps.last(), Some(Step::Reopen(_))) {
        steps.pop();
    }
    steps.push(Step::Return);
    Ok(Step::Sequence(steps))
}

fn each(kernel: &mut Kernel, statements: &[Ordered], setting: Setting<'_>) -> Bounded<Vec<Step>> {
    let mut steps = Vec::new();
    for statement in statements {
        let step = one(kernel, statement, setting)?;
        let reopened = reopened(kernel, &step, matches!(statement, Ordered::Action(_)));
        steps.push(step);
        steps.extend(reopened.into_iter().map(Step::Reopen));
    }
    Ok(steps)
}

fn one(kernel: &mut Kernel, statement: &Ordered, setting: Setting<'_>) -> Bounded<Step> {
    Ok(match *statement {
        Ordered::Action(ref nests) => Step::Action {
            bounds: nests.head.bounds.clone(),
            defines: if let Assignee::Variable(variable) = nests.head.assignee { Some(variable) } else { None },
            body: super::action(kernel, nests, setting)?.into(),
        },
        Ordered::If { condition, ref then, ref otherwise } => Step::If {
            condition,
            then: sequence(each(kernel, then, setting)?).into(),
            otherwise: sequence(each(kernel, otherwise, setting)?).into(),
        },
        Ordered::For(ref recurrence) => for_loop(kernel, recurrence, setting)?,
        Ordered::Either { when, ref then, ref otherwise } => {
            let [then, otherwise] = [one(kernel, then, setting)?, one(kernel, otherwise, setting)?].map(Box::new);
            let branch = Step::Branch { when, reason: Reason::EntriesEnough, then, otherwise };
            Step::Action { bounds: Vec::new(), defines: None, body: branch.into() }
        }
    })
}

fn for_loop(kernel: &mut Kernel, recurrence: &Recurrence, setting: Setting<'_>) -> Bounded<Step> {
    let &Recurrence { counter, is_one_pass, ref leader, ref copies, ref diagonals, ref body } = recurrence;
    let lasting = Vec::from_iter(setting.lasting.iter().chain(copies.keys()).copied());
    let inside = Setting { is_in_one_pass: setting.is_in_one_pass || is_one_pass, lasting: &lasting, ..setting };
    let body = sequence(each(kernel, body, inside)?);
    let steps = Step::For(Box::new(For { counter, leader: leader.clone(), is_one_pass, body }));
    if copies.is_empty() && diagonals.is_empty() {
        return Ok(steps);
    }

    let mut all = Vec::from_iter(diagonals.iter().map(|&source| {
        let name = format!("{}_diagonal", kernel.tensors[source].name);
        Step::FindDiagonal { table: kernel.add_temporary(name, LevelKind::Dense, 1, Type::Usize), source }
    }));
    let temporaries = super::copies(kernel, copies, setting)?;
    all.extend(temporaries.iter().filter_map(|temporary| temporary.storage.access()).map(Step::Fill));
    all.push(steps);
    let body = Step::Where { temporaries, consumer: Step::Sequence(all).into() };
    Ok(Step::Action { bounds: Vec::new(), defines: None, body: body.into() })
}

/// The tensors that a statement makes or rebuilds, and that later ones may use.
fn reopened(kernel: &Kernel, statement: &Step, is_action: bool) -> Vec<TensorId> {
    let mut tensors = Vec::from_iter(statement.all().into_iter().filter_map(|step| match step {
        Step::Output { output, .. } if !matches!(output.storage, OutputStorage::InPlace { .. }) => {
            let tensor = kernel.tensor_of(output.access);
            // What a branch or a loop makes is its own.
            let is_wanted = tensor.is_target() || (tensor.is_read && is_action);
            is_wanted.then_some(kernel.exprs.access(output.access).tensor)
        }
        _ => None,
    }));
    tensors.sort_unstable();
    tensors.dedup();
    tensors
}
