//! What `#[sparse_kernel(llvm)]` expands to: a kernel that is compiled on its first call.

use super::{Argument, Kernel, Output, Type};
use crate::support::Outcome;
use crate::{Element, IndexType};
use std::sync::OnceLock;

/// Its methods are for the attribute alone.
pub struct LazyKernel {
    text: &'static str,
    first: OnceLock<Box<Link>>,
}

/// An element type and an index type in a kernel's body, which its text may name by aliases.
#[derive(Clone, Copy, PartialEq)]
pub struct InnerTypes([&'static str; 2]);

/// The functions of a generic `impl` share their statics, so one text may come with several types.
struct Link {
    kernel: Kernel,
    inner: Vec<InnerTypes>,
    next: OnceLock<Box<Link>>,
}

impl LazyKernel {
    /// Nothing is compiled yet.
    pub const fn new(text: &'static str) -> Self {
        Self { text, first: OnceLock::new() }
    }

    /// `arguments` are the operands and the targets, and then the kernel's scalars. `inner` are the types of each
    /// local tensor that has one, and then of each cast or annotation.
    pub fn call<R: Output>(&self, arguments: &mut [Argument<'_>], inner: &[InnerTypes]) -> Outcome<R> {
        self.for_types(arguments, &R::TYPE, inner)?.call_with(arguments)
    }

    /// Threads that race may each compile, and none waits for another to.
    fn for_types(&self, arguments: &[Argument<'_>], result: &Type, inner: &[InnerTypes]) -> Outcome<&Kernel> {
        let mut place = &self.first;
        loop {
            match place.get() {
                Some(link) if link.kernel.signature.accepts(arguments, result) && link.inner == inner => {
                    return Ok(&link.kernel);
                }
                Some(link) => place = &link.next,
                None => {
                    let types = arguments.iter().map(|argument| &argument.ty).chain(result.results()).map(Type::labels);
                    let types = types.chain(inner.iter().map(|types| types.0));
                    let types = types.map(|labels| labels.map(sparse_core::expr::Type::named));
                    let kernel = Kernel::new(self.text, Some(types.collect()))?;
                    kernel.signature.check(arguments, result)?;
                    place.get_or_init(|| Box::new(Link { kernel, inner: inner.to_vec(), next: OnceLock::new() }));
                }
            }
        }
    }
}

/// `_example` gives an element type that has no spelling.
pub fn inner_types<T: Element, I: IndexType>(_example: Option<T>) -> InnerTypes {
    InnerTypes([T::LABEL, I::INDEX_LABEL])
}

/// A scalar that is added to a subscript.
pub fn shift(exact: i128) -> Argument<'static> {
    Argument::scalar(Type::scalar("i128"), exact)
}
