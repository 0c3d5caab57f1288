//! A merge goes in. If it suits, a window comes out, for back ends that can take several coordinates at a time.
//!
//! A window suits an innermost loop that appends, with a body that is harmless on lanes that are
//! then thrown away. It is cheapest if one operand has every coordinate that is kept, and next if the
//! loop is the union of two.

use super::Lowerer;
use super::cursors::Cursor;
use super::iterators::Iter;
use super::nests::{Loop, Source};
use super::scopes::Scope;
use super::sinks::Sink;
use crate::expr::{Node, Op, Presence, Type};
use crate::ids::ExprId;
use crate::kernel::Role;
use crate::loops::{Lead, Segment, Side, Stmt, Value, Window};
use crate::merger::Support;

/// Segments with fewer entries than this are merged sooner one entry at a time.
const SHORT: usize = 2;

impl Lowerer<'_> {
    /// Whether positions outside the iterator's segment also hold coordinates in the loop's range.
    pub(super) fn may_stray(&self, iter: &Iter) -> bool {
        iter.is_whole && iter.stream.coordinates.is_some() && self.kernel.format_of(iter.access).is_packed()
    }

    pub(super) fn has_window(&self, own: &Loop<'_>) -> bool {
        let holds_values = own.iters.iter().all(|iter| iter.level + 1 == self.kernel.format_of(iter.access).rank());
        let is_whole = own.iters.iter().all(|iter| self.may_stray(iter));
        // A plain loop copies a workspace as quickly.
        let is_copy = matches!(own.iters[..], [ref only] if self.kernel.tensors[only.key.0].role == Role::Temporary);
        matches!(own.sink, Sink::Build { has_room: true, .. })
            && own.is_plain
            && own.support != Support::All
            && holds_values
            && is_whole
            && !is_copy
            && self.is_cheap(own.body)
    }

    pub(super) fn window(&mut self, own: &Loop<'_>) {
        let mut order = Vec::from_iter(0..own.iters.len());
        let leader = order.iter().position(|&number| own.support.is_within(&Support::Leaf(Source::Iter(number))));
        if !self.has_window(own) {
            return;
        }
        let lead = match (leader, order.len()) {
            (Some(_), _) => Lead::First,
            (None, 2) => Lead::Both,
            (None, _) => Lead::Merged,
        };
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
        let mut sides = vec![self.side(own, &order, &segments, lead)];
        if lead == Lead::Both {
            sides.push(self.side(own, &order[1..], &segments[1..], lead));
        }
        let needs =
            own.support.map(&mut |source| match order.iter().position(|&number| *source == Source::Iter(number)) {
                Some(segment) if segment > 0 || lead == Lead::Merged => Support::Leaf(segment),
                _ => Support::All,
            });
        let is_anywhere = Support::any_of((0..order.len()).map(Support::Leaf)).is_within(&needs);
        let needs = if is_anywhere { Support::All } else { needs };
        // The length of each segment decides only where most are short, so that the choice is predictable.
        let are_short =
            own.iters.iter().filter_map(|iter| iter.stream.coordinates).map(|own| Value::are_shorter(own, SHORT));
        let entries = own.iters.iter().fold(Value::from(0), |all, iter| all + iter.remaining());
        let pays = !are_short.fold(Value::from(true), |all, own| all & own)
            | Value::from(2 * SHORT * order.len()).below(&entries);
        let (extent, proceed) = (self.extent(own.index), own.holds(&|number| own.iters[number].has_more()));
        self.emit(Stmt::Window(Box::new(Window { segments, extent, pays, proceed, lead, needs, sides })));
    }

    /// The body where only these iterators can be present. Unless they are merged, the first is.
    fn side(&mut self, own: &Loop<'_>, numbers: &[usize], segments: &[Segment], lead: Lead) -> Side {
        let (coordinate, index) = self.new_var(&self.kernel.names(&[own.index]), Type::Usize);
        let cursors = numbers.iter().zip(segments).enumerate().map(|(place, (&number, segment))| {
            let present =
                if place == 0 && lead != Lead::Merged { true.into() } else { Value::var(segment.has, Type::Bool) };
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
