//! Parses a block of lines, each with one entry, and checks them against what the header declared.

use super::body::{self, Parsed};
use super::fields::Fields;
use super::{Lines, number};
use crate::element::{Exact, cannot_hold};
use crate::io::contents::{Batch, Duplicates, Keep};
use crate::io::options::HOW_TO_COUNT_FROM_ZERO;
use crate::io::{ElementKind, quoted, wrong};
use crate::tensor::MAX_RANK;
use crate::{Element, Error};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

impl Symmetry {
    /// The value across the diagonal.
    #[inline(always)]
    pub fn mirrored(self, value: Exact) -> Exact {
        match self {
            Self::General | Self::Symmetric => value,
            Self::Skew => value.negated(),
            Self::Hermitian => value.conjugated(),
        }
    }

    pub fn check_shape(self, rows: usize, columns: usize) -> Result<(), String> {
        match self == Self::General || rows == columns {
            true => Ok(()),
            false => Err(format!("a matrix with a symmetry must be square, not {rows} x {columns}")),
        }
    }
}

/// What messages call the indices of a tensor.
pub(super) const ORDINALS: [&str; MAX_RANK] = ["first", "second", "third", "fourth", "fifth", "sixth"];

/// What a header says of the lines after it.
pub(super) struct Grammar {
    /// How many values each index on a line can have.
    pub sizes: Vec<usize>,
    /// The lowest of them.
    pub first: usize,
    /// What messages call each index.
    pub names: &'static [&'static str],
    pub element: ElementKind,
    /// Unless it is general, a line off the diagonal gives its mirror image too. A line without indices does so even
    /// on the diagonal.
    pub symmetry: Symmetry,
    pub count: Option<usize>,
}

/// Whether any entry was below the diagonal, and above it, if there is a symmetry.
pub(super) type Triangles = [bool; 2];

/// What some lines held.
#[derive(Default)]
pub(super) struct Found {
    /// With those before them.
    pub lines: usize,
    /// Those that had an entry.
    pub listed: usize,
    pub triangles: Triangles,
}

impl Grammar {
    /// Gives `keep` every batch of the lines after the header, in the file's order.
    pub fn read<T: Element>(&self, lines: Lines<'_>, keep: Keep<'_, T>) -> Result<Duplicates, Error> {
        let Found { lines: last_line, triangles, .. } = self.count(lines, keep)?;
        Ok(Duplicates { is_doubled: triangles == [true; 2], last_line, first: self.first })
    }

    pub fn count<T: Element>(&self, lines: Lines<'_>, keep: Keep<'_, T>) -> Result<Found, Error> {
        let mut found = Found::default();
        found.lines = body::read(lines, self.count, &|block, room| self.parse(block, room), &mut |parsed, _| {
            found.listed += parsed.listed;
            found.triangles = [0, 1].map(|side| found.triangles[side] || parsed.notes[side]);
            keep(parsed.batch)
        })?;
        Ok(found)
    }

    /// Lines count from the start of the block. `room` is how many entries may yet come.
    fn parse<T: Element>(&self, block: &[u8], room: usize) -> Result<Parsed<T, Triangles>, Error> {
        const TYPICAL_LINE: usize = 24;
        let batch = Batch::new(&self.sizes, block.len() / TYPICAL_LINE)?;
        let mut parsed = Parsed { batch, lines: 0, listed: 0, notes: [false; 2] };
        let mut fields = Fields { rest: block };
        let mut at = [0; MAX_RANK];
        let at = &mut at[..self.sizes.len()];
        while !fields.rest.is_empty() {
            parsed.lines += 1;
            if fields.has_more() {
                if parsed.listed == room {
                    return Err(wrong(
                        parsed.lines,
                        format!("more entries than the {} declared", self.count.unwrap_or(0)),
                    ));
                }
                parsed.listed += 1;
                let start = fields;
                let line = parsed.lines;
                let fault = |cause| wrong(line, self.blame(start, cause));
                let value = self.entry::<T>(&mut fields, at).map_err(fault)?;
                parsed.batch.push(at, value.fit().map_err(fault)?)?;
                if self.symmetry != Symmetry::General && !matches!(at, [row, column] if row == column) {
                    if let [row, column] = at {
                        parsed.notes[usize::from(row < column)] = true;
                        std::mem::swap(row, column);
                    }
                    parsed.batch.push(at, self.symmetry.mirrored(value).fit().map_err(fault)?)?;
                }
            }
            fields.finish_line();
        }
        parsed.batch.shrink_to_fit();
        Ok(parsed)
    }

    /// If the line has too few or too many fields, the message may mislead, and [`Self::blame`] replaces it.
    #[inline(always)]
    fn entry<T: Element>(&self, fields: &mut Fields<'_>, at: &mut [usize]) -> Result<Exact, String> {
        for (axis, (index, &size)) in at.iter_mut().zip(&self.sizes).enumerate() {
            let start = *fields;
            *index = match fields.plain_digits().map(|index| index.wrapping_sub(self.first as u64)) {
                Some(index) if index < size as u64 => index as usize,
                _ => self.unusual_index(axis, start, fields)?,
            };
            fields.has_more();
        }
        let value = match self.element {
            ElementKind::Pattern => {
                // Many graph collections write the ones out.
                if fields.has_more() && integer(fields) != Ok(1) {
                    return Err(String::new());
                }
                Exact::Integer(1)
            }
            ElementKind::Real => real::<T>(fields)?,
            ElementKind::Complex => {
                let re = real::<T>(fields)?;
                fields.has_more();
                complex::<T>(re, real::<T>(fields)?)?
            }
            _ => whole(fields).map_err(not_an_integer)?,
        };
        if fields.has_more() { Err(String::new()) } else { Ok(value) }
    }

    #[cold]
    fn unusual_index<'a>(&self, axis: usize, start: Fields<'a>, fields: &mut Fields<'a>) -> Result<usize, String> {
        let name = self.names[axis];
        let size = self.sizes[axis];
        *fields = start;
        let index = integer(fields).map_err(|field| format!("the {name} index {}", not_an_integer(field)))?;
        let first = self.first;
        Err(match index.saturating_sub(first as i128) {
            -1 if index == 0 => format!("the {name} index is 0, but indices start at 1; {HOW_TO_COUNT_FROM_ZERO}"),
            ..0 => format!("the {name} index is {index}, but indices start at {first}"),
            offset if offset < size as i128 => return Ok(offset as usize),
            _ if first == 0 => format!("the {name} index {index} counts from 0, so it must be below the size, {size}"),
            _ => format!("the {name} index {index} exceeds its dimension's size, {size}"),
        })
    }

    /// A field that is missing or too many explains whatever else went wrong on its line.
    #[cold]
    fn blame(&self, mut line: Fields<'_>, cause: String) -> String {
        let values = match self.element {
            ElementKind::Pattern => &[][..],
            ElementKind::Complex => &["real part", "imaginary part"],
            _ => &["value"],
        };
        let is_pattern = self.element == ElementKind::Pattern;
        let has_one = is_pattern && line.clone().nth(self.sizes.len()).and_then(number::integer) == Some(1);
        let expected = self.sizes.len() + values.len() + usize::from(has_one);
        let found = line.count();
        let is_misread = |field| !number::advice(field).is_empty();
        if found == expected || (!cause.is_empty() && line.clone().any(is_misread)) {
            return cause;
        }
        let detail = match line.nth(expected) {
            Some(extra) => format!("{} follows a complete entry", quoted(extra)),
            None if found < self.sizes.len() => format!("the {} index is missing", self.names[found]),
            None => format!("the {} is missing", values[found - self.sizes.len()]),
        };
        let advice = if is_pattern && found > expected { "; a `pattern` file has no values but 1" } else { "" };
        format!("{detail}: {expected} fields expected, {found} found{advice}")
    }
}

/// If the field is not an integer, the error holds its text.
#[inline(always)]
fn integer<'a>(fields: &mut Fields<'a>) -> Result<i128, &'a [u8]> {
    let mut unsigned = Fields { rest: fields.rest.strip_prefix(b"-").unwrap_or(fields.rest) };
    let is_negative = unsigned.rest.len() < fields.rest.len();
    if let Some(magnitude) = unsigned.plain_digits().map(i128::from) {
        *fields = unsigned;
        return Ok(if is_negative { -magnitude } else { magnitude });
    }
    let field = fields.next().unwrap_or_default();
    number::integer(field).ok_or(field)
}

/// The same for a value, which may be larger.
#[inline(always)]
fn whole<'a>(fields: &mut Fields<'a>) -> Result<Exact, &'a [u8]> {
    integer(fields).map(Exact::Integer).or_else(|field| number::any_integer(field).ok_or(field))
}

#[cold]
fn not_an_integer(field: &[u8]) -> String {
    match number::float::<f64>(field) {
        Ok(value) if value.is_none_or(|value| value.is_finite() && value.abs() >= i128::MAX as f64) => {
            format!("{} is too large for any integer type", quoted(field))
        }
        _ => format!("{} is not an integer{}", quoted(field), number::advice(field)),
    }
}

/// Joins two results of [`real`].
#[inline(always)]
pub(super) fn complex<T: Element>(re: Exact, im: Exact) -> Result<Exact, String> {
    match (re, im) {
        (Exact::Float(re, _), Exact::Float(im, _)) => Ok(Exact::Float(re, im)),
        (_, Exact::Integer(0)) => Ok(re),
        _ => Err(cannot_hold(T::LABEL, "an imaginary part")),
    }
}

/// [`real`] for a field that has been cut out already, and so might have a blank or the mark of a comment in it.
#[inline(always)]
pub(super) fn lone_real<T: Element>(field: &[u8]) -> Result<Exact, String> {
    let mut fields = Fields { rest: field };
    match real::<T>(&mut fields) {
        value if fields.rest.is_empty() => value,
        _ => Err(format!("{} is not a number", quoted(field))),
    }
}

/// Parsed straight to the precision of `T`, as rounding twice can give another value.
#[inline(always)]
fn real<T: Element>(fields: &mut Fields<'_>) -> Result<Exact, String> {
    let misfit = |field| cannot_hold(T::LABEL, &quoted(field));
    if T::INTEGERS.is_some() {
        return whole(fields).map_err(|field| number::float::<f64>(field).err().unwrap_or_else(|| misfit(field)));
    }
    let plain = if T::IS_DOUBLE { fields.plain_float::<f64>() } else { fields.plain_float::<f32>() };
    let value = match plain {
        Some(value) => value,
        None => {
            let field = fields.next().unwrap_or_default();
            let value = if T::IS_DOUBLE { number::float::<f64>(field) } else { number::float::<f32>(field) };
            value?.ok_or_else(|| misfit(field))?
        }
    };
    Ok(Exact::Float(value, 0.0))
}
