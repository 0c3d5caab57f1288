//! Translates the statements of the loop IR into instructions and basic blocks.

use super::ir::V;
use super::lanes::{self, Lanes};
use super::{Binding, Emitter};
use crate::ids::VarId;
use crate::loops::{Shape, Stmt};
use inkwell::types::BasicType;

impl<'c> Emitter<'c> {
    pub(super) fn block(&mut self, block: &[Stmt]) {
        self.scoped(|emitter| emitter.statements(block));
    }

    /// Forgets the tensors that `write` binds.
    pub(super) fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let outside = self.local.scope.enter();
        write(self);
        self.local.scope.leave(outside);
    }

    pub(super) fn statements(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    pub(super) fn declare(&mut self, var: VarId, start: V<'c>) {
        let address = self.variable(self.for_memory(start, self.var_type(var)), &self.program.vars[var].name);
        self.local.vars.insert(var, Binding::Memory(address));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(var, value) => {
                let start = self.value(value);
                self.declare(*var, start);
            }
            Stmt::Lanes(var, count, value) => {
                let ty = self.var_type(*var);
                let start = Lanes::Same(self.value(value));
                let address = self.stack_slot(self.stored(ty).array_type(*count as u32), &self.program.vars[*var].name);
                self.store_run(address, &start, *count, ty);
                self.local.vars.insert(*var, Binding::Memory(address));
            }
            Stmt::Set(place, value) => {
                let var = place.variable().expect("only variables are assigned to");
                let lane = place.operands.first().map(|lane| self.value(lane));
                let address = lane.map_or(self.memory(var), |lane| self.lane_address(var, lane));
                let value = self.value(value);
                self.write(address, value, self.var_type(var));
            }
            Stmt::For { var, range, body, shape } => {
                let is_independent = matches!(shape, Shape::Independent | Shape::Vector(_));
                if let Some(width) = lanes::width(range, body).filter(|_| is_independent) {
                    return self.all_steps(*var, width, body);
                }
                let range = self.value(&range.start)..self.value(&range.end);
                self.counted(&self.program.vars[*var].name, range, |emitter, number| {
                    emitter.fix(*var, Lanes::Same(number));
                    emitter.block(body);
                });
            }
            Stmt::While(condition, body) => {
                self.repeat(|emitter| emitter.value(condition), |emitter| emitter.block(body))
            }
            Stmt::If(condition, then, otherwise) => {
                let holds = self.value(condition);
                match holds.known() {
                    Some(truth) => self.block(if truth != 0 { then } else { otherwise }),
                    None => self.choose(holds, |emitter| emitter.block(then), |emitter| emitter.block(otherwise)),
                }
            }
            Stmt::Escape(label, body) => {
                let after = self.new_block("escaped");
                self.local.labels.insert(*label, after);
                self.block(body);
                self.jump(after);
                self.builder.position_at_end(after);
            }
            Stmt::Leave(label) => {
                self.jump(self.local.labels[label]);
                self.unreached();
            }
            Stmt::Do(effect) => self.effect(effect),
            Stmt::Append { tensor, level, room, body } => self.append(*tensor, *level, room, body),
            Stmt::Update { tensor, at, slot, body } => self.update(*tensor, at, *slot, body),
            Stmt::Region(region) => self.region(region),
            Stmt::Simd(body) => self.simd(body),
            Stmt::Vector(instruction) => self.instruction(instruction),
            Stmt::Grid(_) => unreachable!("only a grid has them"),
        }
    }
}
