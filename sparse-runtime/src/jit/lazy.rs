//! What `#[sparse_kernel(llvm)]` expands to: a kernel that is compiled on its first call.

use super::{Argument, Kernel, Output, Type};
use crate::support::Outcome;
use std::sync::OnceLock;

/// Its methods are for the attribute alone.
pub struct LazyKernel {
    text: &'static str,
    first: OnceLock<Box<Link>>,
}

/// The functions of a generic `impl` share their statics, so one text may come with several types.
struct Link {
    kernel: Kernel,
    next: OnceLock<Box<Link>>,
}

impl LazyKernel {
    /// Nothing is compiled yet.
    pub const fn new(text: &'static str) -> Self {
        Self { text, first: OnceLock::new() }
    }

    /// `arguments` are the tensor parameters, and then the kernel's scalars.
    pub fn call<R: Output>(&self, arguments: &mut [Argument<'_>]) -> Outcome<R> {
        self.for_types(arguments, &R::TYPE)?.call_with(arguments)
    }

    /// Threads that race may each compile, and none waits for another to.
    fn for_types(&self, arguments: &[Argument<'_>], result: &Type) -> Outcome<&Kernel> {
        let mut place = &self.first;
        loop {
            match place.get() {
                Some(link) if link.kernel.signature.accepts(arguments, result) => return Ok(&link.kernel),
                Some(link) => place = &link.next,
                None => {
                    let types = arguments.iter().map(|argument| &argument.ty).chain([result]);
                    let kernel = Kernel::new(self.text, Some(types.map(Type::names).collect()))?;
                    kernel.signature.check(arguments, result)?;
                    place.get_or_init(|| Box::new(Link { kernel, next: OnceLock::new() }));
                }
            }
        }
    }
}

/// A scalar that is added to a subscript.
pub fn shift(exact: i128) -> Argument<'static> {
    Argument::scalar(Type::scalar("i128"), exact)
}
