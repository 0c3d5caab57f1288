//! Keeps each `macro_rules!` fragment one operand.
//!
//! A fragment such as `$e` arrives in invisible brackets, which rustc ignores in what a procedural macro gives back,
//! and which text lacks altogether. Where that could regroup an expression, they become parentheses.

use proc_macro2::{Delimiter, Group, Spacing, Span, TokenStream, TokenTree};
use syn::Expr;

pub fn parenthesised(tokens: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let each = tokens.iter().enumerate().map(|(at, token)| {
        let TokenTree::Group(old) = token else { return token.clone() };
        let inside = parenthesised(old.stream());
        let is_at_risk = old.delimiter() == Delimiter::None && could_regroup(&inside, tokens.get(at + 1));
        let mut group = Group::new(if is_at_risk { Delimiter::Parenthesis } else { old.delimiter() }, inside);
        // Lints pass over parentheses that a macro wrote.
        group.set_span(if is_at_risk { Span::mixed_site().located_at(old.span()) } else { old.span() });
        group.into()
    });
    each.collect()
}

/// Types, patterns and literals can read as expressions too, and may not always stand in parentheses. So only what an
/// operator beside it could take apart gets them.
fn could_regroup(fragment: &TokenStream, next: Option<&TokenTree>) -> bool {
    let is_postfix = match next {
        Some(TokenTree::Punct(mark)) => {
            mark.as_char() == '?' || (mark.as_char() == '.' && mark.spacing() == Spacing::Alone)
        }
        Some(TokenTree::Group(group)) => matches!(group.delimiter(), Delimiter::Parenthesis | Delimiter::Bracket),
        _ => false,
    };
    let is_infix = matches!(next, Some(TokenTree::Punct(mark)) if "+-*/%^&|<>".contains(mark.as_char()));
    match syn::parse2(fragment.clone()) {
        Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Closure(_) | Expr::Range(_) | Expr::Return(_)) => true,
        Ok(Expr::Unary(_) | Expr::Reference(_) | Expr::RawAddr(_)) => is_postfix,
        Ok(Expr::Lit(_)) => is_postfix && fragment.to_string().starts_with('-'),
        // At the start of a statement, these would end it.
        Ok(Expr::Block(_) | Expr::If(_) | Expr::Match(_) | Expr::Unsafe(_)) => is_infix,
        _ => false,
    }
}
