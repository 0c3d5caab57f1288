//! Additions that keep what rounding would lose.

use super::{Block, Stmt, Value, Var};
use crate::expr::{Op, Type};
use crate::ids::{Table, VarId};

/// Statements that add a term to a total, and the part of the exact sum that the total could not hold.
pub struct Addition {
    pub block: Block,
    pub lost: Value,
}

/// This is Knuth's two-sum, which is exact for floats, and loses nothing of integers.
pub fn add_exactly(total: &Value, term: Value, vars: &mut Table<VarId, Var>) -> Addition {
    let mut block = Block::new();
    let mut name = |name: &str, value: Value| {
        let var = vars.add(Var { name: name.to_owned(), ty: total.ty });
        block.push(Stmt::Let(var, value));
        Value::var(var, total.ty)
    };
    let term = name("term", term);
    let sum = name("sum", total.clone() + term.clone());
    let taken = name("taken", minus(&sum, total));
    let error = name("error", minus(total, &minus(&sum, &taken)) + minus(&term, &taken));
    // An infinite sum stays as it is.
    let is_nan = match error.ty.may_be_own() {
        true => error.compare(Op::Ne, &error),
        false => Value::apply(Op::IsNan, Type::Bool, vec![error.clone()]),
    };
    let lost = name("lost", is_nan.select(Value::zero(total.ty), error));
    block.push(Stmt::Set(total.clone(), sum));
    Addition { block, lost }
}

/// A type of the user's need have no `-`, and is taken to lose nothing.
fn minus(x: &Value, y: &Value) -> Value {
    Value::apply(if x.ty.may_be_own() { Op::Difference } else { Op::Sub }, x.ty, vec![x.clone(), y.clone()])
}

/// Moves as much of `term` into `total` as that can hold, and sets `rest` to the remainder.
pub fn carry(total: &Value, term: Value, rest: &Value, vars: &mut Table<VarId, Var>) -> Block {
    let Addition { mut block, lost } = add_exactly(total, term, vars);
    block.push(Stmt::Set(rest.clone(), lost));
    block
}
