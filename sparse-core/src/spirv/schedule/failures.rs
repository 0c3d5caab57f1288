//! Says what a phase's failures mean, and has the host look for them in time.
//!
//! A failed check does not stop a phase, nor those after it. They stay in bounds, but their values are wrong. So the host
//! looks before a later loop writes to a target, and before a check of its own could report something else.

use super::Step;
use super::spaces::Flattener;
use crate::ids::{FailureId, Id};
use crate::loops::{Effect, Stmt, each_stmt};

impl Flattener<'_> {
    /// A phase reports only the number that varies. The host is told the others here, where it has them.
    pub fn describe_failures(&mut self, stmt: &mut Stmt) {
        each_stmt(std::slice::from_mut(stmt), &mut |stmt| {
            let Stmt::Do(Effect::Check { failure, numbers, .. }) = stmt else { return };
            let later = numbers.split_off(numbers.len().min(1));
            // Two checks with one text may differ in those numbers.
            let meaning = (*failure, later.clone());
            let number = self.meanings.iter().position(|other| *other == meaning).unwrap_or_else(|| {
                self.meanings.push(meaning);
                self.meanings.len() - 1
            });
            self.out.steps.push(Step::Describe { number, failure: *failure, later });
            *failure = FailureId::new(number);
            self.may_have_failed = true;
        });
    }

    /// For a statement outside every loop.
    pub fn check_before(&mut self, stmt: &mut Stmt) {
        let mut is_seen = false;
        let is_loop = matches!(stmt, Stmt::Grid(_));
        each_stmt(std::slice::from_mut(stmt), &mut |stmt| {
            is_seen |= match stmt {
                Stmt::Do(Effect::Store { array, .. }) => self.kernel.tensors[array.tensor].is_target(),
                Stmt::Do(Effect::Check { .. }) => !is_loop,
                _ => false,
            }
        });
        if is_seen && std::mem::take(&mut self.may_have_failed) {
            self.passes.flush(&mut self.out);
            self.out.steps.push(Step::Check);
        }
    }
}
