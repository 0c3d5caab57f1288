//! From a tensor to the form that `serde` stores, and back with every check. Users keep this form, so whatever
//! a release has saved must always load.
//!
//! It lists entries, not the arrays of the levels. So it means the same in every format, and rows
//! cannot come back as columns.

mod indices;
mod list;
mod value;

use crate::tensor::Listing;
use crate::{Element, Error, Filled, IndexType, Levels, Tensor, View};
use indices::{Place, Shape};
use list::List;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser::SerializeSeq};
use std::marker::PhantomData;
use value::Value;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Tensor", deny_unknown_fields)]
struct TensorForm<S, E> {
    shape: S,
    entries: E,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Filled", deny_unknown_fields)]
struct FilledForm<S, T> {
    stored: S,
    fill: T,
}

struct Entries<'a, 'b, T>(&'a Listing<'b, T>);

impl<T: Element + Serialize> Serialize for Entries<'_, '_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rank = self.0.shape.len();
        let mut sequence = serializer.serialize_seq(Some(self.0.count))?;
        self.0.entries().try_for_each(|(at, value)| sequence.serialize_element(&(&at[..rank], Value(value))))?;
        sequence.end()
    }
}

fn serialize<T: Element + Serialize, S: Serializer>(
    listing: &Listing<'_, T>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    TensorForm { shape: Shape(&listing.shape[..], PhantomData::<T>), entries: Entries(listing) }.serialize(serializer)
}

type Unchecked<T, P> = TensorForm<Shape<P, T>, List<(Place<P>, Value<T>)>>;

fn checked<T: Element, L: Levels, I: IndexType, E: de::Error>(
    TensorForm { shape: Shape(shape, _), entries: List(entries) }: Unchecked<T, L::Shape>,
    fill: T,
) -> Result<Tensor<T, L, I>, E> {
    let repeated = |at: &[usize], _| Err(Error::Malformed { message: format!("the entry at {at:?} comes twice") });
    Tensor::assemble(shape, entries.into_iter().map(|(Place(at), Value(x))| (at, x)), fill, repeated).map_err(E::custom)
}

/// In JSON, `{"shape": [2, 3], "entries": [[[0, 1], 5.0]]}`, whatever the format and index type.
///
/// In text, NaN, the infinities and every `f16` and `bf16` are strings, such as `"-inf"` and `"0.5"`.
impl<T: Element + Serialize, L: Levels, I: IndexType> Serialize for Tensor<T, L, I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(&self.listing(), serializer)
    }
}

/// As for [`Tensor`], which reads it back.
impl<T: Element + Serialize, const OUTER: usize, const INNER: usize, I: IndexType> Serialize
    for View<'_, T, OUTER, INNER, I>
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(&self.listing(), serializer)
    }
}

/// Entries may come in any order. One that lies outside the shape or comes twice is an error.
///
/// `f16` or `bf16` that is loaded as another type gives its values or an error, unless release 0.1.0 saved it.
impl<'de, T: Element + Deserialize<'de>, L: Levels, I: IndexType> Deserialize<'de> for Tensor<T, L, I> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        checked(TensorForm::deserialize(deserializer)?, T::absent())
    }
}

/// In JSON, `{"stored": TENSOR, "fill": 1.0}`.
impl<T: Element + Serialize, L: Levels, I: IndexType> Serialize for Filled<Tensor<T, L, I>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FilledForm { stored: &self.stored, fill: Value(self.fill) }.serialize(serializer)
    }
}

/// Slots that a format adds, as blocks do, hold the fill.
impl<'de, T: Element + Deserialize<'de>, L: Levels, I: IndexType> Deserialize<'de> for Filled<Tensor<T, L, I>> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let FilledForm { stored, fill: Value(fill) } = FilledForm::deserialize(deserializer)?;
        Ok(Self { stored: checked(stored, fill)?, fill })
    }
}
