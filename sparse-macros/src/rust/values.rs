//! Prints the values of the loop IR as Rust expressions. An operator is Rust's own where that has the same meaning, and
//! otherwise a function of the runtime's `Scalar`.

use crate::Emitter;
use crate::names::{array, code, key, local, operand};
use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use sparse_core::expr::{Kinds, Notation, Op, Signature, Type};
use sparse_core::loops::{Part, Query, Value, ValueKind};

/// An elementary function as the runtime names it, and the operator for a type that has no routine.
pub(super) fn routine(op: Op) -> TokenStream {
    let variant = Ident::new(&format!("{op:?}"), Span::mixed_site());
    let function = Ident::new(&format!("op_{}", op.law().name), Span::mixed_site());
    let arguments = if op.law().signature == Signature::Closed(2) { code!(__x, __y) } else { code!(__x) };
    code!(__rt::elementary::Elementary::#variant, |[#arguments]| __rt::Scalar::#function(#arguments))
}

impl Emitter<'_> {
    pub fn values(&self, values: &[Value]) -> Vec<TokenStream> {
        values.iter().map(|value| self.value(value)).collect()
    }

    /// An expression that can be an operand as it stands.
    pub fn value(&self, value: &Value) -> TokenStream {
        let operands = self.values(&value.operands);
        if let Some(fetched) = self.fetched(value, &operands) {
            return fetched;
        }
        // With no optimiser, a hint is a call, and a branch is the cheapest way to choose.
        let is_plain = self.kernel.options.is_unoptimised;
        match value.kind {
            ValueKind::Seldom if is_plain => code!(#(#operands)*),
            ValueKind::Select if let (true, [when, then, otherwise]) = (is_plain, &operands[..]) => {
                code!((if #when { #then } else { #otherwise }))
            }
            ValueKind::Load(from) if let (true, [at, when]) = (is_plain, &operands[..]) => {
                let method = if matches!(from.part, Part::Values | Part::Flags) { code!(load) } else { code!(index) };
                let from = array(from);
                let zero = self.value(&Value::zero(value.ty));
                code!((if #when { #from.#method(#at) } else { #zero }))
            }
            ValueKind::Const(constant) => self.constant(constant, value.ty),
            ValueKind::Var(var) => local("var", var).into_token_stream(),
            ValueKind::Lane(var) => {
                let lanes = local("var", var);
                code!(#lanes[#(#operands)*])
            }
            ValueKind::Scalar(scalar) => local("scalar", scalar).into_token_stream(),
            ValueKind::Ask(query) => self.ask(query),
            ValueKind::Load(from) => {
                let method = match (matches!(from.part, Part::Values | Part::Flags), operands.len()) {
                    (true, 1) => code!(load),
                    (true, _) => code!(load_if),
                    (false, 1) => code!(index),
                    (false, _) => code!(index_if),
                };
                let from = array(from);
                code!(#from.#method(#(#operands),*))
            }
            ValueKind::Seek { array: within, repeats } => {
                let within = array(within);
                let method = if repeats { code!(seek_run) } else { code!(seek) };
                code!(#within.#method(#(#operands),*))
            }
            ValueKind::Apply(op) => self.apply(op, value.operands[0].ty, value.ty, &operands),
            ValueKind::Accumulate if !is_plain && value.operands[1].kind == ValueKind::Apply(Op::Mul) => {
                let running = &operands[0];
                let factors = self.values(&value.operands[1].operands);
                match self.own_operator(Op::Mul, value.ty, value.ty, &[code!(__left), code!(__right)]) {
                    Some(product) => {
                        code!(__rt::add_product_by(__tuned, #running, #(#factors,)* |__left, __right| #product))
                    }
                    None => code!(__rt::add_product(__tuned, #running, #(#factors),*)),
                }
            }
            ValueKind::Accumulate => self.apply(Op::Add, value.ty, value.ty, &operands),
            ValueKind::Recalls(tensor) => {
                let tensor = self.stored(tensor);
                code!(__rt::recalls(#tensor, &[#(#operands),*]))
            }
            ValueKind::Skipping => code!(__rt::skipping(#(#operands),*)),
            ValueKind::Seldom => code!(__rt::seldom(#(#operands),*)),
            ValueKind::Select => code!(__rt::select(#(#operands),*)),
            ValueKind::Call(id) => {
                let call = local("call", id);
                let memo = local("memo", id);
                match self.program.memoised.contains(&id) {
                    true => code!(#memo.at([#(__rt::memo_key(#operands)),*], || #call(#(#operands),*))?),
                    false => code!(#call(#(#operands),*)),
                }
            }
        }
    }

    /// The value, if it has to come from a device.
    fn fetched(&self, value: &Value, operands: &[TokenStream]) -> Option<TokenStream> {
        let (ValueKind::Load(array) | ValueKind::Seek { array, .. } | ValueKind::Ask(Query::Count(array))) = value.kind
        else {
            return None;
        };
        let stored = self.on_device?[&array];
        let item = self.ty(stored);
        let ty = self.ty(value.ty);
        let key = key(array);
        let read = |at: &TokenStream| match stored == value.ty {
            true => code!(__job.read::<#item>(#key, #at)?),
            false => code!(__rt::Scalar::op_cast::<#ty>(__job.read::<#item>(#key, #at)?)),
        };
        Some(match (operands, self.value(&Value::zero(value.ty))) {
            ([], _) => code!(__job.count(#key)),
            ([at], _) => read(at),
            ([at, when], zero) => {
                let read = read(at);
                code!((if #when { #read } else { #zero }))
            }
            _ => code!(__job.seek::<#item>(#key, #(#operands),*)?),
        })
    }

    /// `ty` is the type of the first operand.
    fn apply(&self, op: Op, ty: Type, result: Type, operands: &[TokenStream]) -> TokenStream {
        if let Some(own) = self.own_operator(op, ty, result, operands) {
            return own;
        }
        let law = op.law();
        // Rust's own operator, where it means the same, leaves rustc much less to inline.
        let is_native = match law.signature {
            // A pedantic clippy objects to `==` on floats.
            Signature::Test(_) => ty.is(if matches!(op, Op::Eq | Op::Ne) { Kinds::INTEGER } else { Kinds::REAL }),
            // Clippy objects to `* -1`.
            _ => matches!(ty, Type::Bool | Type::F32 | Type::F64) || (ty == Type::I128 && op != Op::Mul),
        };
        if let (Notation::Infix(symbol), true) = (law.notation, is_native) {
            let symbol = symbol.parse::<TokenStream>().expect("it is an operator");
            let x = &operands[0];
            let y = &operands[1];
            return code!((#x #symbol #y));
        }
        let function = Ident::new(&format!("op_{}", law.name), Span::mixed_site());
        match (op, law.signature) {
            (Op::Cast, _) if ty.is(Kinds::BITS) && result.is(Kinds::INTEGER) => {
                let result = self.ty(result);
                code!((#(#operands)* as #result))
            }
            (Op::Add | Op::Sub | Op::Mul, _) if ty == Type::Usize && self.kernel.options.is_unoptimised => {
                let function = Ident::new(&format!("wrapping_{}", law.name), Span::mixed_site());
                let ty = self.ty(ty);
                code!(<#ty>::#function(#(#operands),*))
            }
            (Op::Mul, _) if ty == Type::I128 => code!(::core::ops::Mul::mul(#(#operands),*)),
            (Op::Min, _) if ty == Type::I128 => code!(::core::cmp::min(#(#operands),*)),
            (Op::Max, _) if ty == Type::I128 => code!(::core::cmp::max(#(#operands),*)),
            _ if self.kernel.uses_routine(op, ty) => {
                let routine = routine(op);
                code!(__rt::elementary::one(#routine, [#(#operands),*]))
            }
            (Op::Join, _) => {
                let result = self.ty(result);
                code!(<#result>::new(#(#operands),*))
            }
            (Op::Lowest | Op::Highest, _) => self.typed(result, &code!(__rt::Scalar::#function())),
            (_, Signature::Converts | Signature::Part | Signature::Raw) => {
                self.typed(result, &code!(__rt::Scalar::#function(#(#operands),*)))
            }
            _ => code!(__rt::Scalar::#function(#(#operands),*)),
        }
    }

    fn ask(&self, query: Query) -> TokenStream {
        let field = |tensor, field: TokenStream| {
            let operand = operand(tensor);
            code!(#operand.#field)
        };
        let of_builder = |tensor, method: TokenStream| {
            let builder = local("builder", tensor);
            code!(#builder.#method)
        };
        match query {
            Query::Size(tensor, dimension) => field(tensor, code!(shape[#dimension])),
            Query::Stride(tensor, dimension) => field(tensor, code!(strides[#dimension])),
            Query::Fill(tensor) => field(tensor, code!(fill)),
            Query::Base(tensor) => field(tensor, code!(base)),
            Query::Count(of) => {
                let of = array(of);
                code!(#of.count())
            }
            Query::IsWide(tensor) => field(tensor, code!(is_wide())),
            Query::Crowding(tensor) => {
                let tensor = self.stored(tensor);
                code!(__rt::crowding(#tensor)?)
            }
            Query::IsStencil(tensor) => {
                let tensor = self.stored(tensor);
                code!(__rt::is_stencil(#tensor))
            }
            Query::Identity(tensor) => {
                let tensor = self.stored(tensor);
                code!(__rt::identity(#tensor))
            }
            Query::Appended(tensor, level) => of_builder(tensor, code!(count(#level))),
            Query::Origin(tensor) => of_builder(tensor, code!(origin())),
            Query::Stored(tensor) => of_builder(tensor, code!(stored())),
            Query::Lanes => code!(__rt::vectors::lanes(__simd)),
            Query::Item => code!(0_usize),
            Query::Tuned => code!(__tuned),
        }
    }
}
