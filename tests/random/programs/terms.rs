//! The expressions of a random program. The oracle gives `None` for one that is absent.

use super::{Axis, BLOCKED, Drawer, Index, PERIOD, Role, World};
use std::rc::Rc;

#[derive(Clone)]
pub struct Drawn<R> {
    pub text: String,
    pub run: Rc<dyn Fn(&mut World) -> R>,
}

pub type Term = Drawn<Option<f64>>;
pub type Subscript = Drawn<usize>;

pub fn drawn<R>(text: String, run: impl Fn(&mut World) -> R + 'static) -> Drawn<R> {
    Drawn { text, run: Rc::new(run) }
}

impl Term {
    pub fn number(&self, world: &mut World) -> f64 {
        (self.run)(world).unwrap_or(0.0)
    }
}

pub fn whole(index: Index) -> Subscript {
    drawn(format!("i{}", index.number), move |world| world.indices[&index.number])
}

pub fn names(indices: &[Index]) -> String {
    Vec::from_iter(indices.iter().map(|&index| whole(index).text)).join(", ")
}

/// Some subscripts, as they stand between brackets.
pub fn place(subscripts: Vec<Subscript>) -> Drawn<Vec<usize>> {
    let list = Vec::from_iter(subscripts.iter().map(|it| it.text.as_str())).join(", ");
    let text = if subscripts.len() == 1 { list } else { format!("[{list}]") };
    drawn(text, move |world| subscripts.iter().map(|subscript| (subscript.run)(world)).collect())
}

pub fn read(tensor: usize, at: Drawn<Vec<usize>>) -> Term {
    drawn(format!("t{tensor}[{}]", at.text), move |world| {
        let at = (at.run)(world);
        world.get(tensor, &at)
    })
}

fn product(x: Term, y: Term) -> Term {
    drawn(format!("({} * {})", x.text, y.text), move |world| {
        let product = (x.run)(world)? * (y.run)(world)?;
        Some(world.noted(product))
    })
}

impl Drawer {
    pub fn literal(&self, value: i32) -> Term {
        drawn(format!("{value}{}", if self.ty.is_float() { ".0" } else { "" }), move |_| Some(value.into()))
    }

    /// A tensor with these axes, which is an operand if it has to be `exact`.
    pub fn tensor_over(&mut self, axes: Vec<Axis>, is_exact: bool) -> usize {
        let known = self
            .existing(75, |_, it| it.axes == axes && !matches!(it.role, Role::Map(_)) && (it.is_exact || !is_exact));
        known.unwrap_or_else(|| {
            let format = if axes.len() == 2 && self.draw.chance(8) { BLOCKED } else { self.format(axes.len()) };
            self.add(Role::Operand, format, axes)
        })
    }

    /// A read that has each of one or two indices as a whole subscript, and so gives them their ranges.
    pub fn anchor(&mut self, indices: &[Index], is_exact: bool) -> Term {
        let mut indices = indices.to_vec();
        if indices.len() == 1 && !self.counters.is_empty() && self.draw.chance(60) {
            indices.insert(0, self.draw.pick(&self.counters));
        }
        if self.draw.chance(20) {
            indices.reverse();
        }
        let tensor = self.tensor_over(indices.iter().map(|index| index.axis).collect(), is_exact);
        read(tensor, place(indices.into_iter().map(whole).collect()))
    }

    /// One that gives each of the indices its range, and may also use those that are `around`.
    pub fn anchored(&mut self, indices: &[Index], around: &[Index], depth: usize) -> Term {
        let all = [around, indices].concat();
        match (self.draw.below(if depth == 0 { 1 } else { 10 }), indices) {
            (_, []) => self.term(around, depth),
            (0, _) => self.anchor(indices, false),
            (1..=3, _) => {
                let (term, reduced) = self.contraction(indices, false);
                self.sum(&[reduced], term)
            }
            _ => {
                let anchor = self.anchored(indices, around, depth - 1);
                let other = self.term(&all, depth - 1);
                self.combined(anchor, other)
            }
        }
    }

    /// The term of a product of two tensors, and the index that it is summed over.
    pub fn contraction(&mut self, indices: &[Index], is_exact: bool) -> (Term, Index) {
        let axis = self.draw.below(2);
        let reduced = self.index(axis);
        let left = self.anchor(&[indices[0], reduced], is_exact);
        (product(left, self.anchor(&[&[reduced], &indices[1..]].concat(), is_exact)), reduced)
    }

    pub fn sum(&mut self, indices: &[Index], term: Term) -> Term {
        let indices = indices.to_vec();
        drawn(format!("sum(|{}| {})", names(&indices), term.text), move |world| {
            let terms =
                Vec::from_iter(world.each(&indices, |world| (term.run)(world)).into_iter().filter_map(|it| it.1));
            world.noted(terms.iter().map(|term| term.abs()).sum());
            terms.into_iter().reduce(|sum, term| sum + term)
        })
    }

    fn combined(&mut self, x: Term, y: Term) -> Term {
        let (symbol, sign) = match self.draw.below(4) {
            0 => ("+", 1.0),
            1 => ("-", -1.0),
            _ => return product(x, y),
        };
        drawn(format!("({} {symbol} {})", x.text, y.text), move |world| {
            let sum = x.number(world) + sign * y.number(world);
            Some(world.noted(sum))
        })
    }

    /// Any expression of these indices, the loops' variables and the scalars.
    pub fn term(&mut self, indices: &[Index], depth: usize) -> Term {
        let known = [&self.counters, indices].concat();
        match self.draw.below(if depth == 0 { 6 } else { 12 }) {
            0 if !self.scalars.is_empty() => {
                let number = self.draw.pick(&self.scalars);
                drawn(format!("s{number}"), move |world| Some(world.scalars[&number]))
            }
            0..=5 if known.is_empty() => self.literal(2),
            0..=3 => self.any_read(&known, false),
            4 | 5 => self.any_read(&known, true),
            6 | 7 => {
                let x = self.term(indices, depth - 1);
                let y = self.term(indices, depth - 1);
                self.combined(x, y)
            }
            8 if known.len() > 1 => self.triangle(&known, indices, depth),
            _ => {
                let axis = self.draw.below(2);
                let reduced = self.index(axis);
                let beside = Vec::from_iter(
                    indices.first().copied().filter(|_| self.draw.chance(75)).into_iter().chain([reduced]),
                );
                let anchor = self.anchor(&beside, false);
                let other = self.term(&beside, depth - 1);
                let term = if self.draw.chance(40) { anchor } else { product(anchor, other) };
                self.sum(&[reduced], term)
            }
        }
    }

    /// A term that counts only on one side of a diagonal.
    fn triangle(&mut self, known: &[Index], indices: &[Index], depth: usize) -> Term {
        let [low, high] = [0, 1].map(|_| whole(self.draw.pick(known)));
        let term = self.term(indices, depth - 1);
        drawn(
            format!("(if {} < {} {{ {} }} else {{ {} }})", low.text, high.text, term.text, self.literal(0).text),
            move |world| {
                if (low.run)(world) < (high.run)(world) { (term.run)(world) } else { Some(0.0) }
            },
        )
    }

    fn any_read(&mut self, known: &[Index], may_compute: bool) -> Term {
        let rank = 1 + usize::from(self.draw.chance(if known.len() > 1 { 65 } else { 20 }));
        let mut indices = self.draw.shuffled(known.to_vec());
        indices.resize(rank, indices[0]);
        if self.draw.chance(70) {
            indices.sort_by_key(|index| index.number);
        }
        let is_padded = may_compute && self.draw.chance(35);
        let each = indices.into_iter().map(|index| match may_compute && self.draw.chance(65) {
            true if is_padded => (self.padded(index), index.axis),
            true => self.computed(index),
            false => (whole(index), index.axis),
        });
        let (subscripts, axes) = each.unzip();
        let tensor = self.tensor_over(axes, false);
        let at = place(subscripts);
        let text = format!("t{tensor}.get({}).unwrap_or({})", at.text, self.literal(0).text);
        let term = read(tensor, at);
        if is_padded { Term { text, ..term } } else { term }
    }

    /// A subscript that stays inside the axis that is given with it.
    pub fn computed(&mut self, index: Index) -> (Subscript, Axis) {
        let Subscript { text, run } = whole(index);
        match self.draw.below(5) {
            0 => (drawn(format!("{text} / m"), move |world| run(world) / PERIOD), index.axis),
            1 => (drawn(format!("{text} % m"), move |world| run(world) % PERIOD), index.axis),
            _ => {
                let axis = self.draw.below(2);
                let map = self.existing(60, |_, it| it.role == Role::Map(axis) && it.axes == [index.axis]);
                let map = map.unwrap_or_else(|| self.add(Role::Map(axis), "Vec", vec![index.axis]));
                let coordinate = read(map, place(vec![whole(index)]));
                (drawn(format!("{} as usize", coordinate.text), move |world| coordinate.number(world) as usize), axis)
            }
        }
    }

    /// One that may leave its axis.
    fn padded(&mut self, index: Index) -> Subscript {
        let Subscript { text, run } = whole(index);
        match self.draw.below(4) {
            0 => drawn(format!("{text} + 1"), move |world| run(world) + 1),
            1 => drawn(format!("{text} - 1"), move |world| run(world).wrapping_sub(1)),
            2 => drawn(format!("m * {text}"), move |world| PERIOD * run(world)),
            _ => drawn(format!("{text} * {text}"), move |world| run(world).pow(2)),
        }
    }
}
