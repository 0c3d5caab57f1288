//! Kernels on a GPU, through Vulkan. A kernel whose tensors are in [`Gpu`] runs on their device.
//!
//! ```
//! use sparse_runtime::gpu::{Device, Gpu};
//! use sparse_runtime::prelude::*;
//!
//! #[sparse_kernel]
//! fn less(a: &Gpu<Csr<f32>>, b: &Gpu<Csr<f32>>) -> Result<Gpu<Csr<bool>>, Error> {
//!     |i, j| a[[i, j]] < b[[i, j]]
//! }
//!
//! let device = Device::new()?;
//! let a = device.upload(&Csr::from_dense(&array![[-1.0, 0.0, 2.0]]))?;
//! let b = device.upload(&Csr::from_dense(&array![[0.0, 3.0, 2.0]]))?;
//! assert_eq!(less(&a, &b)?.download()?.to_dense(), array![[true, true, false]]);
//! # Ok::<(), Error>(())
//! ```
//!
//! What a device needs, and what differs from the CPU, are in `docs/gpu.md`.

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("the feature `vulkan` needs a 64-bit, little-endian target");

mod adapter;
mod commands;
mod context;
mod device;
mod instance;
pub(crate) mod job;
mod library;
mod pipelines;
mod pool;
mod queue;
mod resident;
mod tensor;

pub use adapter::{Adapter, Kind};
pub use device::Device;
pub use resident::Resident;
pub use tensor::Gpu;
#[doc(hidden)]
pub use {commands::Tally, context::Trial, instance::validation_messages, pipelines::Module};

use crate::Error;
use ash::vk;
use std::sync::{Mutex, MutexGuard, PoisonError};

fn device_error(message: String) -> Box<Error> {
    Box::new(Error::Device { message })
}

fn failed(result: vk::Result) -> Box<Error> {
    match result {
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
            crate::error::too_large(format_args!("the Vulkan driver has run out of memory"))
        }
        vk::Result::ERROR_DEVICE_LOST => {
            device_error("the device has been lost, and its tensors with it; open it again and upload them".to_owned())
        }
        other => device_error(format!("the Vulkan driver reports {other:?}")),
    }
}

/// Whatever is behind these locks is whole between any two calls that could panic.
fn lock<X>(mutex: &Mutex<X>) -> MutexGuard<'_, X> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
