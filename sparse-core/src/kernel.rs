//! What every stage knows about a kernel: its tensors, indices, scalars, calls and options.

use crate::expr::{Arena, Type};
use crate::ids::{AccessId, CallId, HiddenId, IndexId, ScalarId, Table, TensorId};
use proc_macro2::{Ident, Span, TokenStream};

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    pub options: Options,
    /// Whether the function returns `Result`.
    pub fallible: bool,
    /// Ordinary Rust that runs once, before the loops.
    pub prelude: Vec<syn::Stmt>,
    pub tensors: Table<TensorId, Tensor>,
    pub indices: Table<IndexId, Index>,
    pub scalars: Table<ScalarId, Scalar>,
    pub calls: Table<CallId, Call>,
    /// The spelling, if there is one, of each type that only rustc knows.
    pub hidden: Table<HiddenId, Option<TokenStream>>,
    /// The result or the target. A scalar result has none.
    pub output: Option<TensorId>,
    /// The closure's parameters.
    pub output_indices: Vec<IndexId>,
    pub exprs: Arena,
}

#[derive(Default)]
pub struct Options {
    pub drop_zeros: bool,
    pub allow_dense: bool,
    pub strict: bool,
    pub serial: bool,
    pub explain: bool,
    pub runtime: Option<syn::Path>,
}

pub struct Tensor {
    pub name: String,
    pub role: Role,
    pub format: Format,
    pub element: Type,
}

#[derive(Clone, PartialEq)]
pub enum Role {
    Operand(Ident),
    Target(Ident),
    Result,
    /// `i == j`, which is stored wherever its two subscripts are equal.
    Diagonal,
    /// Holds a reduction or a reordered copy for a while.
    Temporary,
}

#[derive(Clone)]
pub struct Format {
    pub container: Container,
    /// Outermost first.
    pub levels: Vec<Level>,
    /// The type of positions and coordinates, as the user spelled it.
    pub index_type: TokenStream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Tensor,
    Filled,
    Slice,
    Vec,
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    pub kind: LevelKind,
    pub dimension: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LevelKind {
    Dense,
    Compressed,
}

impl Level {
    /// Whether a loop must step through the level's coordinates, from its parent, to find one.
    /// Otherwise a coordinate is located by arithmetic, whenever it is known.
    pub fn is_iterated(self) -> bool {
        self.kind == LevelKind::Compressed
    }
}

impl Format {
    /// A format of `rank` levels of one kind, in the order of the dimensions.
    pub fn uniform(container: Container, kind: LevelKind, rank: usize) -> Self {
        let levels = (0..rank).map(|dimension| Level { kind, dimension }).collect();
        Self { container, levels, index_type: quote::quote!(usize) }
    }

    pub fn rank(&self) -> usize {
        self.levels.len()
    }

    pub fn is_sparse(&self) -> bool {
        self.levels.iter().any(|level| level.is_iterated())
    }

    /// Reorders subscripts from dimensions to levels.
    pub fn in_level_order(&self, subscripts: &[IndexId]) -> Vec<IndexId> {
        self.levels.iter().map(|level| subscripts[level.dimension]).collect()
    }
}

#[derive(Clone)]
pub struct Index {
    pub name: String,
    pub span: Span,
    /// The range that the `extent` option gave it.
    pub extent: Option<ScalarId>,
    /// The dimensions of parameters that it subscripts. Without `extent`, the first sizes it.
    pub dimensions: Vec<(TensorId, usize)>,
}

/// A Rust expression that is evaluated once, on entry.
pub struct Scalar {
    pub source: TokenStream,
    pub ty: Type,
}

/// A Rust expression that the compiler cannot see into.
pub struct Call {
    pub name: String,
    /// The names by which `source` refers to its arguments.
    pub parameters: Vec<(Ident, Type)>,
    pub source: TokenStream,
    pub ty: Type,
}

impl Kernel {
    pub fn format_of(&self, access: AccessId) -> &Format {
        &self.tensors[self.exprs.access(access).tensor].format
    }

    /// The index at each level of an access, outermost first.
    pub fn level_indices(&self, access: AccessId) -> Vec<IndexId> {
        self.format_of(access).in_level_order(&self.exprs.access(access).subscripts)
    }

    pub fn is_diagonal(&self, access: AccessId) -> bool {
        self.tensors[self.exprs.access(access).tensor].role == Role::Diagonal
    }

    /// Whether the access has to step through coordinates to find those of `index`.
    pub fn iterates(&self, access: AccessId, index: IndexId) -> bool {
        let levels = self.format_of(access).levels.iter();
        levels.zip(self.level_indices(access)).any(|(level, own)| own == index && level.is_iterated())
    }

    /// The names of some indices, as in `i, j`.
    pub fn names(&self, indices: &[IndexId]) -> String {
        Vec::from_iter(indices.iter().map(|&index| self.indices[index].name.as_str())).join(", ")
    }

    pub fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Hidden(id) => self.hidden[id].as_ref().map_or("_".to_owned(), |name| name.to_string()),
            Type::Wide(id) => format!("{}::Accumulator", self.type_name(Type::Hidden(id))),
            known => known.name().to_owned(),
        }
    }
}
