//! Conversions of a tensor that has a fill.
#![forbid(unsafe_code)]

use sparse_runtime::prelude::*;

#[test]
fn every_format_keeps_the_fill() {
    let a = Filled::new(Csr::<i32>::from_entries([3, 3], [([0, 1], 7), ([2, 2], 0)]).unwrap(), -1);
    let expected = array![[-1, 7, -1], [-1, -1, -1], [-1, -1, 0]];

    let blocks: Filled<Bsr<i32, 2, 2>> = a.convert();
    assert_eq!(blocks.stored().get([1, 0]), Some(-1));
    assert_eq!(blocks.to_dense(), expected);
    assert_eq!(blocks.convert::<(Dense<0>, Compressed<1>, Block<0, 3>), u16>().to_dense(), expected);
    assert_eq!(a.convert::<(Compressed<0>, Dense<1>), u32>().to_dense(), expected);
    assert_eq!(a.convert::<(Dense<1>, Dense<0>), u32>().stored().to_dense(), expected);

    let columns: Filled<Csc<i32, u64>> = a.convert();
    assert_eq!(columns.stored().nnz(), 2);
    assert_eq!(columns.to_dense(), expected);
}

#[test]
fn an_index_type_that_is_too_narrow_is_an_error() {
    let x = Filled::new(SparseVec::<f64>::from_entries([1 << 20], []).unwrap(), 1.0);
    assert!(matches!(x.try_convert::<(Compressed<0>,), u16>(), Err(Error::TooLarge { .. })));
}
