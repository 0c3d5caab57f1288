//! An outermost loop goes in, and comes out inside a region, with an estimate of its work to split it by.

use super::scopes::Scope;
use super::sinks::Sink;
use super::{Body, Lowerer};
use crate::expr::Type;
use crate::ids::{AccessId, IndexId, IndexSet};
use crate::loops::{Gather, Query, Region, Stmt, Value, Work};
use crate::plan;

impl Lowerer<'_> {
    /// `write` lowers one chunk: of the first index, or of the values of a `flat` operand.
    pub(super) fn region(
        &mut self,
        loops: &[IndexId],
        body: Body,
        sink: &Sink,
        flat: Option<AccessId>,
        is_parallel: bool,
        write: impl FnOnce(&mut Self, &[Value; 2]) -> Gather,
    ) {
        if let Some(model) = flat {
            self.fill_temporary(model);
        }
        let extent = flat.map_or(self.extent(loops[0]), |model| Value::entries(self.tensor(model)));
        let [(from, low), (to, high)] = ["from", "to"].map(|name| self.new_var(name, Type::Usize));
        // What is invariant is hoisted past both: out of the region if it is pure, and otherwise
        // into the block that each thread runs for itself.
        let varying = || Scope { varying: IndexSet::of(&loops[..1]), ..Scope::default() };
        let (setup, (block, gather)) = self.within(Scope { is_worker: true, ..varying() }, |lowerer| {
            lowerer.within(varying(), |lowerer| write(lowerer, &[low, high]))
        });
        let work = (is_parallel && !self.kernel.options.serial).then(|| match flat {
            Some(_) => Work { tensors: Vec::new(), per_coordinate: 1.into(), scale: 1.into() },
            None => self.work(loops, body, sink),
        });
        self.emit(Stmt::Region(Box::new(Region { range: [from, to], extent, work, gather, setup, body: block })));
    }

    fn work(&self, loops: &[IndexId], body: Body, sink: &Sink) -> Work {
        let (index, kernel) = (loops[0], &*self.kernel);
        let mut accesses = self.operands(&body, &|context| !context.is_empty());
        accesses.retain(|&access| self.is_filled(access) && !kernel.is_diagonal(access));
        let is_iterated = |index: IndexId| accesses.iter().any(|&access| kernel.iterates(access, index));
        let volume = |indices: &[IndexId], iterated: bool| {
            let chosen = indices.iter().filter(|&&other| other != index && is_iterated(other) == iterated);
            chosen.fold(Value::from(1), |all, &other| all * self.extent(other))
        };
        let (mut tensors, mut fan_out, mut width) = (Vec::new(), Value::from(1), volume(loops, false));
        for &access in &accesses {
            let (tensor, subscripts) = (self.tensor(access), kernel.level_subscripts(access));
            let indices = kernel.exprs.access(access).whole();
            if !kernel.exprs.access(access).is_sparse() {
                width = match volume(&indices, false) {
                    own if own == width || own.known().is_some() => width,
                    own if width.known().is_some() => own,
                    own => width.max(own),
                };
            } else if let step @ 1.. = subscripts[0].coefficient(index) {
                tensors.push((tensor, step as usize));
                // An entry is met once for each place that it can have in a window.
                let places = subscripts
                    .iter()
                    .filter(|subscript| subscript.terms.len() > 1)
                    .filter_map(|subscript| subscript.terms.iter().map(|term| self.extent(term.0)).reduce(Value::min));
                fan_out = places.reduce(|all, own| all * own).into_iter().fold(fan_out, Value::max);
            } else if subscripts.len() > 1 {
                let rows = Value::ask(Query::Size(tensor, kernel.format_of(access).levels[0].dimension));
                fan_out = fan_out.max(Value::entries(tensor) / rows.max(1.into()));
            }
        }
        let per_coordinate = match sink {
            Sink::Planned(plan::Sink::Store(_)) => volume(loops, true),
            _ => usize::from(!is_iterated(index) || tensors.is_empty()).into(),
        };
        Work { tensors, per_coordinate, scale: width * fan_out }
    }
}
