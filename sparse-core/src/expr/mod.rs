//! Typed expressions, in an arena that holds each one once.
//!
//! Equal expressions have equal ids, so a `let` is plain sharing and a repeated subexpression is
//! computed once. Nodes are made only by the constructors of `build`, which simplify as they go.
//! `If`, and `&` and `|` on `bool`, are lazy.

mod build;
mod constant;
mod derivatives;
mod laws;
mod presumptions;
mod print;
mod rewrite;
mod subscript;
mod types;

use crate::budget::Budget;
use crate::ids::{AccessId, CallId, ExprId, IndexId, IndexSet, ReductionId, ScalarId, Table, TensorId};
pub use constant::Constant;
pub use derivatives::{Algebra, Symbol};
pub use laws::{Absent, Identity, Meaning, Notation, Op, Signature};
pub use presumptions::{Presumption, Presumptions};
pub use print::{Text, applied};
use std::collections::HashMap;
pub use subscript::{Computed, Shift, Stride, Subscript};
pub use types::{Hidden, Kinds, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Const(Constant),
    Scalar(ScalarId),
    /// What a `Filled` operand reads as in its gaps.
    Fill(TensorId),
    Index(IndexId),
    Extent(IndexId),
    /// The size of a dimension.
    Size(TensorId, usize),
    /// How many values a sparse operand stores.
    Entries(TensorId),
    /// A number that stands for a sparse parameter's pattern, and that no other pattern ever has.
    Identity(TensorId),
    /// Whether a sparse target's pattern was built with this key, and has not changed since.
    Recalls(TensorId, Vec<ExprId>),
    /// Fails, since a sparse result would fill up at this place.
    FillsUp(Vec<ExprId>),
    /// In the step of a [`Monoid`]: 0 is the running value and 1 the term.
    Argument(usize),
    /// The stored value, or zero where there is none.
    Read(AccessId),
    /// Whether a value is stored.
    Has(AccessId),
    /// A dense operand at computed subscripts. It fails if they are out of bounds.
    Gather(TensorId, Vec<ExprId>),
    /// True, unless it fails as a gather at these subscripts would.
    Within(TensorId, Vec<ExprId>),
    /// A term of a scatter: its value, and then that of each of these indices. It fails if they are out of bounds.
    Placed(Vec<IndexId>, Vec<ExprId>),
    Apply(Op, Vec<ExprId>),
    Call(CallId, Vec<ExprId>),
    If([ExprId; 3]),
    Reduce(ReductionId),
    /// Whether a reduction has any term.
    NonEmpty(ReductionId),
    /// The reduction of `count` equal terms.
    Repeat {
        monoid: Monoid,
        term: ExprId,
        count: ExprId,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub tensor: TensorId,
    /// By dimension.
    pub subscripts: Vec<Subscript>,
    /// Whether they may leave the shape, where nothing is stored.
    pub is_padded: bool,
    /// For a temporary, the indices of the loops that refill it.
    pub context: IndexSet,
    pub presence: Presence,
    pub ty: Type,
    pub condition: Option<Condition>,
    /// The access to the tensor whose pattern it shares. That one says where it has entries.
    pub pattern: Option<AccessId>,
}

/// What an access stands for if it is a condition on indices. It has an entry exactly where that holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub holds: ExprId,
    /// The indices that it bounds from both sides, once the others are known.
    pub thin_along: IndexSet,
}

/// How an access finds out whether a value is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Presence {
    Always,
    /// By testing its subscripts: the tensor is dense, and padded.
    Inside,
    /// By iterating over levels: the tensor is sparse.
    Iterated,
    /// By a flag beside each slot of a dense temporary.
    Flagged,
}

impl Access {
    /// One whose subscripts are whole indices.
    pub fn plain(tensor: TensorId, indices: &[IndexId], presence: Presence, ty: Type) -> Self {
        Self {
            tensor,
            subscripts: Subscript::all_of(indices),
            is_padded: false,
            context: IndexSet::EMPTY,
            presence,
            ty,
            condition: None,
            pattern: None,
        }
    }

    /// The subscripts that are whole indices. For an output or a temporary, that is all.
    pub fn whole(&self) -> Vec<IndexId> {
        self.subscripts.iter().filter_map(Subscript::whole).collect()
    }

    pub fn indices(&self) -> IndexSet {
        self.subscripts.iter().fold(self.context, |all, subscript| all.with(subscript.indices()))
    }

    pub fn is_sparse(&self) -> bool {
        self.presence == Presence::Iterated
    }

    /// Whether it is one place of a matrix, as `a[[k, k]]` is for a variable `k`.
    pub fn is_on_diagonal(&self) -> bool {
        matches!(&self.subscripts[..], [row, column] if row == column && row.is_shift())
    }

    /// The expressions inside it, which are no node's children.
    pub fn hidden(&self) -> impl Iterator<Item = ExprId> {
        let computed = self.subscripts.iter().filter_map(|subscript| Some(subscript.computed?.value));
        computed.chain(self.condition.map(|condition| condition.holds))
    }
}

/// A value, and where it is wanted. The guard is evaluated first, and the value only where that holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guarded {
    pub guard: ExprId,
    pub value: ExprId,
}

impl Guarded {
    pub fn roots(self) -> [ExprId; 2] {
        [self.guard, self.value]
    }

    pub fn map(self, mut rewrite: impl FnMut(ExprId) -> ExprId) -> Self {
        Self { guard: rewrite(self.guard), value: rewrite(self.value) }
    }
}

/// Combines `term` over every value of `indices` for which `guard` holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reduction {
    /// Once the kernel is planned, in the order of their loops.
    pub indices: Vec<IndexId>,
    pub guard: ExprId,
    pub term: ExprId,
    pub monoid: Monoid,
    /// Whether the user wrote it in a branch that may not be taken.
    pub conditional: bool,
}

impl Reduction {
    pub fn body(&self) -> Guarded {
        Guarded { guard: self.guard, value: self.term }
    }
}

/// How a reduction combines its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Monoid {
    pub kind: MonoidKind,
    pub identity: ExprId,
    /// The next running value, in terms of [`Node::Argument`]s.
    pub step: ExprId,
    pub grouping: Grouping,
}

/// How the terms of a reduction may be grouped, which decides how floats round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grouping {
    Free,
    /// In lanes and blocks, but in the same ones wherever the reduction stands, and with no product fused. For a
    /// minimum or a maximum, only that its terms keep their brackets.
    Fixed,
    /// One at a time, in index order, and then any gaps at once. Every plan can do that alike. The number is
    /// shared by the reductions that have to agree.
    Sequential(usize),
    /// As the plain loop does, gaps too.
    Strict,
}

impl Monoid {
    /// That of the reduction, as users write it.
    pub fn name(self) -> &'static str {
        match self.kind {
            MonoidKind::Op(Op::Add) => "sum",
            MonoidKind::Op(Op::Mul) => "product",
            MonoidKind::Op(op) => op.law().name,
            MonoidKind::Any => "any",
            MonoidKind::FirstGap | MonoidKind::Other => "reduce",
        }
    }

    pub fn is_operator(self) -> bool {
        matches!(self.kind, MonoidKind::Op(_))
    }

    /// Whether it is a sum whose terms may be regrouped.
    pub fn adds_freely(self) -> bool {
        self.kind == MonoidKind::Op(Op::Add) && !self.is_ordered()
    }

    /// Whether the terms must be taken one at a time, in index order.
    pub fn is_ordered(self) -> bool {
        matches!(self.grouping, Grouping::Sequential(_) | Grouping::Strict)
    }

    /// Whether it is a sum that cannot be added in blocks, and so has to keep what each addition loses.
    pub fn adds_sequentially(self) -> bool {
        self.kind == MonoidKind::Op(Op::Add) && matches!(self.grouping, Grouping::Sequential(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MonoidKind {
    /// The step is this operator.
    Op(Op),
    /// The first term decides, so the loops stop there.
    Any,
    /// The terms increase, and it gives the least whole number that is not among them.
    FirstGap,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub ty: Type,
    /// The indices that the value depends on.
    pub free: IndexSet,
    /// Whether evaluating it where the user's closure would not could raise an error or make a call.
    pub effects: bool,
    /// Whether it contains a loop.
    pub loops: bool,
    /// A type that may be the user's, and whose answer to a comparison or the like goes into it.
    asked: Option<Type>,
}

#[derive(Clone)]
struct Interned {
    node: Node,
    facts: Facts,
}

#[derive(Clone, Default)]
pub struct Arena {
    /// Every look at a node is paid for from this.
    pub budget: Budget,
    pub presumptions: Presumptions,
    nodes: Table<ExprId, Interned>,
    accesses: Table<AccessId, Access>,
    reductions: Table<ReductionId, Reduction>,
    known_nodes: HashMap<(Node, Type), ExprId>,
    known_accesses: HashMap<Access, AccessId>,
    known_reductions: HashMap<Reduction, ReductionId>,
}

impl Arena {
    pub fn node(&self, e: ExprId) -> &Node {
        self.budget.spend(1);
        &self.nodes[e].node
    }

    pub fn facts(&self, e: ExprId) -> Facts {
        self.nodes[e].facts
    }

    pub fn ty(&self, e: ExprId) -> Type {
        self.facts(e).ty
    }

    pub fn free(&self, e: ExprId) -> IndexSet {
        self.facts(e).free
    }

    pub fn access(&self, id: AccessId) -> &Access {
        &self.accesses[id]
    }

    pub fn reduction(&self, id: ReductionId) -> &Reduction {
        &self.reductions[id]
    }

    /// Every node that has been made, whether or not it is still used.
    pub fn ids(&self) -> impl Iterator<Item = ExprId> {
        self.nodes.ids()
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().map(|(_, access)| access)
    }

    pub fn has_type(&self, ty: Type) -> bool {
        self.nodes.iter().any(|(_, interned)| interned.facts.ty == ty)
    }

    pub fn known(&self, e: ExprId) -> Option<Constant> {
        if let Node::Const(value) = self.node(e) { Some(*value) } else { None }
    }

    /// Whether it is known to be zero or `false`.
    pub fn is_zero(&self, e: ExprId) -> bool {
        self.known(e).is_some_and(Constant::is_zero)
    }

    pub fn is_true(&self, e: ExprId) -> bool {
        self.known(e) == Some(Constant::Bool(true))
    }

    pub fn children(&self, e: ExprId) -> Vec<ExprId> {
        self.children_of(self.node(e))
    }

    fn children_of(&self, node: &Node) -> Vec<ExprId> {
        match node {
            Node::Apply(_, operands)
            | Node::Call(_, operands)
            | Node::Gather(_, operands)
            | Node::Within(_, operands)
            | Node::Placed(_, operands)
            | Node::Recalls(_, operands)
            | Node::FillsUp(operands) => operands.clone(),
            Node::If(parts) => parts.to_vec(),
            Node::Reduce(id) | Node::NonEmpty(id) => {
                let Reduction { guard, term, monoid, .. } = self.reductions[*id];
                vec![guard, term, monoid.identity, monoid.step]
            }
            &Node::Repeat { monoid, term, count } => vec![term, count, monoid.identity, monoid.step],
            _ => Vec::new(),
        }
    }

    pub fn add_access(&mut self, access: Access) -> AccessId {
        *self.known_accesses.entry(access.clone()).or_insert_with(|| self.accesses.add(access))
    }

    pub fn add_reduction(&mut self, reduction: Reduction) -> ReductionId {
        *self.known_reductions.entry(reduction.clone()).or_insert_with(|| self.reductions.add(reduction))
    }

    /// Adds a node as it is. Those that have children come from `build`.
    pub fn add(&mut self, node: Node, ty: Type) -> ExprId {
        self.budget.spend(4);
        let key = (node, ty);
        if let Some(&known) = self.known_nodes.get(&key) {
            return known;
        }
        let (node, _) = &key;
        let mut facts = Facts { ty, free: IndexSet::EMPTY, effects: false, loops: false, asked: self.asked_type(node) };
        for child in self.children_of(node) {
            let child = self.facts(child);
            facts.free = facts.free.with(child.free);
            facts.effects |= child.effects;
            facts.loops |= child.loops;
            facts.asked = facts.asked.or(child.asked);
        }
        // These are never computed again unchecked.
        facts.asked.take_if(|_| !matches!(node, Node::Apply(..) | Node::If(_)));
        facts.effects |= self.is_erratic(ty, facts.asked);
        match node {
            &Node::Index(index) => facts.free = index.into(),
            Node::Argument(_) => facts.free = IndexSet::ARGUMENTS,
            &Node::Read(access) | &Node::Has(access) => facts.free = self.accesses[access].indices(),
            Node::Call(..) | Node::Gather(..) | Node::Within(..) | Node::Placed(..) | Node::FillsUp(_) => {
                facts.effects = true
            }
            Node::Apply(op, operands) => facts.effects |= self.may_divide_by_zero(*op, operands),
            &Node::Reduce(id) | &Node::NonEmpty(id) => {
                let reduction = &self.reductions[id];
                facts.free = facts.free.without(IndexSet::of(&reduction.indices).with(IndexSet::ARGUMENTS));
                facts.effects &= reduction.conditional;
                facts.loops = true;
            }
            Node::Repeat { .. } => {
                facts.free = facts.free.without(IndexSet::ARGUMENTS);
                facts.loops = true;
            }
            _ => {}
        }
        let id = self.nodes.add(Interned { node: node.clone(), facts });
        self.known_nodes.insert(key, id);
        id
    }

    /// Of a node that has loops or effects, whether they are its own and not only those of its children.
    pub fn is_costly_node(&self, e: ExprId) -> bool {
        match self.node(e) {
            _ if self.is_erratic(self.ty(e), self.facts(e).asked) => true,
            Node::Apply(op, operands) => self.may_divide_by_zero(*op, operands),
            node => !matches!(node, Node::If(_)),
        }
    }

    pub fn may_divide_by_zero(&self, op: Op, operands: &[ExprId]) -> bool {
        let is_positive = |e: ExprId| self.known(e).is_some_and(|value| value.float() > 0.0);
        op.law().divides
            && !matches!(self.node(operands[1]), Node::Apply(Op::Max, sides) if is_positive(sides[1]))
            && self.ty(operands[1]).may_be(Kinds::INTEGER)
            && self.known(operands[1]).is_none_or(Constant::is_zero)
    }
}
