//! From a tensor to the form that `serde` stores, and back with every check. Users keep this form, so it must never
//! change.
//!
//! It lists entries, not the arrays of the levels. So it means the same in every format, and rows
//! cannot come back as columns.

use crate::tensor::{Listing, point};
use crate::{Element, Error, Filled, IndexType, Levels, Tensor, View};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser::SerializeSeq};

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

/// A shape or a place. It is written with its length, so that in a compact encoding too the wrong rank is an error.
#[derive(Deserialize)]
#[serde(try_from = "Vec<usize>", bound = "P: Default + AsMut<[usize]>")]
struct Indices<P>(P);

impl<P: Default + AsMut<[usize]>> TryFrom<Vec<usize>> for Indices<P> {
    type Error = String;

    fn try_from(indices: Vec<usize>) -> Result<Self, String> {
        let (found, rank) = (indices.len(), P::default().as_mut().len());
        if found != rank {
            return Err(format!("a shape or a place has {found} numbers, but the type has rank {rank}"));
        }
        Ok(Self(point(&indices)))
    }
}

struct Entries<'a, 'b, T>(&'a Listing<'b, T>);

impl<T: Serialize> Serialize for Entries<'_, '_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (rank, mut sequence) = (self.0.shape.len(), serializer.serialize_seq(Some(self.0.count))?);
        self.0.entries().try_for_each(|(at, value)| sequence.serialize_element(&(&at[..rank], value)))?;
        sequence.end()
    }
}

fn serialize<T: Serialize, S: Serializer>(listing: &Listing<'_, T>, serializer: S) -> Result<S::Ok, S::Error> {
    TensorForm { shape: &listing.shape, entries: Entries(listing) }.serialize(serializer)
}

type Unchecked<T, P> = TensorForm<Indices<P>, Vec<(Indices<P>, T)>>;

fn checked<T: Element, L: Levels, I: IndexType, E: de::Error>(
    TensorForm { shape: Indices(shape), entries }: Unchecked<T, L::Shape>,
    fill: T,
) -> Result<Tensor<T, L, I>, E> {
    let repeated = |at: &[usize], _| Err(Error::Malformed { message: format!("the entry at {at:?} comes twice") });
    Tensor::assemble(shape, entries.into_iter().map(|(Indices(at), x)| (at, x)), fill, repeated).map_err(E::custom)
}

/// In JSON, `{"shape": [2, 3], "entries": [[[0, 1], 5.0]]}`, whatever the format and index type.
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
impl<'de, T: Element + Deserialize<'de>, L: Levels, I: IndexType> Deserialize<'de> for Tensor<T, L, I> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        checked(TensorForm::deserialize(deserializer)?, T::ABSENT)
    }
}

/// In JSON, `{"stored": TENSOR, "fill": 1.0}`.
impl<T: Element + Serialize, L: Levels, I: IndexType> Serialize for Filled<Tensor<T, L, I>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FilledForm { stored: &self.stored, fill: self.fill }.serialize(serializer)
    }
}

/// Slots that a format adds, as blocks do, hold the fill.
impl<'de, T: Element + Deserialize<'de>, L: Levels, I: IndexType> Deserialize<'de> for Filled<Tensor<T, L, I>> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let FilledForm { stored, fill } = FilledForm::deserialize(deserializer)?;
        Ok(Self { stored: checked(stored, fill)?, fill })
    }
}
