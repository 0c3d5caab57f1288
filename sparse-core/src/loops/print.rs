//! The loop IR as the text that `explain` shows.

use super::{
    Allocation, Array, Block, Combining, Effect, Finished, Instruction, ItemOp, Lanewise, Part, Program, Query, Region,
    ScalarOp, Stmt, Value, ValueKind, Vector, WordOp, WriteOp,
};
use crate::expr::{Constant, Op, Text, Type, applied};
use crate::ids::{Id, TensorId, VarId};
use crate::kernel::Kernel;
use std::collections::HashMap;
use std::ops::Range;

impl Program {
    pub fn show(&self, kernel: &Kernel) -> String {
        let mut printer = Printer {
            kernel,
            program: self,
            text: String::new(),
            depth: 0,
            names: HashMap::new(),
            visible: Vec::new(),
        };
        self.body.iter().for_each(|stmt| printer.stmt(stmt));
        printer.text
    }
}

struct Printer<'a> {
    kernel: &'a Kernel,
    program: &'a Program,
    text: String,
    depth: usize,
    names: HashMap<VarId, String>,
    /// The names in scope, which a new variable must not take.
    visible: Vec<String>,
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn declare(&mut self, var: VarId) -> String {
        let base = &self.program.vars[var].name;
        let mut candidates = (1..).map(|number| if number == 1 { base.clone() } else { format!("{base}{number}") });
        let name = candidates.find(|name| !self.visible.contains(name)).expect("there is no end to them");
        self.visible.push(name.clone());
        self.names.insert(var, name.clone());
        name
    }

    /// `heading` may declare variables, which last as long as what `inside` prints.
    fn nested(&mut self, heading: impl FnOnce(&mut Self) -> String, inside: impl FnOnce(&mut Self)) {
        let visible = self.visible.len();
        let heading = heading(self);
        self.line(&format!("{heading}:"));
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.visible.truncate(visible);
    }

    fn block(&mut self, heading: impl FnOnce(&mut Self) -> String, block: &Block) {
        self.nested(heading, |printer| block.iter().for_each(|stmt| printer.stmt(stmt)));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let line = match stmt {
            Stmt::Let(var, value) => format!("let {} = {}", self.declare(*var), self.show(value)),
            Stmt::Lanes(var, count, value) => format!("let {} = [{}; {count}]", self.declare(*var), self.show(value)),
            Stmt::Set(place, value) => format!("{} = {}", self.show(place), self.show(value)),
            Stmt::For { var, range, body, .. } => {
                let range = self.range(range);
                return self.block(|printer| format!("for {} in {range}", printer.declare(*var)), body);
            }
            Stmt::While(condition, body) => {
                return self.block(|printer| format!("while {}", printer.show(condition)), body);
            }
            Stmt::If(condition, then, otherwise) => {
                self.block(|printer| format!("if {}", printer.show(condition)), then);
                if !otherwise.is_empty() {
                    self.block(|_| "else".to_owned(), otherwise);
                }
                return;
            }
            Stmt::Escape(label, body) => return self.block(|_| format!("block {}", label.number()), body),
            Stmt::Leave(label) => format!("leave block {}", label.number()),
            Stmt::Do(effect) => self.effect(effect),
            Stmt::Append { room, body, .. } => {
                return self.block(|printer| format!("with room for {}", printer.show(room)), body);
            }
            Stmt::Update { tensor, at, slot, body } => {
                let place = format!("{}[{}]", self.tensor(*tensor), self.list(at));
                return self.block(|printer| format!("with {} as {place}", printer.declare(*slot)), body);
            }
            Stmt::Region(region) => return self.region(region),
            Stmt::Grid(grid) => {
                let range = self.range(&grid.range);
                let heading = |printer: &mut Self| format!("for {} in {range}, all at once", printer.declare(grid.var));
                return self.nested(heading, |printer| {
                    grid.body.iter().chain(&grid.merge).for_each(|stmt| printer.stmt(stmt));
                });
            }
            Stmt::Simd(body) => return self.block(|_| "if there are vectors".to_owned(), body),
            Stmt::Vector(instruction) => self.instruction(instruction),
        };
        self.line(&line);
    }

    fn region(&mut self, region: &Region) {
        if !region.setup.is_empty() {
            self.block(|_| "on each thread".to_owned(), &region.setup);
            self.visible.extend(region.setup.iter().filter_map(|stmt| match stmt {
                Stmt::Let(var, _) => Some(self.names[var].clone()),
                _ => None,
            }));
        }
        let Combining { sums, left, merge, .. } = &region.combining;
        let how = match region.work {
            None => "as one chunk",
            Some(_) if sums.is_empty() => "in parallel",
            Some(_) => "in parallel, each adding to its own copy",
        };
        let extent = self.show(&region.extent);
        let Range { start: from, end: to } = region.range;
        self.block(
            |printer| format!("for {}..{} of 0..{extent} {how}", printer.declare(from), printer.declare(to)),
            &region.body,
        );
        if !merge.is_empty() {
            for var in left {
                self.names.insert(*var, format!("chunk.{}", self.program.vars[*var].name));
            }
            self.block(|_| "for each chunk, in order".to_owned(), merge);
        }
    }

    /// Gives its line. A map prints its body first, and gives the line that ends it.
    fn instruction(&mut self, instruction: &Instruction) -> String {
        let operands = Vec::from_iter(instruction.operands().into_iter().map(vector_name));
        let call = |printer: &Self, name: &str, scalar: Option<&Value>| {
            let arguments = Vec::from_iter(operands.iter().cloned().chain(scalar.map(|value| printer.show(value))));
            format!("{name}({})", arguments.join(", "))
        };
        let results = Vec::from_iter(instruction.results().into_iter().map(vector_name)).join(", ");
        let computed = match instruction {
            Instruction::Words(_, WordOp::Load { array, at }) | Instruction::Items(_, ItemOp::Load { array, at }) => {
                format!("{}[{}..]", self.array(*array), self.show(at))
            }
            Instruction::Words(_, WordOp::Splat(value)) | Instruction::Items(_, ItemOp::Splat(value)) => {
                call(self, "splat", Some(value))
            }
            Instruction::Words(_, WordOp::LaneNumbers) => call(self, "lane_numbers", None),
            Instruction::Words(_, WordOp::Pad { count, .. }) => call(self, "pad", Some(count)),
            Instruction::Words(_, WordOp::Binary { op, .. }) => {
                let name = match op {
                    Lanewise::Add => "add",
                    Lanewise::Min => "min",
                    Lanewise::Max => "max",
                    Lanewise::ShiftLeft => "shift_left",
                    Lanewise::ShiftRight => "shift_right",
                };
                call(self, name, None)
            }
            Instruction::Words(_, WordOp::Keep { .. }) => call(self, "keep", None),
            Instruction::Words(_, WordOp::Permute { .. }) | Instruction::Items(_, ItemOp::PermuteTwo { .. }) => {
                call(self, "permute", None)
            }
            Instruction::Words(_, WordOp::Compress { bits, .. }) => call(self, "compress", Some(bits)),
            Instruction::Words(_, WordOp::CompressPadded { bits, is_reversed, .. }) => {
                call(self, "compress_padded", Some(bits)) + if *is_reversed { ".reversed()" } else { "" }
            }
            Instruction::Words(_, WordOp::SortBitonic(_)) => call(self, "sort_bitonic", None),
            Instruction::Items(_, ItemOp::Align { .. }) => call(self, "align", None),
            Instruction::Above { .. } => call(self, "above", None),
            Instruction::Find { .. } => call(self, "find", None),
            Instruction::Scalar(var, op) => {
                let computed = match op {
                    ScalarOp::Bits(_) => call(self, "bits", None),
                    ScalarOp::Union(_) => call(self, "union", None),
                    ScalarOp::CountOnes(bits) => call(self, "count_ones", Some(bits)),
                };
                return format!("let {} = {computed}", self.declare(*var));
            }
            Instruction::Map(map) => {
                let heading = |printer: &mut Self| {
                    let lanes = Vec::from_iter(map.inputs.iter().map(|input| printer.declare(input.var)));
                    format!("for each lane ({}) of ({})", lanes.join(", "), operands.join(", "))
                };
                self.nested(heading, |printer| {
                    map.body.iter().for_each(|stmt| printer.stmt(stmt));
                    printer.line(&format!("give {} if {}", printer.show(&map.value), printer.show(&map.keep)));
                });
                return format!("let {results}, {} = what the lanes gave", self.declare(map.kept));
            }
            Instruction::Write(_, op) => {
                let after = |skipped: usize| if skipped > 0 { " after those" } else { "" };
                return match *op {
                    WriteOp::Coordinates { skipped, .. } => {
                        format!("write coordinates {}{}", operands[0], after(skipped))
                    }
                    WriteOp::Values { skipped, .. } => format!("write values {}{}", operands[0], after(skipped)),
                    WriteOp::CompressedValues { ref bits, .. } => {
                        format!("write values {}", call(self, "compress", Some(bits)))
                    }
                    WriteOp::Prefetch { .. } => "prefetch room".to_owned(),
                    WriteOp::Advance(ref count) => format!("push the first {}", self.show(count)),
                };
            }
        };
        format!("let {results} = {computed}")
    }

    fn effect(&self, effect: &Effect) -> String {
        let is_unconditional = matches!(effect, Effect::Push { keep, .. } if keep.truth() == Some(true));
        match effect.map(|operand| self.show(operand)) {
            Effect::Store { array, at, value, when: Some(when) } => {
                format!("{}[{at} if {when}] = {value}", self.array(array))
            }
            Effect::Store { array, at, value, when: None } => format!("{}[{at}] = {value}", self.array(array)),
            Effect::Prefetch { array, at, count } => format!("prefetch {count} of {} from {at}", self.array(array)),
            Effect::Batch { op, arguments, count } => {
                format!("apply {} to the first {count} of {}", op.law().name, arguments.join(", "))
            }
            Effect::Check { failure, fails, .. } => {
                format!("fail with {:?} if {fails}", self.program.failures[failure].kind)
            }
            Effect::Allocate { tensor, shape, allocation } => {
                let (kind, rest) = match allocation {
                    Allocation::Dense => ("dense", Vec::new()),
                    Allocation::Like(_) => ("values", Vec::new()),
                    Allocation::Window(count) => ("scratch", vec![count]),
                    Allocation::Best(count) => ("best", vec![count]),
                    Allocation::Builder { fill, entries } => ("sparse", vec![fill, entries]),
                    Allocation::Accumulators { identity, .. } => ("accumulators", vec![identity]),
                    Allocation::Workspace { identity, affordable, is_sorted, .. } => {
                        (if is_sorted { "workspace" } else { "unsorted workspace" }, vec![identity, affordable])
                    }
                    Allocation::List { fill, .. } => ("list", vec![fill]),
                };
                format!("allocate {} as {kind}({})", self.tensor(tensor), [shape, rest].concat().join(", "))
            }
            Effect::Open { level, parent, .. } => format!("open level {level} beneath {parent}"),
            Effect::Keep { level, coordinate, .. } => format!("keep {coordinate} in level {level}"),
            Effect::Put { position, value, .. } => format!("put {value} at {position}"),
            Effect::Push { coordinate, value, .. } if is_unconditional => format!("push ({coordinate}, {value})"),
            Effect::Push { coordinate, value, keep, .. } => format!("push ({coordinate}, {value}) if {keep}"),
            Effect::Insert { tensor, at, value } => {
                format!("insert ({}) into {}", [at, vec![value]].concat().join(", "), self.tensor(tensor))
            }
            Effect::Drain(tensor) => format!("sort {}", self.tensor(tensor)),
            Effect::Transpose { tensor, source, has_values } => {
                let part = if has_values { "" } else { "the pattern of " };
                format!("transpose {part}{} into {}", self.tensor(source), self.tensor(tensor))
            }
            Effect::Seal(tensor) => format!("seal {}", self.tensor(tensor)),
            Effect::Reopen(tensor) => format!("reopen {}", self.tensor(tensor)),
            Effect::Free(tensor) => format!("free {}", self.tensor(tensor)),
            Effect::FindDiagonal { table, source } => {
                format!("find the diagonal of {} as {}", self.tensor(source), self.tensor(table))
            }
            Effect::Remember { tensor, .. } => format!("remember the pattern of {}", self.tensor(tensor)),
            Effect::Return(values) => format!("return {}", values.join(", ")).trim_end().to_owned(),
            Effect::Finish { tensor, source, fill } => {
                let pattern = match source {
                    Finished::Like { model, is_written } => {
                        format!(" with the pattern of {} if {is_written}", self.tensor(model))
                    }
                    Finished::Stored | Finished::Built => String::new(),
                    Finished::Inserted => " by inserting".to_owned(),
                };
                let fill = fill.map(|fill| format!(", filled with {fill}")).unwrap_or_default();
                format!("finish {}{pattern}{fill}", self.tensor(tensor))
            }
        }
    }

    fn range(&self, range: &Range<Value>) -> String {
        format!("{}..{}", self.value(&range.start).operand(), self.value(&range.end).operand())
    }

    fn tensor(&self, tensor: TensorId) -> &str {
        &self.kernel.tensors[tensor].name
    }

    fn array(&self, array: Array) -> String {
        let name = self.tensor(array.tensor);
        match array.part {
            Part::Positions(level) => format!("{name}.pos{level}"),
            Part::Coordinates(level) => format!("{name}.crd{level}"),
            Part::Values => format!("{name}.val"),
            Part::Flags => format!("{name}.has"),
        }
    }

    fn show(&self, value: &Value) -> String {
        self.value(value).text
    }

    fn list(&self, values: &[Value]) -> String {
        Text::list(&Vec::from_iter(values.iter().map(|value| self.value(value))))
    }

    fn value(&self, value: &Value) -> Text {
        let operands = Vec::from_iter(value.operands.iter().map(|operand| self.value(operand)));
        let all = Text::list(&operands);
        Text::tight(match value.kind {
            ValueKind::Const(past) if value.ty == Type::Usize && past == Constant::extreme(value.ty, true) => {
                "MAX".to_owned()
            }
            ValueKind::Const(constant) => constant.to_string(),
            ValueKind::Var(var) => self.names[&var].clone(),
            ValueKind::Lane(var) => format!("{}[{all}]", self.names[&var]),
            ValueKind::Scalar(scalar) => crate::diagnostic::spelled(&self.kernel.scalars[scalar].source),
            ValueKind::Ask(Query::Size(tensor, dimension)) => format!("{}.shape[{dimension}]", self.tensor(tensor)),
            ValueKind::Ask(Query::Stride(tensor, dimension)) => format!("{}.stride[{dimension}]", self.tensor(tensor)),
            ValueKind::Ask(Query::Fill(tensor)) => format!("{}.fill", self.tensor(tensor)),
            ValueKind::Ask(Query::Base(tensor)) => format!("{}.base", self.tensor(tensor)),
            ValueKind::Ask(Query::IsStencil(tensor)) => format!("{}.is_stencil", self.tensor(tensor)),
            ValueKind::Ask(Query::Crowding(tensor)) => format!("{}.crowding", self.tensor(tensor)),
            ValueKind::Ask(Query::IsWide(tensor)) => format!("{}.is_wide", self.tensor(tensor)),
            ValueKind::Ask(Query::Identity(tensor)) => format!("{}.pattern", self.tensor(tensor)),
            ValueKind::Recalls(tensor) => format!("{}.recalls({all})", self.tensor(tensor)),
            ValueKind::Ask(Query::Count(array)) => format!("{}.len", self.array(array)),
            ValueKind::Ask(Query::Appended(tensor, level)) => format!("{}.crd{level}.len", self.tensor(tensor)),
            ValueKind::Ask(Query::Origin(tensor)) => format!("{}.origin", self.tensor(tensor)),
            ValueKind::Ask(Query::Stored(tensor)) => format!("{}.val.len", self.tensor(tensor)),
            ValueKind::Ask(Query::Lanes) => "lanes".to_owned(),
            ValueKind::Ask(Query::Item) => "item".to_owned(),
            ValueKind::Ask(Query::Tuned) => "tuned".to_owned(),
            ValueKind::Load(array) if operands.len() == 1 => format!("{}[{all}]", self.array(array)),
            ValueKind::Load(array) => format!("{}[{} if {}]", self.array(array), operands[0].text, operands[1].text),
            ValueKind::Seek { array, .. } => format!("seek({}, {all})", self.array(array)),
            ValueKind::Apply(op) => return applied(op, &operands, &self.kernel.type_name(value.ty)),
            ValueKind::Seldom => format!("seldom({all})"),
            ValueKind::Accumulate => return applied(Op::Add, &operands, ""),
            ValueKind::Skipping => {
                format!("select({} < {}, 0, {})", operands[1].text, operands[2].text, operands[0].text)
            }
            ValueKind::Select => format!("select({all})"),
            ValueKind::Call(call) => format!("{}({all})", self.kernel.calls[call].name),
        })
    }
}

fn vector_name(vector: Vector) -> String {
    match vector {
        Vector::Words(words) => format!("words{}", words.number()),
        Vector::Flags(flags) => format!("flags{}", flags.number()),
        Vector::Items(items) => format!("items{}", items.number()),
    }
}
