//! What `syntax` gives `sparsity`: the kernel's body as the user meant it, before any thought of what is stored where.

use crate::expr::{Constant, Op, Subscript, Type};
use crate::ids::{CallId, IndexId, ScalarId, Table, TensorId, TermId};
use proc_macro2::Span;

pub struct Terms {
    /// A term comes after those that it refers to.
    pub terms: Table<TermId, Term<Type>>,
    pub body: Body,
}

#[derive(Clone, Copy)]
pub struct Body {
    pub value: TermId,
    /// For a body of type `Option`, whether it is `Some`.
    pub some: Option<TermId>,
}

pub struct Term<T> {
    pub kind: TermKind,
    pub ty: T,
    /// The token to blame: an operator, a method's name or an operand.
    pub span: Span,
}

#[derive(Clone)]
pub enum TermKind {
    /// A literal whose type is not known yet. None is left when parsing ends.
    Number(String),
    Literal(Constant),
    Scalar(ScalarId),
    Index(IndexId),
    /// In the closure of `reduce`: 0 is the running value and 1 the term.
    Argument(usize),
    /// `a[..]`, which for a `Filled` operand may be its fill.
    Read(Place),
    /// What `a.get(..)` holds if it is `Some`.
    Stored(Place),
    Has(Place),
    /// A dense operand at computed subscripts.
    Gather(TensorId, Vec<TermId>),
    Size(TensorId, usize),
    Apply(Op, Vec<TermId>),
    Call(CallId, Vec<TermId>),
    If([TermId; 3]),
    Reduce(ReduceTerm),
    /// Whether this reduction of `Option`s met a `Some`.
    NonEmpty(TermId),
}

#[derive(Clone)]
pub struct Place {
    pub tensor: TensorId,
    pub subscripts: Vec<Subscript>,
    pub is_padded: bool,
}

#[derive(Clone)]
pub struct ReduceTerm {
    pub kind: ReduceKind,
    pub indices: Vec<IndexId>,
    pub body: Body,
    pub conditional: bool,
}

#[derive(Clone, Copy)]
pub enum ReduceKind {
    /// `sum`, `product`, `min` or `max`.
    Op(Op),
    /// `argmin` or `argmax`.
    Place(Op),
    Any,
    All,
    Count,
    Custom {
        identity: TermId,
        step: TermId,
    },
}

impl TermKind {
    pub fn operands(&self) -> Vec<TermId> {
        match self {
            Self::Apply(_, operands) | Self::Call(_, operands) | Self::Gather(_, operands) => operands.clone(),
            Self::If(parts) => parts.to_vec(),
            Self::Reduce(reduction) => vec![reduction.body.value],
            _ => Vec::new(),
        }
    }
}
