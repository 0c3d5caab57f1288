//! Compile errors. Each points at the user's tokens, and gives a cause and a fix.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use std::fmt::Display;

pub use syn::{Error, Result};

/// On stable Rust a macro cannot attach a real `help`, so it is part of the message.
pub fn error(at: impl ToTokens, message: impl Display, help: impl Display) -> Error {
    Error::new_spanned(at, format!("{message}\n\nhelp: {help}"))
}

/// Gives a fix to an error that came from `syn`, and so has none.
pub fn helped(fault: Error, help: &str) -> Error {
    if fault.to_string().contains("\nhelp: ") { fault } else { error(at(fault.span()), fault, help) }
}

/// The error for tokens that are not a function.
pub fn unreadable(fault: Error) -> Error {
    let help = "write a function with a body, such as `fn f(a: &Csr<f64>) -> Csr<f64> { |i, j| .. }`";
    error(at(fault.span()), format!("`sparse_kernel` cannot read this: {fault}"), help)
}

pub fn too_complex(name: impl ToTokens) -> Error {
    let help = "split it in two, and pass the result of one part to the other";
    error(name, "this kernel has too many cases, and is past the limit on the compiler's work", help)
}

/// A token that stands for a span, to point an error at.
pub fn at(span: Span) -> TokenStream {
    Ident::new("_", span).into_token_stream()
}

/// Tokens as the user would have spaced them, near enough for a message.
pub fn spelled(tokens: impl ToTokens) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    tokens.into_token_stream().to_string().split(' ').fold(String::new(), |text, piece| {
        let is_apart = text.ends_with(',') || piece == "as" || (text.ends_with(is_word) && piece.starts_with(is_word));
        text + if is_apart { " " } else { "" } + piece
    })
}
