//! From a function's tokens to a [`Kernel`] and its typed [`Terms`].
//!
//! Everything that only restates something else ends here. An `Option` becomes a pair of terms, its
//! `is_some` and its value; `match` becomes a chain of `if`s; `?` becomes a condition on the
//! closure's result; `let` becomes sharing; `y += e` becomes `y + e`.

mod accesses;
mod annotations;
mod assignments;
mod backward;
mod body;
mod branches;
mod building;
mod constants;
mod control;
mod device;
mod distributed;
mod effects;
mod expressions;
pub(crate) mod formats;
mod inference;
mod locals;
mod mentions;
mod opaque;
mod opening;
mod operators;
mod optionals;
mod options;
mod patterns;
mod program;
mod reductions;
mod scope;
mod signature;
mod subscripts;
mod terms;
mod top;
mod typing;

use crate::budget::Exhausted;
use crate::diagnostic::{Result, at, error, too_complex};
use crate::expr::{Constant, Op, Subscript, Type};
use crate::ids::{ScalarId, Table, TensorId, TermId, TypeVar};
use crate::kernel::{Backend, Bound, Kernel, Place, Statement};
pub use backward::{Backward, Parameter, Seed};
pub use constants::element_constant;
pub use formats::element_type;
use inference::Inference;
pub use mentions::{bound_names, mentions};
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use scope::{Binding, Host, Scope};
pub use signature::MOST_RESULTS;
pub use terms::{Assigned, Body, Carried, Gathered, ReduceKind, ReduceTerm, Term, TermKind, Terms, Top};
pub use typing::Supplied;

/// What is known of a kernel besides its tokens.
#[derive(Clone, Copy, Default)]
pub struct Given<'a> {
    /// Unless an option names another.
    pub backend: Backend,
    /// Empty, unless rustc has been asked.
    pub types: &'a Supplied,
    /// Whether nothing may be [presumed](crate::expr::Presumptions) of a type that may be the user's own.
    pub is_wary: bool,
}

pub struct Parsed {
    pub kernel: Kernel,
    pub terms: Terms,
    /// For a gradient, whose statements are so far those of the kernel itself.
    pub backward: Option<Backward>,
}

/// `options` is what stands between the attribute's parentheses.
pub fn parse(options: TokenStream, function: &syn::ItemFn, given: Given<'_>) -> Result<Parsed> {
    let mut parser = Parser { name_span: Some(function.sig.ident.span()), ..Parser::default() };
    parser.kernel.options.backend = given.backend;
    parser.kernel.exprs.presumptions.is_wary = given.is_wary;
    let settings = options::parse(options, &mut parser.kernel.options)?;
    let extent =
        |(index, value)| Extent { is_early: opening::is_disturbed(&value, function), index, value, scalar: None };
    parser.extents = settings.extents.into_iter().map(extent).collect();
    let results = parser.signature(&function.sig, settings.returns.as_ref())?;
    let parsed = match &settings.backward {
        Some(names) => parser.backward(function, names, &results).map(Some),
        None => parser.program(function, &results).map(|()| None),
    };
    // A subscript that was too much work to read may have been taken for a mistake.
    parser.check_budget()?;
    let backward = parsed?;
    parser.check_device_is_known(&function.sig.ident)?;
    parser.check_distributed()?;
    for ty in parser.kernel.aliases.iter().filter(|ty| inference::WIDE_INTEGERS.contains(&&*ty.to_string())) {
        parser.needs_rust(ty, "integers of 128 bits exist", "use `i64` or `u64`")?;
    }
    parser.size_indices()?;
    parser.supply(given.types);
    let (kernel, terms) = parser.finish()?;
    if kernel.options.backend == Backend::Spirv {
        device::check(&kernel, &terms)?;
    }
    Ok(Parsed { kernel, terms, backward })
}

/// What an expression gives.
#[derive(Clone)]
enum Value {
    Plain(TermId),
    Optional { some: TermId, value: TermId },
    Tuple(Vec<Value>),
}

impl Value {
    fn size(&self) -> usize {
        if let Self::Tuple(parts) = self { 1 + parts.iter().map(Self::size).sum::<usize>() } else { 1 }
    }
}

/// What the `extent` option gives the indices of one name.
struct Extent {
    index: syn::Ident,
    value: syn::Expr,
    /// Whether it has to be evaluated before the function's first statement.
    is_early: bool,
    /// Once an index has it.
    scalar: Option<ScalarId>,
}

#[derive(Default)]
struct Parser {
    kernel: Kernel,
    /// Where the function is named, which is what an error about the whole kernel points at.
    name_span: Option<Span>,
    terms: Table<TermId, Term<TypeVar>>,
    types: Inference,
    /// The element type of each tensor, and the types of each scalar and call, until they are known.
    elements: Table<TensorId, TypeVar>,
    scalar_types: Table<ScalarId, TypeVar>,
    /// The spelling of each tensor that has one, and whether that is on a device.
    places: Vec<(TokenStream, bool)>,
    /// The spelling of each tensor that is distributed.
    distributed: Vec<(TokenStream, TensorId)>,
    /// In a gradient, the parameters that it is taken by.
    differentiated: Vec<syn::Ident>,
    /// Where its first `for` is.
    first_loop: Option<Span>,
    extents: Vec<Extent>,
    scope: Scope,
    /// Each of the kernel's bounds, with the subscripts that it was first written in.
    bounds: Vec<(Bound, syn::Expr)>,
    /// Subscripts of dense tensors with strides. They are gathers, but may give an index its range.
    strided: Vec<(Bound, syn::Expr)>,
    /// The types of casts and annotations, as they are written and as they are taken.
    annotations: Vec<(TokenStream, TypeVar)>,
    /// The types of the values that are used in subscripts.
    subscript_types: Vec<TypeVar>,
    /// False where a `?` has left the innermost closure; `None` until there is one.
    alive: Option<TermId>,
    /// Whether this point is in a branch that may not be taken.
    conditional: bool,
    /// Whether this point is in the first two arguments of `reduce`.
    in_step: bool,
    block: Block,
    /// Whether the function has more than one statement that the loops run.
    is_program: bool,
    /// Whether one of those has written to a target, so that plain Rust would see values that are out of date.
    has_written: bool,
    /// What the present action has read of the targets.
    target_reads: Vec<TargetRead>,
    /// The place that it writes, once that is known.
    written: Option<Place>,
    /// Its subscripts that depend on variables.
    late_bounds: Vec<Bound>,
    /// Inside an `if` or a `for`.
    fixed: Option<Fixed>,
}

/// The subscripts with one value that stand inside an `if` or a `for`. As variables, they are checked only where they are
/// reached.
#[derive(Default)]
struct Fixed {
    variables: Vec<(Subscript, ScalarId)>,
    /// These set them, before the outermost such statement.
    statements: Vec<Statement<Assigned>>,
}

/// The innermost list of statements.
#[derive(Default)]
struct Block {
    statements: Vec<Statement<Assigned>>,
    /// The variables of the loops around it.
    counters: Vec<TermId>,
    /// The places that the `if`s around it have found to be stored.
    stored: Vec<Place>,
}

struct TargetRead {
    tensor: TensorId,
    /// `None` for a gather.
    place: Option<Place>,
    written: syn::Expr,
}

impl Parser {
    fn term(&mut self, kind: TermKind, ty: TypeVar, span: Span) -> TermId {
        self.kernel.exprs.budget.spend(64);
        self.terms.add(Term { kind, ty, span })
    }

    /// Each use of a tuple copies it, so a tuple of tuples can double with every `let`.
    fn tuple(&self, parts: Vec<Value>) -> Result<Value> {
        self.kernel.exprs.budget.spend(64 * parts.iter().map(Value::size).sum::<usize>());
        self.check_budget().map(|()| Value::Tuple(parts))
    }

    fn check_budget(&self) -> Result<()> {
        let name = at(self.name_span.unwrap_or_else(Span::call_site));
        self.kernel.exprs.budget.check().map_err(|Exhausted| too_complex(name))
    }

    fn typed(&mut self, kind: TermKind, ty: Type, span: Span) -> TermId {
        let ty = self.types.known(ty);
        self.term(kind, ty, span)
    }

    fn truth(&mut self, value: bool, span: Span) -> TermId {
        self.typed(TermKind::Literal(Constant::Bool(value)), Type::Bool, span)
    }

    fn logic(&mut self, op: Op, operands: &[TermId]) -> TermId {
        self.typed(TermKind::Apply(op, operands.to_vec()), Type::Bool, self.terms[operands[0]].span)
    }

    /// Runs `parse`, then forgets the names that it bound.
    fn scoped<R>(&mut self, parse: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let outside = self.scope.enter();
        let result = parse(self);
        self.scope.leave(outside);
        result
    }

    /// Refuses what only the Rust back end has, if this is another.
    fn needs_rust(&self, tokens: impl ToTokens, what: &str, help: &str) -> Result<()> {
        let other = match self.kernel.options.backend {
            Backend::Rust => return Ok(()),
            Backend::Llvm => "LLVM",
            Backend::Spirv => "a GPU",
        };
        Err(error(tokens, format!("{what} only in the Rust back end, and this kernel is for {other}"), help))
    }
}

/// Looks through parentheses, and through the invisible ones that `macro_rules!` adds.
pub fn peel(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        expr = match expr {
            syn::Expr::Paren(inner) => &inner.expr,
            syn::Expr::Group(inner) => &inner.expr,
            _ => return expr,
        }
    }
}

/// The name, if the expression is only that.
pub fn name_of(expr: &syn::Expr) -> Option<&syn::Ident> {
    match peel(expr) {
        syn::Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}
