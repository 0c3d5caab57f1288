//! Turns the statements outside every loop into steps. The host runs them in order, and takes their branches itself.

use super::Step;
use super::spaces::{Flattener, has, is_wide};
use crate::expr::Type;
use crate::loops::{Block, Effect, Stmt, Value, each_value};

/// Whether it needs more than the host's own arithmetic, and its reads and checks.
fn needs_device(block: &mut [Stmt]) -> bool {
    is_wide(block) || has(block, |stmt| matches!(stmt, Stmt::Do(effect) if !matches!(effect, Effect::Check { .. })))
}

impl Flattener<'_> {
    pub fn outside_loops(&mut self, mut stmt: Stmt) {
        let always = Value::from(true);
        let is_hosts = !needs_device(std::slice::from_mut(&mut stmt));
        if is_hosts || !matches!(stmt, Stmt::If(..)) {
            self.check_before(&mut stmt);
        }
        match stmt {
            _ if is_hosts => self.out.steps.push(Step::Host(stmt)),
            Stmt::If(condition, then, otherwise) => {
                let before = self.may_have_failed;
                let then = self.steps(|flattener| flattener.block(then, &always));
                let after_then = std::mem::replace(&mut self.may_have_failed, before);
                let otherwise = self.steps(|flattener| flattener.block(otherwise, &always));
                self.may_have_failed |= after_then;
                self.out.steps.push(Step::If(condition, then, otherwise));
            }
            Stmt::Grid(mut grid) => {
                self.hoist_exact(&mut grid.body);
                self.grid(*grid, &always);
            }
            Stmt::Do(Effect::Allocate { tensor, shape, allocation }) => self.allocate(tensor, &shape, allocation),
            Stmt::Do(Effect::Drain(tensor)) => self.drain(tensor),
            Stmt::Do(Effect::Finish { tensor, source, fill }) => self.finish(tensor, source, fill),
            Stmt::Do(Effect::Return(scalars)) => self.give_results(scalars),
            // An array can be read as soon as it is written, and is released after its last use.
            Stmt::Do(Effect::Reopen(_) | Effect::Free(_)) => {}
            // The host cannot write to an array, so an assignment to one place gets a phase of one item.
            Stmt::Do(Effect::Store { .. } | Effect::Insert { .. }) => {
                let mut block = vec![stmt];
                self.hoist_exact(&mut block);
                self.enter(1.into(), &always);
                self.block(block, &always);
                self.leave();
            }
            _ => unreachable!("a grid has no other statement outside its loops"),
        }
    }

    /// Has the host compute what is narrowed from an `i128`, such as a stride, since no device has that type.
    fn hoist_exact(&mut self, block: &mut Block) {
        each_value(block, &mut |value| {
            if value.ty != Type::I128 && value.operands.iter().any(|operand| operand.ty == Type::I128) {
                assert!(self.is_uniform(value), "only what is known before a loop is reckoned in `i128`");
                *value = self.out.on_host(value.clone());
            }
        });
    }
}
