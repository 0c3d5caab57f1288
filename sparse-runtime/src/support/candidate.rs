//! Gives a type that is spelled as an element its [`Witness`], or else exactly one error.
//!
//! After a method that does not exist, rustc reports nothing about what came from it. But it words that error as a trait asks only
//! if it cannot look into an `impl` for the cause. So [`Admitted`] has two, of which the second never applies.

use super::Witness;
use crate::Element;
use std::marker::PhantomData;

pub struct Candidate<T>(PhantomData<T>);

impl<T> Candidate<T> {
    pub const NEW: Self = Self(PhantomData);
}

#[diagnostic::on_unimplemented(
    message = "`{T}` is not an element type",
    label = "a tensor cannot hold this",
    note = "for a type of your own, add the line `impl OwnElement for {T} {{}}`"
)]
pub trait Admitted<T, Verdict> {}

pub struct Yes;
pub struct No;
pub trait Impossible {}

impl<T: Element> Admitted<T, Yes> for Candidate<T> {}
impl<T: Impossible> Admitted<T, No> for Candidate<T> {}

pub trait Witnessed<T, Verdict> {
    fn witness(self) -> Witness<T>;
}

impl<T, Verdict> Witnessed<T, Verdict> for Candidate<T>
where
    Self: Admitted<T, Verdict>,
{
    #[inline(always)]
    fn witness(self) -> Witness<T> {
        Witness(PhantomData)
    }
}
