//! A comparison and PageRank on a GPU, checked against the CPU: `gpu [GRAPH.mtx]`.

mod common;

use common::Outcome;
use sparse_runtime::gpu::{Device, Gpu};
use sparse_runtime::prelude::*;

const DAMPING: f32 = 0.85;
/// Of the sum of the changes in rank. It is near what `f32` can resolve.
const TOLERANCE: f32 = 1e-6;
const MOST_STEPS: usize = 200;

/// The same closures serve both. Only the types of their tensors differ.
macro_rules! kernels {
    ($place:ident: $matrix:ty, $mask:ty, $vector:ty) => {
        mod $place {
            use super::*;

            /// The links that weigh more than the link back.
            #[sparse_kernel]
            pub fn heavier(a: &$matrix) -> Result<$mask, Error> {
                |i, j| a[[i, j]] > a[[j, i]]
            }

            /// Each link's share of its source's rank, with a row for each destination.
            #[sparse_kernel]
            fn shares(a: &$matrix) -> Result<$matrix, Error> {
                |j, i| a.get([i, j]).map(|_| 1.0 / count(|k| a.get([i, k]).is_some()) as f32)
            }

            /// What the links do not pass on is spread evenly.
            #[sparse_kernel]
            fn step(next: &mut $vector, shares: &$matrix, rank: &$vector, n: f32) -> Result<(), Error> {
                |j| {
                    next[j] = DAMPING * sum(|i| shares[[j, i]] * rank[i])
                        + (1.0 - DAMPING * sum(|k, i| shares[[k, i]] * rank[i])) / n
                }
            }

            #[sparse_kernel]
            pub fn distance(x: &$vector, y: &$vector) -> Result<f32, Error> {
                sum(|i| (x[i] - y[i]).abs())
            }

            /// On a device, only a few numbers come back at each step.
            pub fn pagerank(a: &$matrix, [mut rank, mut next]: [$vector; 2]) -> Result<$vector, Error> {
                let shares = shares(a)?;
                let n = rank.len() as f32;
                for _ in 0..MOST_STEPS {
                    step(&mut next, &shares, &rank, n)?;
                    std::mem::swap(&mut rank, &mut next);
                    if distance(&rank, &next)? < TOLERANCE {
                        break;
                    }
                }
                Ok(rank)
            }
        }
    };
}

kernels!(cpu: Csr<f32>, Csr<bool>, Vec<f32>);
kernels!(gpu: Gpu<Csr<f32>>, Gpu<Csr<bool>>, Gpu<Vec<f32>>);

/// Gives the ranks.
fn compare(a: &Csr<f64>) -> Outcome<Vec<f32>> {
    let device = Device::new()?;
    println!("device: {} ({:?})", device.name(), device.kind());
    let a = Csr::from_entries(a.shape(), a.iter().map(|(at, x)| (at, x as f32)))?;
    let there = device.upload(&a)?;

    let heavier = gpu::heavier(&there)?.download()?;
    if heavier != cpu::heavier(&a)? {
        return Err("the comparison differs from the CPU's".into());
    }
    println!("a > its transpose at {} places, as on the CPU", heavier.nnz());

    let even = vec![1.0 / a.shape()[0] as f32; a.shape()[0]];
    let rank = gpu::pagerank(&there, [device.upload(&even)?, device.upload(&even)?])?.download()?;
    match cpu::distance(&rank, &cpu::pagerank(&a, [even.clone(), even])?)? {
        apart if apart < 100.0 * TOLERANCE => println!("PageRank is {apart:.1e} from the CPU's"),
        apart => return Err(format!("PageRank is {apart} from the CPU's").into()),
    }
    Ok(rank)
}

fn main() -> std::process::ExitCode {
    common::run(common::graph, |a| {
        let mut ranked = Vec::from_iter((1..).zip(compare(a)?));
        ranked.sort_by(|x, y| y.1.total_cmp(&x.1));
        println!("top:{}", String::from_iter(ranked.iter().take(5).map(|(vertex, _)| format!(" {vertex}"))));
        Ok(())
    })
}

#[test]
fn ranks_solve_the_equations_of_a_small_graph() {
    let rank = compare(&common::matrix(2, [(0, 1, 9.0)])).unwrap();
    assert!((rank[0] - 0.5 / 1.425).abs() + (rank[1] - 0.925 / 1.425).abs() < 1e-5, "{rank:?}");
}
