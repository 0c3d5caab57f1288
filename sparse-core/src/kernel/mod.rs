//! The names that all stages share: a kernel's tensors, indices, scalars, calls, options and expressions.
//!
//! `syntax` makes it. It then passes from stage to stage by value, and gains expressions and temporaries until the plan
//! is made. Lowering and the back ends only read it.

mod print;

use crate::expr::{Access, Arena, Condition, Subscript, Type};
use crate::format::{Container, Format, LevelKind};
use crate::ids::{AccessId, CallId, HiddenId, IndexId, IndexSet, ScalarId, Table, TensorId};
use crate::strategy::Strategy;
pub use print::Said;
use proc_macro2::{Ident, Span, TokenStream};

#[derive(Default)]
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
    /// The spelling, if there is one, of each type that only rustc knows.
    pub hidden: Table<HiddenId, Option<TokenStream>>,
    /// The element types that are written, but not by their own names.
    pub aliases: Vec<TokenStream>,
    /// The result or the target. A scalar result has none.
    pub output: Option<TensorId>,
    /// The closure's parameters.
    pub output_indices: Vec<IndexId>,
    pub exprs: Arena,
    pub warnings: Vec<Warning>,
}

/// A kernel that compiles, but may be far slower than its author expects.
pub struct Warning {
    pub span: Span,
    pub message: String,
}

#[derive(Default)]
pub struct Options {
    pub drop_zeros: bool,
    pub allow_dense: bool,
    pub strict: bool,
    pub serial: bool,
    pub explain: bool,
    pub runtime: Option<syn::Path>,
    pub backend: Backend,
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

pub struct Tensor {
    pub name: String,
    pub role: Role,
    pub format: Format,
    pub element: Type,
}

impl Tensor {
    pub fn is_parameter(&self) -> bool {
        matches!(self.role, Role::Operand(_) | Role::Target(_))
    }
}

#[derive(Clone, PartialEq)]
pub enum Role {
    Operand(Ident),
    Target(Ident),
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
    /// Failing both, the subscripts that it has to fit: its coefficient in each, and the rest.
    pub fits: Vec<(i128, Bound)>,
}

impl Index {
    pub fn new(name: String, span: Span) -> Self {
        Self { name, span, extent: None, dimensions: Vec::new(), fits: Vec::new() }
    }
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

/// A Rust expression that is evaluated once, on entry.
pub struct Scalar {
    pub source: TokenStream,
    pub ty: Type,
    /// How many statements of the prelude come before it.
    pub after: usize,
}

/// A Rust expression that the compiler cannot see into.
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
pub enum Name {
    Bound { name: Ident, number: usize },
    Used { name: Ident, number: usize },
    Block(Vec<Name>),
}

/// The type of a cast or an annotation, and what the parser took it for.
pub struct Annotation {
    pub written: TokenStream,
    pub ty: Type,
}

impl Kernel {
    /// The operands and the target, in the order of the signature.
    pub fn parameters(&self) -> impl Iterator<Item = (TensorId, &Tensor)> {
        self.tensors.iter().filter(|(_, tensor)| tensor.is_parameter())
    }

    /// Every level is of one kind.
    pub fn add_temporary(&mut self, name: String, kind: LevelKind, rank: usize, element: Type) -> TensorId {
        let format = Format::uniform(Container::Tensor, kind, rank);
        self.tensors.add(Tensor { name, role: Role::Temporary, format, element })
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
        subscript.whole().filter(|&index| self.indices[index].extent.is_none())
    }

    /// The index at each level of an access, if each spans its dimension.
    pub fn level_indices(&self, access: AccessId) -> Option<Vec<IndexId>> {
        self.level_subscripts(access).iter().map(|subscript| self.spanning(subscript)).collect()
    }

    /// How many levels of an access, from the top, have all their indices among `bound`.
    pub fn levels_reached(&self, access: AccessId, bound: IndexSet) -> usize {
        self.level_subscripts(access).iter().take_while(|subscript| bound.covers(subscript.indices())).count()
    }

    pub fn path(&self, access: AccessId, level: usize) -> Path {
        let Access { tensor, condition, .. } = *self.exprs.access(access);
        Path { tensor, subscripts: self.level_subscripts(access)[..=level].to_vec(), condition }
    }

    /// The outermost level whose subscript has `index`. Only that one can tell a loop where to go.
    pub fn first_level(&self, access: AccessId, index: IndexId) -> Option<usize> {
        self.level_subscripts(access).iter().position(|subscript| subscript.indices().has(index))
    }

    /// Whether some parameter is at least as large as the index's range.
    pub fn has_dense_range(&self, index: IndexId) -> bool {
        self.indices[index]
            .dimensions
            .iter()
            .any(|&(tensor, dimension)| self.tensors[tensor].format.is_dense_in(dimension))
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

    pub fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Hidden(id) => self.hidden[id].as_ref().map_or("_".to_owned(), |name| name.to_string()),
            Type::Wide(id) => format!("{}::Accumulator", self.type_name(Type::Hidden(id))),
            Type::Double(id) => format!("{}::Double", self.type_name(Type::Wide(id))),
            known => known.name().to_owned(),
        }
    }
}
