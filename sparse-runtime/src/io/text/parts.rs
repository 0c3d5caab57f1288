//! Reads one of several parts of a sparse matrix's file, so that processes can share the work.
//!
//! A part of a plain file is the lines that start in one range of its bytes. A compressed file can only be read from its
//! start, so there a part is some of the rows. No part knows the number of its first line, or how many entries came before.
//! So if one finds a fault, the whole file is read again for the message.

use super::blocks::LONGEST_LINE;
use super::entry::{Grammar, Triangles};
use super::fields::ends_line;
use super::matrix_market::{self, Dialect};
use super::{Lines, frostt};
use crate::error::Outcome;
use crate::io::contents::{Batch, Duplicates};
use crate::io::format::Layout;
use crate::io::signature::Expected;
use crate::io::{Format, Options, failed, from_path, wrong};
use crate::{Element, Error, memory};
use rustc_hash::FxBuildHasher;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub number: usize,
    pub count: usize,
}

/// What some parts have shown of the file.
#[derive(Clone, Copy)]
pub(crate) struct Tally {
    /// Of what all parts have read, and of the file's length.
    pub checksum: u64,
    declared: Option<usize>,
    /// As the header gives it, or else as far as the entries reach.
    pub shape: [usize; 2],
    listed: usize,
    lines: usize,
    triangles: Triangles,
}

impl Part {
    pub fn read<T: Element>(self, path: &Path, options: &Options) -> Result<(Vec<Batch<T>>, Tally), Error> {
        from_path(path, |file, format| self.parse(&file, format, options)).map_err(|error| match error {
            Error::Parse { .. } => first_fault::<T>(path, options).unwrap_or(error),
            other => other,
        })
    }

    fn parse<T: Element>(
        self,
        file: &File,
        format: Format,
        options: &Options,
    ) -> Result<(Vec<Batch<T>>, Tally), Error> {
        let metadata = file.metadata().map_err(failed)?;
        let is_plain = format.encoding().compression.is_none() && metadata.is_file();
        with_header(file, format, options, |lines, shape, grammar| {
            let mut batches = Vec::new();
            let mut checksum = FxBuildHasher.hash_one((metadata.len(), lines.buffered()));
            let mut reach = [0; 2];
            let keep = &mut |batch: Batch<T>| {
                let entries = batch.entries::<[usize; 2]>();
                reach = entries.clone().fold(reach, |reach, (at, _)| [0, 1].map(|axis| reach[axis].max(at[axis] + 1)));
                if !is_plain {
                    checksum = FxBuildHasher.hash_one((checksum, batch.bytes()));
                }
                // A row stays whole, so that duplicates are summed in the file's order.
                let kept = packed(&reach, entries.filter(|([row, _], _)| is_plain || self.has_row(*row)))?;
                memory::push(&mut batches, kept)
            };
            let declared = grammar.count;
            let found = if is_plain {
                let header_lines = if self.number == 0 { lines.passed() } else { 0 };
                let part = &mut self.bytes(file, lines.offset(), metadata.len()).map_err(failed)?;
                Grammar { count: None, ..grammar }.count(Lines::after(header_lines, part)?, keep)?
            } else {
                Some(grammar.count(lines, keep)?).filter(|_| self.number == 0).unwrap_or_default()
            };
            let shape = shape.unwrap_or(reach);
            let tally = Tally {
                checksum,
                declared,
                shape,
                listed: found.listed,
                lines: found.lines,
                triangles: found.triangles,
            };
            Ok((batches, tally))
        })
    }

    fn has_row(self, row: usize) -> bool {
        // With one multiplication, rows that are a Fibonacci number apart would all go to one part.
        const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
        let once = (row as u64).wrapping_mul(GOLDEN);
        let uniform = (once ^ (once >> 32)).wrapping_mul(GOLDEN) >> 32;
        (uniform * self.count as u64) >> 32 == self.number as u64
    }

    /// Its lines, of a file whose entries start at the byte `body`.
    fn bytes(self, mut file: &File, body: u64, length: u64) -> std::io::Result<impl Read> {
        let cut = |number: usize| {
            let share = u128::from(length.saturating_sub(body)) * number as u128 / self.count as u128;
            if share == 0 { Ok(body) } else { next_line(file, body + share as u64 - 1) }
        };
        let start = cut(self.number)?;
        let end = cut(self.number + 1)?;
        file.seek(SeekFrom::Start(start))?;
        Ok(file.take(end.saturating_sub(start)))
    }
}

/// Where the first line after a byte starts. In a line that is too long it stops short, and an earlier part reports that line.
fn next_line(mut file: &File, after: u64) -> std::io::Result<u64> {
    file.seek(SeekFrom::Start(after))?;
    let mut reader = BufReader::new(file.take(2 * LONGEST_LINE as u64));
    let mut next = after;
    while let Some(byte) = reader.by_ref().bytes().next().transpose()? {
        next += 1;
        if ends_line(byte) {
            return Ok(next + u64::from(byte == b'\r' && reader.fill_buf()?.starts_with(b"\n")));
        }
    }
    Ok(next)
}

/// With indices that are no wider than `reach` needs, and no room to spare.
fn packed<T: Element>(
    reach: &[usize],
    mut entries: impl Iterator<Item = ([usize; 2], T)> + Clone,
) -> Outcome<Batch<T>> {
    let mut batch = Batch::new(reach, entries.clone().count())?;
    entries.try_for_each(|(at, value)| batch.push(&at, value))?;
    Ok(batch)
}

/// `read` gets the lines after the header, and the shape if that gives one.
fn with_header<X>(
    file: &File,
    format: Format,
    options: &Options,
    read: impl FnOnce(Lines<'_>, Option<[usize; 2]>, Grammar) -> Result<X, Error>,
) -> Result<X, Error> {
    options.check(format)?;
    let encoding = format.encoding();
    if !matches!(encoding.layout, Layout::Mtx | Layout::Ttx | Layout::Tns) {
        return Err(Error::Unsupported { message: format!("{encoding} cannot be read in parts; save it as `.mtx`") });
    }
    let expected = Expected::from(encoding);
    let reader = &mut expected.checked(file)?;
    let mut lines = Lines::new(reader, &expected)?;
    let first = options.first();
    if encoding.layout == Layout::Tns {
        let (shape, grammar) = frostt::grammar(&mut lines, Some(2), first)?;
        return read(lines, shape.map(|shape| [shape[0], shape[1]]), grammar);
    }
    let (summary, grammar) = matrix_market::header_of_rank(&mut lines, 2, Dialect { layout: encoding.layout, first })?;
    if !summary.is_sparse {
        return Err(Error::Unsupported { message: "an `array` file cannot be read in parts; use `coordinate`".into() });
    }
    read(lines, Some([summary.shape[0], summary.shape[1]]), grammar)
}

/// What a reader of the whole file says of its lines.
fn first_fault<T: Element>(path: &Path, options: &Options) -> Option<Error> {
    let skim = |lines: Lines<'_>, _, grammar: Grammar| grammar.read::<T>(lines, &mut |_| Ok(()));
    // A pipe has nothing left, and opening it again could wait for ever.
    path.is_file().then(|| from_path(path, |file, format| with_header(&file, format, options, skim)))?.err()
}

impl Tally {
    /// What the other parts have to know of it.
    pub fn numbers(self) -> [usize; 6] {
        let Self { shape: [rows, columns], listed, lines, triangles: [below, above], .. } = self;
        [rows, columns, listed, lines, below.into(), above.into()]
    }

    /// That of no part at all.
    pub fn cleared(self) -> Self {
        Self { listed: 0, lines: 0, ..self }
    }

    /// With the [`numbers`](Self::numbers) of one more part.
    pub fn with(self, &[rows, columns, listed, lines, below, above]: &[usize; 6]) -> Self {
        Self {
            shape: [self.shape[0].max(rows), self.shape[1].max(columns)],
            listed: self.listed + listed,
            lines: self.lines + lines,
            triangles: [self.triangles[0] || below == 1, self.triangles[1] || above == 1],
            ..self
        }
    }

    /// Once it has all the parts.
    pub fn finish<T: Element>(self, path: &Path, options: &Options) -> Result<Duplicates, Error> {
        if self.declared.is_some_and(|declared| declared != self.listed) {
            let changed = || wrong(self.lines, "the file changed while it was read".into()).in_file(path);
            return Err(first_fault::<T>(path, options).unwrap_or_else(changed));
        }
        Ok(Duplicates { is_doubled: self.triangles == [true; 2], last_line: self.lines, first: options.first() })
    }
}
