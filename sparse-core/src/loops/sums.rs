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
    let taken = name("taken", sum.clone() - total.clone());
    let error = name("error", (total.clone() - (sum.clone() - taken.clone())) + (term - taken));
    // An infinite sum stays as it is.
    let is_nan = Value::apply(Op::IsNan, Type::Bool, vec![error.clone()]);
    let lost = name("lost", is_nan.select(Value::zero(total.ty), error));
    block.push(Stmt::Set(total.clone(), sum));
    Addition { block, lost }
}

/// Moves as much of `term` into `total` as that can hold, and sets `rest` to the remainder.
pub fn carry(total: &Value, term: Value, rest: &Value, vars: &mut Table<VarId, Var>) -> Block {
    let Addition { mut block, lost } = add_exactly(total, term, vars);
    block.push(Stmt::Set(rest.clone(), lost));
    block
}
