//! Refuses what a kernel with distributed tensors cannot have, as far as its text shows that.

use super::Parser;
use crate::diagnostic::{Result, at, error};
use crate::kernel::Backend;

impl Parser {
    /// Only once the body has been read, since a `let` there may name the only distributed operand.
    pub(super) fn check_distributed(&self) -> Result<()> {
        let Some((first, _)) = self.distributed.first() else { return Ok(()) };
        if self.kernel.options.backend != Backend::Rust {
            let help = "write the kernel with `#[sparse_kernel]`, without `llvm`, and for tensors on the host";
            return Err(error(first, "only the Rust back end takes distributed tensors", help));
        }
        if !self.kernel.parameters().any(|(_, tensor)| tensor.is_distributed) {
            let help = "pass a distributed operand, or write into a distributed target";
            return Err(error(first, "nothing tells this kernel which ranks to run on", help));
        }
        if let Some((ty, _)) = self.distributed.iter().find(|(_, id)| !self.kernel.tensors[*id].format.splits_by_rows())
        {
            let message =
                "what this format stores in one row depends on the rows beside it, so it would change with the split";
            return Err(error(
                ty,
                message,
                "use one such as `Csr`, with no blocks of rows and no dense rows beneath a sparse level",
            ));
        }
        match self.first_loop {
            Some(span) => Err(error(
                at(span),
                "each step of a `for` needs the one before, so the ranks that share this kernel's tensors could only take turns",
                "run the loop in the caller, with a kernel for each step",
            )),
            None => Ok(()),
        }
    }
}
