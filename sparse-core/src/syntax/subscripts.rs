//! Finds the affine form of a subscript such as `2 * i + k - 1`. Once all subscripts have been read, they give every
//! index its range.

use super::effects::check_exits;
use super::opaque::Reading;
use super::{Assigned, Binding, Body, Parser, TermKind, Value, name_of, peel};
use crate::diagnostic::{Result, at, error, spelled};
use crate::expr::{Constant, Op, Shift, Stride, Subscript, Type};
use crate::format::Container;
use crate::ids::{IndexSet, ScalarId, TermId};
use crate::kernel::{Assignee, Bound, Head, Index, Kernel, Statement};
use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{BinOp, Expr, Lit, UnOp, ext::IdentExt, spanned::Spanned};

impl Parser {
    /// `None` if the subscript is not affine, and so has to be computed and checked as a gather.
    pub(super) fn affine(&mut self, expr: &Expr) -> Result<Option<Subscript>> {
        let form = self.affine_form(expr)?;
        let has_one_value = |it: &&Subscript| it.is_shift() && !self.kernel.has_variable(it);
        let Some((subscript, fixed)) = form.as_ref().filter(has_one_value).zip(self.fixed.as_ref()) else {
            return Ok(form);
        };
        let known = fixed.variables.iter().find(|(other, _)| other == subscript).map(|&(_, variable)| variable);
        let variable = known.unwrap_or_else(|| self.fixed_variable(subscript, expr));
        Ok(Some(Shift { scalars: vec![(variable, 1)], constant: 0 }.into()))
    }

    fn fixed_variable(&mut self, subscript: &Subscript, written: &Expr) -> ScalarId {
        let mut term = |kind: TermKind| self.typed(kind, Type::I128, written.span());
        let mut value = term(TermKind::Literal(Constant::Int(subscript.shift.constant)));
        for &(scalar, factor) in &subscript.shift.scalars {
            let factors = [TermKind::Scalar(scalar), TermKind::Literal(Constant::Int(factor))].map(&mut term);
            let product = term(TermKind::Apply(Op::Mul, factors.into()));
            value = term(TermKind::Apply(Op::Add, vec![value, product]));
        }
        // A negative subscript becomes a huge one, which is out of bounds too.
        let value = self.typed(TermKind::Apply(Op::Cast, vec![value]), Type::Usize, written.span());
        let variable = self.new_variable(value, written.to_token_stream());
        let head =
            Head { assignee: Assignee::Variable(variable), indices: Vec::new(), bounds: Vec::new(), is_in_loop: false };
        let fixed = self.fixed.as_mut().expect("this is inside an `if` or a `for`");
        fixed.statements.push(Statement::Action(head, Assigned::of(Body { value, some: None })));
        fixed.variables.push((subscript.clone(), variable));
        variable
    }

    fn affine_form(&mut self, expr: &Expr) -> Result<Option<Subscript>> {
        let (op, x, y) = match peel(expr) {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => {
                (Op::Add, Some(Subscript::default()), constant(number.base10_digits()))
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
                (Op::Sub, Some(Subscript::default()), self.affine_form(&unary.expr)?)
            }
            Expr::Binary(sum) if matches!(sum.op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_)) => {
                let op = match sum.op {
                    BinOp::Add(_) => Op::Add,
                    BinOp::Sub(_) => Op::Sub,
                    _ => Op::Mul,
                };
                (op, self.affine_form(&sum.left)?, self.affine_form(&sum.right)?)
            }
            other => return self.affine_leaf(other),
        };
        match x.zip(y).map(|(x, y)| combined(&self.kernel, op, &x, &y)) {
            Some(Some(Some(subscript))) => Ok(Some(subscript)),
            Some(Some(None)) => {
                let help =
                    format!("keep factors below {}, and pass a large shift as a parameter", Subscript::LARGEST_FACTOR);
                Err(error(expr, "the numbers in this subscript are too large", help))
            }
            _ => self.as_shift(expr),
        }
    }

    fn affine_leaf(&mut self, expr: &Expr) -> Result<Option<Subscript>> {
        let computed = |parser: &mut Self, name| match parser.scope.lookup(name)? {
            Binding::Index(_) | Binding::Value(_) => parser.scope.resolve(name),
            other => Some(other.clone()),
        };
        Ok(match name_of(expr).map(|name| (name, computed(self, name))) {
            Some((_, Some(Binding::Index(index)))) => Some(index.into()),
            Some((_, Some(Binding::Value(Value::Plain(term))))) => {
                self.subscript_types.push(self.terms[term].ty);
                self.affine_term(term)
            }
            // An upper-case name would be a constant.
            Some((name, None)) if !name.to_string().starts_with(char::is_uppercase) => {
                let help = format!("add it to the closure's parameters, or reduce over it: `sum(|{name}| ..)`");
                return Err(error(name, format!("unknown index `{name}`"), help));
            }
            _ if matches!(expr, Expr::Lit(_) | Expr::Range(_)) => {
                return Err(error(
                    expr,
                    format!("`{}` is not a subscript", spelled(expr)),
                    "use an index, or a whole number",
                ));
            }
            _ => self.as_shift(expr)?,
        })
    }

    /// The subscript, if it has one value for the whole kernel.
    fn as_shift(&mut self, expr: &Expr) -> Result<Option<Subscript>> {
        if self.uses_kernel(expr) || self.is_fresh(expr) {
            return Ok(None);
        }
        check_exits(expr)?;
        self.check_hidden_values(expr);
        Ok(Some(self.shift(expr.to_token_stream(), self.kernel.prelude.len())))
    }

    /// The subscript that a `let` gave a name to.
    fn affine_term(&mut self, term: TermId) -> Option<Subscript> {
        self.kernel.exprs.budget.spend(16);
        self.kernel.exprs.budget.check().ok()?;
        // Narrower arithmetic wraps sooner than a subscript's would.
        if self.types.peek(self.terms[term].ty).is_some_and(|ty| ty != Type::Usize) {
            return None;
        }
        match self.terms[term].kind.clone() {
            TermKind::Index(index) => Some(index.into()),
            TermKind::Number(digits) => constant(&digits),
            TermKind::Scalar(variable) if self.kernel.scalars[variable].is_variable => {
                Some(Shift { scalars: vec![(variable, 1)], constant: 0 }.into())
            }
            TermKind::Scalar(scalar) => {
                let scalar = &self.kernel.scalars[scalar];
                Some(self.shift(scalar.source.clone(), scalar.after))
            }
            TermKind::Apply(op @ (Op::Add | Op::Sub | Op::Mul), sides) => {
                let [x, y] = [self.affine_term(sides[0])?, self.affine_term(sides[1])?];
                combined(&self.kernel, op, &x, &y)?
            }
            _ => None,
        }
    }

    /// A Rust expression of any integer type, which is read once and then treated as exact.
    fn shift(&mut self, source: TokenStream, after: usize) -> Subscript {
        let scalar = self.existing_scalar(&source, Reading::Exact, after).unwrap_or_else(|| {
            let ty = self.types.known(Type::I128);
            self.new_scalar(source, ty)
        });
        self.kernel.scalars[scalar].after = after;
        Shift { scalars: vec![(scalar, 1)], constant: 0 }.into()
    }

    /// Gives a range to each index that is never a whole subscript, and checks that every index has one.
    ///
    /// Such an index takes the longest range that keeps its subscripts in bounds. In `|i| sum(|k| x[i + k] * w[k])`,
    /// `w` sizes `k`, and then `i + k` has to fit in `x`. Sizing one index may let another be sized, so this repeats.
    pub(super) fn size_indices(&mut self) -> Result<()> {
        let kernel = &mut self.kernel;
        let is_unused = |name: &&syn::Ident| kernel.indices.iter().all(|(_, index)| name.unraw() != index.name);
        if let Some(name) = self.extents.iter().map(|extent| &extent.index).find(is_unused) {
            return Err(error(name, format!("no index is called `{name}`"), "name a parameter of one of the closures"));
        }
        let is_sized = |index: &Index| index.extent.is_some() || !index.dimensions.is_empty() || !index.fits.is_empty();
        loop {
            let sized =
                IndexSet::of(&Vec::from_iter(kernel.indices.ids().filter(|&index| is_sized(&kernel.indices[index]))));
            let fitting = |bound: &Bound| {
                let mut open = bound.subscript.indices().without(sized).iter();
                let index = open.next().filter(|_| open.next().is_none() && !bound.is_padded)?;
                Some((index, bound.clone()))
            };
            let fits = Vec::from_iter(self.bounds.iter().chain(&self.strided).filter_map(|(bound, _)| fitting(bound)));
            if fits.is_empty() {
                break;
            }
            fits.into_iter().for_each(|(index, bound)| kernel.indices[index].fits.push(bound));
        }
        if let Some((_, Index { name, span, .. })) = kernel.indices.iter().find(|(_, index)| !is_sized(index)) {
            let mut help = format!("use it as a whole subscript, or add the option `extent({name} = ..)`");
            if kernel.calls.iter().any(|(_, call)| call.fresh_along.is_some()) {
                help += "; a call with no arguments shifts a subscript only if a `let` before the closure names it";
            }
            if kernel.indices.iter().filter(|(_, index)| index.name == *name).count() > 1 {
                help += "; another index has the same name, and may hide it";
            }
            return Err(error(at(*span), format!("nothing gives the index `{name}` a range"), help));
        }
        for (id, index) in kernel.indices.iter() {
            if let Some(whole) = index.fits.iter().find(|bound| starts_below_zero(&bound.subscript.without(id))) {
                let mut all = self.bounds.iter().chain(&self.strided);
                let (_, written) = all.find(|(bound, _)| bound == whole).expect("every bound is written");
                return Err(below_zero(kernel, index, whole, written));
            }
        }
        match kernel.indices.iter().last().filter(|_| kernel.size() > Kernel::LARGEST) {
            Some((_, last)) => {
                Err(error(at(last.span), "this kernel has too many indices and tensors", "split it in two"))
            }
            None => Ok(()),
        }
    }
}

/// Whether a subscript is negative when the index being sized is 0, as `i - 1` and `i - k` are. `rest` is the subscript
/// without that index. Each other index is taken to reach 1, and a shift by a scalar is left to run time.
fn starts_below_zero(rest: &Subscript) -> bool {
    let steepest_fall = rest.terms.iter().map(|&(_, coefficient)| coefficient).fold(0, i128::min);
    rest.shift.scalars.is_empty() && rest.shift.constant + steepest_fall < 0
}

fn below_zero(kernel: &Kernel, index: &Index, bound: &Bound, written: &Expr) -> syn::Error {
    let Index { name, .. } = index;
    let tensor = &kernel.tensors[bound.tensor];
    let operand = &tensor.name;
    let size = match tensor.format.container {
        Container::Slice | Container::Vec => format!("{operand}.len()"),
        _ => format!("{operand}.shape()[{}]", bound.dimension),
    };
    let subscripts = spaced(written);
    let message = format!("this subscript is below zero when `{name}` is 0, so no range of `{name}` fits it");
    let help = format!(
        "pad with `{operand}.get({subscripts}).unwrap_or(..)` and the option `extent({name} = {size})`, \
         or shift the subscript so that it starts at zero"
    );
    error(written, message, help)
}

fn spaced(subscripts: &Expr) -> String {
    subscripts.to_token_stream().to_string().replace(" ,", ",")
}

/// A number that is out of range becomes the largest `i128`, which no subscript takes.
fn constant(digits: &str) -> Option<Subscript> {
    let is_whole = digits.trim_start_matches('-').bytes().all(|digit| digit.is_ascii_digit());
    is_whole.then(|| Shift { scalars: Vec::new(), constant: digits.parse().unwrap_or(i128::MAX) }.into())
}

/// `None` if the result is not affine, and `Some(None)` if its numbers are too large.
fn combined(kernel: &Kernel, op: Op, x: &Subscript, y: &Subscript) -> Option<Option<Subscript>> {
    let none = &Subscript::default();
    let strided = |stride: &Subscript, index: &Subscript| {
        let stride = stride.scalar().filter(|&scalar| !kernel.scalars[scalar].is_variable)?;
        Some(Subscript::strided(index.whole()?, Stride::Scalar(stride)))
    };
    let (start, factor, term) = match (op, x.constant(), y.constant()) {
        (Op::Add, ..) => (x, 1, y),
        (Op::Sub, ..) => (x, -1, y),
        (_, Some(factor), _) => (none, factor, y),
        (_, _, Some(factor)) => (none, factor, x),
        _ => return strided(x, y).or(strided(y, x)).map(Some),
    };
    start.may_add(factor, term).then(|| start.plus(factor, term))
}
