//! Reads and writes the Matrix Market format, sparse or dense: a banner, a size line, and then one entry to a line.
//!
//! TACO and Finch extend it to any rank, with the banner `tensor` and the extension `.ttx`.

use super::entry::{Grammar, ORDINALS, Symmetry};
use super::fields::Fields;
use super::{Lines, number, print};
use crate::element::Exact;
use crate::error::Outcome;
use crate::io::contents::{Batch, Contents, Values, check_rank};
use crate::io::format::Layout;
use crate::io::writable::Source;
use crate::io::{ElementKind, Sink, Summary, quoted};
use crate::tensor::{Listing, MAX_RANK};
use crate::{Element, Error, memory};
use std::io::Write;

const FIELDS: [(&str, ElementKind); 6] = [
    ("real", ElementKind::Real),
    ("double", ElementKind::Real),
    ("integer", ElementKind::Integer),
    ("unsigned-integer", ElementKind::Unsigned),
    ("complex", ElementKind::Complex),
    ("pattern", ElementKind::Pattern),
];

const SYMMETRIES: [(&str, Symmetry); 4] = [
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::Skew),
    ("hermitian", Symmetry::Hermitian),
];

/// What the caller knows of a file.
#[derive(Clone, Copy)]
pub(in crate::io) struct Dialect {
    pub layout: Layout,
    /// The lowest index.
    pub first: usize,
}

struct Banner {
    /// `None` for a `tensor`, whose size line gives it.
    rank: Option<usize>,
    /// Whether lines hold indices (`coordinate`), or only values, column by column (`array`).
    is_sparse: bool,
    element: ElementKind,
    symmetry: Symmetry,
}

pub(in crate::io) fn inspect(mut lines: Lines<'_>, dialect: Dialect) -> Result<Summary, Error> {
    Ok(header(&mut lines, dialect)?.0)
}

pub(in crate::io) fn read<T: Element>(
    mut lines: Lines<'_>,
    rank: usize,
    dialect: Dialect,
) -> Result<Contents<T>, Error> {
    let (Summary { shape, is_sparse, .. }, grammar) = header_of_rank(&mut lines, rank, dialect)?;
    let mut batches = Vec::new();
    let duplicates = grammar.read(lines, &mut |batch| memory::push(&mut batches, batch))?;
    let values = match grammar.symmetry {
        _ if is_sparse => Values::Listed(batches),
        Symmetry::General => {
            let mut values = Vec::new();
            memory::reserve(&mut values, grammar.count.unwrap_or(0))?;
            batches.into_iter().for_each(|batch| values.extend(batch.values));
            Values::Dense { values, is_column_major: true }
        }
        symmetry => Values::Listed(vec![placed(batches, shape[0], symmetry)?]),
    };
    Ok(Contents { shape, values, duplicates, fill: T::absent() })
}

pub(super) fn header_of_rank(
    lines: &mut Lines<'_>,
    rank: usize,
    dialect: Dialect,
) -> Result<(Summary, Grammar), Error> {
    let (mut summary, grammar) = header(lines, dialect)?;
    if summary.shape.len() == 1 && rank == 2 {
        summary.shape.push(1);
    }
    check_rank(&summary.shape, rank).map_err(|message| lines.error(message))?;
    Ok((summary, grammar))
}

/// Gives places to the lower triangle of an `array` file, where each value is followed by its mirror image.
fn placed<T: Element>(batches: Vec<Batch<T>>, size: usize, symmetry: Symmetry) -> Outcome<Batch<T>> {
    let mut batch = Batch::new(&[size; 2], size * size)?;
    let below = |column: usize| (column + usize::from(symmetry == Symmetry::Skew)..size).map(move |row| [row, column]);
    let pairs = batches.iter().flat_map(|batch| batch.values.as_chunks().0);
    for ([row, column], &[value, mirrored]) in (0..size).flat_map(below).zip(pairs) {
        batch.push(&[row, column], value)?;
        if row != column {
            batch.push(&[column, row], mirrored)?;
        }
    }
    Ok(batch)
}

fn header(lines: &mut Lines<'_>, dialect: Dialect) -> Result<(Summary, Grammar), Error> {
    lines.advance()?;
    let banner = Banner::parse(lines.text()).map_err(|message| lines.error(message))?;
    if !lines.advance_to_data()? {
        return Err(lines.error("the file ends before its size line".into()));
    }
    let sizes = lines.fields().map(number::size).collect::<Result<_, _>>();
    sizes.and_then(|sizes| banner.with_sizes(sizes, dialect)).map_err(|message| lines.error(message))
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

/// The words after `%%MatrixMarket`, if the line starts with that.
fn banner_words(line: &[u8]) -> Option<Fields<'_>> {
    // Some collections have lost one of the two marks to `printf`.
    let marks = line.iter().take_while(|&&byte| byte == b'%').count();
    let mut words = Fields { rest: &line[marks..] };
    (marks > 0 && words.next()?.eq_ignore_ascii_case(b"MatrixMarket")).then_some(words)
}

/// A comment may start with the format's name too, so this asks for the word after it.
pub fn is_banner(line: &[u8]) -> bool {
    let object = banner_words(line).and_then(|mut words| words.next());
    object.is_some_and(|word| [b"matrix", b"vector", b"tensor"].iter().any(|known| word.eq_ignore_ascii_case(*known)))
}

impl Banner {
    fn parse(line: &[u8]) -> Result<Self, String> {
        let Some(mut words) = banner_words(line) else {
            let found = if line.is_empty() { "is empty".into() } else { format!("starts with {}", quoted(line)) };
            return Err(format!(
                "the file {found}, but must be ASCII or UTF-8 text that starts with a banner such as \
                 `%%MatrixMarket matrix coordinate real general`; FROSTT, which has none, is read as `.tns`"
            ));
        };
        let rank = keyword(words.next(), "object", &[("matrix", Some(2)), ("vector", Some(1)), ("tensor", None)])?;
        let is_sparse = keyword(words.next(), "format", &[("coordinate", true), ("array", false)])?;
        let element = keyword(words.next(), "field", &FIELDS)?;
        let symmetry = keyword(words.next(), "symmetry", &SYMMETRIES)?;
        match words.next() {
            Some(extra) => Err(format!("{} follows a complete banner", quoted(extra))),
            None if element == ElementKind::Pattern && !is_sparse => {
                Err("an `array` file has values, so its field cannot be `pattern`".into())
            }
            None => Ok(Self { rank, is_sparse, element, symmetry }),
        }
    }

    /// The rank of a file whose size line has this many numbers.
    fn rank(&self, numbers: usize, layout: Layout) -> Result<usize, String> {
        let counts = usize::from(self.is_sparse);
        let rank = numbers - counts;
        match self.rank {
            // TensorMarket.jl calls a vector a `matrix`.
            Some(2) if rank == 1 && layout == Layout::Ttx => Ok(rank),
            Some(named) if named == rank => Ok(rank),
            Some(named) => Err(format!("the size line needs {} numbers, but has {numbers}", named + counts)),
            None if !(1..=MAX_RANK).contains(&rank) => {
                Err(format!("the size line gives rank {rank}, not 1 to {MAX_RANK}"))
            }
            None if rank > 1 && !self.is_sparse => {
                Err("tools differ on the order of the values in a `tensor array`; save it as `coordinate` or `.npy`"
                    .into())
            }
            None => Ok(rank),
        }
    }

    fn with_sizes(&self, mut shape: Vec<usize>, dialect: Dialect) -> Result<(Summary, Grammar), String> {
        let &Self { is_sparse, element, symmetry, .. } = self;
        let rank = self.rank(shape.len(), dialect.layout)?;
        if rank != 2 && symmetry != Symmetry::General {
            return Err(format!("only a matrix has a symmetry, so a file of rank {rank} must be `general`"));
        }
        let rows = shape[0];
        let columns = if rank == 2 { shape[1] } else { 1 };
        symmetry.check_shape(rows, columns)?;
        let count = match symmetry {
            _ if is_sparse => shape.remove(rank),
            Symmetry::General => rows.saturating_mul(columns),
            Symmetry::Skew => rows.saturating_mul(rows.saturating_sub(1)) / 2,
            _ => rows.saturating_mul(rows.saturating_add(1)) / 2,
        };
        let sizes = if is_sparse { shape.clone() } else { Vec::new() };
        let names = if rank > 2 { &ORDINALS[..] } else { &["row", "column"] };
        let grammar = Grammar { sizes, first: dialect.first, names, element, symmetry, count: Some(count) };
        Ok((Summary { shape, element, is_sparse }, grammar))
    }
}

/// A vector is written as one column, as SciPy reads no `vector` object.
pub fn write<T: Element>(sink: &mut Sink<'_>, source: &Source<'_, T>) -> std::io::Result<()> {
    let shape = [source.shape()[0], *source.shape().get(1).unwrap_or(&1)];
    match source {
        Source::Dense(dense) => {
            writeln!(sink, "%%MatrixMarket matrix array {} general", field(dense.values(false)))?;
            print::sizes(sink, shape)?;
            dense.values(true).try_for_each(|value| print::entry(sink, &[], Some(value)))
        }
        Source::Sparse(sparse) => write_entries(sink, "matrix", &shape, sparse),
    }
}

/// As `.ttx`.
pub fn write_tensor<T: Element>(sink: &mut Sink<'_>, sparse: &Listing<'_, T>) -> std::io::Result<()> {
    write_entries(sink, "tensor", &sparse.shape, sparse)
}

fn write_entries<T: Element>(
    sink: &mut Sink<'_>,
    object: &str,
    shape: &[usize],
    sparse: &Listing<'_, T>,
) -> std::io::Result<()> {
    let values = || sparse.entries().map(|(_, value)| value);
    let is_pattern = T::IS_PATTERN || T::IS_BOOL && values().all(|value| value != T::absent());
    let field = if is_pattern { "pattern" } else { field(values()) };
    writeln!(sink, "%%MatrixMarket {object} coordinate {field} general")?;
    print::sizes(sink, shape.iter().copied().chain([sparse.count]))?;
    sparse.entries().try_for_each(|(at, value)| print::entry(sink, &at[..shape.len()], (!is_pattern).then_some(value)))
}

/// `unsigned-integer` is SciPy's own, so it is used only where `integer` would overflow there.
fn field<T: Element>(mut values: impl Iterator<Item = T>) -> &'static str {
    let is_huge = |x: T| !matches!(T::to_file(x), Exact::Integer(x) if x <= i64::MAX.into());
    match T::INTEGERS {
        Some((0, most)) if most > i64::MAX.into() && values.any(is_huge) => "unsigned-integer",
        Some(_) => "integer",
        None if T::IS_PATTERN => "integer",
        None if T::IS_COMPLEX => "complex",
        None => "real",
    }
}
