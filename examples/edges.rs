//! Finds the edges in a sparse image, and shows before and after: `edges [IMAGE.mtx]`.

mod common;

use sparse_runtime::{io, prelude::*};

/// Only windows that hold a pixel are visited. Inside a shape the terms cancel, and the zero is dropped.
#[sparse_kernel(drop_zeros, extent(i = image.shape()[0], j = image.shape()[1]))]
fn convolve(image: &Dcsr<f64>, filter: &Array2<f64>) -> Dcsr<f64> {
    |i, j| sum(|p, q| Some(image.get([i + p - 1, j + q - 1])? * filter[[p, q]]))
}

fn edges(image: &Dcsr<f64>) -> Dcsr<f64> {
    convolve(image, &array![[0., -1., 0.], [-1., 4., -1.], [0., -1., 0.]])
}

/// A disc and a bar.
fn shapes() -> Dcsr<f64> {
    let is_lit = |(i, j): (usize, usize)| {
        i.abs_diff(100).pow(2) + j.abs_diff(80).pow(2) < 3600 || (i.abs_diff(100) < 70 && j.abs_diff(200) < 25)
    };
    Dcsr::from_dense(&Array2::from_shape_fn((200, 250), |at| f64::from(is_lit(at))))
}

fn main() -> std::process::ExitCode {
    common::report(|| {
        let image = std::env::args_os().nth(1).map_or_else(|| Ok(shapes()), io::read)?;
        println!("image: {image}\n\nedges: {}", edges(&image));
        Ok(())
    })
}

#[test]
fn only_the_rim_of_a_square_is_left() {
    let square = Dcsr::from_entries([3, 4], (0..9).map(|k| ([k / 3, k % 3], 1.))).unwrap();
    assert_eq!(edges(&square), Dcsr::from_dense(&array![[2., 1., 2., -1.], [1., 0., 1., -1.], [2., 1., 2., -1.]]));
}
