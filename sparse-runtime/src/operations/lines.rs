//! A matrix of any format as compressed *lines*, which are its rows or its columns, and back. A vector is one line.

use super::source::{Arrays, Source};
use crate::buffer::Raw;
use crate::error::Outcome;
use crate::tensor::{Kind, Layout, LevelArrays, Storage, check_count, flip};
use crate::{Csr, CsrView, Dcsr, Element, IndexType, Levels, Tensor, View, buffer::Buffer, memory};
use std::borrow::Cow;

/// An array for every line is affordable while there are at most this many for each entry.
const LINES_PER_ENTRY: usize = 4;

/// Its arrays keep the rules of a [`View`].
pub struct Lines<'a, T: Element, I: IndexType> {
    /// How many lines the matrix has, and their length.
    shape: [usize; 2],
    /// The lines that the arrays hold, in rising order. `None` if they hold all.
    listed: Option<Vec<usize>>,
    positions: Cow<'a, [I]>,
    coordinates: Cow<'a, [I]>,
    values: Cow<'a, [T]>,
}

impl<'a, T: Element, L: Levels, I: IndexType> Source<'a, T, L, I> {
    /// A matrix or a vector, in the order that it is stored.
    pub(super) fn lines(&self) -> Outcome<Lines<'a, T, I>> {
        match const { Self::IS_DIRECT } {
            true => Ok(self.direct().into()),
            false => self.lines_along(Self::OUTER),
        }
    }

    /// With a line for each index of the dimension `outer`. That is a copy unless it is stored so.
    pub(super) fn lines_along(&self, outer: usize) -> Outcome<Lines<'a, T, I>> {
        let shape = Self::split(self.shape, outer, 1);
        let is_in_order = Self::RANK == 1 || outer == Self::OUTER;
        match self.arrays {
            Arrays::Direct(lines) if is_in_order => return Ok(lines.into()),
            Arrays::Direct(lines) if shape[0] / LINES_PER_ENTRY <= lines.nnz() + shape[1] => {
                return Ok(flip(lines)?.into());
            }
            Arrays::Other(tensor) if is_in_order && let Some(lines) = Lines::listed_in(tensor, shape)? => {
                return Ok(lines);
            }
            _ => {}
        }
        let copy = Dcsr::<T, I>::from_entries(shape, self.entries().map(|(at, x)| (Self::split(at, outer, 0), x)))?;
        let Lines { listed, positions, coordinates, .. } = Lines::listed_in(&copy, shape)?.expect("it lists its rows");
        let [positions, coordinates] = [positions, coordinates].map(|array| memory::copied(&array));
        Ok(Lines {
            shape,
            listed,
            positions: positions?.into(),
            coordinates: coordinates?.into(),
            values: copy.values.into(),
        })
    }
}

impl<'a, T: Element, I: IndexType> From<CsrView<'a, T, I>> for Lines<'a, T, I> {
    fn from(View { shape, positions, coordinates, values }: CsrView<'a, T, I>) -> Self {
        Self {
            shape,
            listed: None,
            positions: positions.into(),
            coordinates: coordinates.into(),
            values: values.into(),
        }
    }
}

impl<T: Element, I: IndexType> From<Csr<T, I>> for Lines<'_, T, I> {
    fn from(matrix: Csr<T, I>) -> Self {
        let (shape, positions, coordinates, values) = matrix.into_parts();
        Self {
            shape,
            listed: None,
            positions: positions.into(),
            coordinates: coordinates.into(),
            values: values.into(),
        }
    }
}

impl<'a, T: Element, I: IndexType> Lines<'a, T, I> {
    /// Borrows from a matrix that lists its lines, as `Dcsr` and `Coo` do.
    fn listed_in<L: Levels>(matrix: &'a Tensor<T, L, I>, shape: [usize; 2]) -> Outcome<Option<Self>> {
        let [outer, inner] = L::LEVELS else { return Ok(None) };
        let mut listed = Vec::new();
        let positions = match (outer.kind, inner.kind) {
            (Kind::Compressed, Kind::Compressed) => {
                listed = memory::collect(matrix.coordinates(0).iter().map(|line| line.widen_index()))?;
                Cow::Borrowed(matrix.positions(1))
            }
            (Kind::NonUnique, Kind::Singleton) => {
                let mut positions = vec![I::narrow_index(0)];
                let mut end = 0;
                for run in matrix.coordinates(0).chunk_by(I::eq) {
                    end += run.len();
                    memory::push(&mut listed, run[0].widen_index())?;
                    memory::push(&mut positions, I::narrow_index(end))?;
                }
                Cow::Owned(positions)
            }
            _ => return Ok(None),
        };
        let coordinates = matrix.coordinates(1).into();
        Ok(Some(Self { shape, listed: Some(listed), positions, coordinates, values: matrix.values().into() }))
    }

    /// A row for each line that it holds.
    pub fn view(&self) -> CsrView<'_, T, I> {
        let Self { positions, coordinates, values, .. } = self;
        View { shape: [positions.len() - 1, self.shape[1]], positions, coordinates, values }
    }

    pub fn listed(&self) -> Option<&[usize]> {
        self.listed.as_deref()
    }

    /// The line that a row of its [`view`](Self::view) is.
    pub fn line(&self, row: usize) -> usize {
        self.listed().map_or(row, |listed| listed[row])
    }

    /// Whether holding every line would take little more than these entries do.
    pub fn can_hold_all(&self, entries: usize) -> bool {
        self.listed.is_none() || self.shape[0] / LINES_PER_ENTRY <= entries
    }

    /// With the empty lines too.
    pub fn all(mut self) -> Outcome<Self> {
        if self.listed.is_some() {
            self.positions = self.positions_of(0..self.shape[0])?.into();
            self.listed = None;
        }
        Ok(self)
    }

    /// Makes both hold the same lines. They have one shape.
    pub fn align<J: IndexType>(self, other: Lines<'a, T, J>) -> Outcome<(Self, Lines<'a, T, J>)> {
        let (Some(own), Some(others)) = (&self.listed, &other.listed) else { return Ok((self.all()?, other.all()?)) };
        let mut either = Vec::new();
        memory::reserve(&mut either, own.len() + others.len())?;
        either.extend(own.iter().chain(others));
        // This sort merges the two runs.
        either.sort();
        either.dedup();
        Ok((self.holding(memory::copied(&either)?)?, other.holding(either)?))
    }

    /// `lines` rise, and have all that it holds among them.
    fn holding(self, lines: Vec<usize>) -> Outcome<Self> {
        Ok(Self { positions: self.positions_of(lines.iter().copied())?.into(), listed: Some(lines), ..self })
    }

    fn positions_of(&self, lines: impl ExactSizeIterator<Item = usize>) -> Outcome<Vec<I>> {
        let listed = self.listed().expect("it lacks some lines");
        let mut positions = Vec::new();
        memory::reserve(&mut positions, lines.len().saturating_add(1))?;
        positions.push(self.positions[0]);
        let mut passed = 0;
        positions.extend(lines.map(|line| {
            passed += usize::from(listed.get(passed) == Some(&line));
            self.positions[passed]
        }));
        assert_eq!(passed, listed.len());
        Ok(positions)
    }

    /// The same lines, which now have the entries of these rows.
    pub fn with_rows<J: IndexType>(self, rows: Csr<T, J>) -> Lines<'static, T, J> {
        assert_eq!(rows.shape[0], self.positions.len() - 1);
        Lines { shape: [self.shape[0], rows.shape[1]], listed: self.listed, ..rows.into() }
    }

    /// The tensor that is stored by these lines.
    pub fn into_tensor<L: Levels>(mut self) -> Outcome<Tensor<T, L, I>> {
        let shape = Source::<T, L, I>::place(self.shape);
        assert_eq!(Source::<T, L, I>::lines_shape(shape), self.shape);
        let is_plain = const { L::LEVELS.len() == L::UNBLOCKED.len() };
        if !is_plain || !L::LEVELS[L::LEVELS.len() - 1].is_sparse() || self.view().base() > 0 {
            let entries = self.view().iter().map(|([row, at], x)| (Source::<T, L, I>::place([self.line(row), at]), x));
            return Ok(Tensor::from_entries(shape, entries)?);
        }
        let layout = Layout::of::<L>(shape);
        layout.check(I::LIMIT)?;
        let mut storage = Storage::of::<T, I>();
        if L::LEVELS.len() == 2 && L::LEVELS[0].is_sparse() {
            storage.levels[0] = self.drop_empty_lines()?;
        } else {
            self = self.all()?;
        }
        storage.levels[L::LEVELS.len() - 1] =
            LevelArrays::of(self.positions.into_owned(), self.coordinates.into_owned());
        storage.values = Buffer::from_vec(self.values.into_owned());
        storage.convert_levels(&layout, Raw::of(&T::absent()))?;
        // SAFETY: the last level has the arrays of a view that start at 0, with a segment for each slot of the level above,
        // or one for a vector. A sparse level above lists rising lines, none empty. `I` holds them, as was checked.
        Ok(unsafe { Tensor::from_storage(shape, storage) })
    }

    /// Gives the level that lists the others. `I` holds each line.
    fn drop_empty_lines(&mut self) -> Outcome<LevelArrays> {
        let mut lines = Vec::new();
        let mut positions = vec![self.positions[0]];
        for (row, ends) in self.positions.windows(2).enumerate().filter(|(_, ends)| ends[0] < ends[1]) {
            memory::push(&mut lines, I::narrow_index(self.line(row)))?;
            memory::push(&mut positions, ends[1])?;
        }
        check_count(lines.len(), I::LIMIT)?;
        self.positions = positions.into();
        Ok(LevelArrays::of(vec![I::narrow_index(0), I::narrow_index(lines.len())], lines))
    }
}
