//! An effect of the loop IR goes in. A quick one comes out as instructions, and any other as a request to the runtime.

use super::Emitter;
use super::ir::V;
use crate::expr::Type;
use crate::llvm::abi::WORD;
use crate::loops::{Allocation, Effect, Value};

impl<'c> Emitter<'c> {
    pub(super) fn effect(&mut self, effect: Effect, operands: &[Value]) {
        let x = self.values(operands);
        let types = operands.iter().map(|operand| operand.ty);
        let typed = Vec::from_iter(x.iter().copied().zip(types));
        let request = |emitter: &mut Self| emitter.request(effect, &typed, None);
        match effect {
            Effect::Store(array) => {
                let item = self.address(array, x[0]);
                self.write(
                    x.get(2).map_or(item, |when| when.select(item, self.opaque(self.words(1)))),
                    x[1],
                    self.item(array),
                );
            }
            Effect::Prefetch(array) => self.prefetch(array, x[0], x[1]),
            Effect::Check(_) => self.rarely(x[0], |emitter| {
                let wide =
                    Vec::from_iter(typed[1..].iter().map(|&(x, ty)| (emitter.convert(x, ty, Type::I128), Type::I128)));
                emitter.request(effect, &wide, None);
            }),
            Effect::Allocate(tensor, Allocation::Workspace) => self.open_workspace(tensor, effect, &typed),
            Effect::Allocate(_, Allocation::Builder) => {
                let answer = self.words(1);
                self.request(effect, &typed, Some(answer));
                self.own.draft = Some(answer.load(self.pointer()));
            }
            Effect::Allocate(tensor, _) => {
                let address = self.new_operand(tensor);
                self.request(effect, &typed, Some(address));
                self.bind_operand(tensor, address);
            }
            Effect::Drain(tensor) => self.drain(tensor),
            Effect::Open(level) => self.open(level, x[0], request),
            Effect::Keep(level) => self.keep(level, x[0], request),
            Effect::Put => self.put(x[0], x[1], request),
            Effect::Push => self.push(x[0], x[1], x[2]),
            Effect::Insert(_) | Effect::Finish(_) => request(self),
        }
    }

    /// Has the runtime do an effect, and write what that gives to `answer`.
    pub(super) fn request(&mut self, effect: Effect, operands: &[(V<'c>, Type)], answer: Option<V<'c>>) {
        let number = self.count(self.requests.effects.len());
        self.requests.effects.push((effect, operands.len()));
        let answer = answer.unwrap_or(self.wrap(self.pointer().const_zero()));
        self.attempt("effect", &[number, self.packed(operands), answer]);
    }

    /// The address of these values, each at the start of a word whose other bytes are zero.
    pub(super) fn packed(&self, values: &[(V<'c>, Type)]) -> V<'c> {
        let words = self.words(values.len());
        for (number, &(value, ty)) in values.iter().enumerate() {
            let word = words.offset(number * WORD);
            word.store(self.wrap(self.int(8 * WORD as u32).const_zero()));
            self.write(word, value, ty);
        }
        words
    }
}
