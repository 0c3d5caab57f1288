//! Parses the lines after a header into batches of entries, in the file's order. Blocks are parsed on the rayon pool
//! while the next ones are read.

use super::entry::{Grammar, Parsed};
use super::lines::{Lines, check_filler};
use crate::io::contents::{Batch, Duplicates, Keep};
use crate::io::wrong;
use crate::{Element, Error, threads};

const BLOCKS_PER_THREAD: usize = 4;

#[derive(Default)]
struct Totals {
    last_line: usize,
    listed: usize,
    triangles: [bool; 2],
    /// The bytes since the last block that had an entry.
    filler: usize,
}

/// Gives `keep` every batch, in the file's order.
pub(super) fn read<T: Element>(lines: Lines<'_>, grammar: &Grammar, keep: Keep<'_, T>) -> Result<Duplicates, Error> {
    let (last_line, first, mut blocks) = lines.into_rest();
    let mut totals = Totals { last_line, ..Totals::default() };
    // The first round is parsed here, so a small file starts no threads.
    keep(totals.add(grammar, &first, None)?)?;
    let mut round = Vec::from_iter(blocks.next());
    while !round.is_empty() {
        let mut results = Vec::from_iter(round.iter().map(|_| None));
        let next = if threads::are_available() {
            rayon::in_place_scope(|scope| {
                for (block, result) in round.iter().zip(&mut results) {
                    scope.spawn(|_| *result = grammar.parse(block, usize::MAX).ok());
                }
                Vec::from_iter(blocks.by_ref().take(BLOCKS_PER_THREAD * rayon::current_num_threads()))
            })
        } else {
            Vec::from_iter(blocks.next())
        };
        for (block, result) in std::mem::replace(&mut round, next).iter().zip(results) {
            keep(totals.add(grammar, block, result)?)?;
        }
    }
    blocks.finish(totals.last_line)?;
    match grammar.count {
        Some(declared) if totals.listed < declared => {
            let message = format!("the file ends early: {declared} entries declared, {} found", totals.listed);
            Err(wrong(totals.last_line, message))
        }
        _ => Ok(Duplicates { is_doubled: totals.triangles == [true; 2], last_line: totals.last_line }),
    }
}

impl Totals {
    /// A block that was not parsed ahead, or had a fault, is parsed here, now that the lines and entries before it are
    /// known.
    fn add<T: Element>(
        &mut self,
        grammar: &Grammar,
        block: &[u8],
        ahead: Option<Parsed<T>>,
    ) -> Result<Batch<T>, Error> {
        let room = grammar.count.map_or(usize::MAX, |count| count - self.listed);
        let parsed = ahead.filter(|parsed| parsed.listed <= room).map_or_else(|| grammar.parse(block, room), Ok);
        let Parsed { batch, lines, listed, triangles } = parsed.map_err(|error| match error {
            Error::Parse { line, message, .. } => wrong(self.last_line + line, message),
            other => other,
        })?;
        self.last_line += lines;
        self.listed += listed;
        self.triangles = [0, 1].map(|side| self.triangles[side] || triangles[side]);
        self.filler = if listed == 0 { self.filler + block.len() } else { 0 };
        check_filler(self.filler, self.last_line).map(|()| batch)
    }
}
