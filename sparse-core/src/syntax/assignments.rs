//! Assignments to a target: at a closure's own indices, at one place, or as a scatter through computed subscripts.

use super::accesses::listed;
use super::annotations::check_qualifiers;
use super::body::{example_indices, subscripted};
use super::operators::{assignment, written as written_as};
use super::{Assigned, Parser, TargetRead, TermKind, Value, name_of, peel};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::{Constant, Identity, Op, Shift, Subscript};
use crate::ids::{IndexId, IndexSet, TensorId, TermId};
use crate::kernel::{Assignee, Bound, Index, Place};
use proc_macro2::Span;
use quote::ToTokens;
use syn::{Expr, ExprClosure, ExprIndex, ReturnType, Stmt, spanned::Spanned};

/// `left = right`, or `left op= right`.
struct Assignment<'a> {
    target: TensorId,
    left: &'a ExprIndex,
    op: Option<(Op, Span)>,
    right: &'a Expr,
    /// Whether an `if` inside its closure stands around it.
    is_conditional: bool,
}

impl Parser {
    /// A statement such as `|i| y[i] += x[i]`.
    pub(super) fn closure_statement(&mut self, closure: &ExprClosure) -> Result<()> {
        check_qualifiers(closure)?;
        if let ReturnType::Type(_, written) = &closure.output {
            self.annotate(&Value::Tuple(Vec::new()), written)
                .map_err(|_| error(written, "a closure that assigns to a target has no result", "remove the type"))?;
        }
        self.scoped(|parser| {
            let indices = parser.indices(closure)?;
            parser.assign(&closure.body, indices, Some(closure))
        })
    }

    /// `source` ends with the assignment, which is made for each value of `indices`.
    pub(super) fn assign(&mut self, source: &Expr, indices: Vec<IndexId>, closure: Option<&ExprClosure>) -> Result<()> {
        let mut written = None;
        let value = self.closed(|parser| {
            let assignment = parser.last_assignment(source, &indices)?;
            match parser.own_place(&assignment, &indices)? {
                Some(place) => {
                    written = Some((Assignee::Place(place.clone()), Vec::new()));
                    parser.new_value(&assignment, place)
                }
                None => {
                    let (op, term) = parser.scattered(&assignment, closure)?;
                    let (place, at) = parser.slots(&assignment, &indices)?;
                    written = Some((Assignee::Scatter(place, op), at));
                    Ok(match parser.value(term)? {
                        Value::Plain(value) if parser.alive.is_some() => {
                            Value::Optional { some: parser.truth(true, term.span()), value }
                        }
                        other => other,
                    })
                }
            }
        })?;
        let (assignee, at) = written.expect("it has been parsed");
        let body = self.as_body(value, source)?;
        let (Assignee::Place(place) | Assignee::Scatter(place, _)) = &assignee else { unreachable!("it is a tensor") };
        self.expect(body.value, self.elements[place.tensor])?;
        if let Assignee::Scatter(_, op) = assignee {
            self.types.demand(self.elements[place.tensor], op.law().accepts, &written_as(op), source.span());
        } else {
            self.check_optional(body, Some(place.tensor), closure.map_or(source as &dyn ToTokens, |closure| closure))?;
        }
        self.check_target_reads(&assignee, &indices)?;
        let is_stored =
            self.block.stored.iter().any(|it| it.tensor == place.tensor && it.subscripts == place.subscripts);
        self.push_action(assignee, indices, Assigned { at, is_stored, ..Assigned::of(body) });
        Ok(())
    }

    /// Parses the `let`s that come before it, and the `if`s around it.
    fn last_assignment<'a>(&mut self, source: &'a Expr, indices: &[IndexId]) -> Result<Assignment<'a>> {
        let (left, op, right) = match peel(source) {
            Expr::Block(block) if let Some((Stmt::Expr(last, _), before)) = block.block.stmts.split_last() => {
                self.locals(before)?;
                return self.last_assignment(last, indices);
            }
            Expr::If(choice @ syn::ExprIf { else_branch: None, .. })
                if let Some((Stmt::Expr(last, _), before)) = choice.then_branch.stmts.split_last() =>
            {
                let holds = self.condition(&choice.cond)?;
                self.survive(holds);
                self.locals(before)?;
                return Ok(Assignment { is_conditional: true, ..self.last_assignment(last, indices)? });
            }
            Expr::Assign(assign) => (&assign.left, None, &assign.right),
            Expr::Binary(binary) if let Some(op) = assignment(binary.op) => {
                (&binary.left, Some((op, binary.op.span())), &binary.right)
            }
            _ => return Err(self.no_assignment(source, indices)),
        };
        match peel(left) {
            Expr::Index(left) if let Some(target) = name_of(&left.expr).and_then(|name| self.target_called(name)) => {
                self.tensor_named(&left.expr);
                Ok(Assignment { target, left, op, right, is_conditional: false })
            }
            _ if indices.is_empty() && name_of(left).is_some() => Err(error(
                left,
                "only a target changes from one step to the next",
                "keep the running value in a target, as in `y[i] = y[i - 1] + x[i]`, or compute it with a reduction",
            )),
            _ => Err(self.no_assignment(left, indices)),
        }
    }

    fn no_assignment(&self, source: &Expr, indices: &[IndexId]) -> syn::Error {
        let Some((_, target)) = self.kernel.tensors.iter().find(|(_, tensor)| tensor.is_target()) else {
            let help = "take one as a `&mut` parameter, or name this with `let`";
            return error(source, "a statement assigns to a target, and this kernel has none", help);
        };
        if let Expr::Unary(place) = peel(source)
            && matches!(place.op, syn::UnOp::Deref(_))
        {
            return error(source, "a scalar cannot be a target", "return it, and compute it with a reduction");
        }
        let rank = target.format.rank();
        let names = if indices.len() == rank { self.kernel.names(indices) } else { example_indices(rank) };
        error(
            source,
            "a kernel with a target assigns to it",
            format!("write `{} = ..`", subscripted(&target.name, &names, rank)),
        )
    }

    /// The place, if each value of the indices has one of its own.
    fn own_place(&mut self, assignment: &Assignment<'_>, indices: &[IndexId]) -> Result<Option<Place>> {
        let written = self.subscripts_of(assignment.target, &assignment.left.index)?;
        let mut subscripts = Vec::new();
        for subscript in written {
            subscripts.push(match self.affine(subscript)? {
                Some(affine) => affine,
                // One place is found first, as in `x[order[i]] = ..`.
                None if indices.is_empty() => self.as_variable(subscript)?,
                None => return Ok(None),
            });
        }
        let varying =
            Vec::from_iter(subscripts.iter().filter(|subscript| !subscript.terms.is_empty()).map(Subscript::whole));
        let is_own = varying.len() == indices.len() && indices.iter().all(|&index| varying.contains(&Some(index)));
        Ok(is_own.then_some(Place { tensor: assignment.target, subscripts, is_padded: false }))
    }

    fn as_variable(&mut self, subscript: &Expr) -> Result<Subscript> {
        let term = self.computed(subscript)?;
        let variable = self.variable(term, subscript.to_token_stream());
        Ok(Shift { scalars: vec![(variable, 1)], constant: 0 }.into())
    }

    fn new_value(&mut self, assignment: &Assignment<'_>, place: Place) -> Result<Value> {
        self.mark_written(&place);
        for (dimension, subscript) in place.subscripts.iter().enumerate() {
            let bound = Bound { tensor: place.tensor, dimension, subscript: subscript.clone(), is_padded: false };
            self.add_bound(bound, &assignment.left.index);
        }
        let old = self.term(TermKind::Read(place.clone()), self.elements[place.tensor], assignment.left.expr.span());
        self.written = Some(place);
        let value = match assignment.op {
            Some(_) => Value::Plain(self.plain(assignment.right)?),
            None => self.value(assignment.right)?,
        };
        let Value::Plain(operand) = value else {
            let help = "choose inside the value, with `if .. { .. } else { .. }`";
            return match assignment.is_conditional {
                true => Err(error(assignment.right, "an assignment inside an `if` takes a plain value", help)),
                false => Ok(value),
            };
        };
        // As in a scatter, a place that an `if` or a `?` passes over is left as it is.
        let is_reached = self.alive.take();
        let span = assignment.right.span();
        let ty = self.terms[operand].ty;
        let or_else = |parser: &mut Self, value: TermId, otherwise: TermId| match is_reached {
            Some(is_reached) => parser.term(TermKind::If([is_reached, value, otherwise]), parser.terms[value].ty, span),
            None => value,
        };
        Ok(Value::Plain(match assignment.op {
            // In this form, the loops need not visit such a place.
            Some((op, at)) if op.law().identity != Identity::None && is_reached.is_some() => {
                let zero = self.term(TermKind::Literal(Constant::Int(0)), ty, span);
                let operand = or_else(self, operand, zero);
                self.apply(op, vec![old, operand], at)?
            }
            Some((op, at)) => {
                let new = self.apply(op, vec![old, operand], at)?;
                or_else(self, new, old)
            }
            None => or_else(self, operand, old),
        }))
    }

    pub(super) fn mark_written(&mut self, place: &Place) {
        for (dimension, subscript) in place.subscripts.iter().enumerate() {
            if let Some(index) = subscript.whole() {
                self.kernel.indices[index].writes = Some((place.tensor, dimension));
            }
        }
    }

    /// The operator by which a scatter's terms meet, and the term.
    fn scattered<'a>(&self, assignment: &Assignment<'a>, closure: Option<&ExprClosure>) -> Result<(Op, &'a Expr)> {
        let left = spelled(assignment.left);
        match (assignment.op, peel(assignment.right)) {
            (Some((op @ (Op::Add | Op::Sub | Op::Mul | Op::Or | Op::And | Op::Xor), _)), _) => {
                Ok((op, assignment.right))
            }
            (None, Expr::MethodCall(call))
                if spelled(peel(&call.receiver)) == left
                    && call.args.len() == 1
                    && (call.method == "min" || call.method == "max") =>
            {
                Ok((if call.method == "min" { Op::Min } else { Op::Max }, &call.args[0]))
            }
            _ => {
                let are_names =
                    listed(&assignment.left.index).into_iter().all(|subscript| name_of(subscript).is_some());
                closure.filter(|_| are_names).map_or(Ok(()), |closure| self.check_rank(closure, assignment.target))?;
                let message = format!(
                    "several values could go to one place of `{}`",
                    self.kernel.tensors[assignment.target].name
                );
                let help = format!(
                    "combine them with `+=`, `-=`, `*=`, `|=`, `&=`, `^=` or `{left} = {left}.min(..)`, or assign in order with `for`"
                );
                Err(error(&assignment.left.index, message, help))
            }
        }
    }

    /// The place of a scatter, and its subscripts that are computed. Each of those gets an index of its own.
    fn slots(&mut self, assignment: &Assignment<'_>, indices: &[IndexId]) -> Result<(Place, Vec<TermId>)> {
        let target = assignment.target;
        let mut slots = Vec::new();
        let mut at = Vec::new();
        for (dimension, subscript) in self.subscripts_of(target, &assignment.left.index)?.into_iter().enumerate() {
            let whole = self.affine(subscript)?.and_then(|affine| affine.whole());
            let index = match whole.filter(|index| indices.contains(index) && !slots.contains(index)) {
                Some(index) => index,
                None => {
                    at.push(self.computed(subscript)?);
                    self.add_index(Index::new(
                        format!("{}{dimension}", self.kernel.tensors[target].name),
                        subscript.span(),
                    ))?
                }
            };
            self.kernel.indices[index].dimensions.push((target, dimension));
            slots.push(index);
        }
        let place = Place::whole(target, &slots);
        self.mark_written(&place);
        Ok((place, at))
    }

    /// A closure takes effect all at once, so it must not read what it may have written already. In a loop it may also
    /// read one place, which it does first, and another row at the same indices.
    fn check_target_reads(&self, assignee: &Assignee, indices: &[IndexId]) -> Result<()> {
        let (Assignee::Place(place) | Assignee::Scatter(place, _)) = assignee else { return Ok(()) };
        let is_in_loop = !self.block.counters.is_empty();
        let is_safe = |read: &Place| {
            let is_beside = |(read, written): (&Subscript, &Subscript)| {
                read == written || read.indices().with(written.indices()) == IndexSet::EMPTY
            };
            let is_one_place = read.subscripts.iter().all(|subscript| subscript.terms.is_empty());
            matches!(assignee, Assignee::Place(_))
                && (read.subscripts == place.subscripts
                    || is_in_loop && (is_one_place || read.subscripts.iter().zip(&place.subscripts).all(is_beside)))
        };
        let is_unsafe = |read: &&TargetRead| {
            read.tensor == place.tensor && !indices.is_empty() && !read.place.as_ref().is_some_and(is_safe)
        };
        let Some(TargetRead { written, .. }) = self.target_reads.iter().find(is_unsafe) else { return Ok(()) };
        let name = &self.kernel.tensors[place.tensor].name;
        let rank = place.subscripts.len();
        let names = example_indices(rank);
        let own = subscripted(name, &names, rank);
        let loops =
            names.rsplit(", ").fold(format!("{own} = ..;"), |body, index| format!("for {index} in 0..n {{ {body} }}"));
        let help = format!(
            "to see what earlier steps wrote, use `{loops}`; to see the old values, name them first: `let old = |{names}| {own};`"
        );
        Err(error(written, format!("a closure reads its target `{name}` only at the place that it writes"), help))
    }
}

/// The places that are stored if a condition holds.
pub fn stored_if(parser: &Parser, condition: TermId) -> Vec<Place> {
    match &parser.terms[condition].kind {
        TermKind::Has(place) => vec![place.clone()],
        TermKind::Apply(Op::And, sides) => sides.iter().flat_map(|&side| stored_if(parser, side)).collect(),
        _ => Vec::new(),
    }
}
