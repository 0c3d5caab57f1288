//! Checks what back ends rely on: variables are in scope, every operand has its type, statements stand where they may,
//! and threads share nothing mutable.

use super::{
    Allocation, Array, Block, Combining, Effect, Finished, GridLoop, Instruction, ItemOp, Map, Part, Program, Query,
    Region, ScalarOp, Stmt, Value, ValueKind, Vector, WordOp, WriteOp,
};
use crate::expr::{Kinds, Signature, Type};
use crate::format::Container;
use crate::ids::{ItemsId, LabelId, TensorId, VarId};
use crate::kernel::Kernel;
use std::ops::Range;

type Verdict = Result<(), String>;

/// An `Err` is a fault of the compiler's, not of the kernel's.
pub fn verify(kernel: &Kernel, program: &Program) -> Verdict {
    require(matches!(program.body.last(), Some(Stmt::Do(Effect::Return(_)))), "the program does not finish")?;
    Verifier { kernel, program, context: Context::default() }.statements(&program.body)
}

#[derive(Clone, Default)]
struct Context {
    vars: Vec<VarId>,
    vectors: Vec<Vector>,
    labels: Vec<LabelId>,
    /// Inside a region or a grid loop, how many of `vars` were declared outside it.
    shared: Option<usize>,
    /// The tensor that has lent its room.
    appending: Option<TensorId>,
    has_vectors: bool,
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    program: &'a Program,
    context: Context,
}

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

impl Verifier<'_> {
    fn statements(&mut self, block: &Block) -> Verdict {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn scoped(&mut self, vars: &[VarId], check: impl FnOnce(&mut Self) -> Verdict) -> Verdict {
        let outer = self.context.clone();
        self.context.vars.extend(vars);
        check(self)?;
        self.context = outer;
        Ok(())
    }

    fn block(&mut self, vars: &[VarId], block: &Block) -> Verdict {
        self.scoped(vars, |verifier| verifier.statements(block))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Verdict {
        match stmt {
            Stmt::Let(var, value) | Stmt::Lanes(var, _, value) => {
                self.typed(value, self.program.vars[*var].ty)?;
                self.context.vars.push(*var);
                Ok(())
            }
            Stmt::Set(place, value) => {
                let private = &self.context.vars[self.context.shared.unwrap_or(0)..];
                let is_private = place.variable().is_some_and(|var| private.contains(&var));
                require(is_private, "an assignment is to something shared")?;
                self.typed(place, value.ty).and(self.value(value))
            }
            Stmt::For { var, range, body, .. } => self.range(range).and(self.block(&[*var], body)),
            Stmt::While(condition, body) => self.typed(condition, Type::Bool).and(self.block(&[], body)),
            Stmt::If(condition, then, otherwise) => {
                self.typed(condition, Type::Bool).and(self.block(&[], then)).and(self.block(&[], otherwise))
            }
            Stmt::Escape(label, body) => self.scoped(&[], |verifier| {
                verifier.context.labels.push(*label);
                verifier.statements(body)
            }),
            Stmt::Leave(label) => require(self.context.labels.contains(label), "a block is left from outside it"),
            Stmt::Do(effect) => self.effect(effect),
            Stmt::Append { tensor, room, body, .. } => self.count(room).and(self.scoped(&[], |verifier| {
                require(verifier.context.appending.replace(*tensor).is_none(), "room is reserved twice")?;
                // Leaving would skip the step that keeps what was pushed.
                verifier.context.labels.clear();
                verifier.statements(body)
            })),
            Stmt::Update { tensor, at, slot, body } => {
                require(self.program.vars[*slot].ty == self.element(*tensor), "a slot has the wrong type")?;
                self.place(*tensor, at).and(self.block(&[*slot], body))
            }
            Stmt::Region(region) => self.region(region),
            Stmt::Grid(grid) => self.grid(grid),
            Stmt::Simd(body) => self.scoped(&[], |verifier| {
                verifier.context.has_vectors = true;
                verifier.statements(body)
            }),
            Stmt::Vector(instruction) => self.instruction(instruction),
        }
    }

    fn region(&mut self, region: &Region) -> Verdict {
        require(self.context.shared.is_none() && self.context.appending.is_none(), "a region is inside a loop")?;
        self.count(&region.extent)?;
        if let Some(work) = &region.work {
            self.count(&work.per_coordinate).and(self.count(&work.scale))?;
        }
        let Combining { appends, sums, left, merge } = &region.combining;
        require(appends.is_none() || sums.is_empty(), "a region both appends and adds to copies")?;
        self.scoped(&[], |verifier| {
            verifier.context.shared = Some(verifier.context.vars.len());
            verifier.context.labels.clear();
            verifier.statements(&region.setup)?;
            verifier.context.vars.extend([region.range.start, region.range.end]);
            verifier.statements(&region.body)?;
            require(left.iter().all(|var| verifier.context.vars.contains(var)), "a chunk leaves what it does not have")
        })?;
        sums.iter().try_for_each(|sums| self.count(&sums.slots)).and(self.block(left, merge))
    }

    fn grid(&mut self, grid: &GridLoop) -> Verdict {
        self.range(&grid.range)?;
        self.scoped(&[], |verifier| {
            verifier.context.shared = Some(verifier.context.vars.len());
            verifier.context.vars.push(grid.var);
            verifier.statements(&grid.body)?;
            grid.partials.iter().try_for_each(|partial| verifier.typed(&partial.part, partial.total.ty))
        })?;
        let parts = Vec::from_iter(grid.partials.iter().filter_map(|partial| partial.part.variable()));
        self.block(&parts, &grid.merge)
    }

    fn effect(&self, effect: &Effect) -> Verdict {
        let builder_is_free = |tensor: &TensorId| {
            require(self.context.appending != Some(*tensor), "a builder is used while it lends its room")
        };
        match effect {
            Effect::Store { array, at, value, when } => {
                require(matches!(array.part, Part::Values | Part::Flags), "a pattern is stored to")?;
                self.count(at).and(self.typed(value, self.item(*array)))?;
                when.iter().try_for_each(|when| self.typed(when, Type::Bool))
            }
            Effect::Prefetch { at, count, .. } => self.count(at).and(self.count(count)),
            Effect::Batch { op, arguments, count } => {
                let are_arrays = arguments.iter().all(|argument| matches!(argument.kind, ValueKind::Var(_)));
                let suits = op.is_elementary() && op.law().signature == Signature::Closed(arguments.len());
                require(suits && are_arrays, "a batch has the wrong arguments")?;
                arguments.iter().try_for_each(|argument| self.typed(argument, arguments[0].ty)).and(self.count(count))
            }
            Effect::Check { failure, fails, numbers } => {
                let gaps = self.program.failures[*failure].pieces.len() - 1;
                let fit = numbers.len() == gaps && numbers.iter().all(|number| number.ty.is(Kinds::INTEGER));
                require(fit, "a message has the wrong numbers")?;
                self.typed(fails, Type::Bool).and(numbers.iter().try_for_each(|number| self.value(number)))
            }
            Effect::Allocate { tensor, shape, allocation } => self.place(*tensor, shape).and(match allocation {
                Allocation::Dense | Allocation::Like(_) => Ok(()),
                Allocation::Window(count) | Allocation::Best(count) => self.count(count),
                Allocation::Builder { fill: start, entries: count }
                | Allocation::Workspace { identity: start, affordable: count, .. } => {
                    self.typed(start, self.element(*tensor)).and(self.count(count))
                }
                Allocation::Accumulators { identity: start, .. } | Allocation::List { fill: start, .. } => {
                    self.typed(start, self.element(*tensor))
                }
            }),
            Effect::Open { tensor, level, parent: index } | Effect::Keep { tensor, level, coordinate: index } => {
                let kind = self.kernel.tensors[*tensor].format.levels.get(*level);
                require(kind.is_some_and(|level| level.is_iterated()), "a level that is not sparse is appended to")?;
                builder_is_free(tensor).and(self.count(index))
            }
            Effect::Put { tensor, position, value } => {
                builder_is_free(tensor).and(self.count(position)).and(self.typed(value, self.element(*tensor)))
            }
            Effect::Push { tensor, coordinate, value, keep } => {
                self.has_room(*tensor).and(self.count(coordinate))?;
                self.typed(value, self.element(*tensor)).and(self.typed(keep, Type::Bool))
            }
            Effect::Insert { tensor, at, value } => {
                self.place(*tensor, at).and(self.typed(value, self.element(*tensor)))
            }
            Effect::Drain(_) | Effect::Reopen(_) | Effect::Free(_) | Effect::FindDiagonal { .. } => Ok(()),
            Effect::Remember { key, .. } => key.iter().try_for_each(|part| self.typed(part, Type::U64)),
            Effect::Transpose { tensor, source, .. } => {
                let suits = self.kernel.tensors[*source].format.transposes_into(&self.kernel.tensors[*tensor].format);
                require(suits, "a transpose has the wrong formats").and(builder_is_free(tensor))
            }
            Effect::Seal(tensor) => builder_is_free(tensor),
            Effect::Return(values) => values.iter().try_for_each(|value| self.value(value)),
            Effect::Finish { tensor, source, fill } => {
                if let Finished::Like { is_written, .. } = source {
                    self.typed(is_written, Type::Bool)?;
                }
                let is_filled = self.kernel.tensors[*tensor].format.container == Container::Filled;
                require(fill.is_some() == is_filled, "only a `Filled` result has a fill")?;
                fill.iter().try_for_each(|fill| self.typed(fill, self.element(*tensor)))
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction) -> Verdict {
        require(self.context.has_vectors, "a vector instruction stands where there may be no vectors")?;
        let are_known = instruction.operands().iter().all(|vector| self.context.vectors.contains(vector));
        require(are_known, "a vector is not in scope")?;
        match instruction {
            Instruction::Words(_, op) => match op {
                WordOp::Load { array, at } => {
                    require(matches!(array.part, Part::Coordinates(_)), "only coordinates load as words")?;
                    self.count(at)?;
                }
                WordOp::Pad { count, .. } => self.count(count)?,
                WordOp::Splat(word)
                | WordOp::Compress { bits: word, .. }
                | WordOp::CompressPadded { bits: word, .. } => {
                    self.typed(word, Type::U32)?;
                }
                _ => {}
            },
            &Instruction::Items(result, ref op) => match *op {
                ItemOp::Load { array, ref at } => self.count(at).and(self.holds(result, self.item(array)))?,
                ItemOp::Splat(ref value) => self.typed(value, self.program.items[result])?,
                ItemOp::Align { items, .. } => self.holds(items, self.program.items[result])?,
                ItemOp::PermuteTwo { low, high, .. } => {
                    [low, high].into_iter().try_for_each(|items| self.holds(items, self.program.items[result]))?;
                }
            },
            Instruction::Scalar(var, op) => {
                let ty = match op {
                    ScalarOp::CountOnes(bits) => self.typed(bits, Type::U32).map(|()| Type::Usize)?,
                    ScalarOp::Bits(_) | ScalarOp::Union(_) => Type::U32,
                };
                self.declare(*var, ty)?;
            }
            Instruction::Above { .. } | Instruction::Find { .. } => {}
            Instruction::Map(map) => self.map(map)?,
            Instruction::Write(tensor, op) => self.has_room(*tensor).and(match op {
                WriteOp::Values { items, .. } => self.holds(*items, self.element(*tensor)),
                WriteOp::CompressedValues { items, bits } => {
                    self.holds(*items, self.element(*tensor)).and(self.typed(bits, Type::U32))
                }
                WriteOp::Advance(count) => self.count(count),
                WriteOp::Coordinates { .. } | WriteOp::Prefetch { .. } => Ok(()),
            })?,
        }
        self.context.vectors.extend(instruction.results());
        Ok(())
    }

    fn map(&mut self, map: &Map) -> Verdict {
        let is_pure = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, value) if !matches!(value.kind, ValueKind::Call(_)));
        require(map.body.iter().all(is_pure), "the code of a lane is not speculatable")?;
        self.scoped(&[], |verifier| {
            for input in &map.inputs {
                let ty = match input.vector {
                    Vector::Words(_) => Type::Usize,
                    Vector::Flags(_) => Type::Bool,
                    Vector::Items(items) => verifier.program.items[items],
                };
                verifier.declare(input.var, ty)?;
            }
            verifier.statements(&map.body)?;
            verifier.typed(&map.keep, Type::Bool).and(verifier.typed(&map.value, verifier.program.items[map.results]))
        })?;
        self.declare(map.kept, Type::U32)
    }

    fn declare(&mut self, var: VarId, ty: Type) -> Verdict {
        self.context.vars.push(var);
        require(self.program.vars[var].ty == ty, "a variable has the wrong type for its lanes")
    }

    fn holds(&self, items: ItemsId, ty: Type) -> Verdict {
        require(self.program.items[items] == ty, "a vector has the wrong items")
    }

    fn has_room(&self, tensor: TensorId) -> Verdict {
        require(self.context.appending == Some(tensor), "an entry is written with no room for it")
    }

    fn element(&self, tensor: TensorId) -> Type {
        self.kernel.tensors[tensor].element
    }

    fn item(&self, array: Array) -> Type {
        match array.part {
            Part::Values => self.element(array.tensor),
            Part::Flags => Type::Bool,
            Part::Positions(_) | Part::Coordinates(_) => Type::Usize,
        }
    }

    /// A number for each dimension.
    fn place(&self, tensor: TensorId, numbers: &[Value]) -> Verdict {
        require(numbers.len() == self.kernel.tensors[tensor].format.rank(), "a place has the wrong rank")?;
        self.counts(numbers)
    }

    fn range(&self, range: &Range<Value>) -> Verdict {
        self.count(&range.start).and(self.count(&range.end))
    }

    fn count(&self, value: &Value) -> Verdict {
        self.typed(value, Type::Usize)
    }

    fn counts(&self, values: &[Value]) -> Verdict {
        values.iter().try_for_each(|value| self.count(value))
    }

    fn typed(&self, value: &Value, ty: Type) -> Verdict {
        if value.ty == ty { self.value(value) } else { Err(format!("expected {ty:?}, found {value:?}")) }
    }

    fn value(&self, value: &Value) -> Verdict {
        let operands = &value.operands[..];
        match value.kind {
            ValueKind::Ask(Query::Lanes) => require(self.context.has_vectors, "there may be no lanes to count"),
            ValueKind::Const(_) | ValueKind::Scalar(_) | ValueKind::Ask(_) => Ok(()),
            ValueKind::Var(var) | ValueKind::Lane(var) => {
                let declared = &self.program.vars[var];
                if !self.context.vars.contains(&var) || declared.ty != value.ty {
                    return Err(format!("`{}` is not in scope", declared.name));
                }
                self.counts(operands)
            }
            ValueKind::Load(array) => {
                require(self.item(array) == value.ty, "a load has the wrong type")?;
                self.count(&operands[0]).and(operands[1..].iter().try_for_each(|when| self.typed(when, Type::Bool)))
            }
            ValueKind::Recalls(_) => operands.iter().try_for_each(|part| self.typed(part, Type::U64)),
            ValueKind::Seek { .. } => self.counts(operands),
            ValueKind::Select => {
                self.typed(&operands[0], Type::Bool).and(operands[1..].iter().try_for_each(|x| self.typed(x, value.ty)))
            }
            ValueKind::Accumulate => operands.iter().try_for_each(|operand| self.typed(operand, value.ty)),
            ValueKind::Seldom => self.typed(&operands[0], Type::Bool),
            ValueKind::Skipping => self.typed(&operands[0], value.ty).and(self.counts(&operands[1..])),
            ValueKind::Apply(op) => match op.law().signature {
                Signature::Closed(_) => operands.iter().try_for_each(|operand| self.typed(operand, value.ty)),
                Signature::Counted(count) => self.typed(&operands[0], value.ty).and(self.typed(&operands[1], count)),
                _ => operands.iter().try_for_each(|operand| self.typed(operand, operands[0].ty)),
            },
            ValueKind::Call(call) => operands
                .iter()
                .zip(&self.kernel.calls[call].parameters)
                .try_for_each(|(operand, parameter)| self.typed(operand, parameter.1)),
        }
    }
}
