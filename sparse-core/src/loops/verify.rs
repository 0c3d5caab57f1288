//! A program goes in. Out comes the first breach, if any, of what back ends rely on: variables are in scope, types
//! agree, statements stand where they may, and threads share nothing mutable.

use super::{Block, Effect, Gather, Part, Program, Stmt, Value, ValueKind};
use crate::expr::{Signature, Type};
use crate::ids::{LabelId, VarId};
use crate::kernel::Kernel;

type Verdict = Result<(), String>;

/// An `Err` is a fault of the compiler's, not of the kernel's.
pub fn verify(kernel: &Kernel, program: &Program) -> Verdict {
    require(matches!(program.body.last(), Some(Stmt::Do(Effect::Finish(_), _))), "the program does not finish")?;
    Verifier { kernel, program, context: Context::default() }.statements(&program.body)
}

#[derive(Clone, Default)]
struct Context {
    vars: Vec<VarId>,
    labels: Vec<LabelId>,
    /// Inside a region or a spread loop, how many of `vars` were declared outside it.
    shared: Option<usize>,
    is_appending: bool,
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
                require(
                    place.variable().is_some_and(|var| private.contains(&var)),
                    "an assignment is to something shared",
                )?;
                self.typed(place, value.ty).and(self.value(value))
            }
            Stmt::For { var, range, body, .. } => self.counts(range).and(self.block(&[*var], body)),
            Stmt::While(condition, body) => self.typed(condition, Type::Bool).and(self.block(&[], body)),
            Stmt::If(condition, then, otherwise) => {
                self.typed(condition, Type::Bool).and(self.block(&[], then)).and(self.block(&[], otherwise))
            }
            Stmt::Escape(label, body) => self.scoped(&[], |verifier| {
                verifier.context.labels.push(*label);
                verifier.statements(body)
            }),
            Stmt::Leave(label) => require(self.context.labels.contains(label), "a block is left from outside it"),
            Stmt::Do(effect, operands) => {
                let uses_builder = matches!(effect, Effect::Open(_) | Effect::Keep(_) | Effect::Put);
                require(!(uses_builder && self.context.is_appending), "the builder is used while it lends its room")?;
                require(
                    *effect != Effect::Push || self.context.is_appending,
                    "an entry is pushed with no room for it",
                )?;
                operands.iter().try_for_each(|operand| self.value(operand))
            }
            Stmt::Append { room, body, .. } => self.typed(room, Type::Usize).and(self.scoped(&[], |verifier| {
                require(!std::mem::replace(&mut verifier.context.is_appending, true), "room is reserved twice")?;
                // Leaving would skip the step that keeps what was pushed.
                verifier.context.labels.clear();
                verifier.statements(body)
            })),
            Stmt::Update { at, slot, body, .. } => self.counts(at).and(self.block(&[*slot], body)),
            Stmt::Region(region) => {
                require(self.context.shared.is_none() && !self.context.is_appending, "a region is inside a loop")?;
                self.typed(&region.extent, Type::Usize)?;
                let (left, merge) = match &region.gather {
                    Gather::Partials { left, merge } => (&left[..], Some(merge)),
                    _ => (&[][..], None),
                };
                self.scoped(&[], |verifier| {
                    (verifier.context.shared, verifier.context.labels) =
                        (Some(verifier.context.vars.len()), Vec::new());
                    verifier.statements(&region.setup)?;
                    verifier.context.vars.extend(region.range);
                    verifier.statements(&region.body)?;
                    require(
                        left.iter().all(|var| verifier.context.vars.contains(var)),
                        "a chunk leaves what it does not have",
                    )
                })?;
                merge.map_or(Ok(()), |merge| self.block(left, merge))
            }
            Stmt::Spread(spread) => {
                self.counts(&spread.range)?;
                self.scoped(&[], |verifier| {
                    verifier.context.shared = Some(verifier.context.vars.len());
                    verifier.context.vars.push(spread.var);
                    verifier.statements(&spread.body)?;
                    spread.folds.iter().try_for_each(|[total, part]| verifier.typed(part, total.ty))
                })?;
                self.block(&Vec::from_iter(spread.folds.iter().filter_map(|[_, part]| part.variable())), &spread.merge)
            }
            Stmt::Window(window) => {
                require(self.context.is_appending, "a window has no room")?;
                self.typed(&window.pays, Type::Bool).and(self.typed(&window.proceed, Type::Bool))?;
                let lanes = Vec::from_iter(window.segments.iter().flat_map(|segment| [segment.value, segment.has]));
                window.sides.iter().try_for_each(|side| {
                    let is_pure =
                        |stmt: &Stmt| matches!(stmt, Stmt::Let(_, value) if !matches!(value.kind, ValueKind::Call(_)));
                    require(side.body.iter().all(is_pure), "a window's body is not harmless")?;
                    self.scoped(&[&lanes[..], &[side.coordinate]].concat(), |verifier| {
                        verifier.statements(&side.body)?;
                        verifier.typed(&side.keep, Type::Bool).and(verifier.value(&side.value))
                    })
                })
            }
        }
    }

    fn counts(&self, values: &[Value]) -> Verdict {
        values.iter().try_for_each(|value| self.typed(value, Type::Usize))
    }

    fn typed(&self, value: &Value, ty: Type) -> Verdict {
        if value.ty == ty { self.value(value) } else { Err(format!("expected {ty:?}, found {value:?}")) }
    }

    fn value(&self, value: &Value) -> Verdict {
        let operands = &value.operands[..];
        match value.kind {
            ValueKind::Const(_) | ValueKind::Scalar(_) | ValueKind::Ask(_) => Ok(()),
            ValueKind::Var(var) | ValueKind::Lane(var) => {
                let known = &self.program.vars[var];
                require(
                    self.context.vars.contains(&var) && known.ty == value.ty,
                    &format!("`{}` is not in scope", known.name),
                )?;
                self.counts(operands)
            }
            ValueKind::Load(array) => {
                let ty = match array.part {
                    Part::Values => self.kernel.tensors[array.tensor].element,
                    Part::Flags => Type::Bool,
                    Part::Positions(_) | Part::Coordinates(_) => Type::Usize,
                };
                require(ty == value.ty, "a load has the wrong type")?;
                self.counts(&operands[..1]).and(operands[1..].iter().try_for_each(|when| self.typed(when, Type::Bool)))
            }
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
