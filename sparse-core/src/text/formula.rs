//! Formulas for the scalars, shifts and extents of a kernel given as text, where there is no Rust to evaluate them.

use super::interface::Parameter;
use crate::diagnostic::{Result, error, spelled};
use crate::expr::{Constant, Kinds, Op, Type};
use crate::syntax::{element_constant, element_type, name_of, peel};
use syn::{BinOp, Expr, Lit, UnOp};

/// Exact integer arithmetic, or one parameter of any type.
#[derive(Clone, Debug)]
pub enum Formula {
    Whole(i128),
    /// By its place in the signature.
    Parameter(usize),
    /// Of a parameter, in a dimension.
    Size(usize, usize),
    Apply(Op, Box<[Formula; 2]>),
    Cast(Type, Box<Formula>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    DivisionByZero,
    Overflow,
}

impl Formula {
    /// Reads the source of a scalar of type `ty`. Unless it is a shift or an `extent`, it is one name.
    pub(super) fn read(source: &Expr, ty: Type, is_arithmetic: bool, parameters: &[Parameter]) -> Result<Self> {
        let is_scalar = |parameter: &Parameter| {
            name_of(source).is_some_and(|name| *name == parameter.name) && parameter.spelling.format.is_none()
        };
        match parameters.iter().position(is_scalar) {
            _ if is_arithmetic => Self::integer(source, parameters),
            Some(place) if parameters[place].spelling.element == ty => Ok(Self::Parameter(place)),
            _ if matches!(source, Expr::Path(constant) if element_constant(&constant.path).is_some()) => {
                Self::integer(source, parameters)
            }
            _ => {
                let help = "pass it as a parameter: text has only those, and constants such as `f64::EPSILON`";
                Err(error(source, format!("`{}` is not known here", spelled(source)), help))
            }
        }
    }

    fn integer(source: &Expr, parameters: &[Parameter]) -> Result<Self> {
        let place = |name: &Expr| {
            parameters.iter().position(|parameter| name_of(name).is_some_and(|name| *name == parameter.name))
        };
        let rank = |place: usize| parameters[place].spelling.format.as_ref().map_or(0, |format| format.levels.len());
        let size = |tensor: &Expr, dimension: usize| {
            place(tensor).filter(|&place| dimension < rank(place)).map(|place| Self::Size(place, dimension))
        };
        let apply = |op: Op, x: Self, y: &Expr| {
            Ok::<_, syn::Error>(Some(Self::Apply(op, Box::new([x, Self::integer(y, parameters)?]))))
        };
        let formula = match peel(source) {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok().map(Self::Whole),
            Expr::Path(path) => match (place(source), element_constant(&path.path)) {
                (Some(place), _) => (rank(place) == 0 && parameters[place].spelling.element.is(Kinds::INTEGER))
                    .then_some(Self::Parameter(place)),
                (_, Some((Constant::Int(whole), ty))) if ty.is(Kinds::INTEGER) => Some(Self::Whole(whole)),
                _ => None,
            },
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => apply(Op::Sub, Self::Whole(0), &unary.expr)?,
            Expr::Binary(binary) => match arithmetic(binary.op) {
                Some(op) => apply(op, Self::integer(&binary.left, parameters)?, &binary.right)?,
                None => None,
            },
            Expr::Cast(cast) => match element_type(&cast.ty).filter(|ty| ty.is(Kinds::INTEGER)) {
                Some(ty) => Some(Self::Cast(ty, Box::new(Self::integer(&cast.expr, parameters)?))),
                None => None,
            },
            Expr::Index(index) => match (peel(&index.expr), spelled(&index.index).parse()) {
                (Expr::MethodCall(call), Ok(dimension)) if call.method == "shape" && call.args.is_empty() => {
                    size(&call.receiver, dimension)
                }
                _ => None,
            },
            Expr::MethodCall(call) if call.method == "len" && call.args.is_empty() => {
                size(&call.receiver, 0).filter(|_| size(&call.receiver, 1).is_none())
            }
            _ => None,
        };
        formula.ok_or_else(|| {
            let help = "use `+ - * / %` and `as` on whole numbers, integer parameters, `x.shape()[k]` and `x.len()`";
            error(source, format!("`{}` is not an integer that text can compute", spelled(source)), help)
        })
    }

    /// `leaf` gives a parameter's value, or its size in a dimension.
    pub fn evaluate(&self, leaf: &dyn Fn(usize, Option<usize>) -> i128) -> std::result::Result<i128, Fault> {
        match self {
            Self::Whole(whole) => Ok(*whole),
            Self::Parameter(place) => Ok(leaf(*place, None)),
            Self::Size(place, dimension) => Ok(leaf(*place, Some(*dimension))),
            Self::Cast(ty, operand) => Ok(Constant::Int(operand.evaluate(leaf)?).to(*ty).int()),
            Self::Apply(op, operands) => {
                let x = operands[0].evaluate(leaf)?;
                let y = operands[1].evaluate(leaf)?;
                let exact = match op {
                    Op::Add => x.checked_add(y),
                    Op::Sub => x.checked_sub(y),
                    Op::Mul => x.checked_mul(y),
                    _ if y == 0 => return Err(Fault::DivisionByZero),
                    Op::Div => x.checked_div(y),
                    _ => x.checked_rem(y),
                };
                exact.ok_or(Fault::Overflow)
            }
        }
    }
}

fn arithmetic(op: BinOp) -> Option<Op> {
    Some(match op {
        BinOp::Add(_) => Op::Add,
        BinOp::Sub(_) => Op::Sub,
        BinOp::Mul(_) => Op::Mul,
        BinOp::Div(_) => Op::Div,
        BinOp::Rem(_) => Op::Rem,
        _ => return None,
    })
}
