//! The Rust back end, which prints the loop IR as one expression. Its value is the kernel's results or its error.

mod effects;
mod own;
mod regions;
mod statements;
mod values;
mod vectors;

use crate::Emitter;
use crate::names::{code, local, operand};
use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use sparse_core::format::Container;
use sparse_core::ids::TensorId;
use sparse_core::kernel::Role;
use sparse_core::loops::{Effect, Stmt, each_stmt};
use std::collections::BTreeSet;

impl Emitter<'_> {
    pub fn loops(&self) -> TokenStream {
        let operands = self.kernel.parameters().map(|(id, _)| self.operand_of(id));
        let loops = self.loops_on_operands();
        code!(#(#operands)* #loops)
    }

    /// The same, once each parameter has its `Operand`.
    pub fn loops_on_operands(&self) -> TokenStream {
        let mut made = BTreeSet::new();
        each_stmt(&mut self.program.body.clone(), &mut |stmt| match *stmt {
            Stmt::Do(Effect::Finish { tensor, .. }) if self.kernel.tensors[tensor].role == Role::Result => {
                made.extend([tensor])
            }
            _ => {}
        });
        let types = made.iter().map(|&id| self.owned(id));
        let made = made.iter().map(|&id| local("made", id));
        let loops = self.block(&self.program.body);
        let mut overrides = code!(__rt::Overrides::current());
        if self.kernel.options.is_unoptimised {
            // The runtime then sorts its workspaces without vectors too.
            overrides = code!(__rt::Overrides { general: true, ..#overrides });
        }
        code! {
            let __overrides = #overrides;
            let __tuning = __rt::Tuning::General;
            let __tuned = false;
            __rt::attempt(|| unsafe {
                #(let mut #made = ::core::option::Option::<#types>::None;)*
                #loops
            })
        }
    }

    pub fn operand_of(&self, id: TensorId) -> TokenStream {
        let tensor = &self.kernel.tensors[id];
        let suffix = if tensor.is_target() { "_mut" } else { "" };
        let constructor = match tensor.format.container {
            Container::Tensor => "tensor",
            Container::Filled => "filled",
            Container::View => "view",
            Container::Slice => "slice",
            Container::Vec => "vec",
            Container::Array => "array",
        };
        let constructor = Ident::new(&format!("{constructor}{suffix}"), Span::mixed_site());
        let source = self.source(id);
        let operand = operand(id);
        let as_bools = tensor.format.is_pattern.then(|| code!(.as_bools()));
        code!(let #operand = __rt::Operand::#constructor(#source) #as_bools;)
    }

    /// A reference to a parameter, or to a tensor that has been finished.
    fn source(&self, id: TensorId) -> TokenStream {
        if self.kernel.tensors[id].is_parameter() {
            return local("source", id).into_token_stream();
        }
        let made = local("made", id);
        // Without the reborrow, rustc would expect the option to hold what the reference is coerced to.
        code!((&*::core::option::Option::unwrap(#made.as_ref())))
    }

    /// The same to its `Tensor`, if it is `Filled`.
    fn stored(&self, id: TensorId) -> TokenStream {
        let source = self.source(id);
        if self.kernel.tensors[id].format.container == Container::Filled { code!(#source.stored()) } else { source }
    }
}
