//! A loop's support and body go in, and its iteration lattice comes out: the combinations of operands that it must tell
//! apart.
//!
//! A point is a set of operands that store a coordinate, with what is left of the body when the
//! others read as a synthetic zero. Points come fullest first, so the first that applies is the
//! right one, and a merge runs one loop for each as its operands run out.
//!
//! | `x ∘ y` | both | only `x` | only `y` |
//! | --- | --- | --- | --- |
//! | conjunction, `x * y` | `x * y` | | |
//! | disjunction, `x - y` | `x - y` | `x` | `-y` |
//! | disjunction with a synthetic zero, `x < y` | `x < y` | `x < 0` | `0 < y` |
//!
//! A unary operator maps the expression of every point.

use super::{Atom, Support};
use crate::ids::{AccessId, ExprId, IndexId};
use crate::kernel::Kernel;

/// A union of n operands has 2^n - 1 points. Past this many operands none is listed, and one loop
/// reads each operand under a flag.
const MOST_OPERANDS: usize = 5;

#[derive(Clone, Debug)]
pub struct Point {
    pub operands: Vec<AccessId>,
    pub value: ExprId,
}

pub struct Lattice {
    pub index: IndexId,
    pub points: Vec<Point>,
    /// Without the points that differ from an earlier one only by dense levels, which never run out.
    pub optimised: Vec<Point>,
}

/// A set of operands, one bit for each.
type Operands = u32;

impl Lattice {
    /// `operands` are the accesses that have `index`. `None` if there are too many.
    pub fn new(
        kernel: &mut Kernel,
        index: IndexId,
        operands: &[AccessId],
        support: &Support<Atom>,
        [guard, value]: [ExprId; 2],
    ) -> Option<Self> {
        if operands.len() > MOST_OPERANDS {
            return None;
        }
        let members = |set: Operands| {
            Vec::from_iter((0..operands.len()).filter(|bit| set >> bit & 1 == 1).map(|bit| operands[bit]))
        };
        let leaf = |atom: Option<&Atom>| {
            let bit = operands.iter().position(|&operand| atom == Some(&Atom::Operand(operand)));
            vec![bit.map_or(0, |bit| 1 << bit)]
        };
        let needed =
            if *support == Support::Never { Vec::new() } else { support.evaluate(&leaf, conjunction, disjunction) };

        // An operand that the guard can do without still makes a point of its own if the body reads it.
        let mut sets =
            Vec::from_iter((0..1 << operands.len()).filter(|set| needed.iter().any(|least| set & least == *least)));
        sets.sort_by_key(|set: &Operands| std::cmp::Reverse((set.count_ones(), set.reverse_bits())));
        let mut points = Vec::new();
        for set in sets {
            let (stored, arena) = (members(set), &mut kernel.exprs);
            let [guard, value] =
                [guard, value].map(|e| arena.without(e, &|id, _| operands.contains(&id) && !stored.contains(&id)));
            let read = arena.accesses_under(&[guard, value]);
            if needed.contains(&set) || stored.iter().all(|operand| read.contains(operand)) {
                points.push(Point { value: arena.given(value, &stored), operands: stored });
            }
        }
        let iterated =
            |point: &Point| Vec::from_iter(point.operands.iter().copied().filter(|&id| kernel.iterates(id, index)));
        let mut optimised = Vec::<Point>::new();
        for point in &points {
            if !optimised.iter().any(|earlier| iterated(earlier) == iterated(point)) {
                optimised.push(point.clone());
            }
        }
        Some(Self { index, points, optimised })
    }
}

fn conjunction(xs: Vec<Operands>, ys: Vec<Operands>) -> Vec<Operands> {
    distinct(xs.iter().flat_map(|x| ys.iter().map(move |y| x | y)).collect())
}

fn disjunction(xs: Vec<Operands>, ys: Vec<Operands>) -> Vec<Operands> {
    distinct([conjunction(xs.clone(), ys.clone()), xs, ys].concat())
}

fn distinct(mut sets: Vec<Operands>) -> Vec<Operands> {
    sets.sort_unstable();
    sets.dedup();
    sets
}

#[cfg(test)]
mod tests;
