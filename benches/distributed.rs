//! Conjugate gradients on two ranks and on two threads, and reading a file on one rank and on two:
//! `cargo bench --features mpi --bench distributed`.

mod common;
#[path = "../tests/common/measuring.rs"]
mod measuring;
#[path = "../tests/common/mpirun.rs"]
mod mpirun;
#[path = "jobs/solvers.rs"]
#[allow(dead_code, reason = "only one of its jobs has a distributed form")]
mod solvers;

use common::{inputs, seconds};
use sparse_runtime::mpi::{Distributed, Ranks};
use sparse_runtime::{io, prelude::*};

/// As in the job on threads.
const STEPS: usize = 50;
const RUNS: usize = 5;
const ROUNDS: usize = 3;
const GRIDS: [&str; 2] = ["27 points, 60^3", "5 points, 800^2"];

#[sparse_kernel]
fn jacobi(a: &Distributed<Csr<f64>>, b: &Distributed<Vec<f64>>) -> (Distributed<Vec<f64>>, Distributed<Vec<f64>>, f64) {
    let inverse = |i| 1.0 / a[[i, i]];
    let direction = |i| inverse[i] * b[i];
    (inverse, direction, sum(|i| direction[i] * b[i]))
}

#[sparse_kernel]
fn curvature(image: &mut Distributed<Vec<f64>>, a: &Distributed<Csr<f64>>, direction: &Distributed<Vec<f64>>) -> f64 {
    |i| image[i] = sum(|j| a[[i, j]] * direction[j]);
    sum(|i| direction[i] * image[i])
}

#[sparse_kernel]
fn shrink(
    residual: &mut Distributed<Vec<f64>>,
    length: f64,
    image: &Distributed<Vec<f64>>,
    inverse: &Distributed<Vec<f64>>,
) -> f64 {
    |i| residual[i] -= length * image[i];
    sum(|i| residual[i] * inverse[i] * residual[i])
}

#[sparse_kernel]
fn advance(
    x: &mut Distributed<Vec<f64>>,
    direction: &mut Distributed<Vec<f64>>,
    length: f64,
    keep: f64,
    residual: &Distributed<Vec<f64>>,
    inverse: &Distributed<Vec<f64>>,
) {
    |i| x[i] += length * direction[i];
    |i| direction[i] = inverse[i] * residual[i] + keep * direction[i];
}

fn cg(a: &Distributed<Csr<f64>>, b: &Distributed<Vec<f64>>) -> Distributed<Vec<f64>> {
    let zeros = || Distributed::from_local(b.split(), |rows| Ok(vec![0.0; rows.len()]));
    let (inverse, mut direction, mut size) = jacobi(a, b);
    let mut residual = b.clone();
    let mut x = zeros();
    let mut image = zeros();
    for _ in 0..STEPS {
        let length = size / curvature(&mut image, a, &direction);
        let next = shrink(&mut residual, length, &image, &inverse);
        advance(&mut x, &mut direction, length, next / size, &residual, &inverse);
        size = next;
    }
    x
}

/// The grid's Laplacian, plus a little of the identity.
fn grid(name: &str) -> Result<Csr<f64>, Error> {
    let links = if name == GRIDS[0] {
        inputs::stencil(60)
    } else {
        let line = Csr::<f64>::from_diagonals([800; 2], &[(-1, &[1.0; 799]), (1, &[1.0; 799])])?;
        line.kron(&Csr::<f64>::eye(800))? + Csr::<f64>::eye(800).kron(&line)?
    };
    let degrees = Vec::from_iter(links.positions(1).windows(2).map(|row| f64::from(row[1] - row[0]) + 0.01));
    Ok(Csr::<f64>::from_diagonals(links.shape(), &[(0, &degrees)])? - links.map(|_| 1.0))
}

fn input(row: usize) -> f64 {
    (row * row % 17) as f64
}

fn best<R>(work: impl Fn() -> R) -> f64 {
    (0..RUNS).map(|_| seconds(&work)).fold(f64::INFINITY, f64::min)
}

/// Gives its time, the bytes that it holds and that it sends in a step, and the sum of the solution.
fn solve(ranks: &Ranks, name: &str) -> Result<Vec<f64>, Error> {
    let whole = grid(name)?;
    let before = measuring::held();
    let entries = whole.iter().skip(ranks.rank()).step_by(ranks.count());
    let a = Distributed::<Csr<f64>>::from_entries(ranks, whole.shape(), entries)?;
    let b = Distributed::from_local(a.split(), |rows| Ok(Vec::from_iter(rows.map(input))));
    let total = cg(&a, &b).gather()?.into_iter().flatten().sum();
    let held = measuring::held() - before - size_of_val(&b.local().1[..]);
    // A copy of the pattern has no plan yet, so each run pays for one.
    let fresh = || Distributed::from_local(a.split(), |_| Ok(a.local().1.view().to_tensor()));
    let time = (0..RUNS).map(|_| fresh()).map(|a| seconds(|| cg(&a, &b))).fold(f64::INFINITY, f64::min);
    let before = ranks.bytes_sent();
    cg(&a, &b);
    Ok(vec![time, held as f64, ((ranks.bytes_sent() - before) / STEPS) as f64, total])
}

/// Gives its time, and its peak of memory for each entry of its block.
fn read(ranks: &Ranks, path: &str) -> Result<Vec<f64>, Error> {
    let (peak, a) = measuring::peak_during(|| Distributed::<Csr<f64>>::read(ranks, path));
    Ok(vec![best(|| Distributed::<Csr<f64>>::read(ranks, path)), peak as f64 / a?.local().1.nnz() as f64])
}

/// What the first of so many ranks, of one thread each, has measured.
fn on_ranks<const N: usize>(count: usize, arguments: [&str; 2]) -> [f64; N] {
    let mut job = mpirun::mpirun(count);
    let output = job.args(arguments).env("RAYON_NUM_THREADS", "1").output().expect("`mpirun` must be installed");
    let figures = Vec::from_iter(String::from_utf8_lossy(&output.stdout).split_whitespace().flat_map(str::parse));
    figures.try_into().unwrap_or_else(|_| panic!("the ranks failed: {}", String::from_utf8_lossy(&output.stderr)))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if let [task, argument] = &Vec::from_iter(std::env::args().skip(1))[..]
        && ["solve", "read"].contains(&task.as_str())
    {
        let ranks = Ranks::start()?;
        let figures = if task == "solve" { solve(&ranks, argument)? } else { read(&ranks, argument)? };
        figures.iter().filter(|_| ranks.rank() == 0).for_each(|figure| println!("{figure}"));
        return Ok(());
    }
    rayon::ThreadPoolBuilder::new().num_threads(2).use_current_thread().build_global()?;
    println!("| grid | two threads, ms | two ranks, ms | their speed | a rank's share of memory | bytes in a step |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for name in GRIDS {
        let a = grid(name)?;
        let b = Vec::from_iter((0..a.shape()[0]).map(input));
        let whole = size_of_val(a.values()) + size_of_val(a.coordinates(1)) + size_of_val(a.positions(1));
        for _ in 0..ROUNDS {
            let threads = best(|| solvers::cg(&a, &b));
            let [ranks, held, sent, total] = on_ranks(2, ["solve", name]);
            assert!((total / solvers::cg(&a, &b).iter().sum::<f64>() - 1.0).abs() < 1e-7, "the solutions differ");
            let times = format!("{:.0} | {:.0} | {:.2}", threads * 1e3, ranks * 1e3, threads / ranks);
            println!("| {name} | {times} | {:.2} | {sent} |", held / whole as f64);
        }
    }

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("a.mtx");
    io::write(&path, &inputs::matrix([500_000; 2], 10, 1))?;
    println!(
        "\n| reading, one rank, ms | two ranks, ms | their speed | peak bytes an entry |\n| ---: | ---: | ---: | ---: |"
    );
    for _ in 0..ROUNDS {
        let [[one, _], [two, bytes]] = [1, 2].map(|count| on_ranks(count, ["read", &path.to_string_lossy()]));
        println!("| {:.0} | {:.0} | {:.2} | {bytes:.1} |", one * 1e3, two * 1e3, one / two);
    }
    Ok(())
}
