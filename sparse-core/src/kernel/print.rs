//! A kernel's expressions go in, and come out as text that is close to what the user wrote.

use super::Kernel;
use crate::diagnostic::spelled;
use crate::expr::{MonoidKind, Node, Op, Subscript, Text, Type, applied};
use crate::ids::{AccessId, ExprId, ReductionId};

/// Sharing can make an expression exponentially longer than its source, so text is cut here.
const LONGEST: usize = 400;

impl Kernel {
    pub fn show(&self, e: ExprId) -> String {
        self.show_planned(e, &[])
    }

    /// Calls each of the reductions that a plan has `named` by its place in that list, as in `t0`.
    pub fn show_planned(&self, e: ExprId, named: &[ReductionId]) -> String {
        self.text(e, named, &mut { LONGEST }).text
    }

    pub fn show_access(&self, id: AccessId) -> String {
        let access = self.exprs.access(id);
        let subscripts = Vec::from_iter(access.subscripts.iter().map(|subscript| self.show_subscript(subscript)));
        format!("{}[{}]", self.tensors[access.tensor].name, subscripts.join(", "))
    }

    pub fn show_subscript(&self, Subscript { terms, shift }: &Subscript) -> String {
        let scalars = shift.scalars.iter().map(|&(scalar, factor)| (spelled(&self.scalars[scalar].source), factor));
        let named = terms.iter().map(|&(index, factor)| (self.names(&[index]), factor)).chain(scalars);
        let mut parts = Vec::from_iter(named.map(|(name, factor)| match factor {
            1 => name,
            -1 => format!("-{name}"),
            _ => format!("{factor} * {name}"),
        }));
        parts.extend((shift.constant != 0 || parts.is_empty()).then(|| shift.constant.to_string()));
        parts.join(" + ").replace("+ -", "- ")
    }

    fn text(&self, e: ExprId, named: &[ReductionId], room: &mut usize) -> Text {
        if *room == 0 {
            return Text::tight("..".to_owned());
        }
        *room = room.saturating_sub(4);
        let mut all = |parts: &[ExprId]| Vec::from_iter(parts.iter().map(|&part| self.text(part, named, room)));
        let ty = self.exprs.ty(e);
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
            &Node::Argument(number) => ["acc", "term"][number].to_owned(),
            &Node::Read(access) => self.show_access(access),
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
            Node::If(parts) => {
                let parts = all(parts);
                return Text::loose(format!(
                    "if {} {{ {} }} else {{ {} }}",
                    parts[0].text, parts[1].text, parts[2].text
                ));
            }
            Node::Reduce(id) if let Some(number) = named.iter().position(|other| other == id) => format!("t{number}"),
            Node::NonEmpty(id) if let Some(number) = named.iter().position(|other| other == id) => {
                format!("has t{number}")
            }
            &Node::NonEmpty(id) => {
                let reduction = self.exprs.reduction(id);
                format!("any(|{}| {})", self.names(&reduction.indices), all(&[reduction.guard])[0].text)
            }
            &Node::Reduce(id) => {
                let reduction = self.exprs.reduction(id);
                let name = match reduction.monoid.kind {
                    MonoidKind::Op(Op::Add) => "sum",
                    MonoidKind::Op(Op::Mul) => "product",
                    MonoidKind::Op(op) => op.law().name,
                    MonoidKind::Any | MonoidKind::FirstGap | MonoidKind::Other => "reduce",
                };
                let parts = all(&[reduction.term, reduction.guard]);
                format!("{name}(|{}| {} where {})", self.names(&reduction.indices), parts[0].text, parts[1].text)
            }
            &Node::Repeat { term, count, .. } => format!("repeat({})", Text::list(&all(&[term, count]))),
        })
    }
}
