//! Turns the statements outside every loop into steps. The host runs them in order, and takes their branches itself.

use super::reducer::Reducer;
use super::spaces::{Flattener, has, is_wide};
use super::{Step, assigned, declare, declared, mentions};
use crate::expr::Type;
use crate::loops::{Block, Effect, GridLoop, Stmt, Value, ValueKind, each_stmt, each_value};

/// Whether it needs more than the host's own arithmetic, and its reads and checks.
fn needs_device(block: &mut [Stmt]) -> bool {
    is_wide(block) || has(block, |stmt| matches!(stmt, Stmt::Do(effect) if !matches!(effect, Effect::Check { .. })))
}

impl Flattener<'_> {
    pub fn outside_loops(&mut self, mut stmt: Stmt) {
        let always = Value::from(true);
        if self.defers(&mut stmt) {
            return;
        }
        if let Stmt::Grid(grid) = &mut stmt
            && self.is_a_pass(grid)
        {
            return self.add_to_pass(stmt);
        }
        self.settle_before(&mut stmt);
        let is_hosts = !needs_device(std::slice::from_mut(&mut stmt));
        if is_hosts || !matches!(stmt, Stmt::If(..)) {
            self.check_before(&mut stmt);
        }
        match stmt {
            _ if is_hosts => self.out.steps.push(Step::Host(stmt)),
            Stmt::If(condition, then, otherwise) => {
                let before = self.may_have_failed;
                let then = self.in_branch(then);
                let after_then = std::mem::replace(&mut self.may_have_failed, before);
                let otherwise = self.in_branch(otherwise);
                self.may_have_failed |= after_then;
                self.out.steps.push(Step::If(condition, then, otherwise));
            }
            Stmt::Grid(mut grid) => {
                self.hoist_exact(&mut grid.body);
                if !self.in_tiles(&grid) {
                    self.grid(*grid, &always);
                }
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

    fn in_branch(&mut self, mut block: Block) -> Vec<Step> {
        let outside = std::mem::take(&mut self.passes);
        let local = declared(&mut block);
        self.branch(|flattener| {
            flattener.block(block, &true.into());
            std::mem::replace(&mut flattener.passes, outside).end(&mut flattener.out, &local);
        })
    }

    /// Leaves an assignment to the device if it needs a value from there, and is one that any device can make.
    fn defers(&mut self, stmt: &mut Stmt) -> bool {
        let (place, value) = match stmt {
            Stmt::Let(var, value) => (Value::var(*var, value.ty), value.clone()),
            Stmt::Set(place, value) => (place.clone(), value.clone()),
            _ => return false,
        };
        let types =
            [&self.passes.types()[..], &[Type::Bool, Type::I32, Type::U32, Type::I64, Type::U64, Type::Usize]].concat();
        let needs_host = |part: &Value| match part.kind {
            _ if !types.contains(&part.ty) => true,
            ValueKind::Apply(op) => op.law().is_transcendental,
            kind => matches!(kind, ValueKind::Load(_) | ValueKind::Seek { .. } | ValueKind::Call(_)),
        };
        let is_hidden = |part: &Value| part.variable().is_some_and(|var| self.passes.hides(var));
        if !value.any(&is_hidden) || value.any(&needs_host) {
            return false;
        }
        if let Stmt::Let(..) = stmt {
            self.out.steps.push(Step::Host(declare(&place, Value::zero(place.ty))));
        }
        self.passes.defer(&mut self.out, place, value);
        true
    }

    fn is_a_pass(&self, grid: &mut GridLoop) -> bool {
        let is_known = |value: &Value| self.is_uniform(value);
        let is_hidden = |part: &Value| part.variable().is_some_and(|var| self.passes.hides(var));
        // The host computes those, and may lack what they need.
        let mut is_exact = false;
        each_value(&mut grid.body, &mut |value| is_exact |= value.ty == Type::I128);
        !(grid.stops || is_exact || is_wide(&mut grid.body) || grid.range.end.any(&is_hidden))
            && grid.range.start == 0.into()
            && is_known(&grid.range.end)
            && Reducer::of(grid).is_portable(&|value| is_known(value) && !value.any(&is_hidden))
    }

    fn add_to_pass(&mut self, mut stmt: Stmt) {
        self.check_before(&mut stmt);
        let mut numbers = Block::new();
        each_stmt(std::slice::from_mut(&mut stmt), &mut |stmt| {
            if let Stmt::Do(Effect::Check { numbers: all, .. }) = stmt {
                numbers.extend(all.iter().skip(1).map(|number| Stmt::While(number.clone(), Block::new())));
            }
        });
        numbers.iter_mut().for_each(|number| self.settle_before(number));
        self.describe_failures(&mut stmt);
        let Stmt::Grid(grid) = stmt else { unreachable!("only a loop is a pass") };
        self.passes.add(&mut self.out, *grid);
    }

    /// Runs what a statement has to come after, and has the host learn the variables that it names.
    fn settle_before(&mut self, stmt: &mut Stmt) {
        let may_go_first = match &*stmt {
            Stmt::Let(_, value) | Stmt::Set(_, value) => self.is_uniform(value),
            other => matches!(
                other,
                Stmt::Do(Effect::Allocate { .. } | Effect::Finish { .. } | Effect::Reopen(_) | Effect::Free(_))
            ),
        };
        let block = std::slice::from_mut(stmt);
        let hidden = Vec::from_iter(mentions(block).into_iter().filter(|&var| self.passes.hides(var)));
        if !hidden.is_empty() || assigned(block).into_iter().any(|var| self.passes.awaits_with(var)) {
            self.passes.settle(&mut self.out, &hidden);
        } else if !may_go_first {
            self.passes.flush(&mut self.out);
        }
        if matches!(stmt, Stmt::Do(Effect::Allocate { .. })) {
            self.passes.make_room(&mut self.out);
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
