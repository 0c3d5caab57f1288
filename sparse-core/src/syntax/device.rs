//! Chooses the SPIR-V back end for a kernel whose tensors are on a GPU, and refuses what that back end cannot compile.

use super::{Parser, TermKind, Terms};
use crate::diagnostic::{Result, at, error, spelled};
use crate::expr::Type;
use crate::kernel::{Backend, Kernel, Tensor};
use quote::ToTokens;

impl Parser {
    /// Chooses the back end by where the tensors are. They have to be all in one place.
    pub(super) fn place_tensors(&mut self) -> Result<()> {
        let Some((first, _)) = self.places.iter().find(|(_, is_on_device)| *is_on_device) else { return Ok(()) };
        if let Some((other, _)) = self.places.iter().find(|(_, is_on_device)| !is_on_device) {
            let message = format!("`{}` is on a device, but this is on the host", spelled(first));
            return Err(error(other, message, "put every tensor of the kernel in `Gpu<..>`, or none"));
        }
        if self.kernel.options.backend == Backend::Llvm {
            let help = "for a GPU, write the kernel with `#[sparse_kernel]` and without `llvm`";
            return Err(error(first, "the LLVM back end takes only tensors on the host", help));
        }
        self.kernel.options.backend = Backend::Spirv;
        Ok(())
    }

    /// The same rule holds for the type of a `let`, whether it names an operand or a local tensor.
    pub(super) fn place_let(&mut self, ty: impl ToTokens, is_on_device: bool) -> Result<()> {
        self.places.push((ty.to_token_stream(), is_on_device));
        self.place_tensors()
    }

    /// Only once the body has been read, since a `let` there may name the only operand.
    pub(super) fn check_device_is_known(&self, name: &syn::Ident) -> Result<()> {
        if self.places.iter().any(|(_, is_on_device)| *is_on_device) && self.kernel.parameters().next().is_none() {
            let help = "pass a tensor that is on the device, or write into a target";
            return Err(error(name, "nothing tells this kernel which device to run on", help));
        }
        Ok(())
    }

    pub(super) fn check_target(&self) -> Result<()> {
        let is_sparse_target = |tensor: &Tensor| tensor.is_target() && tensor.format.is_sparse();
        match self.kernel.tensors.iter().zip(&self.places).find(|((_, tensor), _)| is_sparse_target(tensor)) {
            Some((_, (ty, _))) if self.kernel.options.backend == Backend::Spirv => {
                Err(error(ty, "a target on a device has to be dense", "return the sparse tensor instead"))
            }
            _ => Ok(()),
        }
    }
}

/// A module is written before rustc knows any type, and Vulkan lacks some functions.
pub fn check(kernel: &Kernel, terms: &Terms) -> Result<()> {
    let unknown = |tokens| {
        let message = format!("a kernel for a GPU has to name its types, and `{}` could be any", spelled(tokens));
        error(tokens, message, "write the type itself, such as `f32` or `u32`")
    };
    let formats = kernel.tensors.iter().map(|(_, tensor)| &tensor.format);
    let indices = formats.filter(|format| format.index().is_none()).map(|format| &format.index_type);
    if let Some(alias) = kernel.aliases.iter().chain(indices).next() {
        return Err(unknown(alias));
    }
    for (_, term) in terms.terms.iter() {
        // It came before the `let` that put the kernel on a device.
        if let TermKind::Call(call, _) = term.kind {
            let message =
                format!("a kernel for a GPU has to do without calls, and `{}` is one", kernel.calls[call].name);
            let help = "use the kernel's own operators and methods, or pass the value as a parameter";
            return Err(error(at(term.span), message, help));
        }
        if term.ty.is_hidden() {
            let help = "pass it as a parameter of a type such as `f32`";
            return Err(error(at(term.span), "a kernel for a GPU has to know the type of this", help));
        }
        if let (TermKind::Apply(op, _), Type::F64 | Type::Complex64) = (&term.kind, term.ty)
            && op.law().is_transcendental
        {
            let message = format!("Vulkan has no `{}` of `{}`", op.law().name, term.ty.name());
            return Err(error(at(term.span), message, "compute it in `f32`, or on the host"));
        }
    }
    Ok(())
}
