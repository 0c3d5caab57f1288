//! Offers a merge to back ends that can do several coordinates at a time.
//!
//! A window suits an innermost loop that appends, with a body that is harmless on lanes that are
//! then thrown away. Either one operand has every coordinate that is kept, and the others are looked
//! up, or the loop is the union of two.

use super::Lowerer;
use super::cursors::Cursor;
use super::iterators::Iter;
use super::nests::{Loop, Source};
use super::scopes::Scope;
use super::sinks::Sink;
use crate::expr::{Node, Op, Presence, Type};
use crate::ids::ExprId;
use crate::loops::{Segment, Side, Stmt, Value, Window};
use crate::merger::Support;

impl Lowerer<'_> {
    /// Whether positions outside the iterator's segment also hold coordinates in the loop's range.
    pub(super) fn may_stray(&self, iter: &Iter) -> bool {
        iter.is_whole && iter.stream.coordinates.is_some() && self.kernel.format_of(iter.access).is_packed()
    }

    pub(super) fn has_window(&self, own: &Loop<'_>) -> bool {
        let holds_values = own.iters.iter().all(|iter| iter.level + 1 == self.kernel.format_of(iter.access).rank());
        let is_whole = own.iters.iter().all(|iter| self.may_stray(iter));
        // A workspace's coordinates are too wide for lanes.
        let is_narrow = own
            .iters
            .iter()
            .all(|iter| !matches!(self.kernel.format_of(iter.access).index_type.to_string().as_str(), "usize" | "u64"));
        matches!(own.sink, Sink::Build { has_room: true, .. })
            && own.points.is_some()
            && holds_values
            && is_whole
            && is_narrow
            && self.is_cheap(own.body)
    }

    pub(super) fn window(&mut self, own: &Loop<'_>) {
        let mut order = Vec::from_iter(0..own.iters.len());
        let leader = order.iter().position(|&number| own.support.is_within(&Support::Leaf(Source::Iter(number))));
        if !self.has_window(own) || (leader.is_none() && order.len() != 2) {
            return;
        }
        order.swap(0, leader.unwrap_or(0));
        let segments = Vec::from_iter(order.iter().map(|&number| {
            let (iter, name) = (&own.iters[number], self.tensor_name(own.iters[number].access));
            Segment {
                tensor: iter.key.0,
                level: iter.level,
                position: iter.position.variable().expect("a merge's positions are variables"),
                end: iter.end.clone(),
                value: self.new_var(&format!("{name}_value"), self.kernel.exprs.access(iter.access).ty).0,
                has: self.new_var(&format!("{name}_has"), Type::Bool).0,
            }
        }));
        let mut sides = vec![self.side(own, &order, &segments)];
        if leader.is_none() {
            sides.push(self.side(own, &order[1..], &segments[1..]));
        }
        let needs =
            own.support.map(&mut |source| match order.iter().position(|&number| *source == Source::Iter(number)) {
                Some(0) | None => Support::All,
                Some(segment) => Support::Leaf(segment),
            });
        let (extent, proceed) = (self.extent(own.index), own.holds(&|number| own.iters[number].has_more()));
        self.emit(Stmt::Window(Box::new(Window { segments, extent, proceed, needs, sides })));
    }

    /// The body at a coordinate of the first of these iterators, with all the others absent.
    fn side(&mut self, own: &Loop<'_>, numbers: &[usize], segments: &[Segment]) -> Side {
        let (coordinate, index) = self.new_var(&self.kernel.names(&[own.index]), Type::Usize);
        let cursors = numbers.iter().zip(segments).enumerate().map(|(place, (&number, segment))| {
            let present = if place == 0 { true.into() } else { Value::var(segment.has, Type::Bool) };
            let value = Some(Value::var(segment.value, self.vars[segment.value].ty));
            (own.iters[number].key.clone(), Cursor { value, ..Cursor::new(0.into(), present, true) })
        });
        let scope = Scope { indices: [(own.index, index)].into(), cursors: cursors.collect(), ..Scope::default() };
        let body = self.specialised(own, numbers);
        let (body, [keep, value]) =
            self.within(scope, |lowerer| lowerer.speculate(body, &|lowerer, part| lowerer.is_structure(own, part)));
        Side { coordinate, body, keep, value }
    }

    /// Whether a part of the guard says no more than the loop's support does.
    fn is_structure(&self, own: &Loop<'_>, part: ExprId) -> bool {
        match self.kernel.exprs.node(part) {
            &Node::Has(access) => {
                self.kernel.exprs.access(access).presence == Presence::Always
                    || own.iters.iter().any(|iter| iter.access == access)
            }
            Node::Apply(Op::And | Op::Or, parts) => parts.iter().all(|&part| self.is_structure(own, part)),
            _ => false,
        }
    }
}
