//! Iteration lattices: the combinations of operands that a loop has to tell apart.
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

use super::Support;
use super::guards::Atom;
use crate::expr::{Arena, Guarded};
use crate::ids::{AccessId, ExprId};

/// A union of n operands has 2^n - 1 points. Past this many operands none is listed, and one loop
/// reads each operand under a flag.
const MOST_OPERANDS: usize = 5;

#[derive(Clone, Debug)]
pub struct Point {
    pub operands: Vec<AccessId>,
    /// The body once the operands that it lacks have run out. Its own may still lack any one coordinate.
    pub body: Guarded,
    /// The value at a coordinate that all of its operands store.
    pub value: ExprId,
}

pub struct Lattice {
    pub points: Vec<Point>,
    /// Without the points that differ from an earlier one only by operands that have no iterator, and so never run out.
    pub optimised: Vec<Point>,
}

/// A set of operands, one bit for each.
type Operands = u32;

impl Lattice {
    /// `operands` are the accesses that have the loop's index, of which some are `iterated`. `None` if there are too many.
    pub(super) fn new(
        arena: &mut Arena,
        operands: &[AccessId],
        iterated: &[AccessId],
        support: &Support<Atom>,
        body: Guarded,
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
        let needed = support.evaluate(&leaf, conjunction, disjunction);

        // An operand that the guard can do without still makes a point of its own if the body reads it.
        let mut sets =
            Vec::from_iter((0..1 << operands.len()).filter(|set| needed.iter().any(|least| set & least == *least)));
        sets.sort_by_key(|set: &Operands| std::cmp::Reverse((set.count_ones(), set.reverse_bits())));
        let mut points = Vec::new();
        let mut optimised = Vec::<Point>::new();
        for set in sets {
            let stored = members(set);
            let left = without_operands(arena, body, &members(!set));
            let read = arena.accesses_under(&left.roots());
            if !needed.contains(&set) && !stored.iter().all(|operand| read.contains(operand)) {
                continue;
            }
            let point = Point { body: left, value: arena.given(left.value, &stored), operands: stored };
            let lacks =
                |point: &Point| Vec::from_iter(iterated.iter().copied().filter(|id| !point.operands.contains(id)));
            if !optimised.iter().any(|earlier| lacks(earlier) == lacks(&point)) {
                optimised.push(Point { body: without_operands(arena, body, &lacks(&point)), ..point.clone() });
            }
            points.push(point);
        }
        Some(Self { points, optimised })
    }
}

/// The body where these operands store nothing.
pub(super) fn without_operands(arena: &mut Arena, body: Guarded, absent: &[AccessId]) -> Guarded {
    body.map(|e| arena.without(e, &|access, _| absent.contains(&access)))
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
