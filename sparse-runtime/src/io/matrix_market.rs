//! The Matrix Market format: a banner, a size line, and then one entry to a line.
//!
//! The header's counts are only compared with what follows. They reserve no memory.

use super::lines::Lines;
use super::number::{self, Number, quoted};
use crate::{Element, Error, IndexType, Levels, Tensor, memory};

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Real,
    Integer,
    Complex,
    Pattern,
}

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

struct Header {
    /// 1 for a `vector`, which is handled as a single column.
    rank: usize,
    /// Whether lines hold indices (`coordinate`), or only values, column by column (`array`).
    indexed: bool,
    field: Field,
    symmetry: Symmetry,
    shape: [usize; 2],
    count: usize,
}

pub(super) fn read<T: Element, L: Levels, I: IndexType>(mut lines: Lines<'_>) -> Result<Tensor<T, L, I>, Error> {
    lines.advance()?;
    let mut header = Header::from_banner(&lines).map_err(|message| lines.error(message))?;
    if !lines.advance_to_data()? {
        return Err(lines.error("the file ends before its size line".into()));
    }
    header.read_sizes(&lines, L::UNBLOCKED.len()).map_err(|message| lines.error(message))?;
    let point = |[row, column]: [usize; 2], as_vector: usize| {
        let mut point = L::Shape::default();
        match point.as_mut() {
            [only] => *only = as_vector,
            both => both.copy_from_slice(&[row, column]),
        }
        point
    };

    let (mut entries, mut found) = (Vec::new(), 0);
    let mut next_cell = [header.first_row(0), 0];
    let mut triangles = [false; 2];
    while lines.advance_to_data()? {
        if found == header.count {
            return Err(lines.error(format!("more entries than the {} declared", header.count)));
        }
        found += 1;
        let entry = header.entry(&lines, &mut next_cell);
        let ([row, column], value) = entry.map_err(|message| lines.error(message))?;
        let mirror = header.mirror(value).filter(|_| row != column);
        for (at, value) in [([row, column], Some(value)), ([column, row], mirror)] {
            let Some(value) = value else { continue };
            let value = value.fit::<T>().map_err(|message| lines.error(message))?;
            memory::push(&mut entries, (point(at, at[0] + at[1]), value))?;
        }
        triangles[usize::from(row < column)] |= mirror.is_some();
    }
    if found < header.count {
        let declared = header.count;
        let message = format!("the file ends early: {declared} entries declared, {found} found");
        return Err(lines.error(message));
    }

    let shape = point(header.shape, header.shape[0].saturating_mul(header.shape[1]));
    Tensor::<T, L, I>::assemble(shape, entries, |at, x, y| {
        let at = &at[..shape.as_ref().len()];
        let place = || Vec::from_iter(at.iter().map(|index| index + 1));
        if triangles == [true; 2] && at.first() != at.last() {
            return Err(lines.error(format!(
                "the banner declares a symmetry, but the file lists both triangles, so the entry \
                 at {:?} would count twice; list one triangle, or declare `general`",
                place()
            )));
        }
        T::checked_sum(x, y)
            .ok_or_else(|| lines.error(format!("the duplicates at {:?} overflow `{}`", place(), T::LABEL)))
    })
}

/// Looks a word of the banner up, in any letter case.
fn keyword<K: Copy>(word: Option<&[u8]>, what: &str, known: &[(&str, K)]) -> Result<K, String> {
    let found = known.iter().find(|(name, _)| word.is_some_and(|word| word.eq_ignore_ascii_case(name.as_bytes())));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names = Vec::from_iter(known.iter().map(|(name, _)| *name)).join(", ");
        let given = word.map_or("missing".into(), quoted);
        format!("the banner's {what} is {given}, but must be one of: {names}")
    })
}

impl Header {
    fn from_banner(lines: &Lines<'_>) -> Result<Self, String> {
        let mut words = lines.fields();
        if !words.next().is_some_and(|word| word.eq_ignore_ascii_case(b"%%MatrixMarket")) {
            return Err("the file must be plain text that starts with a banner such as \
                        `%%MatrixMarket matrix coordinate real general`"
                .into());
        }
        let rank = keyword(words.next(), "object", &[("matrix", 2), ("vector", 1)])?;
        let indexed = keyword(words.next(), "format", &[("coordinate", true), ("array", false)])?;
        let fields = [
            ("real", Field::Real),
            ("double", Field::Real),
            ("integer", Field::Integer),
            ("unsigned-integer", Field::Integer),
            ("complex", Field::Complex),
            ("pattern", Field::Pattern),
        ];
        let field = keyword(words.next(), "field", &fields)?;
        let symmetries = [
            ("general", Symmetry::General),
            ("symmetric", Symmetry::Symmetric),
            ("skew-symmetric", Symmetry::Skew),
            ("hermitian", Symmetry::Hermitian),
        ];
        let symmetry = keyword(words.next(), "symmetry", &symmetries)?;
        if field == Field::Pattern && !indexed {
            return Err("an `array` file has values, so its field cannot be `pattern`".into());
        }
        Ok(Self { rank, indexed, field, symmetry, shape: [1; 2], count: 0 })
    }

    fn read_sizes(&mut self, lines: &Lines<'_>, wanted_rank: usize) -> Result<(), String> {
        let size = |field| number::whole(field).ok_or_else(|| format!("{} is not a size", quoted(field)));
        let sizes: Vec<usize> = lines.fields().map(size).collect::<Result<_, _>>()?;
        let expected = self.rank + usize::from(self.indexed);
        if sizes.len() != expected {
            return Err(format!("the size line needs {expected} numbers, but has {}", sizes.len()));
        }
        self.shape[..self.rank].copy_from_slice(&sizes[..self.rank]);
        let [rows, columns] = self.shape;
        if self.symmetry != Symmetry::General && rows != columns {
            return Err(format!("a matrix with a symmetry must be square, not {rows} x {columns}"));
        }
        if wanted_rank > 2 || (wanted_rank == 1 && rows != 1 && columns != 1) {
            return Err(format!("the file holds a {rows} x {columns} matrix, not a tensor of rank {wanted_rank}"));
        }
        self.count = match self.symmetry {
            _ if self.indexed => sizes[self.rank],
            Symmetry::General => rows.saturating_mul(columns),
            Symmetry::Skew => rows.saturating_mul(rows.saturating_sub(1)) / 2,
            _ => rows.saturating_mul(rows.saturating_add(1)) / 2,
        };
        Ok(())
    }

    /// Where a column of an `array` file starts.
    fn first_row(&self, column: usize) -> usize {
        match self.symmetry {
            Symmetry::General => 0,
            Symmetry::Skew => column + 1,
            Symmetry::Symmetric | Symmetry::Hermitian => column,
        }
    }

    fn mirror(&self, value: Number) -> Option<Number> {
        match self.symmetry {
            Symmetry::General => None,
            Symmetry::Symmetric => Some(value),
            Symmetry::Skew => Some(value.negated()),
            Symmetry::Hermitian => Some(value.conjugated()),
        }
    }

    fn entry(&self, lines: &Lines<'_>, next_cell: &mut [usize; 2]) -> Result<([usize; 2], Number), String> {
        let mut fields = lines.fields();
        let mut next = |what: &str| fields.next().ok_or_else(|| format!("the {what} is missing"));
        let mut at = [0; 2];
        if self.indexed {
            for (k, name) in ["row", "column"].into_iter().enumerate().take(self.rank) {
                at[k] = index(next(name)?, name, self.shape[k])?;
            }
        } else {
            at = *next_cell;
            next_cell[0] += 1;
            if next_cell[0] == self.shape[0] {
                *next_cell = [self.first_row(at[1] + 1), at[1] + 1];
            }
        }
        let value = match self.field {
            Field::Pattern => Number::Integer(1),
            Field::Integer => Number::Integer(number::integer(next("value")?)?),
            Field::Real => Number::Complex(number::real(next("value")?)?, 0.0),
            Field::Complex => {
                Number::Complex(number::real(next("real part")?)?, number::real(next("imaginary part")?)?)
            }
        };
        match fields.next() {
            Some(extra) if !extra.starts_with(b"%") => {
                Err(format!("{} follows a complete entry; check the field that the banner declares", quoted(extra)))
            }
            _ => Ok((at, value)),
        }
    }
}

/// An index as the file counts it, from 1, made to count from 0.
fn index(field: &[u8], name: &str, size: usize) -> Result<usize, String> {
    match number::integer(field).map_err(|cause| format!("the {name} index {cause}"))? {
        index @ ..=0 => Err(format!("the {name} index is {index}, but indices start at 1")),
        index if index > size as i128 => Err(format!("the {name} index {index} exceeds the {size} {name}s")),
        index => Ok(index as usize - 1),
    }
}
