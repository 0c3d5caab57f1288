//! Known gradients, and the rules at kinks and ties.

use sparse_runtime::prelude::*;

fn small() -> Csr<f64> {
    Csr::from_dense(&array![[2.0, 0.0, -4.0], [1.0, 4.0, 0.0]])
}

#[test]
fn a_product_with_a_vector() {
    #[sparse_kernel(gradient(back(a, x, s)))]
    fn forward(a: &Csr<f64>, x: &[f64], s: f64) -> Vec<f64> {
        |i| s * sum(|j| a[[i, j]] * x[j])
    }
    let a = small();
    assert_eq!(forward(&a, &[1.0, 2.0, 3.0], 2.0), [-20.0, 18.0]);
    let (da, dx, ds) = back(&a, &[1.0, 2.0, 3.0], 2.0, &[1.0, 10.0]);
    assert_eq!((da.values(), dx, ds), (&[2.0, 6.0, 20.0, 40.0][..], vec![24.0, 80.0, -8.0], 80.0));
}

#[test]
fn a_sparse_gradient_shares_its_operands_pattern() {
    #[sparse_runtime::sparse_kernel(gradient(back(a, b)))]
    fn forward(a: &Csr<f64>, b: &Csc<f64>) -> Csr<f64> {
        |i, j| a[[i, j]] * b[[i, j]]
    }
    let a = small();
    let b = Csc::from_dense(&array![[3.0, 5.0, 0.0], [0.0, 1.0, 0.0]]);
    let (da, db) = back(&a, &b, &forward(&a, &b));
    assert_eq!(da.coordinates(1).as_ptr(), a.coordinates(1).as_ptr());
    assert_eq!(db.coordinates(1).as_ptr(), b.coordinates(1).as_ptr());
    assert_eq!((da.values(), db.values()), (&[18.0, 0.0, 0.0, 4.0][..], &[12.0, 0.0, 16.0][..]));
}

#[test]
fn a_layer_of_a_graph_network() {
    #[sparse_kernel(gradient(back(a, w)))]
    fn layer(a: &Csr<f32>, h: &Array2<f32>, w: &Array2<f32>) -> Array2<f32> {
        |i, o| sum(|j, f| a[[i, j]] * h[[j, f]] * w[[f, o]]).max(0.0)
    }
    let a = small().map(|x| x as f32);
    let h = array![[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];
    let w = array![[1.0, -1.0], [2.0, -1.0]];
    assert_eq!(layer(&a, &h, &w), array![[0.0, 6.0], [9.0, 0.0]]);
    let (da, dw) = back(&a, &h, &w, &array![[1.0, 2.0], [3.0, 4.0]]);
    assert_eq!((da.values(), dw), (&[-2.0, -4.0, 3.0, 6.0][..], array![[3.0, -4.0], [12.0, -8.0]]));
}

#[test]
fn the_first_of_equals_is_chosen() {
    #[sparse_kernel(gradient(extremes_back(x)))]
    fn extremes(x: &Array2<f64>) -> (f64, Vec<f64>) {
        (max(|i, j| x[[i, j]]), |i| min(|j| x[[i, j]]))
    }
    #[sparse_kernel(gradient(larger_back(x, y)))]
    fn larger(x: &[f64], y: &[f64]) -> Vec<f64> {
        |i| x[i].max(y[i])
    }
    let x = array![[1.0, 3.0, 1.0], [3.0, 2.0, 2.0]];
    assert_eq!(extremes(&x), (3.0, vec![1.0, 2.0]));
    assert_eq!(extremes_back(&x, 100.0, &[1.0, 2.0]), array![[1.0, 100.0, 0.0], [0.0, 2.0, 0.0]]);
    let [x, y] = [[1.0, 2.0, f64::NAN], [1.0, 3.0, 0.0]];
    assert_eq!(larger(&x, &y), [1.0, 3.0, 0.0]);
    assert_eq!(larger_back(&x, &y, &[1.0; 3]), (vec![1.0, 0.0, 0.0], vec![0.0, 1.0, 1.0]));
}

#[test]
fn a_gap_that_is_chosen_keeps_the_gradient_from_the_entries() {
    #[sparse_kernel(gradient(back(a)))]
    fn forward(a: &Csr<f64>) -> Vec<f64> {
        |i| max(|j| a[[i, j]])
    }
    let a = Csr::from_entries([3, 2], [([0, 1], 0.0), ([1, 0], 0.0), ([2, 0], -1.0)]).unwrap();
    assert_eq!((forward(&a), back(&a, &[1.0, 2.0, 3.0]).values()), (vec![0.0; 3], &[0.0, 2.0, 0.0][..]));
}

#[test]
fn top_passes_it_to_what_it_kept() {
    #[sparse_kernel(gradient(back(a)))]
    fn forward(a: &Csr<f64>) -> f64 {
        let best = |i, j| top(2, j, a[[i, j]]);
        sum(|i, j| best[[i, j]] * (j + 1) as f64)
    }
    let a = Csr::from_dense(&array![[2.0, 1.0, 2.0, 2.0], [0.0, -1.0, 0.0, 0.0]]);
    assert_eq!((forward(&a), back(&a, 1.0).values()), (6.0, &[1.0, 0.0, 3.0, 0.0, 2.0][..]));
}

#[test]
fn kinks_and_steps() {
    #[sparse_kernel(gradient(back(x)))]
    fn forward(x: &[f64]) -> (Vec<f64>, Vec<f64>, Vec<f64>) {
        (|i| x[i].abs(), |i| x[i].clamp(-1.0, 1.0), |i| x[i].floor() + x[i].signum() + (x[i] as i32) as f64)
    }
    let x = [0.0, -1.0, 1.5];
    assert_eq!(forward(&x).1, [0.0, -1.0, 1.0]);
    assert_eq!(back(&x, &[1.0; 3], &[10.0; 3], &[100.0; 3]), [10.0, 9.0, 1.0]);
}

#[test]
fn a_product_with_zeros_among_its_factors() {
    #[sparse_kernel(gradient(back(x)))]
    fn forward(x: &Array2<f64>) -> Vec<f64> {
        |i| product(|j| x[[i, j]])
    }
    let x = array![[2.0, 3.0, 4.0], [2.0, 0.0, 4.0], [0.0, 3.0, 0.0]];
    assert_eq!(forward(&x), [24.0, 0.0, 0.0]);
    assert_eq!(back(&x, &[1.0; 3]), array![[12.0, 8.0, 6.0], [0.0, 8.0, 0.0], [0.0, 0.0, 0.0]]);
}

#[test]
fn neither_a_branch_that_is_not_taken_nor_a_gap_makes_a_nan() {
    #[sparse_kernel(gradient(roots_back(x)))]
    fn roots(x: &[f64]) -> f64 {
        sum(|i| if x[i] > 0.0 { x[i].sqrt() } else { 0.0 })
    }
    #[sparse_kernel(gradient(norms_back(a, x)))]
    fn norms(a: &Csr<f64>, x: &[f64]) -> f64 {
        sum(|i| sum(|j| a[[i, j]] * a[[i, j]] * x[j]).sqrt())
    }
    assert_eq!((roots(&[4.0, 0.0, -1.0]), roots_back(&[4.0, 0.0, -1.0], 1.0)), (2.0, vec![0.25, 0.0, 0.0]));
    let a = Csr::from_dense(&array![[0.0, 0.0], [2.0, 0.0]]);
    let x = [4.0, f64::NAN];
    let (da, dx) = norms_back(&a, &x, 1.0);
    assert_eq!((norms(&a, &x), da.values(), dx), (4.0, &[2.0][..], vec![0.5, 0.0]));
}

#[test]
fn gathers_strides_and_convolutions_give_scatters() {
    #[sparse_kernel(gradient(gathered_back(x)))]
    fn gathered(x: &[f64], p: &[usize]) -> Vec<f64> {
        |e| x[p[e]] * x[p[e]]
    }
    #[sparse_kernel(gradient(convolved_back(x, w)))]
    fn convolved(x: &SparseVec<f64>, w: &[f64]) -> Vec<f64> {
        |i| sum(|p| x[2 * i + p] * w[p])
    }
    assert_eq!(gathered(&[1.0, 2.0, 3.0], &[2, 0, 2]), [9.0, 1.0, 9.0]);
    assert_eq!(gathered_back(&[1.0, 2.0, 3.0], &[2, 0, 2], &[1.0, 1.0, 10.0]), [2.0, 0.0, 66.0]);
    let x = SparseVec::from_dense(&array![1.0, 0.0, 2.0, 3.0, 0.0]);
    assert_eq!(convolved(&x, &[1.0, 2.0, 3.0]), [7.0, 8.0]);
    let (dx, dw) = convolved_back(&x, &[1.0, 2.0, 3.0], &[1.0, 10.0]);
    assert_eq!((dx.values(), dw), (&[1.0, 13.0, 20.0][..], vec![21.0, 30.0, 2.0]));
}

#[test]
fn a_scalar_passes_through_a_let() {
    #[sparse_kernel(gradient(back(s, x)))]
    fn forward(x: &[f64], s: f64) -> f64 {
        let n = x.len() as f64;
        let scale = s * s / n;
        let mean = sum(|i| x[i]) / n;
        sum(|i| scale * (x[i] - mean).powi(2))
    }
    assert_eq!((forward(&[1.0, 5.0], 3.0), back(&[1.0, 5.0], 3.0, 1.0)), (36.0, (24.0, vec![-18.0, 18.0])));
}

#[test]
fn generic_elements_views_and_casts() {
    #[sparse_runtime::sparse_kernel(gradient(generic_back(a, x)))]
    fn generic<T: Real, I: IndexType>(a: &Csr<T, I>, x: ArrayView1<T>) -> T {
        sum(|i, j| a[[i, j]] * x[j] * x[j])
    }
    #[sparse_kernel(gradient(widened_back(a)))]
    fn widened(a: CsrView<f32>) -> f64 {
        sum(|i, j| (a[[i, j]] as f64).powi(2))
    }
    let a = small().map(|x| x as f32);
    let x = array![1.0, 2.0, 3.0];
    let (da, dx): (Csr<f32>, Array1<f32>) = generic_back(&a, x.view(), 1.0);
    assert_eq!((generic(&a, x.view()), da.values(), dx), (-17.0, &[1.0, 9.0, 1.0, 4.0][..], array![6.0, 16.0, -24.0]));
    assert_eq!((widened(a.view()), widened_back(a.view(), 0.5).values()), (37.0, a.values()));
}

#[test]
fn a_method_has_one_too_and_fails_as_its_kernel_does() {
    struct Model {
        scale: f64,
    }
    impl Model {
        #[sparse_kernel(gradient(back(x)))]
        fn forward(&self, a: &Csr<f64>, x: &[f64]) -> Result<Vec<f64>, Error> {
            |i| self.scale * sum(|j| a[[i, j]] * x[j])
        }
    }
    let model = Model { scale: 2.0 };
    assert_eq!(model.forward(&small(), &[1.0; 3]).unwrap(), [-4.0, 10.0]);
    assert_eq!(model.back(&small(), &[1.0; 3], &[1.0, 0.0]).unwrap(), [4.0, 0.0, -8.0]);
    assert!(matches!(model.back(&small(), &[1.0; 2], &[1.0; 2]), Err(Error::Shape { .. })));
    assert!(matches!(model.back(&small(), &[1.0; 3], &[1.0; 3]), Err(Error::Shape { .. })));
}

#[test]
fn a_call_off_the_way_and_an_unused_parameter() {
    fn weight(j: usize) -> f64 {
        (j + 1) as f64
    }
    #[sparse_runtime::sparse_kernel(gradient(back(x, unused)))]
    fn forward(x: &[f64], #[allow(unused_variables)] unused: &SparseVec<f64>) -> f64 {
        sum(|j| x[j] * weight(j))
    }
    let unused = SparseVec::from_dense(&array![0.0, 7.0]);
    let (dx, none) = back(&[5.0, 5.0], &unused, 2.0);
    assert_eq!((forward(&[5.0, 5.0], &unused), dx, Vec::from_iter(&none)), (15.0, vec![2.0, 4.0], vec![([1], 0.0)]));
}

#[test]
fn the_tails_of_a_sigmoid_are_flat() {
    #[sparse_kernel(gradient(back(x)))]
    fn sigmoid(x: &[f32]) -> Vec<f32> {
        |i| 1.0 / (1.0 + (-x[i]).exp())
    }
    assert_eq!(back(&[-200.0, 0.0, 200.0], &[1.0; 3]), [0.0, 0.25, 0.0]);
}

#[test]
fn a_scatter_of_half_precision_does_not_stall() {
    #[sparse_kernel(gradient(back(x)))]
    fn forward(x: &[f16], p: &[usize]) -> f16 {
        sum(|e| x[p[e]])
    }
    assert_eq!(back(&[f16::ONE], &[0; 5000], f16::ONE), [f16::from_f32(5000.0)]);
}

#[test]
fn a_read_of_one_place_and_an_early_error() {
    #[sparse_kernel(gradient(back(a, x)))]
    fn forward(a: &Csr<f64>, x: &[f64], k: usize) -> Result<f64, Box<dyn std::error::Error>> {
        if k > 5 {
            return Err("too far".into());
        }
        x[k] * x[k] * a[[1, k]]
    }
    let (da, dx) = back(&small(), &[1.0, 3.0], 1, 1.0).unwrap();
    assert_eq!((da.values(), dx), (&[0.0, 0.0, 0.0, 9.0][..], vec![0.0, 24.0]));
    assert_eq!(forward(&small(), &[1.0, 3.0], 1).unwrap(), 36.0);
    assert!(back(&small(), &[1.0, 3.0], 2, 1.0).is_err() && back(&small(), &[1.0, 3.0], 6, 1.0).is_err());
}
