//! The names that all stages share: a kernel's tensors, indices, scalars, calls, options and expressions.
//!
//! `syntax` makes it. It then passes from stage to stage by value, and gains expressions and temporaries until the plan
//! is made. Lowering and the back ends only read it.

mod print;
mod ranges;
mod statements;
mod uses;

use crate::expr::{Access, Arena, Condition, Hidden, Op, Presence, Subscript, Type};
use crate::format::{Container, Format, LevelKind};
use crate::ids::{AccessId, CallId, ExprId, HiddenId, Id, IndexId, IndexSet, ScalarId, Table, TensorId};
use crate::strategy::Strategy;
pub use print::Said;
use proc_macro2::{Ident, Span, TokenStream};
pub use statements::{Assignee, Counter, Head, Place, Statement};
pub use uses::Use;

#[derive(Clone, Default)]
pub struct Kernel {
    pub name: String,
    pub options: Options,
    /// Whether the function returns `Result`.
    pub fallible: bool,
    /// Ordinary Rust that runs once, before the loops.
    pub prelude: Vec<syn::Stmt>,
    /// How the parser resolved the names that could mean two things, for rustc to confirm.
    pub names: Vec<Name>,
    pub annotations: Vec<Annotation>,
    pub tensors: Table<TensorId, Tensor>,
    pub indices: Table<IndexId, Index>,
    /// What is checked on entry, besides the dimensions of the indices.
    pub bounds: Vec<Bound>,
    pub scalars: Table<ScalarId, Scalar>,
    pub calls: Table<CallId, Call>,
    /// The temporaries that hold another tensor's entries in another order.
    pub copies: Vec<TensorId>,
    pub hidden: Table<HiddenId, HiddenType>,
    /// The element types that are written, but not by their own names.
    pub aliases: Vec<TokenStream>,
    /// The local tensors whose types are written, and that are not results.
    pub typed_locals: Vec<TensorId>,
    /// The hidden types that a gradient passes through, which rustc has to confirm to be floats.
    pub floats: Vec<Type>,
    pub results: Vec<Returned>,
    /// Whether they are in a tuple.
    pub returns_tuple: bool,
    pub exprs: Arena,
    pub warnings: Vec<Warning>,
}

/// A type that only rustc knows.
#[derive(Clone)]
pub struct HiddenType {
    pub ty: Type,
    pub spelling: Option<TokenStream>,
    /// For a generic parameter, those that its bounds give it.
    pub operators: Vec<Op>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Returned {
    Tensor(TensorId),
    Variable(ScalarId),
}

/// A kernel that compiles, but may be far slower than its author expects.
#[derive(Clone)]
pub struct Warning {
    /// Rust shows it as the use of a deprecated function, which is called this.
    pub name: &'static str,
    pub span: Span,
    pub message: String,
}

#[derive(Clone, Default)]
pub struct Options {
    pub drop_zeros: bool,
    pub allow_dense: bool,
    pub strict: bool,
    pub serial: bool,
    pub explain: bool,
    pub runtime: Option<syn::Path>,
    pub backend: Backend,
    /// Whether its loops are Rust that no optimiser will see.
    pub is_unoptimised: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Rust,
    Llvm,
    Spirv,
}

impl Backend {
    pub fn strategy(self) -> Strategy {
        match self {
            Self::Rust | Self::Llvm => Strategy::THREADS,
            Self::Spirv => Strategy::GRID,
        }
    }
}

#[derive(Clone)]
pub struct Tensor {
    pub name: String,
    pub role: Role,
    pub format: Format,
    pub element: Type,
    /// For one that the kernel makes, the index whose range each dimension has.
    pub indices: Vec<IndexId>,
    /// For an operand that a `let` names, how many statements of the prelude come before it is borrowed.
    pub after: Option<usize>,
    /// For one that the kernel makes, the tensor whose index arrays it is sure to share. That one has its own.
    pub pattern: Option<TensorId>,
    /// Whether it is a local tensor with no type, which the compiler may store in any way.
    pub is_open: bool,
    /// Whether the kernel makes it, and then reads it.
    pub is_read: bool,
    /// Whether each rank of a job holds only some of its rows.
    pub is_distributed: bool,
}

impl Tensor {
    pub fn new(name: String, role: Role, format: Format, element: Type) -> Self {
        Self {
            name,
            role,
            format,
            element,
            indices: Vec::new(),
            after: None,
            pattern: None,
            is_open: false,
            is_read: false,
            is_distributed: false,
        }
    }

    pub fn is_target(&self) -> bool {
        matches!(self.role, Role::Target(_))
    }

    /// Whether the user's text names it, so that it is whole before any statement reads it.
    pub fn is_named(&self) -> bool {
        !matches!(self.role, Role::Condition | Role::Temporary)
    }

    pub fn is_parameter(&self) -> bool {
        matches!(self.role, Role::Operand(_) | Role::Target(_))
    }
}

#[derive(Clone, PartialEq)]
pub enum Role {
    Operand(Ident),
    Target(Ident),
    /// One that the kernel makes: a result, or a local tensor.
    Result,
    /// Stands for every condition on so many indices, such as `i == j`. It has no arrays and no values.
    Condition,
    /// Holds a reduction or a reordered copy for a while.
    Temporary,
}

#[derive(Clone)]
pub struct Index {
    pub name: String,
    pub span: Span,
    /// The range that the `extent` option gave it.
    pub extent: Option<ScalarId>,
    /// The dimensions of parameters that it is a whole subscript of. Without `extent`, the first sizes it.
    pub dimensions: Vec<(TensorId, usize)>,
    /// Failing both, the subscripts that it has to fit.
    pub fits: Vec<Bound>,
    /// Or else an earlier index that has its range.
    pub twin_of: Option<IndexId>,
    /// Or else what it is a part of.
    pub part: Option<Part>,
    /// The dimension that it runs over in the tensor that its closure writes.
    pub writes: Option<(TensorId, usize)>,
    /// If it runs over one rank's share of a range, where that starts. Errors name places in the whole.
    pub offset: Option<ScalarId>,
}

impl Index {
    pub fn new(name: String, span: Span) -> Self {
        Self {
            name,
            span,
            extent: None,
            dimensions: Vec::new(),
            fits: Vec::new(),
            twin_of: None,
            part: None,
            writes: None,
            offset: None,
        }
    }

    /// Whether its range may be other than a dimension that it is a whole subscript of.
    pub fn has_own_range(&self) -> bool {
        self.extent.is_some() || self.part.is_some()
    }
}

/// The quotient or the remainder of another index.
#[derive(Clone, Copy, PartialEq)]
pub struct Part {
    pub whole: IndexId,
    /// It is known on entry, and is not zero.
    pub divisor: ExprId,
    pub is_quotient: bool,
}

/// A subscript that is more than one index, or that may leave its dimension.
#[derive(Clone, PartialEq)]
pub struct Bound {
    pub tensor: TensorId,
    pub dimension: usize,
    pub subscript: Subscript,
    /// Whether it is in a `get`, which finds nothing outside the dimension.
    pub is_padded: bool,
}

/// The way down to one level of a tensor. Accesses with the same path are at the same position there, as `a[[i, j]]`
/// and `a[[i, k]]` are in the first level of `a`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Path {
    pub tensor: TensorId,
    /// By level, down to that one.
    pub subscripts: Vec<Subscript>,
    pub condition: Option<Condition>,
}

/// A Rust expression that is evaluated once, on entry, or a variable.
#[derive(Clone)]
pub struct Scalar {
    /// For a variable, only its name.
    pub source: TokenStream,
    /// Whether a statement computes it.
    pub is_variable: bool,
    pub ty: Type,
    /// How many statements of the prelude come before it.
    pub after: usize,
}

/// A Rust expression that the compiler cannot see into.
#[derive(Clone)]
pub struct Call {
    pub name: String,
    /// The names by which `source` refers to its arguments.
    pub parameters: Vec<(Ident, Type)>,
    pub source: TokenStream,
    pub ty: Type,
    /// How many statements of the prelude come before it.
    pub after: usize,
    /// If it is made afresh for each value, as `random()` is: how many of its last arguments are the indices around it.
    pub fresh_along: Option<usize>,
}

/// An item in the outline of a kernel's scopes. Each binding has a number of its own.
#[derive(Clone)]
pub enum Name {
    Bound { name: Ident, number: usize },
    Used { name: Ident, number: usize },
    Block(Vec<Name>),
}

/// The type of a cast or an annotation, and what the parser took it for.
#[derive(Clone)]
pub struct Annotation {
    pub written: TokenStream,
    pub ty: Type,
}

impl Kernel {
    /// The scalars that the user's own Rust gives.
    pub fn given_scalars(&self) -> impl Iterator<Item = (ScalarId, &Scalar)> {
        self.scalars.iter().filter(|(_, scalar)| !scalar.is_variable)
    }

    /// Whether the runtime computes this, where the standard library otherwise would. With no optimiser it would be slower.
    pub fn uses_routine(&self, op: Op, ty: Type) -> bool {
        let Options { strict, is_unoptimised, backend, .. } = self.options;
        let may_have_one = matches!(ty, Type::F32 | Type::F64) || (ty.is_hidden() && !ty.may_be_own());
        op.is_elementary() && may_have_one && !strict && !is_unoptimised && backend != Backend::Spirv
    }

    pub fn has_variable(&self, subscript: &Subscript) -> bool {
        subscript.shift.scalars.iter().any(|&(scalar, _)| self.scalars[scalar].is_variable)
    }

    /// The access to a place.
    pub fn access(&mut self, place: &Place) -> AccessId {
        let tensor = &self.tensors[place.tensor];
        let presence = match (tensor.format.is_sparse(), place.is_padded) {
            (true, _) => Presence::Iterated,
            (false, true) => Presence::Inside,
            (false, false) => Presence::Always,
        };
        let plain = Access::plain(place.tensor, &[], presence, tensor.element);
        let pattern = tensor.pattern.map(|owner| self.in_pattern_of(owner, place));
        let pattern = pattern.map(|place| self.access(&place));
        self.exprs.add_access(Access {
            subscripts: place.subscripts.clone(),
            is_padded: place.is_padded,
            pattern,
            ..plain
        })
    }

    /// The place with the same position in a tensor that has the same pattern.
    fn in_pattern_of(&self, owner: TensorId, place: &Place) -> Place {
        let mut subscripts = place.subscripts.clone();
        let by_level = self.tensors[place.tensor].format.in_level_order(&place.subscripts);
        for (level, subscript) in self.tensors[owner].format.levels.iter().zip(by_level) {
            subscripts[level.dimension] = subscript;
        }
        Place { tensor: owner, subscripts, ..*place }
    }

    /// The operands and the targets, in the order of the signature.
    pub fn parameters(&self) -> impl Iterator<Item = (TensorId, &Tensor)> {
        self.tensors.iter().filter(|(_, tensor)| tensor.is_parameter())
    }

    /// Every level is of one kind.
    pub fn add_temporary(&mut self, name: String, kind: LevelKind, rank: usize, element: Type) -> TensorId {
        let format = Format::uniform(Container::Tensor, kind, rank);
        self.tensors.add(Tensor::new(name, Role::Temporary, format, element))
    }

    pub fn format_of(&self, access: AccessId) -> &Format {
        &self.tensor_of(access).format
    }

    /// The subscript at each level of an access, outermost first.
    pub fn level_subscripts(&self, access: AccessId) -> Vec<Subscript> {
        self.format_of(access).in_level_order(&self.exprs.access(access).subscripts)
    }

    /// The index that a subscript is, if its range is just the dimension.
    pub fn spanning(&self, subscript: &Subscript) -> Option<IndexId> {
        subscript.whole().filter(|&index| !self.indices[index].has_own_range())
    }

    /// The index at each level of an access, if each spans its dimension.
    pub fn level_indices(&self, access: AccessId) -> Option<Vec<IndexId>> {
        self.level_subscripts(access).iter().map(|subscript| self.spanning(subscript)).collect()
    }

    /// The subscripts of an access that are whole indices, outermost first.
    pub fn indices_by_level(&self, access: AccessId) -> Vec<IndexId> {
        self.level_subscripts(access).iter().filter_map(Subscript::whole).collect()
    }

    /// How many levels of an access, from the top, have all their indices among `bound`.
    pub fn levels_reached(&self, access: AccessId, bound: IndexSet) -> usize {
        self.level_subscripts(access).iter().take_while(|subscript| bound.covers(subscript.indices())).count()
    }

    pub fn path(&self, access: AccessId, level: usize) -> Path {
        let access = self.exprs.pattern_of(access);
        let Access { tensor, condition, .. } = *self.exprs.access(access);
        Path { tensor, subscripts: self.level_subscripts(access)[..=level].to_vec(), condition }
    }

    /// The outermost level whose subscript has `index`. Only that one can tell a loop where to go.
    pub fn first_level(&self, access: AccessId, index: IndexId) -> Option<usize> {
        self.level_subscripts(access).iter().position(|subscript| subscript.indices().has(index))
    }

    pub fn tensor_of(&self, access: AccessId) -> &Tensor {
        &self.tensors[self.exprs.access(access).tensor]
    }

    /// Whether the access has to step through coordinates to find those of `index`.
    pub fn iterates(&self, access: AccessId, index: IndexId) -> bool {
        self.first_level(access, index).is_some_and(|level| self.format_of(access).levels[level].is_iterated())
    }

    /// The names of some indices, as in `i, j`.
    pub fn names(&self, indices: &[IndexId]) -> String {
        Vec::from_iter(indices.iter().map(|&index| self.indices[index].name.as_str())).join(", ")
    }

    pub fn add_hidden(&mut self, spelling: Option<TokenStream>, may_be_own: bool, operators: Vec<Op>) -> Type {
        let ty = Type::Hidden(Hidden { id: Id::new(self.hidden.count()), may_be_own });
        self.hidden.add(HiddenType { ty, spelling, operators });
        ty
    }

    pub fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Hidden(hidden) => {
                self.hidden[hidden.id].spelling.as_ref().map_or("_".to_owned(), |name| name.to_string())
            }
            Type::Wide(_) => format!("{}::Accumulator", self.type_name(ty.element())),
            Type::Double(hidden) => format!("{}::Double", self.type_name(Type::Wide(hidden))),
            known => known.name().to_owned(),
        }
    }
}
