//! Other crates' matrices, there and back.
#![forbid(unsafe_code)]

use faer::sparse::{SparseColMat, SparseColMatRef, SparseRowMat, SparseRowMatRef, SymbolicSparseColMat};
use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};
use sparse_runtime::prelude::*;
use sprs::{CsMat, CsMatI, CsMatViewI, CsVecI, TriMat};

#[sparse_kernel]
fn doubled<I: IndexType>(a: CsrView<f64, I>) -> Csc<f64, I> {
    |i, j| 2.0 * a[[i, j]]
}

fn dense() -> Array2<f64> {
    array![[1., 0., 2., 0.], [0., 0., 3., 4.], [0., 5., 0., 0.]]
}

/// Where a matrix keeps its coordinates and its values.
macro_rules! buffers {
    ($a:expr) => {
        ($a.coordinates(1).as_ptr(), $a.values().as_ptr())
    };
}

/// Hands a matrix to another crate and takes it back, and checks that nothing was copied or changed.
macro_rules! assert_moves {
    ($ours:ty, $theirs:ty, $get:expr) => {{
        let ours = <$ours>::from_dense(&dense());
        let before = buffers!(ours);
        let theirs = <$theirs>::try_from(ours).unwrap();
        assert_eq!($get(&theirs), 4.);
        let back = <$ours>::try_from(theirs).unwrap();
        assert_eq!((buffers!(back), back.to_dense()), (before, dense()));
    }};
}

#[test]
fn owned_matrices_keep_their_buffers() {
    assert_moves!(Csr<f64>, CsMatI<f64, u32>, |a: &CsMatI<f64, u32>| *a.get(1, 3).unwrap());
    assert_moves!(Csc<f64, usize>, CsMat<f64>, |a: &CsMat<f64>| *a.get(1, 3).unwrap());
    assert_moves!(Csr<f64>, SparseRowMat<u32, f64>, |a: &SparseRowMat<u32, f64>| a[(1, 3)]);
    assert_moves!(Csc<f64, u64>, SparseColMat<u64, f64>, |a: &SparseColMat<u64, f64>| a[(1, 3)]);
    assert_moves!(Csr<f64, usize>, CsrMatrix<f64>, |a: &CsrMatrix<f64>| a.index_entry(1, 3).into_value());
    assert_moves!(Csc<f64, usize>, CscMatrix<f64>, |a: &CscMatrix<f64>| a.index_entry(1, 3).into_value());
}

#[test]
fn a_kernel_runs_on_borrowed_matrices() -> Result<(), Error> {
    let ours = Csr::<f64, usize>::from_dense(&dense());
    let sprs = CsMatViewI::try_from(ours.view())?;
    let faer = SparseRowMatRef::try_from(ours.view())?;
    let nalgebra = CsrMatrix::try_from(ours.clone())?;
    let views: [(CsrView<f64, usize>, _); 3] = [
        ((&sprs).try_into()?, ours.values()),
        (faer.try_into()?, ours.values()),
        ((&nalgebra).try_into()?, nalgebra.values()),
    ];
    for (view, values) in views {
        assert!(std::ptr::eq(view.values(), values));
        assert_eq!(doubled(view).to_dense(), 2. * dense());
    }
    Ok(())
}

#[test]
fn any_matrix_is_copied_to_any_format() -> Result<(), Error> {
    let rows = Csr::<f64>::from_dense(&dense());
    let columns = Csc::<f64>::from_dense(&dense());
    let signed = CsMatI::<f64, i32, i64>::new((3, 4), vec![0, 2, 4, 5], vec![0, 2, 2, 3, 1], vec![1., 2., 3., 4., 5.]);
    let copies: [Dcsc<f64, u16>; 7] = [
        (&signed).try_into()?,
        (&CsMatViewI::try_from(columns.view())?).try_into()?,
        SparseRowMatRef::try_from(rows.view())?.try_into()?,
        SparseColMatRef::try_from(columns.view())?.try_into()?,
        (&CsrMatrix::try_from(rows.clone())?).try_into()?,
        (&CscMatrix::try_from(columns.clone())?).try_into()?,
        (&CooMatrix::try_from(&rows)?).try_into()?,
    ];
    assert_eq!(copies.map(|copy| copy.to_dense()), [(); 7].map(|()| dense()));

    let triplets = TriMat::from_triplets((1, 2), vec![0, 0], vec![1, 1], vec![2, 3]);
    assert_eq!(Coo::<i32>::try_from(&triplets)?.to_dense(), array![[0, 5]]);
    let vector = SparseVec::<i32>::from_dense(&array![0, 7, 0]);
    assert_eq!(SparseVec::try_from(&CsVecI::try_from(&vector)?)?, vector);
    Ok(())
}

#[test]
fn a_slice_of_rows_is_borrowed_with_its_offset() -> Result<(), Error> {
    let whole = CsMatI::try_from(Csr::<f64>::from_dense(&dense()))?;
    let slice = whole.slice_outer(1..3);
    let view = CsrView::try_from(&slice)?;
    assert_eq!(doubled(view).to_dense(), array![[0., 0., 6., 8.], [0., 10., 0., 0.]]);
    assert_eq!(CsMatViewI::try_from(view)?.to_dense(), view.to_dense());
    assert!(matches!(SparseRowMatRef::try_from(view), Err(Error::Unsupported { .. })));
    Ok(())
}

#[test]
fn columns_are_never_taken_for_rows() -> Result<(), Error> {
    let columns = CsMatI::try_from(Csc::<f64>::from_dense(&array![[1., 2.], [0., 3.]]))?;
    assert!(CsrView::try_from(&columns).unwrap_err().to_string().contains("borrow it as a `CscView`"));
    assert_eq!(Csr::try_from(columns)?.to_dense(), array![[1., 2.], [0., 3.]]);
    Ok(())
}

#[test]
fn gaps_and_disorder_are_copied_but_not_borrowed() -> Result<(), Error> {
    let matrix = |positions, lengths, rows| {
        let pattern = SymbolicSparseColMat::<u32>::new_unsorted_checked(2, 2, positions, lengths, rows);
        SparseColMat::new(pattern, vec![1., 2., 3.])
    };
    let gaps = matrix(vec![0, 2, 3], Some(vec![1, 1]), vec![0, 1, 1]);
    let unsorted = matrix(vec![0, 2, 3], None, vec![1, 0, 1]);
    for (theirs, expected) in [(gaps, array![[1., 0.], [0., 3.]]), (unsorted, array![[2., 0.], [1., 3.]])] {
        assert!(matches!(CscView::try_from(theirs.as_ref()), Err(Error::Malformed { .. })));
        assert_eq!(Csc::try_from(theirs)?.to_dense(), expected);
    }
    let late = matrix(vec![1, 2, 3], None, vec![0, 1, 0]);
    assert_eq!(CscView::try_from(late.as_ref())?.to_dense(), array![[0., 3.], [2., 0.]]);
    assert_eq!(Csc::try_from(late)?.to_dense(), array![[0., 3.], [2., 0.]]);
    Ok(())
}

#[test]
fn a_size_that_another_crate_cannot_index_is_an_error() -> Result<(), Error> {
    let wide = Csr::<f64>::from_entries([1, 1 << 31], [])?;
    assert!(matches!(SparseRowMat::try_from(wide), Err(Error::TooLarge { .. })));
    let tall = Csr::<f64, u16>::from_entries([1 << 17, 1], [])?;
    assert!(matches!(CsMatI::try_from(tall), Err(Error::TooLarge { .. })));
    Ok(())
}
