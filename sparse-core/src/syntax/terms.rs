//! What `syntax` gives `sparsity`: the kernel's statements as the user meant them, before any thought of what is stored where.

use crate::expr::{Constant, Kinds, Op, Subscript, Type};
use crate::ids::{CallId, IndexId, IndexSet, ScalarId, Table, TensorId, TermId};
use crate::kernel::{Bound, Kernel, Place, Statement};
use proc_macro2::Span;
use std::collections::BTreeSet;

pub struct Terms {
    /// A term comes after those that it refers to.
    pub terms: Table<TermId, Term<Type>>,
    pub statements: Vec<Statement<Assigned>>,
}

/// What an action assigns.
#[derive(Clone)]
pub struct Assigned {
    pub body: Body,
    /// For a scatter, the subscripts that are computed.
    pub at: Vec<TermId>,
    /// Whether an `if` around it has found that its place is stored.
    pub is_stored: bool,
    /// If it keeps only the largest entries along its last index, how many.
    pub top: Option<TermId>,
}

impl Assigned {
    pub fn of(body: Body) -> Self {
        Self { body, at: Vec::new(), is_stored: false, top: None }
    }

    pub fn roots(&self) -> Vec<TermId> {
        [self.body.some.as_slice(), &[self.body.value], &self.at, self.top.as_slice()].concat()
    }
}

#[derive(Clone, Copy)]
pub struct Body {
    pub value: TermId,
    /// For a body of type `Option`, whether it is `Some`.
    pub some: Option<TermId>,
}

impl Body {
    pub fn parts(self) -> Vec<TermId> {
        self.some.into_iter().chain([self.value]).collect()
    }

    pub fn map(self, replace: &mut impl FnMut(TermId) -> TermId) -> Self {
        Self { some: self.some.map(&mut *replace), value: replace(self.value) }
    }
}

/// A place, some of whose subscripts are not affine.
#[derive(Clone)]
pub struct Gathered {
    pub tensor: TensorId,
    pub at: Vec<TermId>,
    /// The affine form of each that has one.
    pub affine: Vec<Option<Subscript>>,
    /// Whether it is in a `get`, which has tested that it is inside the shape.
    pub is_tested: bool,
}

/// `top(count, along, body)`.
#[derive(Clone)]
pub struct Top {
    pub count: TermId,
    pub along: IndexId,
    pub body: Body,
}

/// A value that has been computed somewhere else, with all that `sparsity` would have known of it there.
#[derive(Clone, Copy)]
pub struct Carried {
    pub value: TermId,
    /// Where it is not absent, and where a sparse result would store it.
    pub present: TermId,
    pub stored: TermId,
    /// Whether it counts as a read of a sparse operand, which a divisor may not be.
    pub reads_sparse: bool,
    /// Whether it is absent only where sparse operands are.
    pub has_true_gaps: bool,
}

#[derive(Clone)]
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
    /// An operand at computed subscripts.
    Gather(Gathered),
    /// Whether it stores an entry there. They are inside its shape.
    HasAt(Gathered),
    /// What a sparse result with this body would hold: a local tensor that is not built.
    Entry(Body),
    /// Only until `locals` has named it.
    Top(Top),
    /// Whether one of those two is stored.
    IsStored(TermId),
    /// Whether a sparse result would store any term, even if it is a zero that is then dropped.
    IsKept(TermId),
    Carried(Carried),
    /// True, unless it fails as a gather would.
    Within(TensorId, Vec<TermId>),
    Size(TensorId, usize),
    Extent(IndexId),
    Apply(Op, Vec<TermId>),
    Call(CallId, Vec<TermId>),
    If([TermId; 3]),
    Reduce(ReduceTerm),
    /// Whether this reduction of `Option`s met a `Some`.
    NonEmpty(TermId),
}

#[derive(Clone)]
pub struct ReduceTerm {
    pub kind: ReduceKind,
    pub indices: Vec<IndexId>,
    pub body: Body,
    pub conditional: bool,
    /// If it has to round as reductions in other kernels do, a number that they share.
    pub family: Option<usize>,
    /// Whether it is a sum that may be a zero, and not absent, if its range is empty.
    pub ignores_extent: bool,
    /// Whether it sums the parts of a derivative. Nothing compares those, so two that are alike need not round alike.
    pub is_adjoint: bool,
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
    /// The terms that its value is made from.
    pub fn operands(&self) -> Vec<TermId> {
        match self {
            Self::Apply(_, operands) | Self::Call(_, operands) | Self::Within(_, operands) => operands.clone(),
            Self::Gather(place) | Self::HasAt(place) => place.at.clone(),
            Self::If(parts) => parts.to_vec(),
            Self::Entry(body) => body.parts(),
            &Self::IsStored(value) | &Self::IsKept(value) | &Self::Carried(Carried { value, .. }) => vec![value],
            Self::Reduce(reduction) => vec![reduction.body.value],
            _ => Vec::new(),
        }
    }

    /// All the terms that it refers to.
    pub fn children(&self) -> Vec<TermId> {
        let mut children = Vec::new();
        self.map(&mut |child| {
            children.push(child);
            child
        });
        children
    }

    /// The same over other children.
    pub fn map(&self, replace: &mut impl FnMut(TermId) -> TermId) -> Self {
        let mut kind = self.clone();
        match &mut kind {
            Self::Apply(_, operands)
            | Self::Call(_, operands)
            | Self::Within(_, operands)
            | Self::Gather(Gathered { at: operands, .. })
            | Self::HasAt(Gathered { at: operands, .. }) => operands.iter_mut().for_each(|term| *term = replace(*term)),
            Self::If(parts) => *parts = parts.map(replace),
            Self::Entry(body) => *body = body.map(replace),
            Self::Top(top) => *top = Top { count: replace(top.count), along: top.along, body: top.body.map(replace) },
            Self::IsStored(term) | Self::IsKept(term) | Self::NonEmpty(term) => *term = replace(*term),
            Self::Carried(Carried { value, present, stored, .. }) => {
                [*value, *present, *stored] = [*value, *present, *stored].map(replace);
            }
            Self::Reduce(reduction) => {
                reduction.body = reduction.body.map(replace);
                if let ReduceKind::Custom { identity, step } = &mut reduction.kind {
                    [*identity, *step] = [*identity, *step].map(replace);
                }
            }
            _ => {}
        }
        kind
    }

    /// Where it reads, if that is affine.
    pub fn place(&self) -> Option<&Place> {
        if let Self::Read(place) | Self::Stored(place) | Self::Has(place) = self { Some(place) } else { None }
    }

    /// Its affine subscripts, each with its dimension.
    fn affine(&self) -> Vec<(usize, &Subscript)> {
        match self {
            Self::Gather(place) | Self::HasAt(place) => {
                place.affine.iter().enumerate().filter_map(|(dimension, it)| Some((dimension, it.as_ref()?))).collect()
            }
            other => other.place().iter().flat_map(|place| place.subscripts.iter().enumerate()).collect(),
        }
    }

    /// The tensor that it reads.
    pub fn tensor(&self) -> Option<TensorId> {
        match self {
            Self::Gather(place) | Self::HasAt(place) => Some(place.tensor),
            other => other.place().map(|place| place.tensor),
        }
    }

    /// Names its own indices anew, but not those of its children.
    pub fn rename(&mut self, name: impl Fn(IndexId) -> IndexId) {
        let rename = |subscript: &mut Subscript| *subscript = subscript.renamed(&name);
        match self {
            Self::Index(index) => *index = name(*index),
            Self::Read(place) | Self::Stored(place) | Self::Has(place) => place.subscripts.iter_mut().for_each(rename),
            Self::Gather(place) | Self::HasAt(place) => place.affine.iter_mut().flatten().for_each(rename),
            _ => {}
        }
    }

    /// Whether it compares two different indices, as `i == j` does.
    pub fn is_diagonal(&self, terms: &Terms) -> bool {
        let Self::Apply(Op::Eq, sides) = self else { return false };
        matches!([0, 1].map(|side| &terms.terms[sides[side]].kind), [Self::Index(i), Self::Index(j)] if i != j)
    }

    /// Its own indices, given those of its children.
    pub fn free(&self, of: impl Fn(TermId) -> IndexSet) -> IndexSet {
        let inside = self.children().into_iter().map(of).fold(IndexSet::EMPTY, IndexSet::with);
        match self {
            &Self::Index(index) => index.into(),
            Self::Top(top) => inside.with(top.along.into()),
            Self::Reduce(reduction) => inside.without(IndexSet::of(&reduction.indices)),
            other => other
                .place()
                .iter()
                .flat_map(|place| &place.subscripts)
                .map(Subscript::indices)
                .fold(inside, IndexSet::with),
        }
    }
}

impl Terms {
    /// The terms under `roots`, looking only inside those that `enter` allows. Each comes after those that it refers to.
    pub fn under(&self, mut roots: Vec<TermId>, enter: impl Fn(&TermKind) -> bool) -> BTreeSet<TermId> {
        let mut seen = BTreeSet::new();
        while let Some(id) = roots.pop() {
            if seen.insert(id) && enter(&self.terms[id].kind) {
                roots.extend(self.terms[id].kind.children());
            }
        }
        seen
    }

    /// Whether any of them could fail or call.
    pub fn have_effects(&self, roots: Vec<TermId>) -> bool {
        self.under(roots, |_| true).into_iter().any(|id| match &self.terms[id].kind {
            TermKind::Apply(op, sides) if op.law().divides => {
                let is_safe = matches!(self.terms[sides[1]].kind, TermKind::Literal(divisor) if !divisor.is_zero());
                self.terms[id].ty.may_be(Kinds::INTEGER) && !is_safe
            }
            other => matches!(other, TermKind::Call(..) | TermKind::Gather(..) | TermKind::Within(..)),
        })
    }

    /// A call under `roots` that is made afresh for each value.
    pub fn fresh_call(&self, kernel: &Kernel, roots: Vec<TermId>) -> Option<TermId> {
        let is_fresh =
            |kind: &TermKind| matches!(*kind, TermKind::Call(call, _) if kernel.calls[call].fresh_along.is_some());
        self.under(roots, |_| true).into_iter().find(|&id| is_fresh(self.kind(id)))
    }

    /// The tensors and the scalars that they read, in subscripts too.
    pub fn reads(&self, roots: Vec<TermId>) -> (Vec<TensorId>, Vec<ScalarId>) {
        let kinds = Vec::from_iter(self.under(roots, |_| true).into_iter().map(|id| self.kind(id)));
        let scalars = kinds.iter().flat_map(|kind| match **kind {
            TermKind::Scalar(scalar) => vec![scalar],
            _ => kind.affine().into_iter().flat_map(|(_, subscript)| subscript.scalars()).collect(),
        });
        (kinds.iter().filter_map(|kind| kind.tensor()).collect(), scalars.collect())
    }

    /// The subscripts under `roots` that have variables, and so have to be checked by their statement.
    pub fn late_bounds(&self, kernel: &Kernel, roots: Vec<TermId>) -> Vec<Bound> {
        let mut bounds = Vec::new();
        for kind in self.under(roots, |_| true).into_iter().map(|id| self.kind(id)) {
            let is_padded = kind.place().is_none_or(|place| place.is_padded);
            for (dimension, subscript) in kind.affine().into_iter().filter(|(_, it)| kernel.has_variable(it)) {
                let tensor = kind.tensor().expect("it has subscripts");
                let bound = Bound { tensor, dimension, subscript: subscript.clone(), is_padded };
                bounds.extend((!bounds.contains(&bound)).then_some(bound));
            }
        }
        bounds
    }

    pub fn free_indices(&self) -> Table<TermId, IndexSet> {
        let mut free = Table::<TermId, IndexSet>::default();
        for (_, term) in self.terms.iter() {
            let indices = term.kind.free(|child| free[child]);
            free.add(indices);
        }
        free
    }
}
