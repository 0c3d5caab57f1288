//! The types with which an expansion has rustc confirm what the macro took each name and type to mean. None is ever run.

use std::marker::PhantomData;

/// The value of the binding with this number.
#[derive(Clone, Copy)]
pub struct Binding<const NUMBER: usize>;

/// Every check so far has passed.
pub struct Agreed;

#[diagnostic::on_unimplemented(
    message = "two bindings have this name, and a kernel cannot tell apart those from different macros",
    label = "Rust means the outer one here; rename one of them"
)]
pub trait SameBinding<Taken> {
    type Outcome;
}

impl<const NUMBER: usize> SameBinding<Self> for Binding<NUMBER> {
    type Outcome = Agreed;
}

#[diagnostic::on_unimplemented(
    message = "mismatched types: this is not the type that the kernel computes here",
    label = "write the type itself, and convert with `as`"
)]
pub trait SameType<Taken> {
    type Outcome;
}

impl<T> SameType<T> for PhantomData<T> {
    type Outcome = Agreed;
}

/// After a check that fails rustc knows no type for the outcome, and so passes over the checks that follow.
impl Agreed {
    pub fn same_binding<Taken, Found: SameBinding<Taken>>(self, _: Found) -> Found::Outcome {
        unreachable!("the checks are never run")
    }

    pub fn same_type<Taken, Found: SameType<Taken>>(self, _: Found) -> Found::Outcome {
        unreachable!("the checks are never run")
    }
}
