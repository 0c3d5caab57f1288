//! The remaining levels, level orders, views and index widths.

mod common;

use common::*;
use sparse_runtime::prelude::*;

fn stored_example() -> Array2<f64> {
    let rows = [0, 0, 0, 2, 3, 4, 5, 5, 5, 6, 6, 6, 7, 7, 7, 7, 9];
    let columns = [0, 2, 7, 2, 3, 4, 1, 2, 7, 2, 6, 7, 1, 2, 6, 7, 6];
    let mut a = Array2::zeros((10, 8));
    for (at, value) in rows.into_iter().zip(columns).zip(1..) {
        a[at] = f64::from(value);
    }
    a
}

#[test]
fn sparse_storage() {
    let a = stored_example();
    let csr = Csr::<f64>::from_dense(&a);
    assert_eq!(csr.positions(1), [0, 3, 3, 4, 5, 6, 9, 12, 16, 16, 17]);
    assert_eq!(csr.coordinates(1), [0, 2, 7, 2, 3, 4, 1, 2, 7, 2, 6, 7, 1, 2, 6, 7, 6]);
    let dcsr = Dcsr::<f64>::from_dense(&a);
    assert_eq!(dcsr.positions(0), [0, 8]);
    assert_eq!(dcsr.coordinates(0), [0, 2, 3, 4, 5, 6, 7, 9]);
    assert_eq!(dcsr.positions(1), [0, 3, 4, 5, 6, 9, 12, 16, 17]);

    let by_column = [1, 7, 13, 2, 4, 8, 10, 14, 5, 6, 11, 15, 17, 3, 9, 12, 16].map(f64::from);
    let csc: Csc<f64> = csr.convert();
    assert_eq!(csc.positions(1), [0, 1, 3, 8, 9, 10, 10, 13, 17]);
    assert_eq!(csc.coordinates(1), [0, 5, 7, 0, 2, 5, 6, 7, 3, 4, 6, 7, 9, 0, 5, 6, 7]);
    assert_eq!(csc.values(), by_column);
    let dcsc = Dcsc::<f64>::from_dense(&a);
    assert_eq!(dcsc.coordinates(0), [0, 1, 2, 3, 4, 6, 7]);
    assert_eq!(dcsc.positions(1), [0, 1, 3, 8, 9, 10, 13, 17]);
    assert_eq!(dcsc.values(), by_column);

    let columns = Tensor::<f64, (Compressed<1>, Dense<0>)>::from_dense(&a);
    assert_eq!(columns.coordinates(0), [0, 1, 2, 3, 4, 6, 7]);
    assert_eq!(columns.values().len(), 70);
    assert_eq!(columns.values()[20..30], [2., 0., 4., 0., 0., 8., 10., 14., 0., 0.]);
    assert_eq!(columns.to_dense(), a);
}

#[test]
fn sparse_conversion_ptr() {
    #[sparse_kernel]
    fn widen(a: &Dcsr<f64, u16>) -> Dcsc<f64, u64> {
        |i, j| a[[i, j]]
    }
    #[sparse_kernel]
    fn narrow(a: &Csc<f64, usize>) -> Dcsr<f64, u16> {
        |i, j| a[[i, j]]
    }
    let a = entries([[0, 0, 0, 1, 1, 31, 31], [0, 1, 63, 0, 1, 0, 63]], [1., 2., 3., 4., 5., 6., 7.]);
    let wide = widen(&Dcsr::from_entries([32, 64], a.clone()).unwrap());
    assert_eq!(wide.coordinates(0), [0_u64, 1, 63]);
    assert_eq!(wide.positions(1), [0, 3, 5, 7]);
    assert_eq!(wide.coordinates(1), [0, 1, 31, 0, 1, 0, 31]);
    assert_eq!(wide.values(), [1., 4., 6., 2., 5., 3., 7.]);
    let small = narrow(&Csc::from_entries([32, 64], a).unwrap());
    assert_eq!(small.coordinates(0), [0_u16, 1, 31]);
    assert_eq!(small.positions(1), [0, 3, 5, 7]);
    assert_eq!(small.coordinates(1), [0, 1, 63, 0, 1, 0, 63]);
    assert_eq!(small.values(), [1., 2., 3., 4., 5., 6., 7.]);
}

#[test]
fn sparse_matvec_through_views() {
    #[sparse_kernel]
    fn by_rows(a: CsrView<i32>, x: ArrayView1<i32>) -> Vec<i32> {
        |i| sum(|j| a[[i, j]] * x[j])
    }
    #[sparse_kernel]
    fn by_columns(a: CscView<i32>, x: ArrayView1<i32>) -> Array1<i32> {
        |i| sum(|j| a[[i, j]] * x[j])
    }
    let a = Csr::<i32>::from_entries([4, 256], wide_matrix()).unwrap();
    let view = CsrView::new([4, 256], a.positions(1), a.coordinates(1), a.values()).unwrap();
    let strided = Array2::from_shape_fn((256, 3), |(j, k)| (j + k) as i32);
    assert_eq!(by_rows(view, strided.column(1)), [889, 1514, -21, -3431]);
    let a: Csc<i32> = a.convert();
    assert_eq!(by_columns(a.view(), strided.column(1)), array![889, 1514, -21, -3431]);
}

#[test]
fn sparse_coo_test() {
    #[sparse_kernel]
    fn with_dense(a: &Array2<f32>, b: &Coo<f32>) -> Array2<f32> {
        |i, j| a[[i, j]] + b[[i, j]]
    }
    #[sparse_kernel]
    fn with_csr(a: &Csr<f32>, b: &Coo<f32>) -> Array2<f32> {
        |i, j| a[[i, j]] + b[[i, j]]
    }
    #[sparse_kernel]
    fn with_coo(a: &Coo<f32>, b: &Coo<f32>) -> Coo<f32> {
        |i, j| a[[i, j]] + b[[i, j]]
    }
    let a = array![
        [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0],
        [1.1, 2.1, 3.1, 4.1, 5.1, 6.1, 7.1, 8.1],
        [2.2, 2.2, 3.2, 4.2, 5.2, 6.2, 7.2, 8.2],
        [3.3, 2.3, 3.3, 4.3, 5.3, 6.3, 7.3, 8.3],
        [4.4, 2.4, 3.4, 4.4, 5.4, 6.4, 7.4, 8.4],
        [5.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5],
        [6.6, 2.6, 3.6, 4.6, 5.6, 6.6, 7.6, 8.6],
        [7.7, 2.7, 3.7, 4.7, 5.7, 6.7, 7.7, 8.7],
    ];
    let b = Coo::from_dense(&array![
        [7.8, 2.8, 3.8, 0.8, 3.8, 0.1, 7.8, 8.8],
        [3.3, 2.3, 1.3, 4.3, 3.3, 6.3, 9.3, 8.3],
        [6.6, 2.6, 3.6, 4.6, 3.6, 6.6, 7.6, 7.6],
        [1.0, 3.0, 3.0, 4.0, 3.0, 6.0, 7.0, 8.0],
        [0.1, 2.1, 3.1, 4.1, 3.1, 6.1, 7.1, 8.1],
        [4.4, 2.4, 3.4, 4.4, 3.4, 6.4, 8.4, 8.4],
        [5.5, 3.5, 1.5, 4.5, 3.5, 6.5, 7.5, 8.5],
        [7.7, 2.7, 3.7, 0.7, 5.7, 3.7, 3.7, 0.7],
    ]);
    let expected = array![
        [8.8, 4.8, 6.8, 4.8, 8.8, 6.1, 14.8, 16.8],
        [4.4, 4.4, 4.4, 8.4, 8.4, 12.4, 16.4, 16.4],
        [8.8, 4.8, 6.8, 8.8, 8.8, 12.8, 14.8, 15.8],
        [4.3, 5.3, 6.3, 8.3, 8.3, 12.3, 14.3, 16.3],
        [4.5, 4.5, 6.5, 8.5, 8.5, 12.5, 14.5, 16.5],
        [9.9, 4.9, 6.9, 8.9, 8.9, 12.9, 15.9, 16.9],
        [12.1, 6.1, 5.1, 9.1, 9.1, 13.1, 15.1, 17.1],
        [15.4, 5.4, 7.4, 5.4, 11.4, 10.4, 11.4, 9.4],
    ];
    assert_close(&with_dense(&a, &b), &expected);
    assert_close(&with_csr(&Csr::from_dense(&a), &b), &expected);
    let c = with_coo(&Coo::from_dense(&a), &b);
    assert_close(c.values(), &expected);
    assert_eq!(c.positions(0), [0, 64]);
    assert_eq!(c.coordinates(0), Vec::from_iter((0..64).map(|k| k / 8)));
    assert_eq!(c.coordinates(1), Vec::from_iter((0..64).map(|k| k % 8)));
}

#[test]
fn sparse_transpose_coo() {
    #[sparse_kernel]
    fn transpose(a: &Coo<f32>) -> Coo<f32> {
        |i, j| a[[j, i]]
    }
    let a = Array2::from_shape_fn((10, 5), |(i, j)| (10 * (j + 1) + i) as f32);
    let x = transpose(&Coo::from_dense(&a));
    assert_eq!(x.shape(), [5, 10]);
    let expected = (0..50).map(|k| ([k / 10, k % 10], (10 + k) as f32));
    assert_eq!(Vec::from_iter(x.iter()), Vec::from_iter(expected));
}

#[test]
fn iterator_based_sqsum() {
    type Coo4 = Tensor<i32, (NonUnique<0>, Singleton<1>, Singleton<2>, Singleton<3>)>;
    #[sparse_kernel]
    fn squares(#[format(Tensor<i32, (NonUnique<0>, Singleton<1>, Singleton<2>, Singleton<3>)>)] a: &Coo4) -> i32 {
        sum(|i, j, k, l| a[[i, j, k, l]] * a[[i, j, k, l]])
    }
    let at = [[0, 1, 2, 3], [1, 1, 2, 3], [1, 2, 2, 3], [1, 2, 3, 4]];
    assert_eq!(squares(&Coo4::from_entries([2, 3, 4, 5], at.map(|at| (at, 1))).unwrap()), 4);
}

#[test]
fn block() {
    #[sparse_kernel]
    fn triple(a: &mut Bsr<f64, 2, 2>) {
        |i, j| a[[i, j]] *= 3.0
    }
    let at = [[0, 0, 0, 1, 1, 2, 2, 3], [0, 1, 4, 1, 5, 2, 3, 2]];
    let a = entries(at, [1., 2., 4., 3., 5., 6., 7., 8.]);
    let mut a = Bsr::<f64, 2, 2>::from_entries([4, 6], a).unwrap();
    assert_eq!(a.values(), [1., 2., 0., 3., 4., 0., 0., 5., 6., 7., 8., 0.]);
    triple(&mut a);
    assert_eq!(a.positions(1), [0, 2, 3]);
    assert_eq!(a.coordinates(1), [0, 2, 1]);
    assert_eq!(a.values(), [3., 6., 0., 9., 12., 0., 0., 15., 18., 21., 24., 0.]);
}

#[test]
fn sparse_conversion_block() {
    let a = Bsr::<f64, 2, 2>::from_dense(&array![[1., 2., 3., 4.], [5., 6., 7., 8.]]);
    assert_eq!(a.values(), [1., 2., 5., 6., 3., 4., 7., 8.]);
    let csr: Csr<f64> = a.convert();
    let csc: Csc<f64> = a.convert();
    assert_eq!(csr.values(), [1., 2., 3., 4., 5., 6., 7., 8.]);
    assert_eq!(csc.values(), [1., 5., 2., 6., 3., 7., 4., 8.]);
}

#[test]
fn sparse_block_matmul() {
    #[sparse_kernel]
    fn with_dense(a: &Array2<f64>, b: &Bsr<f64, 2, 2>) -> Array2<f64> {
        |i, j| sum(|k| a[[i, k]] * b[[j, k]])
    }
    #[sparse_kernel]
    fn with_csr(a: &Csr<f64>, b: &Bsr<f64, 2, 2>) -> Array2<f64> {
        |i, j| sum(|k| a[[i, k]] * b[[j, k]])
    }
    let a = array![
        [1., 2., 0., 0., 0., 0., 4., 5.],
        [6., 7., 0., 0., 0., 0., 10., 11.],
        [0., 0., 12., 13., 16., 17., 0., 0.],
        [0., 0., 18., 19., 22., 23., 0., 0.],
    ];
    let expected = array![[46, 115, 0, 0], [115, 306, 0, 0], [0, 0, 858, 1206], [0, 0, 1206, 1698]];
    let blocks = Bsr::from_dense(&a);
    assert_eq!(with_dense(&a, &blocks), expected.mapv(f64::from));
    assert_eq!(with_csr(&Csr::from_dense(&a), &blocks), expected.mapv(f64::from));
}

#[test]
fn sparse_block3d() {
    type Fibres = (Compressed<1>, Compressed<2>, Dense<0>);
    type Cubes = (Compressed<0>, Compressed<1>, Compressed<2>, Block<0, 2>, Block<1, 2>, Block<2, 2>);
    let at = [[0, 1, 2, 3, 0, 1, 2, 3], [0, 0, 0, 0, 3, 3, 3, 3], [0, 0, 0, 0, 2, 2, 2, 2]];
    let a = entries(at, [1, 2, 3, 4, 5, 6, 7, 8]);
    let fibres = Tensor::<i32, Fibres>::from_entries([4; 3], a.clone()).unwrap();
    assert_eq!([fibres.coordinates(0), fibres.coordinates(1)], [[0, 3], [0, 2]]);
    assert_eq!(fibres.values(), [1, 2, 3, 4, 5, 6, 7, 8]);
    let cubes = Tensor::<i32, Cubes>::from_entries([4; 3], a).unwrap();
    assert_eq!([cubes.coordinates(1), cubes.coordinates(2)], [[0, 1, 0, 1]; 2]);
    assert_eq!(cubes.values()[..16], [1, 0, 0, 0, 2, 0, 0, 0, 0, 0, 5, 0, 0, 0, 6, 0]);
    assert_eq!(cubes.values()[16..], [3, 0, 0, 0, 4, 0, 0, 0, 0, 0, 7, 0, 0, 0, 8, 0]);
}

#[test]
fn sparse_loose() {
    #[sparse_kernel]
    fn tighten(a: &Tensor<f64, (Dense<0>, Loose<1>)>) -> Csr<f64> {
        |i, j| a[[i, j]]
    }
    let a = array![[1., 2., 3., 4.], [5., 6., 7., 8.], [0., 0., 5.5, 0.], [9., 10., 11., 12.], [13., 14., 15., 16.],];
    let x = tighten(&Tensor::from_dense(&a));
    assert_eq!(x.positions(1), [0, 4, 8, 9, 13, 17]);
    assert_eq!(x.coordinates(1), [0, 1, 2, 3, 0, 1, 2, 3, 2, 0, 1, 2, 3, 0, 1, 2, 3]);
    assert_eq!(x.to_dense(), a);
}

#[test]
fn sub_ss_batched() {
    #[sparse_kernel]
    fn subtract(
        a: &Tensor<f64, (Dense<0>, Loose<1>)>,
        b: &Tensor<f64, (Dense<0>, Loose<1>)>,
    ) -> Tensor<f64, (Dense<0>, Loose<1>)> {
        |i, j| a[[i, j]] - b[[i, j]]
    }
    // The source fixes only the kernel and the shape. Each operand outlasts the other in one row.
    let a = Tensor::from_dense(&array![[5., 0., 2.], [4., 0., 0.]]);
    let b = Tensor::from_dense(&array![[1.5, 3., 0.], [4., 0., 7.]]);
    let at = [[0, 0, 0, 1, 1], [0, 1, 2, 0, 2]];
    assert_stored(subtract(&a, &b).iter(), at, [3.5, -3., 2., 0., -7.]);
}

#[test]
fn sparse_tensor_mul() {
    #[sparse_kernel]
    fn multiply(a: &Csf3<f64>, b: &Csf3<f64>) -> Csf3<f64> {
        |i, j, k| a[[i, j, k]] * b[[i, j, k]]
    }
    let a = entries([[0, 0, 0, 2, 2], [0, 2, 2, 0, 2], [0, 0, 2, 0, 2]], [1., 1.2, 3.5, 2., 4.]);
    let at = [[0, 0, 0, 1, 1, 2, 2], [0, 2, 2, 0, 2, 0, 2], [4, 0, 2, 4, 1, 0, 2]];
    let b = entries(at, [4., 2., 1., 9., 7., 1., 2.]);
    let [a, b] = [a, b].map(|x| Csf3::from_entries([3, 3, 5], x).unwrap());
    let c = multiply(&a, &b);
    assert_eq!([0, 1, 2].map(|level| c.positions(level)), [&[0, 2][..], &[0, 1, 3], &[0, 2, 3, 4]]);
    assert_stored(c.iter(), [[0, 0, 2, 2], [2, 2, 0, 2], [0, 2, 0, 2]], [2.4, 3.5, 2., 8.]);
}

#[test]
fn sparse_scf_nested() {
    #[sparse_kernel]
    fn step(down: bool, a: &Csf3<f64>, by: &Array3<f64>) -> Csf3<f64> {
        |i, j, k| if down { a[[i, j, k]] - by[[i, j, k]] } else { a[[i, j, k]] + by[[i, j, k]] }
    }
    let a = Array3::from_shape_fn((2, 3, 4), |(i, j, k)| (12 * i + 4 * j + k + 1) as f64);
    let a = Csf3::from_dense(&a);
    let ones = Array3::ones((2, 3, 4));
    assert_eq!(step(true, &a, &ones).values(), Vec::from_iter((0..24).map(f64::from)));
    assert_eq!(step(false, &a, &ones).values(), Vec::from_iter((2..26).map(f64::from)));
}

#[test]
fn sparse_permute() {
    let expected =
        array![[[0, 0, 3, 63], [0, 11, 100, 0], [66, 61, 13, 43]], [[77, 0, 10, 46], [61, 53, 3, 75], [0, 22, 18, 0]],];
    macro_rules! in_orders {
        ($($x:tt $y:tt $z:tt),+) => {$({
            #[sparse_kernel]
            fn copy(
                a: &Tensor<f64, (Compressed<$x>, Compressed<$y>, Compressed<$z>)>,
            ) -> Array3<f64> {
                |i, j, k| a[[i, j, k]]
            }
            let a = Tensor::from_entries([2, 3, 4], small_tensor()).unwrap();
            assert_eq!(copy(&a), expected.mapv(f64::from));
            assert_eq!(a.to_dense(), expected.mapv(f64::from));
        })+};
    }
    in_orders!(0 1 2, 0 2 1, 1 0 2, 1 2 0, 2 0 1, 2 1 0);
}
