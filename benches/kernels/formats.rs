//! Other formats against CSR.

use crate::common::inputs::{dense, matrix, numbers, value};
use crate::common::{Races, kernels::spmv};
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

pub fn race_all() {
    let a = matrix([SIZE; 2], 16, 12);
    let x = dense([SIZE, 1], 13).column(0).to_vec();
    let mut below = numbers(14);
    let mut races = Races::against("Csr");
    let coo = a.convert();
    let dcsr = a.convert();
    races.run("spmv in Coo", || spmv_coo(&coo, &x), || spmv(&a, &x));
    races.run("spmv in Dcsr", || spmv_dcsr(&dcsr, &x), || spmv(&a, &x));

    let corners = matrix([SIZE / 4; 2], 4, 15);
    let slots = corners.iter().flat_map(|([i, j], _)| (0..16).map(move |k| [4 * i + k / 4, 4 * j + k % 4]));
    let blocks =
        Bsr::from_entries([SIZE; 2], slots.map(|at| (at, value(&mut below)))).expect("they are inside the shape");
    let rows = blocks.convert();
    races.run("spmv in Bsr", || spmv_bsr(&blocks, &x), || spmv(&rows, &x));
}
