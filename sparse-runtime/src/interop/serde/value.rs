//! One element, as an entry or a fill.
//!
//! Binary encodings hold each element as its own type serialises it. Text does too, but for two cases:
//!
//! - NaN and the infinities, which JSON lacks, are the strings `"NaN"`, `"inf"` and `"-inf"`.
//! - `f16` and `bf16` are their exact values, in strings. A whole number stands for their bits, as release 0.1.0 saved
//!   them, so a bare `1.0` would change its meaning in any tool that rewrites it as `1`.

use crate::Element;
use crate::element::Exact;
use half::{bf16, f16};
use serde::de::{Error, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::any::Any;
use std::fmt;

pub(super) struct Value<T>(pub T);

fn is_half<T: Element>() -> bool {
    matches!(T::LABEL, "f16" | "bf16")
}

impl<T: Element + Serialize> Serialize for Value<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let part = |value| Part { value, is_double: T::IS_DOUBLE };
        match T::exact(self.0) {
            Some(Exact::Float(re, im)) if serializer.is_human_readable() => {
                if is_half::<T>() {
                    serializer.serialize_newtype_struct(T::LABEL, zmij::Buffer::new().format(re))
                } else if T::IS_COMPLEX {
                    (part(re), part(im)).serialize(serializer)
                } else {
                    part(re).serialize(serializer)
                }
            }
            _ => self.0.serialize(serializer),
        }
    }
}

/// An `f32` or an `f64` on its way into text.
struct Part {
    value: f64,
    is_double: bool,
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !self.value.is_finite() {
            serializer.collect_str(&self.value)
        } else if self.is_double {
            serializer.serialize_f64(self.value)
        } else {
            serializer.serialize_f32(self.value as f32)
        }
    }
}

impl<'de, T: Element + Deserialize<'de>> Deserialize<'de> for Value<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.is_human_readable() {
            true => T::if_inexact(deserializer, float_from_text, T::deserialize).map(Self),
            false => T::deserialize(deserializer).map(Self),
        }
    }
}

fn float_from_text<'de, T: Element, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let value = if is_half::<T>() {
        deserializer.deserialize_newtype_struct(T::LABEL, NumberVisitor)?.half()
    } else {
        let (re, im) = match T::IS_COMPLEX {
            true => Deserialize::deserialize(deserializer)?,
            false => (Number::deserialize(deserializer)?, Number::Float(0.0)),
        };
        Exact::Float(re.rounded::<T>(), im.rounded::<T>()).fit()
    };
    value.map_err(D::Error::custom)
}

/// What text holds where a float is expected.
#[derive(Clone, Copy)]
enum Number {
    Whole(i128),
    Float(f64),
}

impl Number {
    /// To the precision of `T`, unless it is too large for that.
    fn rounded<T: Element>(self) -> f64 {
        match self {
            Self::Whole(x) if T::IS_DOUBLE => x as f64,
            Self::Whole(x) => (x as f32).into(),
            Self::Float(x) if T::IS_DOUBLE => x,
            // The digits were rounded to `f64` on the way here, and rounding twice can give another value.
            Self::Float(x) => {
                let single = fast_float2::parse::<f32, _>(zmij::Buffer::new().format(x));
                single.ok().filter(|single| single.is_finite()).map_or(x, f64::from)
            }
        }
    }

    /// It is never rounded, so that one 16-bit type does not pass for the other.
    fn half<T: Element>(self) -> Result<T, String> {
        let label = T::LABEL;
        match self {
            Self::Whole(bits) => {
                let bits = u16::try_from(bits).map_err(|_| format!("{bits} is not the 16 bits of an `{label}`"))?;
                let either: [&dyn Any; 2] = [&f16::from_bits(bits), &bf16::from_bits(bits)];
                Ok(*either.iter().find_map(|half| half.downcast_ref()).expect("`T` is one of these"))
            }
            Self::Float(x) => match T::to_file(T::cast_f64(x)) {
                Exact::Float(held, _) if held == x || x.is_nan() => Ok(T::cast_f64(x)),
                _ => Err(format!("`{label}` cannot hold {x:?} exactly; load the tensor as `f32` or `f64`")),
            },
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NumberVisitor)
    }
}

struct NumberVisitor;

impl<'de> Visitor<'de> for NumberVisitor {
    type Value = Number;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a number, "inf", "-inf" or "NaN""#)
    }

    fn visit_i64<E>(self, x: i64) -> Result<Number, E> {
        Ok(Number::Whole(x.into()))
    }

    fn visit_u64<E>(self, x: u64) -> Result<Number, E> {
        Ok(Number::Whole(x.into()))
    }

    fn visit_f64<E>(self, x: f64) -> Result<Number, E> {
        Ok(Number::Float(x))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Number, E> {
        let is_overflow = |x: f64| x.is_infinite() && text.contains(|letter: char| letter.is_ascii_digit());
        let parsed = text.parse().ok().filter(|&x| !is_overflow(x));
        parsed.map(Number::Float).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }

    fn visit_unit<E: Error>(self) -> Result<Number, E> {
        Err(E::custom(
            r#"a value is `null`, as release 0.1.0 saved any infinity or NaN; replace it with "inf", "-inf" or "NaN""#,
        ))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Number, D::Error> {
        Number::deserialize(deserializer)
    }

    /// With its feature `arbitrary_precision`, which any crate in a build can turn on, `serde_json` gives a float as a
    /// map of one entry.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Number, A::Error> {
        match map.next_key::<String>()?.as_deref() {
            Some("$serde_json::private::Number") => self.visit_str(&map.next_value::<String>()?),
            _ => Err(Error::invalid_type(Unexpected::Map, &self)),
        }
    }
}
