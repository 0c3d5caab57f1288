//! A tensor in a device's memory, made by an upload or by a kernel. Its arrays are checked again when it is downloaded.

use super::pool::DeviceBuffer;
use super::resident::Source;
use super::{Device, Resident};
use crate::buffer::Item;
use crate::error::Outcome;
use crate::tensor::point;
use crate::{Element, Error, Filled, IndexType, Levels, Tensor};
use ndarray::{Array, Dimension};
use std::fmt;
use std::sync::Arc;

/// An `X` on a device, from [`Device::upload`] or from a kernel. Dropping it gives the memory back to the device.
pub struct Gpu<X: Resident> {
    pub(super) device: Device,
    pub(super) shape: Vec<usize>,
    pub(super) fill: X::Element,
    /// The values, and then the positions and the coordinates of each level. Results may share all but the values.
    /// `None` is an empty array.
    pub(super) arrays: Vec<Option<Arc<DeviceBuffer>>>,
}

impl<X: Resident> Gpu<X> {
    pub(super) fn upload(device: &Device, host: &X) -> Outcome<Self> {
        let mut queue = device.queue();
        let mut arrays = Vec::new();
        let sent = host.send(&mut |bytes, item| {
            arrays.push(if bytes.is_empty() { None } else { Some(Arc::new(queue.upload(bytes, item)?)) });
            Ok(())
        });
        sent.and(queue.rest())?;
        Ok(Self { device: device.clone(), shape: host.sizes(), fill: host.gap(), arrays })
    }

    /// Copies it to the host.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if the host has no room, and [`Error::Device`] if the device has been lost.
    pub fn download(&self) -> Result<X, Error> {
        let mut queue = self.device.queue();
        queue.wait()?;
        let mut fetch = |number: usize, item: Item| queue.fetch(self.arrays[number].as_deref(), item);
        Ok(X::receive(&self.shape, self.fill, Source(&mut fetch))?)
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl<T: Element, L: Levels, I: IndexType> Gpu<Tensor<T, L, I>> {
    /// The size of each dimension.
    pub fn shape(&self) -> L::Shape {
        point(&self.shape)
    }
}

impl<T: Element, L: Levels, I: IndexType> Gpu<Filled<Tensor<T, L, I>>> {
    /// The size of each dimension.
    pub fn shape(&self) -> L::Shape {
        point(&self.shape)
    }

    /// The value of every place that is not stored.
    pub fn fill(&self) -> T {
        self.fill
    }
}

impl<T: Element, D: Dimension> Gpu<Array<T, D>> {
    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: Element> Gpu<Vec<T>> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape[0]
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<X: Resident> fmt::Debug for Gpu<X> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gpu").field("shape", &self.shape).field("device", &self.device.name()).finish_non_exhaustive()
    }
}
