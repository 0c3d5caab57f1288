//! Reads the tensors and scalars that the runtime hands over: their fields, and loads, searches and prefetches in their
//! arrays.

use super::Emitter;
use super::ir::{Ty, V};
use super::scope::Bound;
use crate::expr::Type;
use crate::format::Container;
use crate::ids::{Id, ScalarId, TensorId};
use crate::llvm::abi::{self, Field};
use crate::loops::{Array, Part};
use std::collections::HashMap;
use std::ops::Range;

pub const LINE: usize = 64;
/// A prefetch asks for at most this many cache lines.
const MOST_LINES: usize = 8;

pub struct Operand<'c> {
    /// Where the runtime has described it.
    pub address: V<'c>,
    /// They are read once, so that no store can seem to change them.
    fields: HashMap<Field, V<'c>>,
}

impl<'c> Emitter<'c> {
    pub(super) fn element(&self, tensor: TensorId) -> Type {
        self.kernel.tensors[tensor].element
    }

    pub(super) fn index_type(&self, tensor: TensorId) -> Type {
        self.kernel.tensors[tensor].format.index().expect("every index type has been checked")
    }

    pub(super) fn rank(&self, tensor: TensorId) -> usize {
        self.kernel.tensors[tensor].format.rank()
    }

    pub(super) fn fetch_scalars(&mut self, scalars: impl IntoIterator<Item = ScalarId>) {
        for id in scalars {
            let word = self.words(1);
            self.attempt("scalar", &[self.count(id.number()), word]);
            self.local.scalars.insert(id, self.read(word, self.kernel.scalars[id].ty));
        }
    }

    pub(super) fn fetch_operand(&mut self, tensor: TensorId) {
        let address = self.new_operand(tensor);
        self.attempt("operand", &[self.count(tensor.number()), address]);
        self.bind_operand(tensor, address);
    }

    /// Room for the runtime to describe a tensor in.
    pub(super) fn new_operand(&self, tensor: TensorId) -> V<'c> {
        self.words(abi::operand_size(self.rank(tensor)).div_ceil(abi::WORD))
    }

    pub(super) fn bind_operand(&mut self, tensor: TensorId, address: V<'c>) {
        let rank = self.rank(tensor);
        let at = |field: Field| address.offset(field.offset(rank));
        let parts = (0..rank).flat_map(|level| [Part::Positions(level), Part::Coordinates(level)]);
        let parts = Vec::from_iter(parts.chain([Part::Values, Part::Flags]));
        let counts = (0..rank).flat_map(|dimension| [Field::Size(dimension), Field::Stride(dimension)]);
        let counts = counts.chain(parts.iter().copied().map(Field::Count)).chain([Field::Base]);
        let mut fields = HashMap::from_iter(counts.map(|field| (field, at(field).load(self.int(64)))));
        fields.extend(parts.iter().copied().map(Field::Start).map(|field| (field, at(field).load(self.pointer()))));
        fields.insert(Field::Fill, self.read(at(Field::Fill), self.element(tensor)));
        fields.extend(self.unit_dimension(tensor).map(|dimension| (Field::Stride(dimension), self.count(1))));
        self.local.scope.bind(tensor, Bound::Operand(Operand { address, fields }));
    }

    /// The dimension whose stride is known to be 1.
    fn unit_dimension(&self, tensor: TensorId) -> Option<usize> {
        let tensor = &self.kernel.tensors[tensor];
        let is_users = tensor.format.container == Container::Array && tensor.is_parameter();
        let is_known = tensor.format.is_packed() && (self.assumptions.tuned || !is_users);
        tensor.format.levels.last().filter(|_| is_known).map(|level| level.dimension)
    }

    pub(super) fn operand(&self, tensor: TensorId) -> &Operand<'c> {
        self.local.scope.operand(tensor).expect("a tensor is read only once it is there")
    }

    /// Asks the runtime about the pattern of a tensor.
    pub(super) fn about_pattern(&self, service: &str, tensor: TensorId, more: &[V<'c>]) -> V<'c> {
        let arguments = [&[self.parameter(0), self.count(tensor.number())], more].concat();
        self.service(service, self.held(Type::U64), &arguments)
    }

    pub(super) fn field(&self, tensor: TensorId, field: Field) -> V<'c> {
        self.operand(tensor).fields[&field]
    }

    /// The type of an array's items.
    pub(super) fn item(&self, Array { tensor, part }: Array) -> Type {
        match part {
            Part::Values => self.element(tensor),
            Part::Flags => Type::Bool,
            Part::Positions(_) | Part::Coordinates(_) => self.index_type(tensor),
        }
    }

    pub(super) fn address(&self, array: Array, at: V<'c>) -> V<'c> {
        self.field(array.tensor, Field::Start(array.part)).item(self.stored(self.item(array)), at)
    }

    /// Where there is a condition, it chooses between addresses, so that there is no branch.
    pub(super) fn load(&self, array: Array, at: V<'c>, when: Option<V<'c>>) -> V<'c> {
        let item = self.address(array, at);
        let address = when.map_or(item, |when| when.select(item, self.table("zero", || vec![0; 4])));
        let value = self.read(address, self.item(array));
        if matches!(array.part, Part::Values | Part::Flags) { value } else { value.word() }
    }

    /// The first step is tested here, as it is often the last.
    pub(super) fn seek(
        &mut self,
        array: Array,
        repeats: bool,
        Range { start: from, end: to }: Range<V<'c>>,
        target: V<'c>,
    ) -> V<'c> {
        let found = self.variable(from, "found");
        let word: Ty<'c> = from.ty();
        self.when(from.below(to), |emitter| {
            emitter.when(emitter.load(array, from, None).below(target), |emitter| {
                let start = emitter.address(array, from);
                let size = emitter.count(emitter.item(array).size());
                let name = if repeats { "seek_run" } else { "seek" };
                found.store(from + emitter.service(name, word, &[start, size, to - from, target]));
            });
        });
        found.load(word)
    }

    pub(super) fn prefetch(&mut self, array: Array, at: V<'c>, count: V<'c>) {
        let start = self.address(array, at);
        let size = self.item(array).size();
        // A run seldom starts on a line, so it reaches into one more.
        let span = (count - 1).min(MOST_LINES * LINE / size) * size;
        self.prefetch_lines(start, span, 0);
        self.prefetch_line(start.item(self.int(8), span));
    }

    fn prefetch_lines(&mut self, start: V<'c>, span: V<'c>, line: usize) {
        let is_reached = self.count(line * LINE).below(span);
        if line < MOST_LINES && is_reached.known() != Some(0) {
            self.when(is_reached, |emitter| {
                emitter.prefetch_line(start.offset(line * LINE));
                emitter.prefetch_lines(start, span, line + 1);
            });
        }
    }

    pub(super) fn prefetch_line(&self, address: V<'c>) {
        let [reading, nearest, data] = [0, 3, 1].map(|flag| self.wrap(self.int(32).const_int(flag, false)));
        self.intrinsic("prefetch", &[address.ty()], &[address, reading, nearest, data]);
    }
}
