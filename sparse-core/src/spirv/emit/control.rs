//! Branches and loops in the structured form that SPIR-V demands. Each takes closures that write its bodies.

use super::module::Module;
use super::term::Term;
use rspirv::dr::Operand;
use rspirv::spirv::{LoopControl, Op, SelectionControl, Word};

impl Module {
    fn labels<const N: usize>(&self) -> [Word; N] {
        std::array::from_fn(|_| self.builder().id())
    }

    /// Ends the present block with a jump, and starts the one called `next`.
    fn jump(&self, to: Word, next: Word) {
        self.builder().branch(to).expect("a block is open");
        self.builder().begin_block(Some(next)).expect("no block is open");
    }

    fn fork(&self, condition: Term<'_>, then: Word, otherwise: Word) {
        self.builder().branch_conditional(condition.id, then, otherwise, []).expect("a block is open");
        self.builder().begin_block(Some(then)).expect("no block is open");
    }

    pub fn branch(&self, condition: Term<'_>, then: impl FnOnce(), otherwise: impl FnOnce()) {
        let [taken, other, after] = self.labels();
        self.effect(Op::SelectionMerge, &[after], [Operand::SelectionControl(SelectionControl::NONE)]);
        self.fork(condition, taken, other);
        then();
        self.jump(after, other);
        otherwise();
        self.jump(after, after);
    }

    pub fn when(&self, condition: Term<'_>, then: impl FnOnce()) {
        self.branch(condition, then, || ());
    }

    /// Mesa's software driver leaves a loop without a word once a shader has taken 65,535 steps.
    /// So the condition is tested again afterwards.
    pub fn repeat<'m>(&'m self, condition: impl Fn() -> Term<'m>, body: impl FnOnce()) {
        let [header, test, inside, again, after] = self.labels();
        self.jump(header, header);
        self.effect(Op::LoopMerge, &[after, again], [Operand::LoopControl(LoopControl::NONE)]);
        self.jump(test, test);
        self.fork(condition(), inside, after);
        body();
        self.jump(again, again);
        self.jump(header, after);
        let was_cut = self.cut_flag();
        was_cut.set(was_cut.get() | condition());
    }
}
