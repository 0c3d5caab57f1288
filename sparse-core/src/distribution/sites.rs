//! The places where terms read tensors.

use super::draft::Draft;
use crate::expr::{Op, Subscript};
use crate::format::{Container, Format, Level, LevelKind};
use crate::ids::{IndexId, IndexSet, TensorId, TermId};
use crate::kernel::{Kernel, Place};
use crate::syntax::{TermKind, Terms};

#[derive(Clone, PartialEq)]
pub struct Site {
    pub tensor: TensorId,
    /// `None` for one that is not affine.
    pub subscripts: Vec<Option<Subscript>>,
    /// Whether terms compute its subscripts too, as they do those of a gather.
    pub is_computed: bool,
}

impl Site {
    pub fn at(place: &Place) -> Self {
        Self {
            tensor: place.tensor,
            subscripts: place.subscripts.iter().cloned().map(Some).collect(),
            is_computed: false,
        }
    }

    pub fn of(terms: &Terms, kind: &TermKind) -> Option<Self> {
        let (tensor, subscripts) = match kind {
            TermKind::Gather(place) | TermKind::HasAt(place) => (place.tensor, place.affine.clone()),
            TermKind::Within(tensor, at) => (*tensor, at.iter().map(|&term| as_index(terms, term)).collect()),
            other => return other.place().map(Self::at),
        };
        Some(Self { tensor, subscripts, is_computed: true })
    }

    /// Each once.
    pub fn under(terms: &Terms, roots: Vec<TermId>) -> Vec<Self> {
        let mut sites = Vec::new();
        for id in terms.under(roots, |_| true) {
            sites.extend(Self::of(terms, &terms.terms[id].kind).filter(|site| !sites.contains(site)));
        }
        sites
    }

    /// The index that is all of a subscript.
    pub fn whole(&self, dimension: usize) -> Option<IndexId> {
        self.subscripts.get(dimension)?.as_ref()?.whole()
    }

    /// Those of its affine subscripts.
    pub fn indices(&self) -> IndexSet {
        self.subscripts.iter().flatten().map(Subscript::indices).fold(IndexSet::EMPTY, IndexSet::with)
    }

    /// The dimensions whose affine subscripts have the index.
    pub fn dimensions_with(&self, index: IndexId) -> Vec<usize> {
        let has = |subscript: &Option<Subscript>| subscript.as_ref().is_some_and(|it| it.indices().has(index));
        (0..self.subscripts.len()).filter(|&dimension| has(&self.subscripts[dimension])).collect()
    }

    /// The index that runs over just the whole of a dimension.
    pub fn spanning(&self, draft: &mut Draft<'_>, dimension: usize) -> Option<IndexId> {
        self.whole(dimension).filter(|&index| {
            !draft.kernel.indices[index].has_own_range() || draft.extent(index) == draft.size(self.tensor, dimension)
        })
    }

    pub fn format<'a>(&self, kernel: &'a Kernel) -> &'a Format {
        &kernel.tensors[self.tensor].format
    }

    pub fn is_distributed(&self, kernel: &Kernel) -> bool {
        kernel.tensors[self.tensor].is_distributed
    }

    pub fn is_transposable(&self, kernel: &Kernel) -> bool {
        let format = self.format(kernel);
        self.is_distributed(kernel) && format.rank() == 2 && (format.is_sparse() || is_array(format))
    }
}

fn as_index(terms: &Terms, term: TermId) -> Option<Subscript> {
    match terms.terms[term].kind {
        TermKind::Index(index) => Some(index.into()),
        TermKind::Apply(Op::Cast, ref inside) if terms.terms[inside[0]].ty == terms.terms[term].ty => {
            as_index(terms, inside[0])
        }
        _ => None,
    }
}

pub fn is_csr(format: &Format) -> bool {
    let levels = [Level { kind: LevelKind::Dense, dimension: 0 }, Level { kind: LevelKind::Compressed, dimension: 1 }];
    format.container == Container::Tensor && format.levels == levels && format.blocks.is_empty()
}

/// Whether it is a slice, a `Vec` or an array.
pub fn is_array(format: &Format) -> bool {
    matches!(format.container, Container::Slice | Container::Vec | Container::Array)
}

/// The distributed tensors that some terms read, by how much it costs to move them.
pub struct Reads {
    pub all: Vec<Site>,
    /// The sparse ones of two or more dimensions, or if there are none, the dense ones.
    pub matrices: Vec<Site>,
}

impl Reads {
    pub fn under(draft: &Draft<'_>, roots: Vec<TermId>) -> Self {
        let kernel = &draft.kernel;
        let mut all = Site::under(&draft.terms, roots);
        all.retain(|site| site.is_distributed(kernel));
        let mut matrices = Vec::from_iter(all.iter().filter(|site| site.subscripts.len() > 1).cloned());
        if matrices.iter().any(|site| site.format(kernel).is_sparse()) {
            matrices.retain(|site| site.format(kernel).is_sparse());
        }
        Self { all, matrices }
    }

    /// One of the indices that picks the rows of a matrix, which as their owner would leave that where it is.
    pub fn row_of_matrix(&self, draft: &mut Draft<'_>, indices: IndexSet) -> Option<IndexId> {
        self.matrices.iter().filter_map(|site| site.spanning(draft, 0)).find(|&index| indices.has(index))
    }

    /// The best of the indices to own a statement with these reads, if any of them is a subscript.
    pub fn best_owner(&self, draft: &mut Draft<'_>, indices: IndexSet) -> Option<IndexId> {
        fn columns(sites: &[Site]) -> impl Iterator<Item = (&Site, usize)> {
            sites.iter().flat_map(|site| (1..site.subscripts.len()).map(move |dimension| (site, dimension)))
        }
        let [matrices, all] =
            [&self.matrices, &self.all].map(|sites| sites.iter().map(|site| (site, 0)).chain(columns(sites)));
        let mut candidates = matrices.chain(all).filter_map(|(site, dimension)| site.spanning(draft, dimension));
        candidates.find(|&index| indices.has(index))
    }
}
