//! What a piece of the user's own Rust may do besides giving a value: give another each time, or leave its function.

use super::operators::operator;
use super::{Binding, Parser, formats, name_of, peel};
use crate::diagnostic::{Result, error};
use crate::expr::Notation;
use syn::Expr;
use syn::visit::{self, Visit};

/// Functions with no arguments that `std` and `num_traits` give as constants.
const CONSTANTS: [&str; 13] = [
    "default",
    "epsilon",
    "i",
    "infinity",
    "max_value",
    "min_positive_value",
    "min_value",
    "nan",
    "neg_infinity",
    "neg_zero",
    "one",
    "size_of",
    "zero",
];

/// Methods with no arguments that `std` gives to read or convert a number, a collection or an `Option`.
const READERS: [&str; 28] = [
    "acos",
    "asin",
    "atan",
    "cbrt",
    "clone",
    "cloned",
    "copied",
    "cosh",
    "exp2",
    "fract",
    "into",
    "is_empty",
    "is_none",
    "is_some",
    "iter",
    "len",
    "log10",
    "log2",
    "nnz",
    "product",
    "recip",
    "shape",
    "sinh",
    "sum",
    "to_f32",
    "to_f64",
    "to_radians",
    "unwrap",
];

impl Parser {
    /// Whether it holds a call with no arguments, such as `random()` or `rng.next()`, and so may differ each time.
    ///
    /// The lists above only save time: a call that is missing from them is made more often than it need be.
    pub(super) fn is_fresh(&self, source: &Expr) -> bool {
        let mut search = Freshness { parser: self, is_fresh: false };
        search.visit_expr(source);
        // The parts of `reduce` may run any number of times, so they have to be functions.
        search.is_fresh && !self.in_step
    }

    /// Whether a method could change something through this receiver. Tensors and elements have no state.
    fn may_have_state(&self, receiver: &Expr) -> bool {
        match peel(receiver) {
            Expr::Lit(_) | Expr::Binary(_) | Expr::Cast(_) | Expr::Verbatim(_) => false,
            Expr::MethodCall(call) => self.may_have_state(&call.receiver),
            Expr::Index(place) => self.may_have_state(&place.expr),
            other => match name_of(other).and_then(|name| self.scope.lookup(name)) {
                Some(Binding::Host(host)) => host.ty.as_deref().and_then(formats::element_type).is_none(),
                Some(_) => false,
                None => true,
            },
        }
    }
}

struct Freshness<'a> {
    parser: &'a Parser,
    is_fresh: bool,
}

impl Visit<'_> for Freshness<'_> {
    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        let is_constant = match peel(&call.func) {
            Expr::Path(function) => function.path.segments.last().is_some_and(|last| {
                let name = last.ident.to_string();
                CONSTANTS.contains(&name.as_str()) || name.starts_with(char::is_uppercase)
            }),
            _ => false,
        };
        self.is_fresh |= call.args.is_empty() && !is_constant;
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        let name = call.method.to_string();
        let only_reads = READERS.contains(&name.as_str()) || operator(Notation::Method, &name).is_some();
        self.is_fresh |= call.args.is_empty() && !only_reads && self.parser.may_have_state(&call.receiver);
        visit::visit_expr_method_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        // It could expand to any call.
        self.is_fresh |= !call.path.is_ident("cfg");
    }
}

/// Whether it only names a variable, a constant or a part of one, so that reading it can neither fail nor call.
pub fn is_place(source: &Expr) -> bool {
    match peel(source) {
        Expr::Path(_) => true,
        Expr::Field(field) => is_place(&field.base),
        Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)) && is_place(&unary.expr),
        _ => false,
    }
}

/// The expansion moves the user's Rust out of the kernel's closure, so there a `return` or a `?` would leave another.
pub fn check_exits(source: &Expr) -> Result<()> {
    struct Exits(Result<()>);
    impl Visit<'_> for Exits {
        fn visit_expr(&mut self, expr: &Expr) {
            let help = "compute this in a `let` before the closure";
            match expr {
                Expr::Closure(_) | Expr::Async(_) => {}
                Expr::Return(exit) => {
                    self.0 = Err(error(exit.return_token, "a kernel cannot `return` from here", help))
                }
                Expr::Try(exit) => {
                    self.0 =
                        Err(error(exit.question_token, "in a kernel, `?` takes only the kernel's `Option`s", help));
                }
                _ => visit::visit_expr(self, expr),
            }
        }

        fn visit_item(&mut self, _: &syn::Item) {}
    }
    let mut exits = Exits(Ok(()));
    exits.visit_expr(source);
    exits.0
}
