//! Finds the names in Rust that the parser does not take apart, to tell whether that needs anything from the kernel.
//!
//! The search is by tokens, so it sees into macros. It may find a name that is not a use, which at worst refuses a kernel.

use super::reductions::is_reduction;
use super::{Binding, Parser, peel};
use crate::format::Container;
use crate::kernel::{Backend, Role};
use proc_macro2::{Delimiter, Ident, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Expr, Pat};

/// A name that could be a variable. Fields, methods and the later parts of a path are not.
pub struct Mention {
    pub name: Ident,
    /// The next two tokens, if there are that many.
    after: Vec<TokenTree>,
}

impl Mention {
    /// Whether `[..]` or `.get` follows it.
    pub fn is_subscripted(&self) -> bool {
        match &self.after[..] {
            [TokenTree::Punct(_), TokenTree::Ident(method)] => method == "get",
            [TokenTree::Group(group), ..] => group.delimiter() == Delimiter::Bracket,
            _ => false,
        }
    }

    /// The names in the `[..]` that follows it, if one does.
    pub fn in_brackets(&self) -> Vec<Self> {
        match self.after.first() {
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Bracket => mentions(group.stream()),
            _ => Vec::new(),
        }
    }

    /// Whether a method follows it that gives what no kernel changes.
    pub fn asks_shape(&self) -> bool {
        let is_shape =
            |method: &Ident| ["dim", "is_empty", "len", "ncols", "nrows", "shape"].iter().any(|name| method == name);
        matches!(&self.after[..], [TokenTree::Punct(_), TokenTree::Ident(method)] if is_shape(method))
    }

    /// The same, or one that asks only where its entries are.
    pub fn asks_pattern(&self) -> bool {
        let is_pattern =
            |method: &Ident| ["coordinates", "nnz", "positions", "split"].iter().any(|name| method == name);
        self.asks_shape()
            || matches!(&self.after[..], [TokenTree::Punct(_), TokenTree::Ident(method)] if is_pattern(method))
    }

    /// Whether no field, method or subscript follows it.
    pub fn is_bare(&self) -> bool {
        match self.after.first() {
            Some(TokenTree::Punct(mark)) => mark.as_char() != '.',
            Some(TokenTree::Group(group)) => group.delimiter() != Delimiter::Bracket,
            _ => true,
        }
    }
}

impl Parser {
    /// Whether the tokens use an index, a value of the kernel's, an element or a reduction.
    pub(super) fn uses_kernel(&self, source: impl ToTokens) -> bool {
        mentions(source).iter().any(|mention| match (self.scope.lookup(&mention.name), &mention.after[..]) {
            (Some(Binding::Index(_)), _) => true,
            (Some(Binding::Tensor(_)), [TokenTree::Punct(_), TokenTree::Ident(method)]) if method == "get" => true,
            _ => self.subscripts_sparse(mention) || self.is_computed(mention),
        })
    }

    /// Plain Rust cannot index a sparse tensor.
    pub(super) fn subscripts_sparse(&self, mention: &Mention) -> bool {
        let (Some(&Binding::Tensor(tensor)), [TokenTree::Group(group), ..]) =
            (self.scope.lookup(&mention.name), &mention.after[..])
        else {
            return false;
        };
        let container = self.kernel.tensors[tensor].format.container;
        group.delimiter() == Delimiter::Bracket
            && !matches!(container, Container::Slice | Container::Vec | Container::Array)
    }

    /// Whether an expression outside every closure holds a reduction or a name for one, or reads what the loops write.
    pub(super) fn needs_loops(&self, source: &Expr) -> bool {
        mentions(source).iter().any(|mention| self.is_computed(mention))
    }

    fn is_computed(&self, mention: &Mention) -> bool {
        match (self.scope.lookup(&mention.name), &mention.after[..]) {
            (Some(Binding::Value(_)), _) => true,
            // Plain Rust cannot index a tensor on a device.
            (Some(Binding::Tensor(_)), [TokenTree::Group(group), ..])
                if group.delimiter() == Delimiter::Bracket && self.kernel.options.backend == Backend::Spirv =>
            {
                true
            }
            (Some(&Binding::Tensor(tensor)), _) => match self.kernel.tensors[tensor].role {
                Role::Target(_) => self.has_written && !mention.asks_shape(),
                ref other => *other == Role::Result,
            },
            (_, [TokenTree::Group(arguments), ..]) if arguments.delimiter() == Delimiter::Parenthesis => {
                let ends_in_closure =
                    |call: syn::ExprCall| matches!(call.args.last().map(peel), Some(Expr::Closure(_)));
                self.is_reduction(&mention.name) && syn::parse2(quote!(f #arguments)).is_ok_and(ends_in_closure)
            }
            _ => false,
        }
    }

    /// Whether a call to this name, with a closure last, is a reduction and not the user's own function.
    pub(super) fn is_reduction(&self, name: &Ident) -> bool {
        is_reduction(name) && !matches!(self.scope.lookup(name), Some(Binding::Host(host)) if host.may_be_called)
    }

    /// Plain Rust cannot see the kernel's values, so it would pass over one to an older binding of the same name.
    pub(super) fn check_hidden_values(&mut self, source: impl ToTokens) {
        for Mention { name, .. } in mentions(source) {
            if self.scope.has_value_called(&name) {
                self.scope.resolve(&name);
            }
        }
    }
}

pub fn mentions(source: impl ToTokens) -> Vec<Mention> {
    let mut found = Vec::new();
    search(source.into_token_stream(), Within::Code, &mut found);
    found
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Code,
    /// Where a string may be a format, and name variables.
    Macro,
}

fn search(tokens: TokenStream, within: Within, found: &mut Vec<Mention>) {
    let tokens = Vec::from_iter(tokens);
    for (at, token) in tokens.iter().enumerate() {
        let follows = |back: usize, symbol: char| {
            at >= back && matches!(&tokens[at - back], TokenTree::Punct(punct) if punct.as_char() == symbol)
        };
        let is_part = (follows(1, '.') && !follows(2, '.')) || (follows(1, ':') && follows(2, ':'));
        match token {
            TokenTree::Group(group) => {
                search(group.stream(), if follows(1, '!') { Within::Macro } else { within }, found);
            }
            TokenTree::Ident(name) if !is_part => {
                found.push(Mention { name: name.clone(), after: tokens[at + 1..].iter().take(2).cloned().collect() });
            }
            TokenTree::Literal(text) if within == Within::Macro => {
                found.extend(formatted(text).into_iter().map(|name| Mention { name, after: Vec::new() }));
            }
            _ => {}
        }
    }
}

/// The variables that a format string captures, as `{total}` and `{:width$}` do.
fn formatted(literal: &Literal) -> Vec<Ident> {
    let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) else { return Vec::new() };
    let text = text.value().replace("{{", "");
    let placeholders = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let words = placeholders.flat_map(|placeholder| {
        let (value, format) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let counts = format.split_inclusive('$').filter_map(|piece| piece.strip_suffix('$'));
        counts.filter_map(|count| count.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()).chain([value])
    });
    let located = |mut name: Ident| {
        name.set_span(literal.span());
        name
    };
    words.filter_map(|word| syn::parse_str(word).ok()).map(located).collect()
}

/// The variables that a pattern binds.
pub fn bound_names(pattern: &Pat) -> Vec<Ident> {
    struct Names(Vec<Ident>);
    impl Visit<'_> for Names {
        fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
            if pattern.ident != "None" {
                self.0.push(pattern.ident.clone());
            }
            syn::visit::visit_pat_ident(self, pattern);
        }

        fn visit_expr(&mut self, _: &Expr) {}
    }
    let mut names = Names(Vec::new());
    names.visit_pat(pattern);
    names.0
}
