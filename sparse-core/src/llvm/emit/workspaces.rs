//! Finds the address of a workspace's running value at some coordinates: inline for a sparse accumulator, and through a
//! call to the runtime for a hash table. That call may bring an accumulator, which then takes over.
//!
//! One that keeps only its best entries is the runtime's, but most entries are turned down here, by one comparison.

use super::Emitter;
use super::effects::Typed;
use super::ir::V;
use super::scope::Bound;
use crate::expr::{Constant, Op, Type};
use crate::ids::{TensorId, VarId};
use crate::llvm::abi;
use crate::loops::{Effect, Stmt, Value};
use std::mem::offset_of;

/// The addresses of the variables that hold an [`abi::Workspace`].
#[derive(Clone, Copy)]
pub struct Workspace<'c> {
    slots: V<'c>,
    coordinates: V<'c>,
    values: V<'c>,
    listed: V<'c>,
    /// The first item of its coordinates, as of the last drain.
    header: V<'c>,
    is_sorted: bool,
}

impl<'c> Emitter<'c> {
    pub(super) fn open_workspace(&mut self, tensor: TensorId, is_sorted: bool, effect: &Effect<Typed<'c>>) {
        let answer = self.room_for::<abi::Workspace>();
        self.request(effect, &[], Some(answer));
        let workspace = Workspace {
            slots: self.stack_slot(self.pointer(), "slots"),
            coordinates: self.stack_slot(self.pointer(), "coordinates"),
            values: self.stack_slot(self.pointer(), "values"),
            listed: self.stack_slot(self.int(64), "listed"),
            header: self.variable(self.count(0), "header"),
            is_sorted,
        };
        self.read_workspace(workspace, answer);
        self.local.scope.bind(tensor, Bound::Workspace(workspace));
    }

    fn workspace(&self, tensor: TensorId) -> Workspace<'c> {
        *self.local.scope.workspace(tensor).expect("a workspace is used only once it is there")
    }

    pub(super) fn open_best(&mut self, tensor: TensorId, effect: &Effect<Typed<'c>>) {
        self.request(effect, &[], None);
        let floor = self.words(1);
        self.lower_floor(tensor, floor);
        self.local.scope.bind(tensor, Bound::Floor(floor));
    }

    fn lower_floor(&self, tensor: TensorId, floor: V<'c>) {
        let ty = self.element(tensor);
        self.write(floor, self.constant(Constant::extreme(ty, false), ty), ty);
    }

    /// `effect` inserts the value.
    pub(super) fn insert(&mut self, tensor: TensorId, Typed { value, ty }: Typed<'c>, effect: &Effect<Typed<'c>>) {
        let Some(&floor) = self.local.scope.floor(tensor) else { return self.request(effect, &[], None) };
        let may_be_kept = self.apply(Op::Ge, ty, Type::Bool, &[value, self.read(floor, ty)]);
        self.when(may_be_kept, |emitter| emitter.request(effect, &[], Some(floor)));
    }

    /// Sets the variables from the [`abi::Workspace`] at an address.
    fn read_workspace(&self, workspace: Workspace<'c>, from: V<'c>) {
        workspace.slots.store(from.offset(offset_of!(abi::Workspace, slots)).load(self.pointer()));
        workspace.coordinates.store(from.offset(offset_of!(abi::Workspace, coordinates)).load(self.pointer()));
        workspace.values.store(from.offset(offset_of!(abi::Workspace, values)).load(self.pointer()));
        workspace.listed.store(from.offset(offset_of!(abi::Workspace, listed)).load(self.int(64)));
    }

    pub(super) fn update(&mut self, tensor: TensorId, at: &[Value], slot: VarId, body: &[Stmt]) {
        let workspace = self.workspace(tensor);
        let site = *self.local.scope.site(tensor).expect("it has been allocated");
        let at = self.values(at);
        let ty = self.element(tensor);
        let place = self.variable(self.null(), "place");
        let hashed = |emitter: &mut Self| {
            let answer = emitter.room_for::<abi::Slot>();
            emitter.attempt("slot", &[emitter.count(site), emitter.array(&at), answer]);
            place.store(answer.offset(offset_of!(abi::Slot, place)).load(emitter.pointer()));
            emitter.read_workspace(workspace, answer.offset(offset_of!(abi::Slot, workspace)));
        };
        match at[..] {
            [coordinate] => {
                self.when(self.seldom(workspace.values.load(self.pointer()).is_null()), hashed);
                self.when(place.load(self.pointer()).is_null(), |emitter| {
                    let slot = emitter.slot(workspace, coordinate);
                    place.store(workspace.values.load(emitter.pointer()).item(emitter.stored(ty), slot));
                });
            }
            _ => hashed(self),
        }
        let place = place.load(self.pointer());
        self.declare(slot, self.read(place, ty));
        self.block(body);
        place.store(self.memory(slot).load(self.stored(ty)));
    }

    fn slot(
        &mut self,
        Workspace { slots, coordinates, header, listed, is_sorted, .. }: Workspace<'c>,
        coordinate: V<'c>,
    ) -> V<'c> {
        let word = coordinate.ty();
        let half = self.int(32);
        let own = slots.load(self.pointer()).item(half, coordinate);
        let slot = self.variable(coordinate + 1, "slot");
        let [is_direct, stale] =
            if is_sorted { [header.load(word), self.count(0)] } else { [self.count(0), header.load(word)] };
        let in_turn = |emitter: &mut Self| {
            let number = own.load(half).word();
            slot.store(number - stale);
            let is_new = emitter.apply(Op::Le, Type::Usize, Type::Bool, &[number, stale]);
            emitter.when(is_new, |emitter| {
                let next = listed.load(word) + 1;
                listed.store(next);
                slot.store(next);
                own.store((next + stale).resize(half, false));
                coordinates.load(emitter.pointer()).item(half, next).store(coordinate.resize(half, false));
            });
        };
        self.choose(is_direct.equals(0), in_turn, |_| own.store((coordinate + 1).resize(half, false)));
        slot.load(word)
    }

    pub(super) fn drain(&mut self, tensor: TensorId) {
        if let Some(&floor) = self.local.scope.floor(tensor) {
            self.lower_floor(tensor, floor);
            return self.request_operand(tensor, &Effect::Drain(tensor));
        }
        let Workspace { coordinates, header, listed, .. } = self.workspace(tensor);
        let address = self.new_operand(tensor);
        let taken = Typed { value: listed.load(self.int(64)), ty: Type::Usize };
        self.request(&Effect::Drain(tensor), &[taken], Some(address));
        listed.store(self.count(0));
        let coordinates = coordinates.load(self.pointer());
        self.when(!coordinates.is_null(), |emitter| header.store(coordinates.load(emitter.int(32)).word()));
        self.bind_operand(tensor, address);
    }
}
