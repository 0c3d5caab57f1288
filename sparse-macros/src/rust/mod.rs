//! The Rust back end, which prints the loop IR as one expression. Its value is the kernel's result or its error.

mod effects;
mod regions;
mod statements;
mod values;
mod vectors;

use crate::Emitter;
use crate::names::{code, local, operand};
use proc_macro2::{Ident, Span, TokenStream};
use sparse_core::format::Container;
use sparse_core::ids::TensorId;
use sparse_core::kernel::Role;

impl Emitter<'_> {
    pub fn loops(&self) -> TokenStream {
        let operands = self.kernel.tensors.ids().map(|id| self.operand_of(id));
        let loops = self.block(&self.program.body);
        code! {
            #(#operands)*
            let __overrides = __rt::Overrides::current();
            let __tuning = __rt::Tuning::General;
            let __tuned = false;
            __rt::attempt(|| unsafe { #loops })
        }
    }

    fn operand_of(&self, id: TensorId) -> TokenStream {
        let tensor = &self.kernel.tensors[id];
        let suffix = match &tensor.role {
            Role::Operand(_) => "",
            Role::Target(_) => "_mut",
            Role::Result | Role::Condition | Role::Temporary => return TokenStream::new(),
        };
        let constructor = match tensor.format.container {
            Container::Tensor => "tensor",
            Container::Filled => "filled",
            Container::View => "view",
            Container::Slice => "slice",
            Container::Vec => "vec",
            Container::Array => "array",
        };
        let constructor = Ident::new(&format!("{constructor}{suffix}"), Span::mixed_site());
        let source = local("source", id);
        let operand = operand(id);
        code!(let #operand = __rt::Operand::#constructor(#source);)
    }
}
