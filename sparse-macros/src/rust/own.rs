//! Operators on a type that may be the user's own, and the test of what the compiler has presumed of it.

use crate::Emitter;
use crate::names::{code, from_element, witness};
use proc_macro2::{Ident, Span, TokenStream};
use sparse_core::Compiled;
use sparse_core::expr::{Notation, Op, Presumption, Signature, Type};
use sparse_core::loops::{Value, ValueKind};

impl Emitter<'_> {
    /// `None` if the runtime has the operator for every element.
    pub fn own_operator(&self, op: Op, ty: Type, result: Type, operands: &[TokenStream]) -> Option<TokenStream> {
        let is_ours = matches!(op.law().notation, Notation::Internal | Notation::Predicate);
        let Type::Hidden(hidden) = ty.element() else { return None };
        if !hidden.may_be_own || is_ours || matches!(op, Op::Add | Op::Eq | Op::Ne) {
            return None;
        }
        let is_in_bounds = self.kernel.hidden[hidden.id].operators.contains(&op);
        if ty == ty.element() && !is_in_bounds {
            return Some(self.typed(result, &written(op, operands, Some(ty))));
        }
        // An accumulator of such a type is the type itself, but rustc may not know that yet.
        let names =
            Vec::from_iter(["__x", "__y"][..operands.len()].iter().map(|it| Ident::new(it, Span::mixed_site())));
        let elements = Vec::from_iter(names.iter().map(|name| self.as_element(ty, code!(#name))));
        let own = from_element(ty, self.typed(ty.element(), &written(op, &elements, (!is_in_bounds).then_some(ty))));
        let function = Ident::new(&format!("{}_or_own", op.law().name), Span::mixed_site());
        Some(code!(__rt::Scalar::#function(#(#operands,)* |#(#names),*| #own)))
    }

    fn as_element(&self, ty: Type, value: TokenStream) -> TokenStream {
        match ty {
            Type::Double(hidden) => {
                let wide = Type::Wide(hidden);
                self.as_element(wide, self.typed(wide, &code!(__rt::Scalar::op_from_double(#value))))
            }
            Type::Wide(_) => self.typed(ty.element(), &code!(__rt::Scalar::op_narrow(#value))),
            _ => value,
        }
    }

    /// The loops, or `wary` ones where something that they presume is false.
    pub fn loops_or(&self, wary: &syn::Result<Compiled>) -> TokenStream {
        let loops = self.loops();
        let others = match wary {
            Ok(wary) if Emitter::on_host(wary).loops().to_string() == loops.to_string() => return loops,
            Ok(wary) => {
                let memos = wary.program.memoised.iter().map(|&call| self.memo(call));
                let loops = Emitter::on_host(wary).loops();
                code!(#(#memos)* #loops)
            }
            Err(error) => {
                let message = format!("`{}` cannot run on this element type: {error}", self.kernel.name);
                code!(__rt::unsupported(#message))
            }
        };
        let tests = self.kernel.exprs.presumptions.made().into_iter().map(|presumption| self.holds(presumption));
        code!(if #(#tests)&&* { #loops } else { #others })
    }

    fn holds(&self, presumption: Presumption) -> TokenStream {
        match presumption {
            Presumption::IsBuiltIn(ty) => {
                let witness = witness(ty);
                code!(#witness.is_built_in())
            }
            Presumption::Gives { op, operands, ty, value, result } => {
                let types = [ty, if let Signature::Counted(count) = op.law().signature { count } else { ty }];
                let operands = operands.into_iter().zip(types).map(|(operand, ty)| Value::constant(operand, ty));
                let found = self.value(&Value::new(ValueKind::Apply(op), result, operands.collect()));
                let presumed = self.constant(value, result);
                let witness = witness(ty);
                code!((#witness.is_built_in() || __rt::Scalar::op_oeq(#found, #presumed)))
            }
        }
    }
}

/// The operator as a user writes it. If there is a type, its witness lets rustc choose between the user's and the runtime's.
fn written(op: Op, operands: &[TokenStream], ty: Option<Type>) -> TokenStream {
    let law = op.law();
    let witness = ty.and_then(|ty| witness(ty.element()));
    let chosen = |(place, operand): (usize, &TokenStream)| match (&witness, law.signature) {
        (None, _) => operand.clone(),
        (_, Signature::Counted(_)) if place == 1 => operand.clone(),
        _ if law.notation == Notation::Field => code!(#witness.parts(#operand)),
        _ => code!(#witness.operand(#operand)),
    };
    let operands = Vec::from_iter(operands.iter().enumerate().map(chosen));
    let (first, others) = operands.split_first().expect("an operator has an operand");
    let name = Ident::new(law.name, Span::mixed_site());
    let symbol = |symbol: &str| symbol.parse::<TokenStream>().expect("it is an operator");
    match law.notation {
        Notation::Infix(infix) => {
            let infix = symbol(infix);
            code!(#first #infix #(#others)*)
        }
        Notation::Prefix(prefix) => {
            let prefix = symbol(prefix);
            code!(#prefix #first)
        }
        Notation::Field => code!(#first.#name),
        _ => code!(#first.#name(#(#others),*)),
    }
}
