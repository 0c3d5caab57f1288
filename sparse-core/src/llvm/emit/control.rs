//! Structured branches and loops over LLVM's basic blocks. Each takes closures that write its bodies, and leaves the
//! builder at the code that follows it.

use super::Emitter;
use super::ir::{V, built};
use inkwell::basic_block::BasicBlock;
use std::ops::Range;

impl<'c> Emitter<'c> {
    pub(super) fn new_block(&self, name: &str) -> BasicBlock<'c> {
        self.context.append_basic_block(self.current(), name)
    }

    pub(super) fn jump(&self, to: BasicBlock<'c>) {
        built(self.builder.build_unconditional_branch(to));
    }

    /// Gives what follows a jump or a return a block to be written in.
    pub(super) fn unreached(&self) {
        self.builder.position_at_end(self.new_block("unreached"));
    }

    fn branch(&self, condition: V<'c>, then: BasicBlock<'c>, otherwise: BasicBlock<'c>) {
        built(self.builder.build_conditional_branch(condition.raw.into_int_value(), then, otherwise));
    }

    fn fill(&mut self, block: BasicBlock<'c>, next: BasicBlock<'c>, write: impl FnOnce(&mut Self)) {
        self.builder.position_at_end(block);
        write(self);
        self.jump(next);
    }

    pub(super) fn choose(&mut self, condition: V<'c>, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let [first, second, after] = ["then", "else", "joined"].map(|name| self.new_block(name));
        self.branch(condition, first, second);
        self.fill(first, after, then);
        self.fill(second, after, otherwise);
        self.builder.position_at_end(after);
    }

    pub(super) fn when(&mut self, condition: V<'c>, then: impl FnOnce(&mut Self)) {
        self.choose(condition, then, |_| {});
    }

    /// The condition, with a hint that it is mostly false.
    pub(super) fn seldom(&self, condition: V<'c>) -> V<'c> {
        self.builtin("expect", &[condition, condition.whole(0)])
    }

    pub(super) fn rarely(&mut self, condition: V<'c>, then: impl FnOnce(&mut Self)) {
        self.when(self.seldom(condition), then);
    }

    pub(super) fn repeat(&mut self, condition: impl FnOnce(&mut Self) -> V<'c>, body: impl FnOnce(&mut Self)) {
        let [test, step, after] = ["test", "step", "done"].map(|name| self.new_block(name));
        self.jump(test);
        self.builder.position_at_end(test);
        let holds = condition(self);
        self.branch(holds, step, after);
        self.fill(step, test, body);
        self.builder.position_at_end(after);
    }

    /// Runs `body` with each number in a range.
    pub(super) fn counted(
        &mut self,
        name: &str,
        Range { start: from, end: to }: Range<V<'c>>,
        body: impl FnOnce(&mut Self, V<'c>),
    ) {
        let counter = self.variable(from, name);
        self.repeat(
            |_| counter.load(from.ty()).below(to),
            |emitter| {
                let number = counter.load(from.ty());
                body(emitter, number);
                counter.store(number + 1);
            },
        );
    }
}
