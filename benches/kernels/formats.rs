//! Other formats against CSR, and building and converting against the sprs crate.

use crate::inputs::{dense, matrix, numbers, value};
use crate::{race, spmv};
use sparse_runtime::prelude::*;

macro_rules! spmv_in {
    ($($name:ident: $format:ty;)*) => {$(
        #[sparse_kernel]
        fn $name(a: &$format, x: &[f64]) -> Vec<f64> {
            |i| sum(|j| a[[i, j]] * x[j])
        }
    )*};
}

spmv_in! {
    spmv_coo: Coo<f64>;
    spmv_dcsr: Dcsr<f64>;
    spmv_bsr: Bsr<f64, 4, 4>;
}

const SIZE: usize = 100_000;

struct Sprs(sprs::CsMatI<f64, u32>);

impl<L: sparse_runtime::Levels> PartialEq<Tensor<f64, L>> for Sprs {
    fn eq(&self, ours: &Tensor<f64, L>) -> bool {
        self.0.indptr().raw_storage() == ours.positions(1)
            && self.0.indices() == ours.coordinates(1)
            && self.0.data() == ours.values()
    }
}

pub fn race_all() {
    let (a, x, mut below) = (matrix([SIZE; 2], 16, 12), dense([SIZE, 1], 13).column(0).to_vec(), numbers(14));
    let (coo, dcsr) = (a.convert(), a.convert());
    race("formats", "spmv, Coo against Csr", || spmv_coo(&coo, &x), || spmv(&a, &x));
    race("formats", "spmv, Dcsr against Csr", || spmv_dcsr(&dcsr, &x), || spmv(&a, &x));

    let corners = matrix([SIZE / 4; 2], 4, 15);
    let slots = corners.iter().flat_map(|([i, j], _)| (0..16).map(move |k| [4 * i + k / 4, 4 * j + k % 4]));
    let blocks =
        Bsr::from_entries([SIZE; 2], slots.map(|at| (at, value(&mut below)))).expect("they are inside the shape");
    let rows = blocks.convert();
    race("formats", "spmv, Bsr against Csr", || spmv_bsr(&blocks, &x), || spmv(&rows, &x));

    let entries = Vec::from_iter((0..16 * SIZE).map(|_| ([SIZE; 2].map(&mut below), value(&mut below))));
    let triplets = || {
        let mut triplets = sprs::TriMatI::<f64, u32>::with_capacity((SIZE, SIZE), entries.len());
        entries.iter().for_each(|&([i, j], x)| triplets.add_triplet(i, j, x));
        Sprs(triplets.to_csr())
    };
    let ours = || Csr::from_entries([SIZE; 2], entries.iter().copied()).expect("they are inside the shape");
    race("sprs", "from_entries, against sprs", ours, triplets);
    let (ours, theirs) = (ours(), triplets());
    race("sprs", "Csr to Csc, against sprs", || -> Csc<f64> { ours.convert() }, || Sprs(theirs.0.to_csc()));
}
