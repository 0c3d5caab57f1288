//! How an expansion spells ids, types and constants. Its locals are hygienic, so they cannot clash with the user's
//! names.

use crate::Emitter;
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};
use sparse_core::expr::{Constant, Kinds, Type};
use sparse_core::format::Container;
use sparse_core::ids::{Id, TensorId};
use sparse_core::kernel::Tensor;
use sparse_core::loops::{Array, Part};

/// Like `quote!`, but the locals that it names are hidden from the user's tokens.
macro_rules! code {
    ($($tokens:tt)*) => { ::quote::quote_spanned!(::proc_macro2::Span::mixed_site()=> $($tokens)*) };
}
pub(crate) use code;

/// The local that plays the part `role` for something with an id.
pub fn local(role: &str, id: impl Id) -> Ident {
    Ident::new(&format!("__{role}{}", id.number()), Span::mixed_site())
}

/// The tensor's `Operand`.
pub fn operand(tensor: TensorId) -> Ident {
    local("tensor", tensor)
}

pub fn array(Array { tensor, part }: Array) -> TokenStream {
    let operand = operand(tensor);
    match part {
        Part::Positions(level) => code!(#operand.positions[#level]),
        Part::Coordinates(level) => code!(#operand.coordinates[#level]),
        Part::Values => code!(#operand.values),
        Part::Flags => code!(#operand.flags),
    }
}

/// What a device's `Job` calls an array. Only a dense temporary has flags, so they can take a level's number.
pub fn key(Array { tensor, part }: Array) -> TokenStream {
    let number = match part {
        Part::Values => 0,
        Part::Flags => 1,
        Part::Positions(level) => 1 + 2 * level,
        Part::Coordinates(level) => 2 + 2 * level,
    };
    let tensor = tensor.number();
    code!((#tensor, #number))
}

impl Emitter<'_> {
    pub fn runtime(&self) -> TokenStream {
        self.kernel.options.runtime.as_ref().map_or(quote!(::sparse_runtime), ToTokens::to_token_stream)
    }

    /// A type that has no spelling is left for rustc to infer.
    pub fn ty(&self, ty: Type) -> TokenStream {
        let runtime = self.runtime();
        match (ty, ty.part()) {
            (Type::Hidden(hidden), _) => self.kernel.hidden[hidden.id].spelling.clone().unwrap_or(code!(_)),
            (Type::Wide(_) | Type::Double(_), _) => code!(_),
            (_, Some(part)) => {
                let part = self.ty(part);
                code!(#runtime::num_complex::Complex<#part>)
            }
            _ => {
                let name = Ident::new(ty.name(), Span::mixed_site());
                match ty {
                    Type::F16 | Type::Bf16 => code!(#runtime::half::#name),
                    _ => code!(::core::primitive::#name),
                }
            }
        }
    }

    /// The same where a value will tell. A type that is no element is then blamed only where it gets its witness.
    pub fn inferred(&self, ty: Type) -> TokenStream {
        if ty.is_hidden() { code!(_) } else { self.ty(ty) }
    }

    fn element(&self, tensor: &Tensor) -> TokenStream {
        if tensor.format.is_pattern { code!(()) } else { self.ty(tensor.element) }
    }

    /// `value`, which rustc is told has this type.
    pub fn typed(&self, ty: Type, value: &TokenStream) -> TokenStream {
        match witness(ty) {
            Some(witness) => code!(#witness.is(#value)),
            None => {
                let ty = self.ty(ty);
                code!(::core::convert::identity::<#ty>(#value))
            }
        }
    }

    /// The tensor's tuple of levels.
    pub fn levels(&self, tensor: TensorId) -> TokenStream {
        let runtime = self.runtime();
        let format = &self.kernel.tensors[tensor].format;
        let levels = format.levels.iter().enumerate().map(|(number, level)| {
            let kind = Ident::new(level.kind.name(), Span::mixed_site());
            let dimension = level.dimension;
            let blocks = format.blocks_after(number).into_iter().map(|block| {
                let dimension = format.levels[block.level].dimension;
                let size = block.size;
                code!(, #runtime::Block<#dimension, #size>)
            });
            let numbers = level.kind.numbers();
            code!(#runtime::#kind<#dimension #(, #numbers)*> #(#blocks)*)
        });
        code!((#(#levels,)*))
    }

    /// What a parameter with the tensor's spelling borrows as.
    pub fn borrowed(&self, id: TensorId) -> TokenStream {
        let tensor = &self.kernel.tensors[id];
        let runtime = self.runtime();
        let levels = self.levels(id);
        let element = self.element(tensor);
        let index = &tensor.format.index_type;
        let rank = tensor.format.rank();
        match tensor.format.container {
            Container::Tensor => code!(#runtime::Tensor<#element, #levels, #index>),
            Container::Filled => code!(#runtime::Filled<#runtime::Tensor<#element, #levels, #index>>),
            Container::View => {
                let dimensions = tensor.format.levels.iter().map(|level| level.dimension);
                code!(#runtime::View<'_, #element, #(#dimensions,)* #index>)
            }
            Container::Slice => code!([#element]),
            Container::Vec => code!(::std::vec::Vec<#element>),
            Container::Array => {
                code!(#runtime::ndarray::ArrayRef<#element, #runtime::ndarray::Dim<[::core::primitive::usize; #rank]>>)
            }
        }
    }

    /// The type of a result with the tensor's spelling.
    pub fn owned(&self, id: TensorId) -> TokenStream {
        let tensor = &self.kernel.tensors[id];
        let runtime = self.runtime();
        let element = self.element(tensor);
        let rank = tensor.format.rank();
        match tensor.format.container {
            Container::Array => {
                code!(#runtime::ndarray::Array<#element, #runtime::ndarray::Dim<[::core::primitive::usize; #rank]>>)
            }
            _ => self.borrowed(id),
        }
    }

    pub fn constant(&self, value: Constant, ty: Type) -> TokenStream {
        let name = self.ty(ty);
        match (value, witness(ty)) {
            (Constant::Int(0), Some(witness)) => code!(#witness.zero()),
            (Constant::Int(1), Some(_)) if ty.may_be_own() => {
                let element = witness(ty.element());
                from_element(ty, code!(#element.one()))
            }
            (Constant::Int(whole), Some(witness)) => code!(#witness.whole::<{ #whole }>()),
            (_, Some(witness)) => {
                let fraction = self.constant(Constant::Float(value.float()), Type::F64);
                code!(#witness.fraction(#fraction))
            }
            (Constant::Bool(truth), _) => code!(#truth),
            // The compiler takes `usize` as 64 bits wide, and the target may not.
            _ if ty == Type::Usize && value == Constant::extreme(ty, true) => code!(<#name>::MAX),
            (Constant::Int(whole), _) => {
                let literal: Literal =
                    format!("{}{}", whole.unsigned_abs(), ty.name()).parse().expect("it is a number");
                if whole < 0 { code!((-#literal)) } else { code!(#literal) }
            }
            (Constant::Complex(z), _) => {
                let part = ty.part().expect("the constant has its type");
                let [re, im] = [z.re, z.im].map(|x| self.constant(Constant::Float(x), part));
                code!(<#name>::new(#re, #im))
            }
            (Constant::Float(_), _) => {
                debug_assert!(ty.is(Kinds::FLOAT));
                let bits = Literal::u64_unsuffixed(value.raw(ty));
                code!(<#name>::from_bits(#bits))
            }
        }
    }
}

/// The value that stands for a type which only rustc knows.
pub fn witness(ty: Type) -> Option<TokenStream> {
    match ty {
        Type::Hidden(hidden) => Some(local("type", hidden.id).into_token_stream()),
        Type::Wide(_) => witness(ty.element()).map(|narrow| code!(#narrow.accumulator())),
        Type::Double(hidden) => witness(Type::Wide(hidden)).map(|single| code!(#single.double())),
        _ => None,
    }
}

/// A value of a hidden type, as one of its accumulator `ty`.
pub fn from_element(ty: Type, value: TokenStream) -> TokenStream {
    match ty {
        Type::Double(_) => code!(__rt::Scalar::op_to_double(__rt::Scalar::op_widen(#value))),
        Type::Wide(_) => code!(__rt::Scalar::op_widen(#value)),
        _ => value,
    }
}
