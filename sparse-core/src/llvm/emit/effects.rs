//! Effects of the loop IR. A quick one becomes instructions, and any other a request to the runtime.

use super::Emitter;
use super::ir::V;
use super::scope::Bound;
use crate::expr::Type;
use crate::ids::TensorId;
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
        if let Effect::Batch { op, arguments, count } = effect {
            return self.batch(*op, arguments, count);
        }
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
            Effect::Allocate { tensor, allocation: Allocation::Workspace { is_sorted, .. }, .. } => {
                self.open_workspace(tensor, is_sorted, effect);
            }
            Effect::Allocate { tensor, allocation: Allocation::Builder { .. }, .. } => {
                let answer = self.words(1);
                self.request(effect, &[], Some(answer));
                let builder = answer.load(self.pointer());
                self.local.scope.bind(tensor, Bound::Builder(builder));
            }
            Effect::Allocate { tensor, allocation: Allocation::Best(_), .. } => self.open_best(tensor, effect),
            Effect::Allocate { tensor, .. } | Effect::Seal(tensor) | Effect::FindDiagonal { table: tensor, .. } => {
                self.request_operand(tensor, effect)
            }
            Effect::Batch { .. } => unreachable!("its arguments are arrays, which were passed above"),
            Effect::Reopen(tensor) => self.fetch_operand(tensor),
            Effect::Drain(tensor) => self.drain(tensor),
            Effect::Open { tensor, level, parent } => self.open(tensor, level, parent.value, request),
            Effect::Keep { tensor, level, coordinate } => self.keep(tensor, level, coordinate.value, request),
            Effect::Put { tensor, position, value } => self.put(tensor, position.value, value.value, request),
            Effect::Push { tensor, coordinate, value, keep } => {
                self.push(tensor, coordinate.value, value.value, keep.value)
            }
            Effect::Insert { tensor, value, .. } => self.insert(tensor, value, effect),
            Effect::Return(ref scalars) if scalars.is_empty() => {}
            Effect::Transpose { .. }
            | Effect::Finish { .. }
            | Effect::Free(_)
            | Effect::Remember { .. }
            | Effect::Return(_) => request(self),
        }
    }

    /// Has the runtime do an effect after which the tensor can be read.
    pub(super) fn request_operand(&mut self, tensor: TensorId, effect: &Effect<Typed<'c>>) {
        let address = self.new_operand(tensor);
        self.request(effect, &[], Some(address));
        self.bind_operand(tensor, address);
    }

    /// Has the runtime do an effect, and write what that gives to `answer`. The `extra` words come before its operands.
    pub(super) fn request(&mut self, effect: &Effect<Typed<'c>>, extra: &[Typed<'c>], answer: Option<V<'c>>) {
        let mut words = extra.to_vec();
        let effect = effect.map(|&operand| {
            words.push(operand);
            words.len() - 1
        });
        let number = self.requests.effects.len();
        if let Effect::Allocate { tensor, .. } = effect {
            self.local.scope.bind(tensor, Bound::Site(number));
        }
        let scope = &self.local.scope;
        let site = subject(&effect).and_then(|tensor| scope.site(tensor).copied());
        let builder = subject(&effect).and_then(|tensor| scope.builder(tensor).copied());
        let source = source(&effect).map(|tensor| self.operand(tensor).address);
        self.requests.effects.push(Request { effect, words: words.len(), site });
        let operands = self.words(words.len());
        self.pack(operands, &words);
        let [builder, source, answer] = [builder, source, answer].map(|address| address.unwrap_or(self.null()));
        self.attempt("effect", &[self.count(number), operands, builder, source, answer]);
    }

    /// Writes each value at the start of a word whose other bytes are zero.
    pub(super) fn pack(&self, words: V<'c>, values: &[Typed<'c>]) {
        for (number, &Typed { value, ty }) in values.iter().enumerate() {
            let word = words.offset(number * WORD);
            word.store(self.wrap(self.int(8 * WORD as u32).const_zero()));
            self.write(word, value, ty);
        }
    }
}

/// The tensor whose memory a request changes.
fn subject(effect: &Effect<usize>) -> Option<TensorId> {
    match *effect {
        Effect::Allocate { tensor, .. }
        | Effect::Open { tensor, .. }
        | Effect::Keep { tensor, .. }
        | Effect::Put { tensor, .. }
        | Effect::Insert { tensor, .. }
        | Effect::Transpose { tensor, .. }
        | Effect::Finish { tensor, .. }
        | Effect::Drain(tensor)
        | Effect::Seal(tensor)
        | Effect::Free(tensor) => Some(tensor),
        _ => None,
    }
}

/// The tensor whose fields a request reads.
fn source(effect: &Effect<usize>) -> Option<TensorId> {
    match *effect {
        Effect::Allocate { allocation: Allocation::Like(source), .. }
        | Effect::Transpose { source, .. }
        | Effect::FindDiagonal { source, .. } => Some(source),
        _ => None,
    }
}
