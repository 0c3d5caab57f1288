//! Moves data into and out of the types that kernels take.

use crate::formats::{Data, places};
use sparse_core::loops::interpreter;
use sparse_runtime::Levels;
use sparse_runtime::ndarray::{Array, Axis, Dimension, IxDyn, ShapeBuilder};
use sparse_runtime::prelude::*;

pub trait Stored {
    fn load(data: &Data) -> Self;
    fn save(&self) -> Data;
}

pub trait Exact: Element {
    fn of(x: f64) -> Self;
    fn float(self) -> f64;
}

macro_rules! elements {
    ($($t:ty: $of:expr),*) => {$(
        impl Exact for $t {
            fn of(x: f64) -> Self {
                $of(x)
            }
            fn float(self) -> f64 {
                self.into()
            }
        }

        impl Stored for $t {
            fn load(data: &Data) -> Self {
                Self::of(data.fill)
            }
            fn save(&self) -> Data {
                Data { fill: self.float(), ..Data::default() }
            }
        }
    )*};
}

elements!(bool: |x| x != 0.0, u8: |x| x as u8, i32: |x| x as i32, f32: |x| x as f32, f64: |x| x);

impl<T: Exact> Stored for Vec<T> {
    fn load(data: &Data) -> Self {
        data.entries.values().map(|&x| T::of(x)).collect()
    }
    fn save(&self) -> Data {
        Array::from_vec(self.clone()).save()
    }
}

/// The shape picks the layout: by rows, by columns, or running backwards.
impl<T: Exact, D: Dimension> Stored for Array<T, D> {
    fn load(data: &Data) -> Self {
        let layout = data.shape.iter().sum::<usize>() % 4;
        let mut array = Array::from_elem(IxDyn(&data.shape).set_f(layout == 1), T::of(0.0));
        if layout == 2 {
            array.invert_axis(Axis(data.shape.len() / 3));
        }
        data.entries.iter().for_each(|(at, &x)| array[&at[..]] = T::of(x));
        array.into_dimensionality().unwrap()
    }
    fn save(&self) -> Data {
        let entries = places(self.shape()).into_iter().zip(self.iter().map(|x| x.float())).collect();
        Data { shape: self.shape().to_vec(), entries, fill: 0.0 }
    }
}

impl<T: Exact, L: Levels<Shape = [usize; N]>, I: IndexType, const N: usize> Stored for Tensor<T, L, I> {
    fn load(data: &Data) -> Self {
        let entries = data.entries.iter().map(|(at, &x)| (at[..].try_into().unwrap(), T::of(x)));
        Self::from_entries(data.shape[..].try_into().unwrap(), entries).unwrap()
    }
    fn save(&self) -> Data {
        let rebuilt = Self::from_entries(self.shape(), self).unwrap();
        for level in 0..L::LEVELS.len() {
            assert_eq!(
                (self.positions(level), self.coordinates(level)),
                (rebuilt.positions(level), rebuilt.coordinates(level))
            );
        }
        Data {
            shape: self.shape().to_vec(),
            entries: self.iter().map(|(at, x)| (at.to_vec(), x.float())).collect(),
            fill: 0.0,
        }
    }
}

impl<T: Exact, L: Levels<Shape = [usize; N]>, I: IndexType, const N: usize> Stored for Filled<Tensor<T, L, I>> {
    fn load(data: &Data) -> Self {
        Filled::new(Tensor::load(data), T::of(data.fill))
    }
    fn save(&self) -> Data {
        Data { fill: self.fill().float(), ..self.stored().save() }
    }
}

impl From<interpreter::Data> for Data {
    fn from(interpreter::Data { shape, entries, fill }: interpreter::Data) -> Self {
        Self { shape, entries: entries.into_iter().map(|(at, x)| (at, x.float())).collect(), fill: fill.float() }
    }
}
