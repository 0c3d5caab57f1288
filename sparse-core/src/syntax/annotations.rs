//! What Rust lets a user write beside an expression: types, attributes and the qualifiers of a closure. Each is
//! honoured here, or refused.

use super::{Parser, Value, formats};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::{Kinds, Type};
use crate::ids::TypeVar;
use quote::ToTokens;
use syn::visit::Visit;
use syn::{ExprClosure, ReturnType};

/// The attributes that cannot change what code does.
const INERT: [&str; 9] = ["allow", "cold", "deny", "doc", "expect", "forbid", "inline", "rustfmt", "warn"];

impl Parser {
    /// Makes `value` have the type that is written for it.
    pub(super) fn annotate(&mut self, value: &Value, written: &syn::Type) -> Result<()> {
        let contents = formats::split(written)
            .filter(|(name, _)| name == "Option")
            .and_then(|(_, arguments)| formats::types(&arguments).first().copied());
        match (formats::peel(written), contents, value) {
            (syn::Type::Infer(_), ..) => Ok(()),
            // In a kernel a reference, such as the one that `filter` gives, is the value itself.
            (syn::Type::Reference(reference), ..) => self.annotate(value, &reference.elem),
            (syn::Type::Tuple(tuple), _, Value::Tuple(parts)) if tuple.elems.len() == parts.len() => {
                parts.iter().zip(&tuple.elems).try_for_each(|(part, written)| self.annotate(part, written))
            }
            (_, _, &Value::Plain(term)) if formats::is_unit(written) => self.expect_type(term, Type::Bool),
            (_, Some(contents), &Value::Optional { value, .. }) => self.annotate(&Value::Plain(value), contents),
            (syn::Type::Path(_) | syn::Type::Macro(_), None, &Value::Plain(term)) => {
                let ty = self.written_type(written);
                self.expect(term, ty)
            }
            _ => {
                let found = match value {
                    Value::Plain(_) => "an element".to_owned(),
                    Value::Optional { .. } => "an `Option`".to_owned(),
                    Value::Tuple(parts) => format!("a tuple of {}", parts.len()),
                };
                let message = format!("mismatched types: expected `{}`, found {found}", spelled(written));
                Err(error(written, message, "spell the type out, as in `f64`, `Option<f64>` or `(f64, i64)`"))
            }
        }
    }

    /// An `Option` whose constructor may name what it holds, as `None::<f64>` does.
    pub(super) fn with_contents(&mut self, option: Value, arguments: &syn::PathArguments) -> Result<Value> {
        if let syn::PathArguments::AngleBracketed(syn::AngleBracketedGenericArguments { args, .. }) = arguments {
            self.annotate(&option, &syn::parse_quote!(Option<#args>))?;
        }
        Ok(option)
    }

    /// The element type of an annotation or a cast. rustc is asked to confirm what the spelling is taken for.
    pub(super) fn written_type(&mut self, written: &syn::Type) -> TypeVar {
        if let syn::Type::Infer(_) = formats::peel(written) {
            // Like an alias, only rustc knows what it is.
            self.kernel.aliases.push(written.to_token_stream());
            return self.types.opaque(None);
        }
        let ty = self.element(written);
        // These are words of the kernel language, and need no import.
        let needs_import = |ty: Type| matches!(ty, Type::F16 | Type::Bf16) || ty.is(Kinds::COMPLEX);
        let is_new = self.annotations.iter().all(|(earlier, _)| spelled(earlier) != spelled(written));
        if is_new && !formats::element_type(written).is_some_and(needs_import) {
            self.annotations.push((written.to_token_stream(), ty));
        }
        ty
    }

    /// The value of a closure whose parameters have been bound. `body` reads what stands after them.
    pub(super) fn closure_value(
        &mut self,
        closure: &ExprClosure,
        body: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        check_qualifiers(closure)?;
        let value = self.closed(body)?;
        if let ReturnType::Type(_, written) = &closure.output {
            self.annotate(&value, written)?;
        }
        Ok(value)
    }
}

pub fn check_qualifiers(closure: &ExprClosure) -> Result<()> {
    // Every field is named, so that a new one cannot go unread. No closure outlives its call, so `move` changes nothing.
    let ExprClosure {
        attrs: _,
        lifetimes,
        modifiers,
        constness,
        asyncness,
        capture: _,
        inputs_begin: _,
        inputs: _,
        inputs_end: _,
        output: _,
        body: _,
    } = closure;
    modifiers.require_empty()?;
    let qualifiers = [lifetimes.to_token_stream(), constness.to_token_stream(), asyncness.to_token_stream()];
    match qualifiers.iter().find(|qualifier| !qualifier.is_empty()) {
        Some(found) => Err(error(found, format!("a kernel's closure cannot be `{}`", spelled(found)), "remove it")),
        None => Ok(()),
    }
}

/// Holds the first attribute that a kernel cannot honour.
pub struct Attributes(Result<()>);

impl Visit<'_> for Attributes {
    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        let name = spelled(&attribute.path().segments[0]);
        if self.0.is_ok() && !INERT.contains(&name.as_str()) {
            let help = match name.as_str() {
                "cfg" | "cfg_attr" => "choose with `if cfg!(..)`, or put the attribute on the whole function",
                _ => "remove it, or move this code into a function and call that",
            };
            self.0 = Err(error(attribute, format!("a macro cannot apply `#[{name}]` inside a kernel"), help));
        }
    }
}

/// Refuses the attributes that only rustc could apply, in whatever `visit` walks.
pub fn check_attributes(visit: impl FnOnce(&mut Attributes)) -> Result<()> {
    let mut attributes = Attributes(Ok(()));
    visit(&mut attributes);
    attributes.0
}
