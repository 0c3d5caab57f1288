//! Times kernels against sprs, faer and nalgebra-sparse: `cargo bench --bench crates [-- NAME..]`.
//!
//! Those run on one thread here, so set `RAYON_NUM_THREADS=1`. Each gets its operands in the layout that it is
//! quickest with, and may store zeros. Only the workloads that a crate has are timed.

#[path = "../common/mod.rs"]
mod common;

use common::inputs::{Operands, matrix, numbers, value};
use common::{Races, kernels::*};
use faer::sparse::{SparseColMat, SymbolicSparseColMat, linalg::matmul, ops};
use nalgebra_sparse::{CsrMatrix, na};
use sparse_runtime::prelude::*;

const SIZE: usize = 100_000;

/// Whether these are the entries of `ours`, in order and apart from zeros.
fn is_same<T: Element + Default>(ours: &Csr<T>, theirs: impl Iterator<Item = ([usize; 2], T)>) -> bool {
    let is_nonzero = |entry: &([usize; 2], T)| entry.1 != T::default();
    ours.iter().filter(is_nonzero).eq(theirs.filter(is_nonzero))
}

fn race_sprs(Operands { a, b, v, by_row, by_column, .. }: &Operands, small: &Csr<f64>) {
    use sprs::{CsMatI, binop::csmat_binop, prod};
    fn agree<T: Element + Default>(ours: &Csr<T>, theirs: &CsMatI<T, u32>) -> bool {
        is_same(ours, theirs.iter().map(|(&x, (i, j))| ([i as usize, j as usize], x)))
    }
    let [x, y, z] = &[a, b, small].map(|operand| {
        let (shape, positions, coordinates, values) = operand.clone().into_parts();
        CsMatI::<f64, u32>::new(shape.into(), positions, coordinates, values)
    });
    let mut races = Races::against("sprs");
    let less = || csmat_binop(x.view(), y.view(), |x, y| u8::from(x < y));
    races.run_checked("sprs lt", || lt(a, b), less, |ours, theirs| agree(ours, &theirs.map(|&x| x == 1)));
    races.run_checked("sprs add", || add(a, b), || x + y, agree);
    races.run_checked("sprs mul", || mul(a, b), || csmat_binop(x.view(), y.view(), |x, y| x * y), agree);
    races.run_checked("sprs abs", || abs(a), || x.map(|x| x.abs()), agree);
    races.run(
        "sprs spmv",
        || spmv(a, by_column),
        || {
            let mut sums = vec![0.0; SIZE];
            prod::mul_acc_mat_vec_csr(x.view(), &by_column[..], &mut sums[..]);
            sums
        },
    );
    races.run(
        "sprs spmv_t",
        || spmv_t(a, by_row),
        || {
            let mut sums = vec![0.0; SIZE];
            prod::mul_acc_mat_vec_csc(x.transpose_view(), &by_row[..], &mut sums[..]);
            sums
        },
    );
    races.run("sprs spmm", || spmm(a, v), || x * v);
    races.run_checked("sprs spgemm", || spgemm(small, small), || z * z, agree);

    let mut below = numbers(14);
    let entries = Vec::from_iter((0..16 * SIZE).map(|_| ([SIZE; 2].map(&mut below), value(&mut below))));
    let ours = || Csr::from_entries([SIZE; 2], entries.iter().copied()).expect("they are inside the shape");
    let triplets = || {
        let mut triplets = sprs::TriMatI::<f64, u32>::with_capacity((SIZE, SIZE), entries.len());
        entries.iter().for_each(|&([i, j], x)| triplets.add_triplet(i, j, x));
        triplets.to_csr()
    };
    races.run_checked("sprs from_entries", ours, triplets, agree);
    let turned = |ours: &Csc<f64>, theirs: &CsMatI<f64, u32>| agree(&ours.convert(), &theirs.to_csr());
    races.run_checked("sprs Csr to Csc", || a.convert(), || x.to_csc(), turned);
}

/// faer computes on columns, so it is given each matrix's transpose.
fn race_faer(Operands { a, b, v, by_row, by_column, .. }: &Operands, small: &Csr<f64>) {
    fn agree<T: Element + Default>(ours: &Csr<T>, theirs: &SparseColMat<u32, T>) -> bool {
        is_same(ours, theirs.triplet_iter().map(|entry| ([entry.col, entry.row], *entry.val)))
    }
    let [x, y, z] = &[a, b, small].map(|operand| {
        let ([rows, columns], positions, coordinates, values) = operand.clone().into_parts();
        SparseColMat::new(SymbolicSparseColMat::new_checked(columns, rows, positions, None, coordinates), values)
    });
    let room = "there is enough memory";
    let or_zero = |x: Option<&f64>| x.copied().unwrap_or(0.0);
    let [by_rows, by_columns] = [by_row, by_column].map(|vector| faer::ColRef::from_slice(vector));
    let factor = faer::Mat::from_fn(v.nrows(), v.ncols(), |j, k| v[[j, k]]);
    let is_column = |ours: &Vec<f64>, theirs: &faer::Col<f64>| ours.iter().eq(theirs.iter());
    let mut races = Races::against("faer");
    let less = || ops::binary_op(x.as_ref(), y.as_ref(), |x, y| or_zero(x) < or_zero(y)).expect(room);
    let product = || ops::binary_op(x.as_ref(), y.as_ref(), |x, y| or_zero(x) * or_zero(y)).expect(room);
    races.run_checked("faer lt", || lt(a, b), less, agree);
    races.run_checked("faer add", || add(a, b), || x + y, agree);
    races.run_checked("faer mul", || mul(a, b), product, agree);
    races.run_checked("faer spmv", || spmv(a, by_column), || x.transpose() * by_columns, is_column);
    races.run_checked("faer spmv_t", || spmv_t(a, by_row), || x * by_rows, is_column);
    races.run_checked(
        "faer spmm",
        || spmm(a, v),
        || x.transpose() * &factor,
        |ours, theirs| ours.indexed_iter().all(|(at, &x)| theirs[at] == x),
    );
    let square = || matmul::sparse_sparse_matmul(z.as_ref(), z.as_ref(), 1.0, faer::Par::Seq).expect(room);
    races.run_checked("faer spgemm", || spgemm(small, small), square, agree);
}

fn race_nalgebra(Operands { a, b, v, by_row, by_column, .. }: &Operands, small: &Csr<f64>) {
    use nalgebra_sparse::ops::{Op, serial::spmm_csr_dense};
    let agree =
        |ours: &Csr<f64>, theirs: &CsrMatrix<f64>| is_same(ours, theirs.triplet_iter().map(|(i, j, &x)| ([i, j], x)));
    let [x, y, z] = &[a, b, small].map(|operand| {
        let ([rows, columns], positions, coordinates, values) =
            operand.convert::<(Dense<0>, Compressed<1>), usize>().into_parts();
        CsrMatrix::try_from_csr_data(rows, columns, positions, coordinates, values).expect("it is valid")
    });
    let [by_rows, by_columns] = &[by_row, by_column].map(|vector| na::DVector::from_column_slice(vector));
    let factor = na::DMatrix::from_fn(v.nrows(), v.ncols(), |j, k| v[[j, k]]);
    let is_column = |ours: &Vec<f64>, theirs: &na::DVector<f64>| ours == theirs.as_slice();
    let mut races = Races::against("nalgebra-sparse");
    races.run_checked("nalgebra add", || add(a, b), || x + y, agree);
    let absolute = || {
        let mut copy = x.clone();
        copy.values_mut().iter_mut().for_each(|x| *x = x.abs());
        copy
    };
    races.run_checked("nalgebra abs", || abs(a), absolute, agree);
    races.run_checked("nalgebra threshold", || threshold(a), || x.filter(|_, _, &x| x > 0.5), agree);
    races.run_checked("nalgebra spmv", || spmv(a, by_column), || x * by_columns, is_column);
    let transposed = || {
        let mut sums = na::DVector::zeros(SIZE);
        spmm_csr_dense(0.0, &mut sums, 1.0, Op::Transpose(x), Op::NoOp(by_rows));
        sums
    };
    races.run_checked("nalgebra spmv_t", || spmv_t(a, by_row), transposed, is_column);
    races.run_checked(
        "nalgebra spmm",
        || spmm(a, v),
        || x * &factor,
        |ours, theirs| ours.indexed_iter().all(|(at, &x)| theirs[at] == x),
    );
    races.run_checked("nalgebra spgemm", || spgemm(small, small), || z * z, agree);
}

fn main() {
    let operands = Operands::around(matrix([SIZE; 2], 16, 1));
    let small = matrix([50_000; 2], 12, 6);
    race_sprs(&operands, &small);
    race_faer(&operands, &small);
    race_nalgebra(&operands, &small);
}
