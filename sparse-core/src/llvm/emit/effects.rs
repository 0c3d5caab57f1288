//! Effects of the loop IR. A quick one becomes instructions, and any other a request to the runtime.

use super::Emitter;
use super::ir::V;
use crate::expr::Type;
use crate::llvm::abi::{Request, WORD};
use crate::loops::{Allocation, Effect};

/// An operand, as the runtime is handed it.
#[derive(Clone, Copy)]
pub struct Typed<'c> {
    pub value: V<'c>,
    pub ty: Type,
}

impl<'c> Emitter<'c> {
    pub(super) fn effect(&mut self, effect: &Effect) {
        let effect = &effect.map(|operand| Typed { value: self.value(operand), ty: operand.ty });
        let request = |emitter: &mut Self| emitter.request(effect, &[], None);
        match *effect {
            Effect::Store { array, at, value, when } => {
                let item = self.address(array, at.value);
                let address = when.map_or(item, |when| when.value.select(item, self.opaque(self.words(1))));
                self.write(address, value.value, self.item(array));
            }
            Effect::Prefetch { array, at, count } => self.prefetch(array, at.value, count.value),
            Effect::Check { failure, fails, ref numbers } => self.rarely(fails.value, |emitter| {
                let widened = |number: &Typed<'c>| Typed {
                    value: emitter.convert(number.value, number.ty, Type::I128),
                    ty: Type::I128,
                };
                let numbers = numbers.iter().map(widened).collect();
                emitter.request(&Effect::Check { failure, fails, numbers }, &[], None);
            }),
            Effect::Allocate { tensor, allocation: Allocation::Workspace { .. }, .. } => {
                self.open_workspace(tensor, effect);
            }
            Effect::Allocate { tensor, allocation: Allocation::Builder { .. }, .. } => {
                let answer = self.words(1);
                self.request(effect, &[], Some(answer));
                self.local.builders.insert(tensor, answer.load(self.pointer()));
            }
            Effect::Allocate { tensor, .. } | Effect::Seal(tensor) => {
                let address = self.new_operand(tensor);
                self.request(effect, &[], Some(address));
                self.bind_operand(tensor, address);
            }
            Effect::Drain(tensor) => self.drain(tensor),
            Effect::Open { tensor, level, parent } => self.open(tensor, level, parent.value, request),
            Effect::Keep { tensor, level, coordinate } => self.keep(tensor, level, coordinate.value, request),
            Effect::Put { tensor, position, value } => self.put(tensor, position.value, value.value, request),
            Effect::Push { tensor, coordinate, value, keep } => {
                self.push(tensor, coordinate.value, value.value, keep.value)
            }
            Effect::Insert { .. } | Effect::Transpose { .. } | Effect::Return(_) | Effect::Finish { .. } => {
                request(self)
            }
        }
    }

    /// Has the runtime do an effect, and write what that gives to `answer`. The `extra` words come before its operands.
    pub(super) fn request(&mut self, effect: &Effect<Typed<'c>>, extra: &[Typed<'c>], answer: Option<V<'c>>) {
        let mut words = extra.to_vec();
        let effect = effect.map(|&operand| {
            words.push(operand);
            words.len() - 1
        });
        let number = self.count(self.requests.effects.len());
        self.requests.effects.push(Request { effect, words: words.len() });
        let answer = answer.unwrap_or(self.wrap(self.pointer().const_zero()));
        self.attempt("effect", &[number, self.packed(&words), answer]);
    }

    /// The address of these values, each at the start of a word whose other bytes are zero.
    pub(super) fn packed(&self, values: &[Typed<'c>]) -> V<'c> {
        let words = self.words(values.len());
        for (number, &Typed { value, ty }) in values.iter().enumerate() {
            let word = words.offset(number * WORD);
            word.store(self.wrap(self.int(8 * WORD as u32).const_zero()));
            self.write(word, value, ty);
        }
        words
    }
}
