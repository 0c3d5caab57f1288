//! Times one whole job: `jobs JOB INPUT_FOLDER ANSWER_FOLDER`. It prints the best time in seconds, and writes the answers as
//! `0.npy`, `1.npz` and so on. The inputs are `a.npz`, and whatever else the job names below.

mod graphs;
mod learning;
mod solvers;

use sparse_runtime::{io, prelude::*};
use std::hint::black_box;
use std::time::Instant;

fn main() -> Result<(), Error> {
    let arguments = Vec::from_iter(std::env::args().filter(|argument| argument != "--bench"));
    let [_, job, inputs, answers] = &arguments[..] else {
        eprintln!("usage: jobs JOB INPUT_FOLDER ANSWER_FOLDER");
        return Ok(());
    };
    let input = |name: &str| format!("{inputs}/{name}");
    let answer = |number: usize, extension: &str| format!("{answers}/{number}.{extension}");
    let a: Csr<f64> = io::read(input("a.npz"))?;
    let with_vector = |a, job: fn(&Csr<f64>, &[f64]) -> Vec<f64>| {
        let b: Vec<f64> = io::read(input("b.npy"))?;
        io::write(answer(0, "npy"), &timed(a, |a| job(a, &b)))
    };
    match job.as_str() {
        "cg" => with_vector(a, solvers::cg),
        "smooth" => with_vector(a, solvers::smooth),
        "chain" => with_vector(a, graphs::chain),
        "galerkin" => {
            let p = io::read(input("p.npz"))?;
            io::write(answer(0, "npz"), &timed(a, |a| solvers::galerkin(a, &p))?)
        }
        "pagerank" => io::write(answer(0, "npy"), &timed(a, graphs::pagerank)),
        "bfs" => {
            let sources: Vec<usize> = io::read(input("sources.npy"))?;
            let depths =
                timed(a, |a| Result::<Vec<_>, _>::from_iter(sources.iter().map(|&source| graphs::depths(a, source))))?;
            depths.iter().enumerate().try_for_each(|(k, depth)| io::write(answer(k, "npy"), depth))
        }
        "triangles" => io::write(answer(0, "npy"), &vec![timed(a, graphs::triangles) as u64]),
        "attention" => {
            let [q, k, v, g] = ["q", "k", "v", "g"].map(|name| io::read(input(&format!("{name}.npy"))));
            let [q, k, v, g] = [q?, k?, v?, g?];
            let arrays = timed(a, |a| learning::attention(a, &q, &k, &v, &g));
            arrays.iter().enumerate().try_for_each(|(k, array)| io::write(answer(k, "npy"), array))
        }
        "cells" => {
            let (logs, mean, variance) = timed(a, learning::cells);
            io::write(answer(0, "npz"), &logs)?;
            io::write(answer(1, "npy"), &mean)?;
            io::write(answer(2, "npy"), &variance)
        }
        "neighbours" => io::write(answer(0, "npz"), &timed(a, learning::neighbours)),
        _ => panic!("no job is called `{job}`"),
    }
}

/// Prints the best time of two runs, or of as many as fit in half a second.
///
/// Each gets the arrays of `a` as a new pattern, so that it pays for whatever kernels find out and keep with that.
fn timed<R>(mut a: Csr<f64>, job: impl Fn(&Csr<f64>) -> R) -> R {
    let began = Instant::now();
    let mut best = f64::INFINITY;
    for runs in 1.. {
        let (shape, positions, coordinates, values) = a.into_parts();
        a = Csr::from_parts(shape, positions, coordinates, values).expect("they are a matrix's");
        let start = Instant::now();
        let result = black_box(job(&a));
        best = best.min(start.elapsed().as_secs_f64());
        if runs >= 2 && began.elapsed().as_secs_f64() > 0.5 {
            println!("{best}");
            return result;
        }
    }
    unreachable!("half a second passes")
}
