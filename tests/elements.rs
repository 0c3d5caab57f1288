//! Complex and 16-bit elements, and generic kernels.

mod common;

use common::*;
use sparse_runtime::prelude::*;

fn complex_vector(at: [usize; 3], parts: [(f64, f64); 3]) -> SparseVec<Complex<f64>> {
    SparseVec::from_entries([32], entries([at], parts.map(|(re, im)| Complex::new(re, im)))).unwrap()
}

/// Real and imaginary parts, interleaved.
fn parts(x: &SparseVec<Complex<f64>>) -> Vec<f64> {
    x.values().iter().flat_map(|z| [z.re, z.im]).collect()
}

#[test]
fn sparse_complex64() {
    #[sparse_kernel]
    fn add(a: &SparseVec<Complex<f64>>, b: &SparseVec<Complex<f64>>) -> SparseVec<Complex<f64>> {
        |i| a[i] + b[i]
    }
    #[sparse_kernel]
    fn times(a: &SparseVec<Complex<f64>>, b: &SparseVec<Complex<f64>>) -> SparseVec<Complex<f64>> {
        |i| a[i] * b[i]
    }
    let a = complex_vector([0, 28, 31], [(511.13, 2.), (3., 4.), (5., 6.)]);
    let b = complex_vector([1, 28, 31], [(1., 0.), (2., 0.), (3., 0.)]);
    let sum = add(&a, &b);
    let product = times(&a, &b);
    assert_eq!(sum.coordinates(0), [0, 1, 28, 31]);
    assert_eq!(parts(&sum), [511.13, 2., 1., 0., 5., 4., 8., 6.]);
    assert_eq!(product.coordinates(0), [28, 31]);
    assert_eq!(parts(&product), [6., 8., 15., 18.]);
}

#[test]
fn sparse_complex_ops() {
    macro_rules! each {
        ($a:ident $($suffix:tt)+) => {{
            #[sparse_kernel]
            fn each(a: &SparseVec<Complex<f64>>) -> SparseVec<Complex<f64>> {
                |i| a[i] $($suffix)+
            }
            let x = each(&$a);
            assert_eq!(x.coordinates(0), $a.coordinates(0));
            parts(&x)
        }};
    }
    #[sparse_kernel]
    fn add(a: &SparseVec<Complex<f64>>, b: &SparseVec<Complex<f64>>) -> SparseVec<Complex<f64>> {
        |i| a[i] - -b[i]
    }
    #[sparse_kernel]
    fn divide(a: &SparseVec<Complex<f64>>, by: Complex<f64>) -> SparseVec<Complex<f64>> {
        |i| a[i] / by
    }
    #[sparse_kernel]
    fn modulus(a: &SparseVec<Complex<f64>>) -> SparseVec<f64> {
        |i| a[i].norm()
    }
    let a = complex_vector([0, 28, 31], [(-5.13, 2.), (3., 4.), (5., 6.)]);
    let b = complex_vector([1, 28, 31], [(1., 0.), (-2., 0.), (3., 0.)]);
    assert_eq!(parts(&add(&a, &b)), [-5.13, 2., 1., 0., 1., 4., 8., 6.]);
    assert_close(&each!(a.sin()), &[3.43887, 1.47097, 3.85374, -27.0168, -193.43, 57.2184]);
    assert_close(&each!(a.sqrt()), &[0.433635, 2.30609, 2., 1., 2.53083, 1.18538]);
    assert_close(&each!(b.tanh()), &[0.761594, 0., -0.964028, 0., 0.995055, 0.]);
    assert_close(&parts(&divide(&a, Complex::new(2., 0.))), &[-2.565, 1., 1.5, 2., 2.5, 3.]);
    assert_close(modulus(&a).values(), &[5.50608, 5., 7.81025]);
}

#[test]
fn sparse_re_im() {
    #[sparse_kernel]
    fn real(a: &SparseVec<Complex<f32>>) -> SparseVec<f32> {
        |i| a[i].re
    }
    #[sparse_kernel]
    fn imaginary(a: &SparseVec<Complex<f32>>) -> SparseVec<f32> {
        |i| a[i].im
    }
    let values = [Complex::new(5.13, 2.), Complex::new(3., 4.), Complex::new(5., 6.)];
    let a = SparseVec::from_entries([32], entries([[0, 20, 31]], values)).unwrap();
    assert_stored(real(&a).iter(), [[0, 20, 31]], [5.13, 3., 5.]);
    assert_stored(imaginary(&a).iter(), [[0, 20, 31]], [2., 4., 6.]);
}

#[test]
fn sparse_sum_f16() {
    #[sparse_kernel]
    fn total(a: &Dcsr<f16>) -> f16 {
        sum(|i, j| a[[i, j]])
    }
    let a = array![[1.1, 1.2, 0., 1.4], [0.; 4], [3.1, 0., 3.3, 3.4]];
    assert_eq!(total(&Dcsr::from_dense(&a.mapv(f16::from_f32))).to_f32(), 13.5);
}

#[test]
fn dense_output_bf16() {
    #[sparse_kernel]
    fn smaller(a: &SparseVec<bf16>, b: &SparseVec<bf16>) -> Tensor<bf16, (Dense<0>,)> {
        |i| if a[i] == bf16::ZERO || b[i] == bf16::ZERO { a[i] + b[i] } else { a[i].min(b[i]) }
    }
    let [a, b] = [first_vector(), second_vector()].map(|x| SparseVec::from_entries([32], x).unwrap());
    let x = smaller(&a, &b);
    let bf16s = |values: [u8; 16]| values.map(bf16::from);
    assert_eq!(x.values()[..16], bf16s([1, 11, 0, 2, 13, 0, 0, 0, 0, 0, 14, 3, 0, 0, 0, 0]));
    assert_eq!(x.values()[16..], bf16s([15, 4, 16, 0, 5, 6, 0, 0, 0, 0, 0, 0, 7, 8, 0, 9]));
}

#[test]
fn rule_a_kernel_may_be_generic_over_element_and_index() {
    #[sparse_runtime::sparse_kernel]
    fn spmv<T: Number, I: IndexType>(a: &Csr<T, I>, x: &[T]) -> Vec<T> {
        |i| sum(|j| a[[i, j]] * x[j])
    }
    let a = array![[2, 0, -1], [0, 0, 0], [0, 3, 0]];
    assert_eq!(spmv(&Csr::<i32, u16>::from_dense(&a), &[1, 2, 3]), [-1, 0, 6]);
    let a = Csr::<f64, usize>::from_dense(&a.mapv(f64::from));
    assert_eq!(spmv(&a, &[0.5, 0.5, 4.]), [-3., 0., 1.5]);
}

#[test]
fn complex_division_and_roots_do_not_leave_the_range_on_the_way() {
    macro_rules! check {
        ($t:ident: $($size:literal),*) => {{
            #[sparse_kernel]
            fn divide(x: &[Complex<$t>], z: Complex<$t>) -> Vec<Complex<$t>> {
                |i| x[i] / z
            }
            #[sparse_kernel]
            fn invert(x: &[Complex<$t>], by: $t) -> Vec<Complex<$t>> {
                |i| by / x[i]
            }
            #[sparse_kernel]
            fn root(x: &[Complex<$t>]) -> Vec<Complex<$t>> {
                |i| x[i].sqrt()
            }
            #[sparse_kernel]
            fn norm(x: &[Complex<$t>]) -> Vec<$t> {
                |i| x[i].norm()
            }
            let is_near = |z: Complex<$t>, re: $t, im: $t| (z - Complex::new(re, im)).norm() < 1e-5;
            for size in [$($size as $t),*] {
                let z = [Complex::new(3. * size, 4. * size)];
                assert!(is_near(divide(&z, Complex::new(size, size))[0], 3.5, 0.5), "{size}");
                assert!(is_near(invert(&z, size)[0], 0.12, -0.16), "{size}");
                assert!(is_near(root(&z)[0] / size.sqrt(), 2., 1.), "{size}");
                assert!(is_near(root(&[-z[0]])[0] / size.sqrt(), 1., -2.), "{size}");
                assert!(!(5. * size).is_finite() || is_near((norm(&z)[0] / size).into(), 5., 0.), "{size}");
            }
        }};
    }
    check!(f32: 1., 1e20, 1e-25, 8e37, 1e-37);
    check!(f64: 1., 1e160, 1e-170, 4e307, 1e-307);
}

/// These are two of the hard cases in Baudin and Smith's "A robust complex division in Scilab".
#[test]
fn a_small_part_of_a_complex_quotient_survives() {
    #[sparse_runtime::sparse_kernel]
    fn divide(x: &[Complex<f64>], z: Complex<f64>) -> Vec<Complex<f64>> {
        |i| x[i] / z
    }
    let powers = |re: i32, im: i32| Complex::new(f64::from(re).exp2(), f64::from(im).exp2());
    assert_eq!(divide(&[powers(1023, -1023)], powers(677, -677)), [powers(346, -1008).conj()]);
    assert_eq!(divide(&[powers(1020, -844)], powers(656, -780)), [powers(364, -1072).conj()]);
}
