//! A nest goes in, and is lowered one loop at a time. For each, its iterators and what it has to visit come out, for
//! `merges` to shape.

use super::cursors::Cursor;
use super::iterators::Iter;
use super::scopes::Scope;
use super::sinks::Sink;
use super::{Body, Lowerer};
use crate::expr::{CombineKind, Node};
use crate::ids::{AccessId, ExprId, FoldId, IndexId, IndexSet};
use crate::loops::{Block, Gather, Shape, Stmt, Value};
use crate::merger::{Atom, Lattice, Support};
use crate::plan::{self, Nest};

/// What decides which coordinates a loop visits.
#[derive(Clone, PartialEq)]
pub enum Source {
    /// Those of the iterator with this number.
    Iter(usize),
    /// All of them, or none.
    Flag(Value),
}

#[derive(Clone)]
pub struct Loop<'a> {
    pub index: IndexId,
    pub inner: &'a [IndexId],
    pub body: Body,
    pub sink: Sink,
    pub range: [Value; 2],
    pub iters: Vec<Iter>,
    pub support: Support<Source>,
    /// Whether it is innermost, and each position of an iterator is one step that has no loop of its own.
    pub is_plain: bool,
    /// The iterators of each optimised lattice point, if a loop for each point would do.
    pub points: Option<Vec<Vec<usize>>>,
}

impl Lowerer<'_> {
    pub(super) fn nest(&mut self, nest: &Nest) {
        if self.is_grid() {
            return self.spread_nest(nest);
        }
        let (loops, body) = (&nest.loops[..], [nest.guard, nest.value]);
        let (gather, is_parallel) = match nest.sink {
            plan::Sink::Append => (Gather::Append, true),
            plan::Sink::Scatter(access, combine) if !self.kernel.exprs.access(access).indices().has(loops[0]) => {
                let slots = self.shape(access).into_iter().fold(1.into(), |all: Value, size| all * size);
                if combine.adds_freely() && self.kernel.format_of(access).is_packed() {
                    (Gather::Sums(self.tensor(access), slots), true)
                } else {
                    (Gather::Nothing, false)
                }
            }
            _ => (Gather::Nothing, true),
        };
        let sink = Sink::from(nest.sink);
        if !self.is_outermost() || matches!(nest.sink, plan::Sink::Collect(..)) {
            return self.walk(loops, body, &sink, None);
        }
        let is_flat = matches!(nest.sink, plan::Sink::Pattern { .. });
        let flat = self.flat(loops, body).filter(|_| is_flat);
        self.region(loops, body, &sink, flat, is_parallel, |lowerer, chunk| {
            lowerer.walk_chunk(loops, body, &sink, flat, chunk);
            gather
        });
    }

    /// The value of a fold, and whether it found a term.
    pub(super) fn fold(&mut self, id: FoldId) -> [Value; 2] {
        let results = if self.is_grid() { self.spread_fold(id) } else { self.fold_in_turn(id) };
        let (fold, arena) = (self.kernel.exprs.fold(id).clone(), &mut self.kernel.exprs);
        for (e, value) in [arena.folded(fold.clone()), arena.found(fold)].into_iter().zip(results.clone()) {
            if matches!(self.kernel.exprs.node(e), Node::Fold(_) | Node::Found(_))
                && self.find(|scope| scope.values.get(&e)).is_none()
            {
                self.remember(e, value);
            }
        }
        results
    }

    fn fold_in_turn(&mut self, id: FoldId) -> [Value; 2] {
        let fold = self.kernel.exprs.fold(id).clone();
        let (loops, body, combine) = (&fold.indices[..], [fold.guard, fold.term], fold.combine);
        let start = |lowerer: &mut Self| {
            let identity = lowerer.value(combine.identity);
            [lowerer.variable("running", identity), lowerer.variable("found", false.into())]
        };
        let exit = (combine.kind == CombineKind::Any).then(|| self.new_label());
        // A slot of a scatter cannot keep what it loses, and every copy of a sum has to round alike.
        let is_scattered = |nest: &Nest| match nest.sink {
            plan::Sink::Scatter(_, other) | plan::Sink::Collect(_, Some(other)) => other.grouping == combine.grouping,
            _ => false,
        };
        let is_compensated = combine.adds_sequentially() && !self.all_nests().any(is_scattered);
        let accumulate = |lowerer: &mut Self, walk: &dyn Fn(&mut Self, &Sink)| {
            let [running, found] = start(lowerer);
            let lost = is_compensated.then(|| lowerer.variable("lost", Value::zero(running.ty)));
            let sink =
                Sink::Accumulate { running: running.clone(), found: found.clone(), lost: lost.clone(), combine, exit };
            let block = lowerer.block(|lowerer| walk(lowerer, &sink));
            lowerer.scope().block.extend(match exit {
                Some(label) => vec![Stmt::Escape(label, block)],
                None => block,
            });
            if let Some(lost) = lost {
                lowerer.set(&running, running.clone() + lost);
            }
            [running, found]
        };
        if self.is_outermost() {
            let ([running, found], flat) = (start(self), self.flat(loops, body));
            let is_parallel = !combine.is_ordered() && exit.is_none();
            self.region(loops, body, &plan::Sink::Return.into(), flat, is_parallel, |lowerer, chunk| {
                let [part, met] =
                    accumulate(lowerer, &|lowerer, sink| lowerer.walk_chunk(loops, body, sink, flat, chunk));
                let left = part.variable().into_iter().chain(met.variable()).collect();
                let outside = lowerer.scopes.iter().take_while(|scope| scope.varying.is_empty()).count();
                let merge = lowerer.at_depth(outside, |lowerer| {
                    lowerer.block(|lowerer| {
                        let total = if is_parallel { lowerer.step(combine, running.clone(), part) } else { part };
                        lowerer.set(&running, total);
                        lowerer.set(&found, found.clone() | met);
                    })
                });
                Gather::Partials { left, merge }
            });
            [running, found]
        } else {
            accumulate(self, &|lowerer, sink| lowerer.walk(loops, body, sink, None))
        }
    }

    /// The operand whose values alone the nest reads, if it needs neither levels nor coordinates.
    pub(super) fn flat(&mut self, loops: &[IndexId], body: Body) -> Option<AccessId> {
        let (own, arena) = (IndexSet::of(loops), &self.kernel.exprs);
        let varying =
            arena.nodes_under(&body, &|e| arena.free(e).meets(own)).into_iter().filter(|&e| arena.free(e).meets(own));
        let mut model = None;
        for e in varying {
            match *arena.node(e) {
                Node::Read(access) | Node::Has(access) if *model.get_or_insert(access) == access => {}
                Node::Apply(..) | Node::Call(..) | Node::If(_) => {}
                _ => return None,
            }
        }
        let model = model.filter(|&model| arena.access(model).is_sparse() && !self.kernel.is_diagonal(model))?;
        let is_whole = self.kernel.level_indices(model)? == loops && self.kernel.format_of(model).is_packed();
        let elsewhere = self.kernel.exprs.without(body[0], &|access, _| access == model);
        (is_whole && self.kernel.exprs.is_zero(elsewhere)).then_some(model)
    }

    /// With a `flat` operand, the chunk is a range of its values.
    fn walk_chunk(&mut self, loops: &[IndexId], body: Body, sink: &Sink, flat: Option<AccessId>, chunk: &[Value; 2]) {
        let Some(model) = flat else { return self.walk(loops, body, sink, Some(chunk)) };
        let (var, position) = self.new_var(&format!("{}_at", self.tensor_name(model)), chunk[0].ty);
        let cursors = [(self.key(model, loops.len() - 1), Cursor::new(position, true.into(), true))].into();
        let scope = Scope { varying: IndexSet::of(loops), cursors, ..Scope::default() };
        let (block, shape) = self.within(scope, |lowerer| {
            let shape = lowerer.sum_shape(body, sink, Vec::new());
            lowerer.point(body, sink);
            shape
        });
        self.emit(Stmt::For { var, range: chunk.clone(), body: block, shape: shape.unwrap_or(Shape::Plain) });
    }

    pub(super) fn walk(&mut self, loops: &[IndexId], body: Body, sink: &Sink, chunk: Option<&[Value; 2]>) {
        let Some((&index, inner)) = loops.split_first() else { return self.point(body, sink) };
        let possible = self.may(body[0]);
        self.when(possible, |lowerer| {
            lowerer.inline(IndexSet::EMPTY, |lowerer| {
                lowerer.assume_present(body[0], true);
                let own = lowerer.prepare(index, inner, body, sink, chunk);
                if own.support != Support::Never {
                    lowerer.inline(index.into(), |lowerer| {
                        lowerer.loops += 1;
                        lowerer.scope().loop_number = Some(lowerer.loops);
                        lowerer.open_and_merge(own);
                    });
                }
            });
        });
    }

    /// The accesses of a body, and of the nests that fill those of its temporaries that `varies`.
    pub(super) fn operands(&self, roots: &[ExprId], varies: &dyn Fn(IndexSet) -> bool) -> Vec<AccessId> {
        let mut accesses = Vec::new();
        for access in self.kernel.exprs.accesses_under(roots) {
            let inside = match varies(self.kernel.exprs.access(access).context) {
                true => self.operands(&[self.filling(access).guard, self.filling(access).value], varies),
                false => vec![access],
            };
            for access in inside {
                if !accesses.contains(&access) {
                    accesses.push(access);
                }
            }
        }
        accesses
    }

    fn prepare<'l>(
        &mut self,
        index: IndexId,
        inner: &'l [IndexId],
        body: Body,
        sink: &Sink,
        chunk: Option<&[Value; 2]>,
    ) -> Loop<'l> {
        let mut operands = self.operands(&body, &|context| context.has(index));
        operands.retain(|&access| self.kernel.first_level(access, index).is_some());
        let atoms = Support::of(&self.kernel.exprs, body[0], index, &|access| self.filling(access).guard);
        let (mut iters, mut numbers) = (Vec::<Iter>::new(), Vec::new());
        for &access in &operands {
            let is_narrowed = atoms.any_leaf(&|&atom| atom == Atom::Operand(access));
            numbers.push(self.iterator(access, index, chunk, is_narrowed).map(|iter| {
                iters.iter().position(|other| other.key == iter.key).unwrap_or_else(|| {
                    iters.push(iter);
                    iters.len() - 1
                })
            }));
        }
        let number = |access: AccessId| numbers[operands.iter().position(|&own| own == access)?];

        let support = atoms.map(&mut |&atom| {
            let condition = match atom {
                Atom::Operand(access) => match number(access) {
                    Some(number) => return Support::Leaf(Source::Iter(number)),
                    None => self.kernel.exprs.has(access),
                },
                Atom::Condition(condition) => condition,
            };
            let flag = self.may(condition);
            match flag.truth() {
                Some(true) => Support::All,
                Some(false) => Support::Never,
                None => Support::Leaf(Source::Flag(self.name("may", flag))),
            }
        });
        // `walk` has already tested the flags that everything needs.
        let support = Support::all_of(
            support.parts(true).into_iter().filter(|part| !matches!(part, Support::Leaf(Source::Flag(_)))),
        );

        let lattice = Lattice::new(self.kernel, index, &operands, &atoms, body);
        let has_flags = support.any_leaf(&|leaf| matches!(leaf, Source::Flag(_)));
        let is_plain = inner.is_empty()
            && !has_flags
            && iters.iter().all(Iter::steps_singly)
            && !self.loops_over(body, index)
            && numbers.iter().flatten().count() == iters.len();
        let points = lattice.as_ref().filter(|_| is_plain).map(|lattice| {
            let mut points = Vec::<Vec<usize>>::new();
            for point in &lattice.optimised {
                let point = Vec::from_iter(point.operands.iter().filter_map(|&access| number(access)));
                let present = Support::all_of(point.iter().map(|&number| Support::Leaf(Source::Iter(number))));
                if present.is_within(&support) && !points.contains(&point) {
                    points.push(point);
                }
            }
            points.sort_by_key(|point| std::cmp::Reverse(point.len()));
            points
        });
        self.lattices.extend(lattice);
        let range = chunk.cloned().unwrap_or([0.into(), self.extent(index)]);
        Loop { index, inner, body, sink: sink.clone(), range, iters, support, is_plain, points }
    }

    /// Whether the body has loops of its own for each value of `index`.
    pub(super) fn loops_over(&self, body: Body, index: IndexId) -> bool {
        let arena = &self.kernel.exprs;
        let is_loop = |e| matches!(arena.node(e), Node::Fold(_) | Node::Found(_)) && arena.free(e).has(index);
        arena.nodes_under(&body, &|e| arena.facts(e).loops).into_iter().any(is_loop)
    }

    /// The rest of the nest at one coordinate, with a cursor for each of these iterators.
    pub(super) fn inside(
        &mut self,
        own: &Loop<'_>,
        coordinate: Value,
        cursors: Vec<(&Iter, Cursor)>,
        body: Body,
    ) -> Block {
        let cursors = cursors.into_iter().map(|(iter, cursor)| (iter.key.clone(), cursor)).collect();
        let scope = Scope { indices: [(own.index, coordinate)].into(), cursors, ..Scope::default() };
        self.within(scope, |lowerer| lowerer.descend(own, body)).0
    }

    /// The body where only the iterators of `point` can be present.
    pub(super) fn specialised(&mut self, own: &Loop<'_>, point: &[usize]) -> Body {
        let absent = Vec::from_iter(
            (0..own.iters.len()).filter(|number| !point.contains(number)).map(|number| own.iters[number].access),
        );
        own.body.map(|e| self.kernel.exprs.without(e, &|access, _| absent.contains(&access)))
    }
}
