//! Trains a two-layer graph network and an attention layer to tell which part of a graph each vertex is in:
//! `training [GRAPH.mtx]`. The compiler writes every derivative.

mod common;

use sparse_runtime::prelude::*;

const CLASSES: usize = 4;
const FEATURES: usize = 8;
const HIDDEN: usize = 16;
const EPOCHS: usize = 60;
const RATE: f32 = 0.5;

/// Each vertex takes the mean of its neighbours and itself.
#[sparse_kernel]
fn averaging(a: &Csr<f64>) -> Csr<f32> {
    let link = |i, j| (a.get([i, j]).is_some() || a.get([j, i]).is_some() || i == j).then_some(1.0_f32);
    |i, j| link[[i, j]] / sum(|k| link[[i, k]])
}

#[sparse_kernel(gradient(network_back(first, second)))]
fn network(a: &Csr<f32>, x: &Array2<f32>, first: &Array2<f32>, second: &Array2<f32>) -> Array2<f32> {
    let hidden = |i, h| sum(|j, f| a[[i, j]] * x[[j, f]] * first[[f, h]]).max(0.0);
    |i, c| sum(|j, h| a[[i, j]] * hidden[[j, h]] * second[[h, c]])
}

/// Each vertex weighs its neighbours' scores by how they agree with its own.
#[sparse_kernel(gradient(attend_back(scores, agreement)))]
fn attend(a: &Csr<f32>, scores: &Array2<f32>, agreement: &Array2<f32>) -> Array2<f32> {
    let query = |i, d| sum(|c| scores[[i, c]] * agreement[[c, d]]).tanh();
    let power = |i, j| a.get([i, j]).map(|_| sum(|d| query[[i, d]] * scores[[j, d]].tanh()).exp());
    let weight = |i, j| power[[i, j]] / sum(|k| power[[i, k]]);
    |i, c| sum(|j| weight[[i, j]] * scores[[j, c]])
}

/// The mean cross-entropy of the vertices whose classes are `known`.
#[sparse_kernel(gradient(loss_back(scores)))]
fn loss(scores: &Array2<f32>, class: &[usize], known: &[bool]) -> f32 {
    let total = sum(|i| {
        let highest = max(|c| scores[[i, c]]);
        let surprise = sum(|c| (scores[[i, c]] - highest).exp()).ln() + highest - scores[[i, class[i]]];
        if known[i] { surprise } else { 0.0 }
    });
    total / count(|i| known[i]) as f32
}

/// On the other vertices.
#[sparse_kernel]
fn accuracy(scores: &Array2<f32>, class: &[usize], known: &[bool]) -> f32 {
    count(|i| !known[i] && argmax(|c| scores[[i, c]]) == class[i]) as f32 / count(|i| !known[i]) as f32
}

/// Numbers between -1 and 1.
fn noise(shape: [usize; 2], seed: u64) -> Result<Array2<f32>, Error> {
    Ok(Csr::<f32>::random(shape, 1.0, seed)?.to_dense() * 2.0 - 1.0)
}

/// Gives the loss and the accuracy at the start of each epoch. A class is a quarter of the vertices, and a vertex's own
/// features hint at it only faintly.
fn train(graph: &Csr<f64>) -> Result<Vec<(f32, f32)>, Error> {
    let a = averaging(graph);
    let vertices = a.shape()[0];
    let class = Vec::from_iter((0..vertices).map(|i| i * CLASSES / vertices));
    let known = Vec::from_iter((0..vertices).map(|i| i % 5 == 0));
    let hints = Array2::from_shape_fn([vertices, FEATURES], |(i, f)| f32::from(f % CLASSES == class[i]));
    let x = noise([vertices, FEATURES], 1)? * 2.0 + hints;
    let mut first = noise([FEATURES, HIDDEN], 2)? * 0.5;
    let mut second = noise([HIDDEN, CLASSES], 3)? * 0.5;
    let mut agreement = noise([CLASSES, CLASSES], 4)? * 0.5;

    let epochs = (0..EPOCHS).map(|_| {
        let own = network(&a, &x, &first, &second);
        let scores = attend(&a, &own, &agreement);
        let (d_own, d_agreement) = attend_back(&a, &own, &agreement, &loss_back(&scores, &class, &known, 1.0));
        let (d_first, d_second) = network_back(&a, &x, &first, &second, &d_own);
        for (weights, slope) in [(&mut first, d_first), (&mut second, d_second), (&mut agreement, d_agreement)] {
            weights.scaled_add(-RATE, &slope);
        }
        (loss(&scores, &class, &known), accuracy(&scores, &class, &known))
    });
    Ok(epochs.collect())
}

/// Three of each vertex's four links stay in its own quarter.
fn communities() -> Csr<f64> {
    const SIZE: usize = 100;
    let links = |i: usize| {
        let near = [i + 1, i * 7 + 3, i * i + 11].map(|j| i / SIZE * SIZE + j % SIZE);
        near.into_iter().chain([i * 131 % (CLASSES * SIZE)]).map(move |j| (i, j, 1.0))
    };
    common::matrix(CLASSES * SIZE, (0..CLASSES * SIZE).flat_map(links))
}

fn main() -> std::process::ExitCode {
    common::run(communities, |graph| {
        for (epoch, (loss, accuracy)) in train(graph)?.into_iter().enumerate().step_by(EPOCHS / 6 - 1) {
            println!("epoch {epoch:2}: loss {loss:.3}, accuracy {:.1}%", 100.0 * accuracy);
        }
        Ok(())
    })
}

#[test]
fn the_loss_falls_and_most_vertices_end_in_their_class() {
    let epochs = train(&communities()).unwrap();
    let (loss, accuracy) = epochs[EPOCHS - 1];
    assert!(loss < epochs[0].0 / 3.0 && accuracy > 0.85, "{epochs:?}");
}
