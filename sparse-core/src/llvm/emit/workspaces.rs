//! Workspaces. A term goes straight into a dense one, and through a call into a hash table.

use super::Emitter;
use super::ir::V;
use crate::expr::Type;
use crate::ids::{Id, TensorId, VarId};
use crate::llvm::abi;
use crate::loops::{Effect, Stmt, Value};
use std::mem::offset_of;

#[derive(Clone, Copy)]
pub struct Workspace<'c> {
    values: V<'c>,
    reached: V<'c>,
    words: V<'c>,
    /// The address of the number of `words` in use.
    word_count: V<'c>,
}

impl<'c> Emitter<'c> {
    pub(super) fn open_workspace(&mut self, tensor: TensorId, effect: Effect, operands: &[(V<'c>, Type)]) {
        let answer = self.words(size_of::<abi::Workspace>().div_ceil(abi::WORD));
        self.request(effect, operands, Some(answer));
        let [values, reached, words] = [
            offset_of!(abi::Workspace, values),
            offset_of!(abi::Workspace, reached),
            offset_of!(abi::Workspace, words),
        ]
        .map(|offset| answer.offset(offset).load(self.pointer()));
        let word_count = self.variable(self.count(0), "word_count");
        self.own.workspaces.insert(tensor, Workspace { values, reached, words, word_count });
    }

    pub(super) fn update(&mut self, tensor: TensorId, at: &[Value], slot: VarId, body: &[Stmt]) {
        let (workspace, at, ty) = (self.own.workspaces[&tensor], self.values(at), self.element(tensor));
        let place = self.local(self.pointer(), "place");
        let hashed = |emitter: &mut Self| {
            let (key, answer) = (emitter.local(emitter.int(64).array_type(at.len() as u32), "key"), emitter.words(1));
            at.iter().enumerate().for_each(|(number, &coordinate)| key.offset(8 * number).store(coordinate));
            emitter.attempt("slot", &[emitter.count(tensor.number()), key, answer]);
            place.store(answer.load(emitter.pointer()));
        };
        match at[..] {
            [coordinate] => self.choose(self.seldom(workspace.values.is_null()), hashed, |emitter| {
                emitter.mark_reached(workspace, coordinate);
                place.store(workspace.values.item(emitter.stored(ty), coordinate));
            }),
            _ => hashed(self),
        }
        let place = place.load(self.pointer());
        self.declare(slot, self.read(place, ty));
        self.block(body);
        place.store(self.memory(slot).load(self.stored(ty)));
    }

    /// Writing only at the first term keeps neighbours from waiting for each other's word.
    fn mark_reached(&mut self, Workspace { reached, words, word_count, .. }: Workspace<'c>, coordinate: V<'c>) {
        let (ty, word, bit) = (coordinate.ty(), coordinate >> 6, self.count(1) << (coordinate & 63));
        let bits = reached.item(ty, word).load(ty);
        self.when((bits & bit).equals(0), |_| {
            reached.item(ty, word).store(bits | bit);
            let count = word_count.load(ty);
            words.item(ty, count).store(word);
            word_count.store(count + bits.equals(0).word());
        });
    }

    pub(super) fn drain(&mut self, tensor: TensorId) {
        let (word_count, address) = (self.own.workspaces[&tensor].word_count, self.new_operand(tensor));
        self.request(Effect::Drain(tensor), &[(word_count.load(self.int(64)), Type::Usize)], Some(address));
        word_count.store(self.count(0));
        self.bind_operand(tensor, address);
    }
}
