//! Turns the bytes of NumPy's element types into values, and values into those bytes.

use crate::element::Exact;
use crate::io::{ElementKind, quoted, wrong};
use crate::{Element, Error};
use half::f16;

#[derive(Clone, Copy)]
pub(super) struct Dtype {
    pub kind: ElementKind,
    pub size: usize,
    is_big_endian: bool,
}

const KINDS: [(u8, ElementKind, &[usize]); 5] = [
    (b'b', ElementKind::Bool, &[1]),
    (b'i', ElementKind::Integer, &[1, 2, 4, 8]),
    (b'u', ElementKind::Unsigned, &[1, 2, 4, 8]),
    (b'f', ElementKind::Real, &[2, 4, 8]),
    (b'c', ElementKind::Complex, &[8, 16]),
];

impl Dtype {
    /// From a name such as `<f8`.
    pub fn parse(name: &str) -> Result<Self, Error> {
        let parsed = || {
            let [order @ (b'<' | b'>' | b'|'), letter, ..] = *name.as_bytes() else { return None };
            let &(_, kind, sizes) = KINDS.iter().find(|row| row.0 == letter)?;
            let size = name[2..].parse().ok().filter(|size| sizes.contains(size) && (order != b'|' || *size == 1))?;
            Some(Self { kind, size, is_big_endian: order == b'>' })
        };
        parsed().ok_or_else(|| {
            let name = quoted(name.as_bytes());
            let message = format!(
                "the dtype {name} is not a bool, integer, float or complex type of up to 64 bits; use `astype` first"
            );
            wrong(0, message)
        })
    }

    /// The smallest that holds every `T`, or for an integer of 128 bits the largest. NumPy has no `bf16`.
    pub fn of<T: Element>() -> Self {
        let kind = match T::INTEGERS {
            _ if T::IS_BOOL || T::IS_PATTERN => ElementKind::Bool,
            Some((0, _)) => ElementKind::Unsigned,
            Some(_) => ElementKind::Integer,
            None if T::IS_COMPLEX => ElementKind::Complex,
            None => ElementKind::Real,
        };
        let size = match kind {
            ElementKind::Bool => 1,
            ElementKind::Integer | ElementKind::Unsigned => size_of::<T>().min(8),
            _ if T::LABEL == "bf16" => 4,
            _ => size_of::<T>(),
        };
        Self { kind, size, is_big_endian: false }
    }

    pub fn name(self) -> String {
        let letter = KINDS.iter().find(|row| row.1 == self.kind).map_or('?', |row| row.0.into());
        format!("{}{letter}{}", if self.size == 1 { '|' } else { '<' }, self.size)
    }

    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Exact {
        let bits = |part: &[u8]| {
            let bits = match *part {
                [a] => a.into(),
                [a, b] => u16::from_le_bytes([a, b]).into(),
                [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
                _ => u64::from_le_bytes(part.try_into().expect("sizes have been checked")),
            };
            if self.is_big_endian { u64::swap_bytes(bits) >> (64 - 8 * part.len()) } else { bits }
        };
        let float = |part: &[u8]| match part.len() {
            2 => f16::from_bits(bits(part) as u16).into(),
            4 => f32::from_bits(bits(part) as u32).into(),
            _ => f64::from_bits(bits(part)),
        };
        match self.kind {
            ElementKind::Complex => Exact::Float(float(&bytes[..self.size / 2]), float(&bytes[self.size / 2..])),
            ElementKind::Real => Exact::Float(float(bytes), 0.0),
            ElementKind::Integer => {
                let unused = 64 - 8 * self.size;
                Exact::Integer(((bits(bytes) << unused).cast_signed() >> unused).into())
            }
            ElementKind::Unsigned => Exact::Integer(bits(bytes).into()),
            ElementKind::Bool | ElementKind::Pattern => Exact::Integer((bytes[0] != 0).into()),
        }
    }

    /// The first `size` bytes are the value, which this type holds.
    #[inline]
    pub fn encode(self, value: Exact) -> [u8; 16] {
        let bits = match (value, self.kind, self.size) {
            (Exact::Integer(x), ..) => x.cast_unsigned(),
            (Exact::Large(x), ..) => x,
            (Exact::Float(re, im), _, 16) => u128::from(re.to_bits()) | u128::from(im.to_bits()) << 64,
            (Exact::Float(re, _), ElementKind::Real, 8) => re.to_bits().into(),
            (Exact::Float(re, _), _, 2) => f16::from_f64(re).to_bits().into(),
            (Exact::Float(re, im), ..) => u128::from((re as f32).to_bits()) | u128::from((im as f32).to_bits()) << 32,
        };
        bits.to_le_bytes()
    }
}
