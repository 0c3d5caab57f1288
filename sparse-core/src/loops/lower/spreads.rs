//! A loop's iterators and support go in, and a loop for a grid comes out, in which no step takes its positions from the
//! one before.
//!
//! Each iterator offers *candidates*: coordinates that never decrease, among which are all of its
//! own. An intersection takes those of its smallest part, and a union merges those of all its parts.
//! Step `t` finds the `t`th of them by bisection, and does nothing if that repeats the one before.

use super::Lowerer;
use super::iterators::{Iter, Mapping};
use super::nests::{Loop, Source};
use super::ranges::whole;
use super::sinks::Sink;
use crate::expr::{CombineKind, Op, Type};
use crate::loops::{Spread, Stmt, Value, bisect};
use crate::merger::Support;

/// No device takes this many steps, and no sum of such counts wraps.
const TOO_MANY: usize = 1 << 56;

#[derive(Clone)]
struct Candidates {
    count: Value,
    origin: Origin,
    /// The iterator whose positions these are, whatever happens at run time.
    follows: Option<usize>,
}

#[derive(Clone)]
enum Origin {
    Range,
    /// The iterator with this number.
    Stored(usize),
    /// This many for each position of a window iterator.
    Windows(usize, Value),
    Either(Value, Box<[Origin; 2]>),
}

impl Candidates {
    fn either(condition: &Value, [then, otherwise]: [Option<&Self>; 2]) -> Self {
        let count = |side: Option<&Self>| side.map_or(0.into(), |side| side.count.clone());
        let origin = match (then, otherwise) {
            (Some(x), Some(y)) => Origin::Either(condition.clone(), Box::new([x.origin.clone(), y.origin.clone()])),
            _ => then.or(otherwise).expect("one side has candidates").origin.clone(),
        };
        Self { count: condition.clone().select(count(then), count(otherwise)), origin, follows: None }
    }

    /// The candidate with this number, or a coordinate past all if there is none.
    fn head(&self, own: &Loop<'_>, number: &Value) -> Value {
        let exists = number.below(&self.count);
        exists.clone().select(self.origin.at(own, number, exists), Value::past())
    }
}

impl Origin {
    /// The candidate with this number, which exists `when` that holds.
    fn at(&self, own: &Loop<'_>, number: &Value, when: Value) -> Value {
        match self {
            Self::Range => number.clone(),
            &Self::Stored(iter) => own.iters[iter].advanced(number.clone(), when.clone()).coordinate(when),
            Self::Windows(iter, width) => {
                let (entry, place) = (number.clone() / width.clone(), number.clone() % width.clone());
                let first =
                    |entry: Value, when: Value| own.iters[*iter].advanced(entry, when.clone()).first_window(when);
                let follows = when.clone() & Value::from(0).below(&entry);
                let covered = first(entry.clone() - 1, follows.clone()) + width.clone() - 1;
                (first(entry, when) + place).max(follows.select(covered, 0.into()))
            }
            Self::Either(condition, sides) => condition.clone().select(
                sides[0].at(own, number, when.clone() & condition.clone()),
                sides[1].at(own, number, when & !condition.clone()),
            ),
        }
    }
}

fn total<'v>(values: impl IntoIterator<Item = &'v Value>) -> Value {
    values.into_iter().fold(0.into(), |all: Value, value| all + value.clone())
}

fn counts(lists: &[Candidates]) -> Value {
    total(lists.iter().map(|list| &list.count))
}

impl Lowerer<'_> {
    /// `write` lowers one step. If the sink is a fold, that is into a part of its own.
    pub(super) fn at_once(
        &mut self,
        name: &str,
        range: [Value; 2],
        sink: &Sink,
        write: impl FnOnce(&mut Self, Value, &Sink),
    ) {
        let (var, step) = self.new_var(name, Type::Usize);
        let mut spread = Spread { var, range, body: Vec::new(), folds: Vec::new(), merge: Vec::new(), stops: false };
        if let &Sink::Accumulate { ref running, ref found, combine, .. } = sink {
            spread.body = self.block(|lowerer| {
                let identity = lowerer.value(combine.identity);
                let (part, met) = (lowerer.variable("part", identity), lowerer.variable("met", false.into()));
                spread.folds = vec![[running.clone(), part.clone()], [found.clone(), met.clone()]];
                write(lowerer, step, &Sink::Accumulate { running: part, found: met, lost: None, combine, exit: None });
            });
            spread.merge = self.block(|lowerer| {
                let next = lowerer.step(combine, running.clone(), spread.folds[0][1].clone());
                lowerer.set(running, next);
                lowerer.set(found, found.clone() | spread.folds[1][1].clone());
            });
            spread.stops = combine.kind == CombineKind::Any;
        } else {
            spread.body = self.block(|lowerer| write(lowerer, step, sink));
        }
        self.emit(Stmt::Spread(Box::new(spread)));
    }

    pub(super) fn spread_loop(&mut self, own: &Loop<'_>) {
        let (name, with) = (self.index_name(own), |sink: &Sink| Loop { sink: sink.clone(), ..own.clone() });
        match (&own.support, &own.iters[..]) {
            (Support::All, iters) => self.at_once(&name, own.range.clone(), &own.sink, |lowerer, coordinate, sink| {
                lowerer.arrive(&with(sink), coordinate, vec![None; iters.len()]);
            }),
            (Support::Leaf(Source::Iter(0)), [iter]) if iter.steps_singly() => {
                let (at, range) = (self.tensor_name(iter.access) + "_at", [iter.position.clone(), iter.end.clone()]);
                self.at_once(&at, range, &own.sink, |lowerer, position, sink| {
                    let here = Iter { position, ..iter.clone() };
                    let coordinate = lowerer.name(&name, here.coordinate(true.into()));
                    lowerer.visit(&with(sink), coordinate, &[&here], &[true.into()], true, own.body);
                });
            }
            (support, _) => {
                let lists = self.candidates(own, support);
                self.at_once("step", [0.into(), counts(&lists)], &own.sink, |lowerer, step, sink| {
                    lowerer.take_candidate(&with(sink), &lists, step);
                });
            }
        }
    }

    /// Lists of candidates, which between them have every coordinate of the support.
    fn candidates(&mut self, own: &Loop<'_>, support: &Support<Source>) -> Vec<Candidates> {
        let range =
            Candidates { count: own.range[1].clone().min(TOO_MANY.into()), origin: Origin::Range, follows: None };
        let lists = match support {
            Support::Never => unreachable!("an empty support has no loop"),
            Support::All => vec![range],
            Support::Leaf(Source::Flag(flag)) => vec![Candidates::either(flag, [Some(&range), None])],
            &Support::Leaf(Source::Iter(number)) => vec![self.offered(own, number, &range)],
            Support::Or(parts) => parts.iter().flat_map(|part| self.candidates(own, part)).collect(),
            Support::And(parts) => {
                let (mut flags, mut fewest) = (Value::from(true), Vec::new());
                for part in parts {
                    if let Support::Leaf(Source::Flag(flag)) = part {
                        flags = flags & flag.clone();
                        continue;
                    }
                    let lists = self.candidates(own, part);
                    fewest = if fewest.is_empty() { lists } else { self.fewer(&fewest, &lists) };
                }
                if fewest.is_empty() {
                    fewest.push(range);
                }
                fewest.iter().map(|list| Candidates::either(&flags, [Some(list), None])).collect()
            }
        };
        lists.into_iter().map(|list| Candidates { count: self.name("count", list.count), ..list }).collect()
    }

    fn fewer(&mut self, first: &[Candidates], second: &[Candidates]) -> Vec<Candidates> {
        let is_first = self.name("is_fewer", counts(first).compare(Op::Le, &counts(second)));
        (0..first.len().max(second.len()))
            .map(|k| Candidates::either(&is_first, [first.get(k), second.get(k)]))
            .collect()
    }

    fn offered(&mut self, own: &Loop<'_>, number: usize, range: &Candidates) -> Candidates {
        let iter = &own.iters[number];
        let Mapping::Window { step, span: [low, high] } = &iter.mapping else {
            return Candidates { count: iter.remaining(), origin: Origin::Stored(number), follows: Some(number) };
        };
        let width = ((high.clone() - low.clone()) / whole(step.abs(), Type::I64)).cast(Type::Usize) + 1;
        let width = self.name("windows", width.min(range.count.clone().max(1.into())));
        let windows = Candidates {
            count: iter.remaining() * width.clone(),
            origin: Origin::Windows(number, width.clone()),
            follows: None,
        };
        let is_crowded = self.name("is_crowded", (range.count.clone() / width).below(&iter.remaining()));
        Candidates::either(&is_crowded, [Some(range), Some(&windows)])
    }

    fn take_candidate(&mut self, own: &Loop<'_>, lists: &[Candidates], step: Value) {
        let cuts = match lists {
            [_] => vec![step],
            [first, second] => self.cut_two(own, [first, second], step),
            _ => return self.take_of_many(own, lists, step),
        };
        let coordinate = self.least_head(own, lists, &cuts);
        let is_repeat = lists.iter().zip(&cuts).fold(false.into(), |any: Value, (list, cut)| {
            let follows = Value::from(0).below(cut);
            let before = list.origin.at(own, &(cut.clone() - 1), follows.clone());
            any | (follows & before.compare(Op::Eq, &coordinate))
        });
        self.arrive_at_cuts(own, lists, &cuts, coordinate, !is_repeat);
    }

    /// How many of each list come before `step`: the merge path of Odeh, Green and others.
    fn cut_two(&mut self, own: &Loop<'_>, [first, second]: [&Candidates; 2], step: Value) -> Vec<Value> {
        let range = [step.clone() - step.clone().min(second.count.clone()), step.clone().min(first.count.clone())];
        let is_past = |cut: &Value| {
            let other = second.origin.at(own, &(step.clone() - cut.clone() - 1), true.into());
            other.below(&first.origin.at(own, cut, true.into()))
        };
        let cut = self.first_where("cut", range, is_past);
        vec![cut.clone(), self.name("cut", step - cut)]
    }

    /// Halves the range of coordinates, until the lists have only one of them left.
    fn take_of_many(&mut self, own: &Loop<'_>, lists: &[Candidates], step: Value) {
        let cuts = Vec::from_iter(lists.iter().map(|_| self.variable("cut", 0.into())));
        let ends = Vec::from_iter(lists.iter().map(|list| self.variable("end", list.count.clone())));
        let last = lists.iter().map(|list| {
            let exists = Value::from(0).below(&list.count);
            exists.clone().select(list.origin.at(own, &(list.count.clone() - 1), exists), 0.into())
        });
        let first = self.least_head(own, lists, &cuts);
        let [low, high] =
            [("low", first), ("high", last.fold(0.into(), Value::max))].map(|(name, start)| self.variable(name, start));
        let halve = self.block(|lowerer| {
            let middle = lowerer.name("middle", low.clone() + (high.clone() - low.clone()) / 2);
            let above = Vec::from_iter(lists.iter().enumerate().map(|(k, list)| {
                let is_above = |at: &Value| middle.below(&list.origin.at(own, at, true.into()));
                lowerer.first_where("above", [cuts[k].clone(), ends[k].clone()], is_above)
            }));
            let narrow = |bounds: &[Value], bound: &Value, to: Value| {
                let pairs = bounds.iter().zip(above.iter().cloned()).chain([(bound, to)]);
                pairs.map(|(place, value)| Stmt::Set(place.clone(), value)).collect()
            };
            let is_lower = step.below(&total(&above));
            lowerer.emit(Stmt::If(is_lower, narrow(&ends, &high, middle.clone()), narrow(&cuts, &low, middle + 1)));
        });
        self.emit(Stmt::While(low.below(&high) & (total(&cuts) + 1).below(&total(&ends)), halve));
        let coordinate = self.least_head(own, lists, &cuts);
        self.arrive_at_cuts(own, lists, &cuts, coordinate, total(&cuts).compare(Op::Eq, &step));
    }

    fn least_head(&mut self, own: &Loop<'_>, lists: &[Candidates], cuts: &[Value]) -> Value {
        let heads = lists.iter().zip(cuts).map(|(list, cut)| list.head(own, cut));
        self.name(&self.index_name(own), heads.reduce(Value::min).expect("a support has candidates"))
    }

    fn arrive_at_cuts(
        &mut self,
        own: &Loop<'_>,
        lists: &[Candidates],
        cuts: &[Value],
        coordinate: Value,
        is_new: Value,
    ) {
        let cut_of = |number: usize| Some(cuts[lists.iter().position(|list| list.follows == Some(number))?].clone());
        let passed = (0..own.iters.len()).map(cut_of);
        let is_due = is_new & coordinate.below(&own.range[1]);
        self.when(is_due, |lowerer| lowerer.arrive(own, coordinate, passed.collect()));
    }

    /// Brings every iterator to the coordinate, by a search unless the number that it has `passed` is known.
    fn arrive(&mut self, own: &Loop<'_>, coordinate: Value, passed: Vec<Option<Value>>) {
        let iters = Vec::from_iter(own.iters.iter().zip(passed).map(|(iter, passed)| {
            let position = match passed {
                Some(passed) => iter.position.clone() + passed,
                None => self.seek(iter, coordinate.clone()),
            };
            Iter { position: self.name_after(iter, "at", position), ..iter.clone() }
        }));
        let iters = Vec::from_iter(&iters);
        let next = self.next_coordinates(&iters, &coordinate, &Value::past());
        let here = self.flags(&iters, &next, &coordinate);
        let is_needed = |number: usize| own.support.is_within(&Support::Leaf(Source::Iter(number)));
        let known = Vec::from_iter((0..here.len()).map(|k| here[k].clone() | is_needed(k)));
        self.when(own.holds(&|number| here[number].clone()), |lowerer| {
            lowerer.visit(own, coordinate, &iters, &known, false, own.body);
        });
    }

    pub(super) fn first_where(&mut self, name: &str, range: [Value; 2], test: impl FnOnce(&Value) -> Value) -> Value {
        let (block, first) = bisect(&mut self.vars, name, range, test);
        self.scope().block.extend(block);
        first
    }
}
