//! Shapes and places. They are saved with their length, so that in a binary encoding too the wrong rank is an error.
//!
//! A binary encoding holds `f16` and `bf16` as their bits, which other element types would misread. So there the shape
//! of such a tensor ends in a mark that names its type. Release 0.1.0 wrote none, so an unmarked shape suits any type.

use crate::Element;
use crate::tensor::{MAX_RANK, point};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use std::marker::PhantomData;

struct Mark {
    label: &'static str,
    /// Each is saved as a size. There are more than any shape has, so that a shape is never taken for a mark.
    letters: [u8; MAX_RANK + 2],
}

const MARKS: [Mark; 2] = [Mark { label: "f16", letters: *b"binary16" }, Mark { label: "bf16", letters: *b"bfloat16" }];

impl Mark {
    fn numbers(&self) -> [usize; MAX_RANK + 2] {
        self.letters.map(usize::from)
    }
}

/// The sizes `S` of a tensor of `T`.
pub(super) struct Shape<S, T>(pub S, pub PhantomData<T>);

impl<T: Element> Serialize for Shape<&[usize], T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match MARKS.iter().find(|mark| mark.label == T::LABEL) {
            Some(mark) if !serializer.is_human_readable() => [self.0, &mark.numbers()].concat().serialize(serializer),
            _ => self.0.serialize(serializer),
        }
    }
}

impl<'de, P: Default + AsMut<[usize]>, T: Element> Deserialize<'de> for Shape<P, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let numbers = Vec::<usize>::deserialize(deserializer)?;
        let sizes = match MARKS.iter().find(|mark| numbers.ends_with(&mark.numbers())) {
            Some(Mark { label, .. }) if *label != T::LABEL => {
                let wanted = T::LABEL;
                let message = format!("the tensor holds the bits of `{label}`, so load it as that, not as `{wanted}`");
                return Err(D::Error::custom(message));
            }
            Some(mark) => &numbers[..numbers.len() - mark.letters.len()],
            None => &numbers,
        };
        Ok(Self(of_rank(sizes)?, PhantomData))
    }
}

/// The place of an entry.
pub(super) struct Place<P>(pub P);

impl<'de, P: Default + AsMut<[usize]>> Deserialize<'de> for Place<P> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        of_rank(&Vec::deserialize(deserializer)?).map(Self)
    }
}

fn of_rank<P: Default + AsMut<[usize]>, E: Error>(numbers: &[usize]) -> Result<P, E> {
    let rank = P::default().as_mut().len();
    match numbers.len() {
        found if found == rank => Ok(point(numbers)),
        found => Err(E::custom(format!("a shape or a place has {found} numbers, but the type has rank {rank}"))),
    }
}
