//! A merge goes in, and a loop to run before it comes out, which steps through its segments together while they have
//! the same coordinates.
//!
//! Operands often share a pattern, as the matrices of one mesh do. Their segments then lie at the same
//! positions, which those of other operands seldom do, so the test for it is predictable.

use super::Lowerer;
use super::iterators::Iter;
use super::nests::Loop;
use crate::expr::Op;
use crate::loops::{Stmt, Value};

/// Shorter segments end alike too often by chance.
const LEAST: usize = 4;

fn agree(iters: &[Iter], part: impl Fn(&Iter) -> Value) -> Value {
    iters[1..].iter().fold(true.into(), |all: Value, other| all & part(other).compare(Op::Eq, &part(&iters[0])))
}

fn moved(iters: &[Iter], position: &Value) -> Vec<Iter> {
    iters.iter().map(|iter| Iter { position: position.clone(), ..iter.clone() }).collect()
}

fn have_same_coordinate(iters: &[Iter]) -> Value {
    agree(iters, |iter| iter.coordinate(true.into()))
}

impl Lowerer<'_> {
    /// Does the work of a prefix of the coordinates, and advances the positions past them.
    pub(super) fn lockstep(&mut self, own: &Loop<'_>) {
        let iters @ [first, _, ..] = &own.iters[..] else { return };
        if self.has_window(own) {
            let are_aligned = agree(iters, |iter| iter.position.clone()) & agree(iters, |iter| iter.end.clone());
            self.when(are_aligned & Value::from(LEAST - 1).below(&first.remaining()), |lowerer| {
                let end_alike = have_same_coordinate(&moved(iters, &(first.end.clone() - 1)));
                lowerer.when(end_alike, |lowerer| lowerer.step_together(own));
            });
        }
    }

    fn step_together(&mut self, own: &Loop<'_>) {
        let (first, done) = (&own.iters[0], self.new_label());
        let here = moved(&own.iters, &first.position);
        let step = self.block(|lowerer| {
            lowerer.when(!have_same_coordinate(&here), |lowerer| lowerer.emit(Stmt::Leave(done)));
            let coordinate = lowerer.name(&lowerer.index_name(own), first.coordinate(true.into()));
            lowerer.visit(own, coordinate, &Vec::from_iter(&here), &vec![true.into(); here.len()], true, own.body);
            lowerer.set(&first.position, first.position.clone() + 1);
        });
        self.emit(Stmt::Escape(done, vec![Stmt::While(first.has_more(), step)]));
        own.iters[1..].iter().for_each(|other| self.set(&other.position, first.position.clone()));
    }
}
