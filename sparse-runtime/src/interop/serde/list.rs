//! Reads a sequence of any length. Running out of memory is an error here, where serde's own `Vec` would abort.

use crate::memory;
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};
use std::fmt;

pub(super) struct List<X>(pub Vec<X>);

impl<'de, X: Deserialize<'de>> Deserialize<'de> for List<X> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, X: Deserialize<'de>> Visitor<'de> for List<X> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            memory::push(&mut self.0, item).map_err(A::Error::custom)?;
        }
        Ok(self)
    }
}
