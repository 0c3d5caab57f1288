//! Affine subscripts: convolutions and pooling. Gathers.

mod common;

use common::*;
use sparse_runtime::prelude::*;

fn image() -> Array2<i32> {
    array![
        [1, 2, 3, 4, 0, 6, 7, 8],
        [2, 2, 4, 4, 0, 0, 6, 8],
        [2, 2, 4, 4, 0, 0, 6, 8],
        [2, 2, 3, 4, 0, 0, 7, 8],
        [1, 3, 3, 4, 0, 0, 6, 8],
        [3, 2, 3, 4, 0, 0, 7, 8],
        [1, 3, 3, 4, 3, 6, 6, 8],
        [1, 3, 3, 4, 3, 0, 7, 8],
    ]
}

fn edge_filter() -> Array2<i32> {
    array![[1, 0, -1], [0, 0, 0], [-1, 0, 1]]
}

fn edges() -> Array2<i32> {
    array![
        [0, 0, -1, -6, -1, 6],
        [-1, 0, 1, 0, 1, 0],
        [0, -1, 1, 0, 0, 0],
        [-1, 0, 0, 0, 0, 0],
        [0, 0, 3, 6, -3, -6],
        [2, -1, 3, 0, -3, 0],
    ]
}

#[sparse_kernel]
fn conv2d(image: &Dcsr<i32>, filter: &Array2<i32>) -> Dcsr<i32> {
    |i, j| sum(|p, q| image[[i + p, j + q]] * filter[[p, q]])
}

#[test]
fn conv2d_all_sparse() {
    let x = conv2d(&Dcsr::from_dense(&image()), &edge_filter());
    assert_eq!(x.to_dense(), edges());
    assert_eq!(x.nnz(), 36, "every window holds a stored entry, so computed zeros stay");
}

#[test]
fn conv2d_stores_nothing_for_an_empty_window() {
    // One pixel reproduces the filter, flipped, wherever a window covers it.
    let image = Dcsr::from_entries([8, 8], [([1, 4], 10)]).unwrap();
    let x = conv2d(&image, &array![[1, 2, 3], [4, 0, 6], [7, 8, 9]]);
    assert_eq!(x.shape(), [6, 6]);
    assert_eq!(x.coordinates(0), [0, 1]);
    assert_stored(x.iter(), [[0, 0, 0, 1, 1, 1], [2, 3, 4, 2, 3, 4]], [60, 0, 40, 30, 20, 10]);
}

#[test]
fn sparse_conv_2d() {
    macro_rules! in_formats {
        ($($outer:ident $x:tt $inner:ident $y:tt),+) => {$({
            #[sparse_kernel]
            fn convolve(
                image: &Tensor<i32, ($outer<$x>, $inner<$y>)>,
                filter: &Array2<i32>,
            ) -> Tensor<i32, ($outer<$x>, $inner<$y>)> {
                |i, j| sum(|p, q| image[[i + p, j + q]] * filter[[p, q]])
            }
            let x = convolve(&Tensor::from_dense(&image()), &edge_filter());
            assert_eq!((x.to_dense(), x.values().len()), (edges(), 36));
        })+};
    }
    in_formats!(Dense 0 Compressed 1, Compressed 0 Dense 1, Dense 1 Compressed 0);

    #[sparse_kernel]
    fn dense(image: &Array2<i32>, filter: &Array2<i32>) -> Array2<i32> {
        |i, j| sum(|p, q| image[[i + p, j + q]] * filter[[p, q]])
    }
    #[sparse_kernel]
    fn to_dense(image: &Csr<i32>, filter: &Array2<i32>) -> Array2<i32> {
        |i, j| sum(|p, q| image[[i + p, j + q]] * filter[[p, q]])
    }
    assert_eq!(dense(&image(), &edge_filter()), edges());
    assert_eq!(to_dense(&Csr::from_dense(&image()), &edge_filter()), edges());
}

#[test]
fn sparse_filter_conv2d() {
    #[sparse_kernel]
    fn to_dense(image: &Array2<i32>, filter: &Dcsr<i32>) -> Array2<i32> {
        |i, j| sum(|p, q| image[[i + p, j + q]] * filter[[p, q]])
    }
    #[sparse_kernel]
    fn to_sparse(image: &Array2<i32>, filter: &Dcsr<i32>) -> Dcsr<i32> {
        |i, j| sum(|p, q| image[[i + p, j + q]] * filter[[p, q]])
    }
    let filter = Dcsr::from_dense(&edge_filter());
    assert_eq!(to_dense(&image(), &filter), edges());
    let x = to_sparse(&image(), &filter);
    assert_eq!((x.to_dense(), x.nnz()), (edges(), 36));
}

#[test]
fn dual_sparse_conv_2d() {
    macro_rules! in_formats {
        ($($format:ident),+) => {$({
            #[sparse_kernel]
            fn convolve(image: &$format<i32>, filter: &$format<i32>) -> $format<i32> {
                |i, j| sum(|p, q| image[[i + p, j + q]] * filter[[p, q]])
            }
            let x = convolve(&$format::from_dense(&image()), &$format::from_dense(&edge_filter()));
            assert_eq!((x.to_dense(), x.nnz()), (edges(), 36));
        })+};
    }
    in_formats!(Dcsr, Csr, Csc);
}

#[test]
fn sparse_conv_1d_nwc_wcf() {
    #[sparse_kernel]
    fn compressed(x: &Csf3<f32>, filter: &Array3<f32>) -> Csf3<f32> {
        |n, w, f| sum(|p, c| x[[n, w + p, c]] * filter[[p, c, f]])
    }
    #[sparse_kernel]
    fn mixed(
        x: &Tensor<f32, (Compressed<0>, Dense<1>, Compressed<2>)>,
        filter: &Array3<f32>,
    ) -> Tensor<f32, (Compressed<0>, Dense<1>, Compressed<2>)> {
        |n, w, f| sum(|p, c| x[[n, w + p, c]] * filter[[p, c, f]])
    }
    let mut x = Array3::from_elem((3, 8, 1), 2.);
    let filter = Array3::from_elem((3, 1, 1), 2.);
    x[[0, 3, 0]] = 10.;
    let expected = [[12., 28., 28., 28., 12., 12.], [12.; 6], [12.; 6]];
    let y = compressed(&Csf3::from_dense(&x), &filter);
    assert_eq!((y.shape(), y.values()), ([3, 6, 1], expected.as_flattened()));
    let y = mixed(&Tensor::from_dense(&x), &filter);
    assert_eq!((y.shape(), y.values()), ([3, 6, 1], expected.as_flattened()));
}

#[test]
fn sparse_conv_3d() {
    macro_rules! in_formats {
        ($($a:ident $b:ident $c:ident),+) => {$({
            #[sparse_kernel]
            fn convolve(
                x: &Tensor<f32, ($a<0>, $b<1>, $c<2>)>,
                filter: &Array3<f32>,
            ) -> Tensor<f32, ($a<0>, $b<1>, $c<2>)> {
                |i, j, k| sum(|p, q, r| x[[i + p, j + q, k + r]] * filter[[p, q, r]])
            }
            let mut x = Array3::from_elem((8, 8, 8), 2.);
            x[[0, 3, 0]] = 10.;
            let y = convolve(&Tensor::from_dense(&x), &Array3::from_elem((3, 3, 3), 2.));
            let expected = |at| if let (0, 1..=3, 0) = at { 124. } else { 108. };
            assert_eq!(y.to_dense(), Array3::from_shape_fn((6, 6, 6), expected));
        })+};
    }
    in_formats! {
        Compressed Compressed Compressed, Compressed Dense Compressed,
        Dense Compressed Compressed, Dense Dense Compressed
    }
}

/// Three 8 x 8 images of three channels, all twos but for one ten.
fn batch() -> Array4<f32> {
    Array4::from_shape_fn((3, 8, 8, 3), |at| if at == (0, 0, 3, 0) { 10. } else { 2. })
}

#[test]
fn sparse_conv_2d_nhwc_hwcf() {
    macro_rules! in_formats {
        ($($a:ident $b:ident $c:ident $d:ident),+) => {$({
            #[sparse_kernel]
            fn convolve(
                x: &Tensor<f32, ($a<0>, $b<1>, $c<2>, $d<3>)>,
                filter: &Array4<f32>,
            ) -> Tensor<f32, ($a<0>, $b<1>, $c<2>, $d<3>)> {
                |n, h, w, f| sum(|p, q, c| x[[n, h + p, w + q, c]] * filter[[p, q, c, f]])
            }
            let y = convolve(&Tensor::from_dense(&batch()), &Array4::from_elem((3, 3, 3, 1), 2.));
            let expected = |at| if let (0, 0, 1..=3, 0) = at { 124. } else { 108. };
            assert_eq!(y.to_dense(), Array4::from_shape_fn((3, 6, 6, 1), expected));
        })+};
    }
    in_formats! {
        Compressed Compressed Compressed Compressed,
        Compressed Dense Compressed Dense,
        Dense Compressed Compressed Dense
    }
}

#[test]
fn sparse_strided_conv_2d_nhwc_hwcf() {
    #[sparse_kernel(extent(h = 3, w = 3))]
    fn cropped(x: &Csf4<f32>, filter: &Array4<f32>) -> Array4<f32> {
        |n, h, w, f| sum(|p, q, c| x[[n, 2 * h + p, 2 * w + q, c]] * filter[[p, q, c, f]])
    }
    #[sparse_kernel]
    fn whole(x: &Csf4<f32>, filter: &Csf4<f32>) -> Csf4<f32> {
        |n, h, w, f| sum(|p, q, c| x[[n, 2 * h + p, 2 * w + q, c]] * filter[[p, q, c, f]])
    }
    let x = Csf4::from_entries([3, 9, 9, 3], [([0, 3, 3, 0], 10.)]).unwrap();
    let filter = Array4::from_elem((3, 3, 3, 1), 2.);
    let expected = |at| if at == (0, 1, 1, 0) { 20. } else { 0. };
    assert_eq!(cropped(&x, &filter), Array4::from_shape_fn((3, 3, 3, 1), expected));
    // Left to itself the range takes in a fourth window, which ends on the last pixel.
    let y = whole(&x, &Csf4::from_dense(&filter));
    assert_eq!(y.shape(), [3, 4, 4, 1]);
    assert_stored(y.iter(), [[0], [1], [1], [0]], [20.]);
}

#[test]
fn padded_sparse_conv_2d() {
    #[sparse_kernel(extent(h = x.shape()[1], w = x.shape()[2]))]
    fn same_size(
        x: &Tensor<f32, (Compressed<0>, Dense<1>, Compressed<2>, Compressed<3>)>,
        filter: &Array4<f32>,
    ) -> Array4<f32> {
        |n, h, w, f| sum(|p, q, c| Some(x.get([n, h + p - 2, w + q - 2, c])? * filter[[p, q, c, f]])).unwrap_or(0.0)
    }
    let edge = [108, 144, 180, 180, 180, 180, 144, 108];
    let near = [144, 192, 240, 240, 240, 240, 192, 144];
    let middle = [180, 240, 300, 300, 300, 300, 240, 180];
    let mut expected = [[edge, near, middle, middle, middle, middle, near, edge]; 3];
    expected[0][0] = [108, 160, 196, 196, 196, 196, 144, 108];
    expected[0][1] = [144, 208, 256, 256, 256, 256, 192, 144];
    expected[0][2] = [180, 256, 316, 316, 316, 316, 240, 180];
    let y = same_size(&Tensor::from_dense(&batch()), &Array4::from_elem((5, 5, 3, 1), 2.));
    assert_eq!(y, Array4::from_shape_fn((3, 8, 8, 1), |(n, h, w, _)| expected[n][h][w] as f32));
}

#[test]
fn sparse_pooling_nhwc() {
    #[sparse_kernel(extent(p = 2, q = 2))]
    fn pool(x: &Csf4<f32>) -> Csf4<f32> {
        |n, h, w, c| sum(|p, q| x[[n, h + p, w + q, c]])
    }
    let x = Array4::from_shape_fn((1, 4, 4, 1), |(_, _, w, _)| [1., 2., 1., 2.][w]);
    let y = pool(&Csf4::from_dense(&x));
    assert_eq!(y.shape(), [1, 3, 3, 1]);
    assert_eq!(y.values(), [6.; 9]);
}

#[test]
fn rule_repeated_constant_and_shifted_subscripts() {
    #[sparse_kernel]
    fn diagonal(a: &Csr<i32>) -> Vec<i32> {
        |i| a[[i, i]]
    }
    #[sparse_kernel]
    fn fourth_row(a: &Csr<i32>) -> SparseVec<i32> {
        |j| a[[3, j]]
    }
    #[sparse_kernel]
    fn shifted(a: &SparseVec<i32>) -> Vec<i32> {
        |i| a[i + 1]
    }
    let a = Csr::from_dense(&image());
    assert_eq!(diagonal(&a), [1, 2, 4, 4, 0, 0, 6, 8]);
    assert_stored(fourth_row(&a).iter(), [[0, 1, 2, 3, 6, 7]], [2, 2, 3, 4, 7, 8]);
    assert_eq!(shifted(&fourth_row(&a)), [2, 3, 4, 0, 0, 7, 8]);
}

#[test]
fn rule_subscripts_stay_in_bounds() {
    #[sparse_kernel(extent(i = 3))]
    fn shifted(a: &SparseVec<i32>, shift: usize) -> Result<Vec<i32>, Error> {
        |i| a[i + shift]
    }
    #[sparse_kernel]
    fn gather(x: &[i32], from: &[usize]) -> Result<Vec<i32>, Error> {
        |i| x[from[i]]
    }
    let a = SparseVec::from_dense(&array![1, 0, 3, 0, 5]);
    assert_eq!(shifted(&a, 2).unwrap(), [3, 0, 5]);
    assert!(matches!(shifted(&a, 3), Err(Error::Shape { .. })));
    assert_eq!(gather(&[7, 8, 9], &[2, 2, 0, 1]).unwrap(), [9, 9, 7, 8]);
    assert!(gather(&[7, 8, 9], &[0, 3]).is_err());
}
