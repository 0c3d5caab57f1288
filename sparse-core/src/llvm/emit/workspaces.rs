//! Finds the address of a workspace's running value at some coordinates: inline for a sparse accumulator, and through a
//! call to the runtime for a hash table.

use super::Emitter;
use super::effects::Typed;
use super::ir::V;
use crate::expr::Type;
use crate::ids::{Id, TensorId, VarId};
use crate::llvm::abi;
use crate::loops::{Effect, Stmt, Value};
use std::mem::offset_of;

#[derive(Clone, Copy)]
pub struct Workspace<'c> {
    slots: V<'c>,
    coordinates: V<'c>,
    values: V<'c>,
    /// The addresses of whether it is direct, and of how many slots have been taken in turn.
    is_direct: V<'c>,
    listed: V<'c>,
}

impl<'c> Emitter<'c> {
    pub(super) fn open_workspace(&mut self, tensor: TensorId, effect: &Effect<Typed<'c>>) {
        let answer = self.words(size_of::<abi::Workspace>().div_ceil(abi::WORD));
        self.request(effect, &[], Some(answer));
        let [slots, coordinates, values] = [
            offset_of!(abi::Workspace, slots),
            offset_of!(abi::Workspace, coordinates),
            offset_of!(abi::Workspace, values),
        ]
        .map(|offset| answer.offset(offset).load(self.pointer()));
        let [is_direct, listed] = ["is_direct", "listed"].map(|name| self.variable(self.count(0), name));
        self.local.workspaces.insert(tensor, Workspace { slots, coordinates, values, is_direct, listed });
    }

    pub(super) fn update(&mut self, tensor: TensorId, at: &[Value], slot: VarId, body: &[Stmt]) {
        let workspace = self.local.workspaces[&tensor];
        let at = self.values(at);
        let ty = self.element(tensor);
        let place = self.stack_slot(self.pointer(), "place");
        let hashed = |emitter: &mut Self| {
            let key = emitter.stack_slot(emitter.int(64).array_type(at.len() as u32), "key");
            let answer = emitter.words(1);
            at.iter().enumerate().for_each(|(number, &coordinate)| key.offset(8 * number).store(coordinate));
            emitter.attempt("slot", &[emitter.count(tensor.number()), key, answer]);
            place.store(answer.load(emitter.pointer()));
        };
        match at[..] {
            [coordinate] => self.choose(self.seldom(workspace.values.is_null()), hashed, |emitter| {
                let slot = emitter.slot(workspace, coordinate);
                place.store(workspace.values.item(emitter.stored(ty), slot));
            }),
            _ => hashed(self),
        }
        let place = place.load(self.pointer());
        self.declare(slot, self.read(place, ty));
        self.block(body);
        place.store(self.memory(slot).load(self.stored(ty)));
    }

    fn slot(
        &mut self,
        Workspace { slots, coordinates, is_direct, listed, .. }: Workspace<'c>,
        coordinate: V<'c>,
    ) -> V<'c> {
        let word = coordinate.ty();
        let half = self.int(32);
        let own = slots.item(half, coordinate);
        let slot = self.variable(coordinate + 1, "slot");
        let in_turn = |emitter: &mut Self| {
            slot.store(own.load(half).word());
            emitter.when(slot.load(word).equals(0), |_| {
                let next = listed.load(word) + 1;
                listed.store(next);
                slot.store(next);
                own.store(next.resize(half, false));
                coordinates.item(half, next).store(coordinate.resize(half, false));
            });
        };
        self.choose(is_direct.load(word).equals(0), in_turn, |_| own.store((coordinate + 1).resize(half, false)));
        slot.load(word)
    }

    pub(super) fn drain(&mut self, tensor: TensorId) {
        let Workspace { coordinates, is_direct, listed, .. } = self.local.workspaces[&tensor];
        let address = self.new_operand(tensor);
        let taken = Typed { value: listed.load(self.int(64)), ty: Type::Usize };
        self.request(&Effect::Drain(tensor), &[taken], Some(address));
        listed.store(self.count(0));
        self.when(!coordinates.is_null(), |emitter| is_direct.store(coordinates.load(emitter.int(32)).word()));
        self.bind_operand(tensor, address);
    }
}
