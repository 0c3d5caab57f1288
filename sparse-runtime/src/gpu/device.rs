//! The user's handle on an open device, through which tensors are uploaded as [`Gpu`]s.

use super::context::{Context, Trial};
use super::instance::{Validation, no_device};
use super::queue::Queue;
use super::{Adapter, Gpu, Kind, Resident, lock};
use crate::Error;
use crate::error::Outcome;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

/// A Vulkan device, with the pipelines and the spare memory that its kernels reuse.
///
/// Clones are the same device, and it stays open while any tensor is on it. Threads may share it, and
/// their calls take turns.
#[derive(Clone)]
pub struct Device(Arc<(Adapter, Mutex<Queue>)>);

impl Device {
    /// Opens the first of [`Device::list`]. Each call gives a device of its own, so open one and clone it.
    ///
    /// # Errors
    /// [`Error::Device`] if there is none, and [`Error::Unsupported`] if none has what every kernel needs.
    pub fn new() -> Result<Self, Error> {
        Self::on_trial(Trial::default())
    }

    /// Every device, with those that can run kernels first, and among them real GPUs first.
    ///
    /// ```
    /// use sparse_runtime::gpu::Device;
    ///
    /// let adapters = Device::list()?;
    /// adapters.iter().for_each(|adapter| println!("{} ({:?})", adapter.name(), adapter.kind()));
    /// assert_eq!(adapters[0].open()?.name(), adapters[0].name());
    /// # Ok::<(), sparse_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Device`] if Vulkan or its drivers are not installed.
    pub fn list() -> Result<Vec<Adapter>, Error> {
        Ok(Adapter::all(Validation::Off)?)
    }

    /// The name that its driver gives it.
    pub fn name(&self) -> &str {
        self.0.0.name()
    }

    /// Whether it is a real GPU, and of what kind.
    pub fn kind(&self) -> Kind {
        self.0.0.kind()
    }

    /// Copies a tensor, a `Filled`, a `Vec` or an array into the device's memory.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if there is no room, and [`Error::Device`] if the device has been lost.
    pub fn upload<X: Resident>(&self, host: &X) -> Result<Gpu<X>, Error> {
        Ok(Gpu::upload(self, host)?)
    }

    /// Waits until the device has run every kernel that has been called. Only a timing needs this: a download waits by itself.
    ///
    /// # Errors
    /// [`Error::Device`] if the device has been lost.
    pub fn wait(&self) -> Result<(), Error> {
        Ok(self.queue().wait()?)
    }

    pub(super) fn open(mut adapter: Adapter, trial: Trial) -> Outcome<Self> {
        adapter.features.retain(|feature| !trial.lacks.contains(feature));
        let queue = Queue::new(Context::new(adapter.clone())?, trial.memory)?;
        Ok(Self(Arc::new((adapter, queue.into()))))
    }

    pub(super) fn queue(&self) -> MutexGuard<'_, Queue> {
        lock(&self.0.1)
    }
}

/// For tests.
#[doc(hidden)]
impl Device {
    pub fn on_trial(trial: Trial) -> Result<Self, Error> {
        let validation = if trial.validates { Validation::On } else { Validation::Off };
        let first = Adapter::all(validation)?.into_iter().next();
        Ok(Self::open(first.ok_or_else(|| no_device("no driver finds its hardware"))?, trial)?)
    }

    /// As if the driver had just reported it.
    pub fn lose(&self) {
        self.queue().commands.failure = Some(super::failed(ash::vk::Result::ERROR_DEVICE_LOST).to_string());
    }

    /// Those that have pipelines.
    pub fn modules(&self) -> Vec<&'static [u8]> {
        self.queue().pipelines.modules()
    }

    pub fn tally(&self) -> super::Tally {
        self.queue().commands.tally
    }

    /// Has the first device's compiler build these modules. Nothing is run, so that need not be a working device.
    ///
    /// # Safety
    /// The compiler wrote them, and the device has the features that they need.
    pub unsafe fn compile(modules: &[&'static [u8]]) -> Result<String, Error> {
        let adapter = Self::list()?.into_iter().next().ok_or_else(|| no_device("no driver finds its hardware"))?;
        let name = adapter.name().to_owned();
        let mut pipelines = super::pipelines::Pipelines::new(Context::new(adapter)?.into())?;
        // SAFETY: as the caller promises.
        modules.iter().try_for_each(|module| unsafe { pipelines.get(module) }.map(drop))?;
        Ok(name)
    }

    pub fn buffers_created(&self) -> usize {
        self.queue().pool.created()
    }
}

/// Whether the two are clones of one device, so that a kernel can take tensors from both.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").field("name", &self.name()).field("kind", &self.kind()).finish_non_exhaustive()
    }
}
