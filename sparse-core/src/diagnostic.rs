//! Compile errors. Each points at the user's token and offers a fix.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use std::fmt::Display;

pub use syn::{Error, Result};

/// On stable Rust a macro cannot attach a real `help`, so it is part of the message.
pub fn error(at: impl ToTokens, message: impl Display, help: impl Display) -> Error {
    Error::new_spanned(at, format!("{message}\n\nhelp: {help}"))
}

/// A token that stands for a span, to point an error at.
pub fn at(span: Span) -> TokenStream {
    Ident::new("_", span).into_token_stream()
}

/// Tokens as the user would have spaced them, near enough for a message.
pub fn spelled(tokens: impl ToTokens) -> String {
    tokens.into_token_stream().to_string().replace(' ', "").replace(',', ", ")
}
