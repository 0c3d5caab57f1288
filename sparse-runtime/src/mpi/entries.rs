//! Brings entries from wherever they are to the ranks that own their rows, and makes blocks of them.

use super::failure::Failure;
use super::{Distributed, Ranks, Split};
use crate::error::Outcome;
use crate::tensor::{Merge, check_entry, point, summed};
use crate::{Csr, Element, Error, IndexType, Levels, Tensor, io, memory};
use std::path::Path;

type Entry<T> = ([usize; 2], T);

/// Entries are held in lists of this many, so that each list can be freed once it has been sorted out.
const LIST: usize = 1 << 16;

impl<T: Element, I: IndexType> Distributed<Csr<T, I>> {
    /// Builds a matrix from the entries that each rank gives, whichever rows they lie in. A joint call.
    ///
    /// Each rank gets a block of rows, with about equally many entries. Duplicates are summed, in the order of
    /// the ranks. The index type has to hold the columns, and the entries of one block.
    ///
    /// # Errors
    /// Those of [`Tensor::from_entries`], and [`Error::Shape`] if the ranks give different shapes.
    pub fn from_entries(
        ranks: &Ranks,
        shape: [usize; 2],
        entries: impl IntoIterator<Item = ([usize; 2], T)>,
    ) -> Result<Self, Error> {
        let lists = Failure::catching(|| {
            let mut lists = Vec::new();
            for (at, value) in entries {
                check_entry(at, shape)?;
                keep(&mut lists, (at, value))?;
            }
            Ok(lists)
        });
        Self::distribute(ranks, &format!("from_entries({shape:?})"), shape, lists, summed)
    }

    /// Reads a `.mtx`, `.ttx` or `.tns` file, compressed or not, to just what [`io::read`] gives. A joint call.
    ///
    /// Every rank streams the whole file, and keeps only a share. So each must be able to open it, and more ranks
    /// do not read it sooner. For that, give each a part of the data, and use [`from_entries`](Self::from_entries).
    ///
    /// # Errors
    /// Those of [`io::read`]. [`Error::Unsupported`] for other formats and for dense files, which cannot be streamed, and
    /// [`Error::Shape`] if the ranks find different contents.
    pub fn read(ranks: &Ranks, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut lists = Vec::new();
        let mut digest = 0;
        // A row stays whole, so that duplicates are summed in the file's order.
        let is_kept = |row: usize| ((mixed(row as u64) >> 32) * ranks.count() as u64) >> 32 == ranks.rank() as u64;
        let streamed = io::stream(path, &mut |at @ [row, column], value: T| {
            let bytes = bytemuck::bytes_of(&value).iter().map(|&byte| byte.into());
            digest = [row as u64, column as u64]
                .into_iter()
                .chain(bytes)
                .fold(digest, |all, x| mixed(all ^ x).rotate_left(29));
            if is_kept(row) { keep(&mut lists, (at, value)) } else { Ok(()) }
        });
        let (shape, duplicates) = ranks.agree("read", streamed.map_err(Failure::from))?;
        let call = format!("read of a file of the shape {shape:?} with the checksum {digest:x}");
        Self::distribute(ranks, &call, shape, Ok(lists), |at, total| {
            duplicates.merge(at, total).map_err(|error| error.in_file(path))
        })
    }

    fn distribute(
        ranks: &Ranks,
        call: &str,
        shape: [usize; 2],
        lists: Result<Vec<Vec<Entry<T>>>, Failure>,
        merge: impl Merge<T>,
    ) -> Result<Self, Error> {
        let (rows, lists) = ranks.agree(call, lists.and_then(|lists| Ok((sorted_rows(&lists)?, lists))))?;
        let split = Split::balanced(ranks, shape[0], &{ rows });
        let block = route(&split, shape, lists.into_iter().flatten(), T::ABSENT, merge)?;
        Ok(Self { split, block: Ok(block) })
    }
}

/// A hash whose high bits are uniform. With one multiplication, numbers a Fibonacci number apart would collide.
fn mixed(number: u64) -> u64 {
    const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
    let once = number.wrapping_mul(GOLDEN);
    (once ^ (once >> 32)).wrapping_mul(GOLDEN)
}

fn keep<T>(lists: &mut Vec<Vec<Entry<T>>>, entry: Entry<T>) -> Outcome {
    match lists.last_mut().filter(|list| list.len() < LIST) {
        Some(list) => memory::push(list, entry),
        None => memory::push(lists, vec![entry]),
    }
}

fn sorted_rows<T>(lists: &[Vec<Entry<T>>]) -> Outcome<Vec<usize>> {
    let mut rows = Vec::new();
    memory::reserve(&mut rows, lists.iter().map(Vec::len).sum())?;
    rows.extend(lists.iter().flatten().map(|&([row, _], _)| row));
    rows.sort_unstable();
    Ok(rows)
}

/// Gives this rank's block. The ranks have agreed on `shape` and `split`, and the entries lie inside them.
/// Dense slots that no entry reaches hold `fill`.
pub(super) fn route<T: Element, L: Levels, I: IndexType>(
    split: &Split,
    mut shape: L::Shape,
    mut entries: impl Iterator<Item = (L::Shape, T)>,
    fill: T,
    merge: impl Merge<T>,
) -> Result<Tensor<T, L, I>, Error> {
    let ranks = &split.ranks;
    let rows = split.local_rows();
    let rank = shape.as_ref().len();
    let mut places = vec![Vec::new(); ranks.count()];
    let mut values = vec![Vec::new(); ranks.count()];
    let sorted_out = entries.try_for_each(|(at, value)| {
        let owner = split.owner(at.as_ref()[0]);
        at.as_ref().iter().try_for_each(|&index| memory::push(&mut places[owner], index))?;
        memory::push(&mut values[owner], value)
    });
    drop(entries);
    let places = ranks.deal("places", sorted_out.map(|()| places).map_err(Failure::from))?;
    let values = ranks.deal("values", Ok(values))?;

    shape.as_mut()[0] = rows.len();
    let arrived = places.iter().zip(&values).flat_map(|(places, values)| {
        places.chunks_exact(rank).zip(values).map(|(place, &value)| {
            let mut at: L::Shape = point(place);
            at.as_mut()[0] -= rows.start;
            (at, value)
        })
    });
    let block = Tensor::assemble_counted(shape, values.iter().map(Vec::len).sum(), arrived, fill, |at, total| {
        let mut global: L::Shape = point(at);
        global.as_mut()[0] += rows.start;
        merge(global.as_ref(), total)
    });
    ranks.agree("assemble", block.map_err(Failure::from))
}
