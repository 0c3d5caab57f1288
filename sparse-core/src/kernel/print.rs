//! Expressions as text that is close to what the user wrote.

use super::Kernel;
use crate::diagnostic::spelled;
use crate::expr::{Node, Op, Presence, Stride, Subscript, Text, Type, applied};
use crate::ids::{AccessId, ExprId, IndexId, ReductionId};

/// Sharing can make an expression exponentially longer than its source, so text is cut here.
const LONGEST: usize = 400;

/// What a plan has said around an expression, and so need not be spelled out in it.
#[derive(Clone, Copy, Default)]
pub struct Said<'a> {
    /// Each is called by its place here, as in `t0`.
    pub reductions: &'a [ReductionId],
    /// Conditions that hold.
    pub conditions: &'a [ExprId],
}

impl Kernel {
    pub fn show(&self, e: ExprId) -> String {
        self.show_after(e, Said::default())
    }

    pub fn show_after(&self, e: ExprId, said: Said<'_>) -> String {
        self.text(e, said, &mut { LONGEST }).text
    }

    /// Whether a condition only asks for an entry of an operand that lacks none.
    pub fn goes_without_saying(&self, condition: ExprId) -> bool {
        match *self.exprs.node(condition) {
            Node::Has(access) => self.exprs.access(access).presence == Presence::Always,
            _ => self.exprs.is_true(condition),
        }
    }

    pub fn show_access(&self, id: AccessId) -> String {
        let access = self.exprs.access(id);
        if let Some(condition) = access.condition {
            return format!("({})", self.show(condition.holds));
        }
        let subscripts = Vec::from_iter(access.subscripts.iter().map(|subscript| self.show_subscript(subscript)));
        format!("{}[{}]", self.tensors[access.tensor].name, subscripts.join(", "))
    }

    pub fn show_subscript(&self, subscript @ Subscript { terms, shift, .. }: &Subscript) -> String {
        if let Some(computed) = subscript.computed {
            return self.show(computed.value);
        }
        let term = |index: IndexId| match subscript.stride(index) {
            Some(stride) => format!("{} * {}", self.show_stride(stride), self.names(&[index])),
            None => self.names(&[index]),
        };
        let scalars = shift.scalars.iter().map(|&(scalar, factor)| (spelled(&self.scalars[scalar].source), factor));
        let named = terms.iter().map(|&(index, factor)| (term(index), factor)).chain(scalars);
        let mut parts = Vec::from_iter(named.map(|(name, factor)| match factor {
            1 => name,
            -1 => format!("-{name}"),
            _ => format!("{factor} * {name}"),
        }));
        parts.extend((shift.constant != 0 || parts.is_empty()).then(|| shift.constant.to_string()));
        parts.join(" + ").replace("+ -", "- ")
    }

    pub fn show_stride(&self, stride: Stride) -> String {
        match stride {
            Stride::Scalar(scalar) => spelled(&self.scalars[scalar].source),
            Stride::Extent(index) => format!("extent({})", self.names(&[index])),
        }
    }

    fn text(&self, e: ExprId, said: Said<'_>, room: &mut usize) -> Text {
        if *room == 0 {
            return Text::tight("..".to_owned());
        }
        *room = room.saturating_sub(4);
        let mut all = |parts: &[ExprId]| Vec::from_iter(parts.iter().map(|&part| self.text(part, said, room)));
        let ty = self.exprs.ty(e);
        let is_said = |part: &ExprId| said.conditions.contains(part) || self.goes_without_saying(*part);
        Text::tight(match self.exprs.node(e) {
            Node::Const(value) if value.float().is_sign_negative() => return Text::loose(value.to_string()),
            Node::Const(value) => value.to_string(),
            &Node::Scalar(id) => spelled(&self.scalars[id].source),
            &Node::Fill(tensor) => format!("{}.fill", self.tensors[tensor].name),
            &Node::Index(index) => self.names(&[index]),
            &Node::Extent(index) => format!("extent({})", self.names(&[index])),
            &Node::Size(tensor, dimension) => format!("{}.shape[{dimension}]", self.tensors[tensor].name),
            Node::Gather(tensor, subscripts) => {
                format!("{}[{}]", self.tensors[*tensor].name, Text::list(&all(subscripts)))
            }
            &Node::Entries(tensor) => format!("{}.nnz", self.tensors[tensor].name),
            &Node::Identity(tensor) => format!("{}.pattern", self.tensors[tensor].name),
            &Node::Recalls(tensor, _) => format!("{} has this pattern already", self.tensors[tensor].name),
            Node::FillsUp(place) => format!("fail at [{}]", Text::list(&all(place))),
            Node::Within(tensor, at) => format!("{} reaches [{}]", self.tensors[*tensor].name, Text::list(&all(at))),
            Node::Placed(indices, parts) => {
                let parts = all(parts);
                format!("{}, with {} = {}", parts[0].text, self.names(indices), Text::list(&parts[1..]))
            }
            &Node::Argument(number) => ["acc", "term"][number].to_owned(),
            &Node::Read(access) => self.show_access(access),
            &Node::Has(access) if self.exprs.access(access).condition.is_some() => self.show_access(access),
            &Node::Has(access) => format!("has {}", self.show_access(access)),
            &Node::Apply(op @ (Op::And | Op::Or), _) if ty == Type::Bool => {
                let parts = Vec::from_iter(all(&self.exprs.parts(op, e)).iter().map(Text::operand));
                return Text::loose(parts.join(if op == Op::And { " && " } else { " || " }));
            }
            Node::Apply(op, operands) => return applied(*op, &all(operands), &self.type_name(ty)),
            Node::Call(call, arguments) => {
                let call = &self.calls[*call];
                let written = &arguments[..arguments.len() - call.fresh_along.unwrap_or(0)];
                format!("{}({})", call.name, Text::list(&all(written)))
            }
            // A product is zero unless its factors are present, which a guard has mostly said already.
            &Node::If([condition, then, _]) if self.exprs.parts(Op::And, condition).iter().all(is_said) => {
                return all(&[then]).remove(0);
            }
            Node::If(parts) => {
                let parts = all(parts);
                return Text::loose(format!(
                    "if {} {{ {} }} else {{ {} }}",
                    parts[0].text, parts[1].text, parts[2].text
                ));
            }
            Node::Reduce(id) if let Some(number) = said.reductions.iter().position(|other| other == id) => {
                format!("t{number}")
            }
            Node::NonEmpty(id) if let Some(number) = said.reductions.iter().position(|other| other == id) => {
                format!("has t{number}")
            }
            &Node::NonEmpty(id) => {
                let reduction = self.exprs.reduction(id);
                format!("any(|{}| {})", self.names(&reduction.indices), all(&[reduction.guard])[0].text)
            }
            &Node::Reduce(id) => {
                let reduction = self.exprs.reduction(id);
                let name = reduction.monoid.name();
                let parts = all(&[reduction.term, reduction.guard]);
                format!("{name}(|{}| {} where {})", self.names(&reduction.indices), parts[0].text, parts[1].text)
            }
            &Node::Repeat { term, count, .. } => format!("repeat({})", Text::list(&all(&[term, count]))),
        })
    }
}
