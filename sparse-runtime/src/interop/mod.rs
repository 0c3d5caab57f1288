//! Conversions to and from other crates' types, each behind the feature of that crate's name.
//!
//! Nothing that comes in is trusted, as kernels read without bounds checks.

#[cfg(feature = "faer")]
mod faer;
#[cfg(feature = "nalgebra-sparse")]
mod nalgebra;
#[cfg(feature = "serde")]
mod serde;
#[cfg(feature = "sprs")]
mod sprs;

/// For a matrix that another crate's constructor would not take.
#[cfg(any(feature = "faer", feature = "sprs"))]
fn refused(name: &str, cause: impl std::fmt::Display) -> crate::Error {
    crate::Error::TooLarge { message: format!("{name} cannot hold this matrix: {cause}; use a wider index type") }
}
