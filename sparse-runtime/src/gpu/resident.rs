//! Takes each type that can be on a device apart into a shape and some arrays, and puts it together again.

use crate::buffer::{Buffer, Item, Raw, bytes_of};
use crate::element::Storable;
use crate::error::Outcome;
use crate::tensor::{Layout, Storage, point};
use crate::{Element, Filled, IndexType, Levels, Tensor, memory};
use ndarray::{Array, Dimension};

/// What a device can hold: a [`Tensor`], a [`Filled`], a `Vec` or an owned array. This trait is sealed.
pub trait Resident: Parts {}

impl<X: Parts> Resident for X {}

/// Takes the bytes of an array, and the size of its items.
pub type Send<'a> = &'a mut dyn FnMut(&[u8], usize) -> Outcome;

/// Gives the array with some number, which has such items.
pub struct Source<'a>(pub(super) &'a mut dyn FnMut(usize, Item) -> Outcome<Buffer>);

/// The arrays are numbered: the values first, and then the positions and the coordinates of each level.
pub trait Parts: Sized {
    type Element: Element;
    /// The largest position.
    const LIMIT: usize = usize::MAX;

    fn sizes(&self) -> Vec<usize>;

    fn gap(&self) -> Self::Element {
        Storable::absent()
    }

    fn send(&self, send: Send<'_>) -> Outcome;

    /// Fails unless the type can have this shape.
    fn admit(shape: &[usize]) -> Outcome {
        memory::volume(shape).map(drop)
    }

    fn receive(shape: &[usize], gap: Self::Element, source: Source<'_>) -> Outcome<Self>;

    /// The arrays of one whose sparse levels are all still compressed ones, in its own format.
    #[allow(private_interfaces)]
    fn repacked(_shape: &[usize], _gap: Self::Element, _source: Source<'_>) -> Outcome<Storage> {
        unreachable!("it has no levels")
    }
}

impl<T: Element> Parts for Vec<T> {
    type Element = T;

    fn sizes(&self) -> Vec<usize> {
        vec![self.len()]
    }

    fn send(&self, send: Send<'_>) -> Outcome {
        send(bytes_of(self), size_of::<T>())
    }

    fn receive(_: &[usize], _: T, source: Source<'_>) -> Outcome<Self> {
        Ok(source.0(0, Item::of::<T>())?.into_vec())
    }
}

impl<T: Element, D: Dimension> Parts for Array<T, D> {
    type Element = T;

    fn sizes(&self) -> Vec<usize> {
        self.shape().to_vec()
    }

    fn send(&self, send: Send<'_>) -> Outcome {
        send(bytes_of(self.as_standard_layout().as_slice().expect("it is in order")), size_of::<T>())
    }

    fn receive(shape: &[usize], gap: T, source: Source<'_>) -> Outcome<Self> {
        let mut dim = D::zeros(shape.len());
        dim.slice_mut().copy_from_slice(shape);
        Ok(Self::from_shape_vec(dim, Vec::receive(shape, gap, source)?).expect("there is a value for each place"))
    }
}

impl<T: Element, L: Levels, I: IndexType> Parts for Tensor<T, L, I> {
    type Element = T;
    const LIMIT: usize = I::LIMIT;

    fn sizes(&self) -> Vec<usize> {
        self.shape.as_ref().to_vec()
    }

    fn send(&self, send: Send<'_>) -> Outcome {
        // A module counts a tensor's entries by its values, so on a device a pattern has `bool`s.
        if T::IS_PATTERN { memory::filled(self.values.len(), true)?.send(send) } else { self.values.send(send) }?;
        let levels = self.pattern[..self.shape.as_ref().len()].iter();
        levels
            .flat_map(|level| [&level.positions, &level.coordinates])
            .try_for_each(|array| send(array.bytes(), size_of::<I>()))
    }

    fn admit(shape: &[usize]) -> Outcome {
        Layout::new(L::LEVELS, shape).check(I::LIMIT)
    }

    fn receive(sizes: &[usize], _: T, source: Source<'_>) -> Outcome<Self> {
        // The rules are checked, since kernels on the host must not trust a driver.
        Ok(Self::check_storage(point(sizes), source.storage::<T, I>(sizes.len())?)?.tensor)
    }

    #[allow(private_interfaces)]
    fn repacked(shape: &[usize], gap: T, source: Source<'_>) -> Outcome<Storage> {
        let mut storage = source.storage::<T, I>(shape.len())?;
        storage.convert_levels(&Layout::new(L::LEVELS, shape), Raw::of(&gap))?;
        Ok(storage)
    }
}

impl Source<'_> {
    fn storage<T: Element, I: IndexType>(self, rank: usize) -> Outcome<Storage> {
        let mut storage = Storage::of::<T, I>();
        let levels = storage.levels[..rank].iter_mut().flat_map(|level| level.buffers());
        for (number, array) in [&mut storage.values].into_iter().chain(levels).enumerate() {
            *array = match array.item() {
                unit if unit == Item::of::<()>() => self.0(number, Item::of::<bool>())?.into_units(),
                item => self.0(number, item)?,
            };
        }
        Ok(storage)
    }
}

impl<T: Element, L: Levels, I: IndexType> Parts for Filled<Tensor<T, L, I>> {
    type Element = T;
    const LIMIT: usize = I::LIMIT;

    fn sizes(&self) -> Vec<usize> {
        self.stored.sizes()
    }

    fn gap(&self) -> T {
        self.fill
    }

    fn send(&self, send: Send<'_>) -> Outcome {
        self.stored.send(send)
    }

    fn admit(shape: &[usize]) -> Outcome {
        Tensor::<T, L, I>::admit(shape)
    }

    fn receive(shape: &[usize], gap: T, source: Source<'_>) -> Outcome<Self> {
        Ok(Self::new(Tensor::receive(shape, gap, source)?, gap))
    }

    #[allow(private_interfaces)]
    fn repacked(shape: &[usize], gap: T, source: Source<'_>) -> Outcome<Storage> {
        Tensor::<T, L, I>::repacked(shape, gap, source)
    }
}
