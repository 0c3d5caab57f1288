//! Parses the lines after a header into batches of entries, in the file's order. Blocks are parsed on the rayon pool
//! while the next ones are read.

use super::lines::{Lines, check_filler};
use crate::error::Outcome;
use crate::io::contents::Batch;
use crate::io::wrong;
use crate::{Element, Error, threads};

const BLOCKS_PER_THREAD: usize = 4;

/// What a block gives.
pub(super) struct Parsed<T, N> {
    pub batch: Batch<T>,
    pub lines: usize,
    /// How many of the lines had an entry.
    pub listed: usize,
    /// What else the format has to know of the whole file.
    pub notes: N,
}

/// Takes a block, and how many entries may yet come. Its errors count lines from the start of the block.
type Parse<'a, T, N> = &'a (dyn Fn(&[u8], usize) -> Result<Parsed<T, N>, Error> + Sync);

#[derive(Default)]
struct Totals {
    declared: Option<usize>,
    last_line: usize,
    listed: usize,
    /// The bytes since the last block that had an entry.
    filler: usize,
}

/// Gives `keep` every block in the file's order, with the count of lines before it. Gives back the count of all lines.
pub(super) fn read<T: Element, N: Send>(
    lines: Lines<'_>,
    declared: Option<usize>,
    parse: Parse<'_, T, N>,
    keep: &mut dyn FnMut(Parsed<T, N>, usize) -> Outcome,
) -> Result<usize, Error> {
    let (last_line, first, mut blocks) = lines.into_rest();
    let mut totals = Totals { declared, last_line, ..Totals::default() };
    let mut add = |block: &[u8], ahead| {
        let lines_before = totals.last_line;
        Ok::<_, Error>(keep(totals.add(parse, block, ahead)?, lines_before)?)
    };
    // The first round is parsed here, so a small file starts no threads.
    add(&first, None)?;
    let mut round = Vec::from_iter(blocks.next());
    while !round.is_empty() {
        let mut results = Vec::from_iter(round.iter().map(|_| None));
        let next = if threads::are_available() {
            rayon::in_place_scope(|scope| {
                for (block, result) in round.iter().zip(&mut results) {
                    scope.spawn(|_| *result = parse(block, usize::MAX).ok());
                }
                Vec::from_iter(blocks.by_ref().take(BLOCKS_PER_THREAD * rayon::current_num_threads()))
            })
        } else {
            Vec::from_iter(blocks.next())
        };
        for (block, result) in std::mem::replace(&mut round, next).iter().zip(results) {
            add(block, result)?;
        }
    }
    blocks.finish(totals.last_line)?;
    match declared {
        Some(declared) if totals.listed < declared => {
            let message = format!("the file ends early: {declared} entries declared, {} found", totals.listed);
            Err(wrong(totals.last_line, message))
        }
        _ => Ok(totals.last_line),
    }
}

impl Totals {
    /// A block that was not parsed ahead, or had a fault, is parsed here, now that the lines and entries before it are
    /// known.
    fn add<T, N>(
        &mut self,
        parse: Parse<'_, T, N>,
        block: &[u8],
        ahead: Option<Parsed<T, N>>,
    ) -> Result<Parsed<T, N>, Error> {
        let room = self.declared.map_or(usize::MAX, |count| count - self.listed);
        let parsed = ahead.filter(|parsed| parsed.listed <= room).map_or_else(|| parse(block, room), Ok);
        let parsed = parsed.map_err(|error| match error {
            Error::Parse { line, message, .. } => wrong(self.last_line + line, message),
            other => other,
        })?;
        self.last_line += parsed.lines;
        self.listed += parsed.listed;
        self.filler = if parsed.listed == 0 { self.filler + block.len() } else { 0 };
        check_filler(self.filler, self.last_line).map(|()| parsed)
    }
}
