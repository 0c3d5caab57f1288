//! Times one operation beside its peers, and keeps the table.

use crate::common::inputs::Bytes;
use crate::common::scipy::SciPy;
use crate::common::{is_wanted, seconds};
use crate::measuring::peak_during;
use sparse_runtime::Levels;
use sparse_runtime::prelude::*;
use std::time::{Duration, Instant};

/// A result, of ours or of sprs's.
pub trait Answer {
    /// The sum of the squares of its values, which is the same whether or not zeros are stored.
    fn squares(&self) -> f64;
}

fn squares<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().map(|x| x * x).sum()
}

impl Answer for Vec<f64> {
    fn squares(&self) -> f64 {
        squares(self)
    }
}

impl Answer for Array2<f64> {
    fn squares(&self) -> f64 {
        squares(self)
    }
}

impl<L: Levels> Answer for Tensor<f64, L> {
    fn squares(&self) -> f64 {
        squares(self.values())
    }
}

impl Answer for sprs::CsMatI<f64, u32> {
    fn squares(&self) -> f64 {
        squares(self.data())
    }
}

/// How sprs does an operation, if it does.
pub type Sprs<'a> = Option<&'a dyn Fn() -> Box<dyn Answer>>;

pub struct Table {
    pub scipy: SciPy,
    pub input: &'static str,
    /// What the operands of the next rows hold.
    pub operand_bytes: usize,
    /// Whether the next rows are random, so that results can agree only roughly.
    pub is_random: bool,
    rows: Vec<Row>,
}

struct Row {
    operation: String,
    /// The times of SciPy and of sprs over ours.
    ratios: [f64; 2],
    memory: f64,
}

impl Table {
    pub fn new() -> Self {
        println!("| operation | input | ours, ms | SciPy | sprs | memory |\n| --- | --- | ---: | ---: | ---: | ---: |");
        Self { scipy: SciPy::start(), input: "", operand_bytes: 0, is_random: false, rows: Vec::new() }
    }

    /// Checks that all agree, and prints their row. Each gets its best time from alternating runs.
    pub fn race<R: Answer + Bytes>(&mut self, operation: &str, ours: impl Fn() -> R, scipy: &str, sprs: Sprs<'_>) {
        if !is_wanted(&format!("{operation}, {}", self.input)) {
            return;
        }
        let (peak, result) = peak_during(&ours);
        let memory = peak as f64 / (self.operand_bytes + result.bytes()) as f64;
        let expected = result.squares();
        drop(result);
        let tolerance = if self.is_random { 0.01 } else { 1e-9 };
        let agrees = |squares: f64| (squares - expected).abs() <= tolerance * expected;
        assert!(sprs.is_none_or(|sprs| agrees(sprs().squares())), "sprs differs on {operation}");

        let start = Instant::now();
        let mut best = [f64::INFINITY; 3];
        let mut runs = 0;
        while runs < 1 || start.elapsed() < Duration::from_millis(400) {
            let peer = self.scipy.time(scipy);
            assert!(agrees(peer.squares), "SciPy differs on {operation}");
            // Whichever follows SciPy finds the caches cold, so each takes two turns.
            let times = [
                twice(|| seconds(&ours)),
                peer.seconds.min(self.scipy.time(scipy).seconds),
                twice(|| sprs.map_or(f64::INFINITY, seconds)),
            ];
            best = std::array::from_fn(|k| best[k].min(times[k]));
            runs += 1;
        }
        let ratios = [best[1] / best[0], best[2] / best[0]];
        println!("| {operation} | {} | {:.2} | {} | {memory:.2} |", self.input, 1e3 * best[0], cells(ratios));
        self.rows.push(Row { operation: operation.to_owned(), ratios, memory });
    }

    pub fn summarise(&mut self) {
        println!("\n| operation | SciPy | sprs | least | memory |\n| --- | ---: | ---: | ---: | ---: |");
        let order = Vec::from_iter(self.rows.iter().map(|row| row.operation.clone()));
        self.rows.sort_by_key(|row| order.iter().position(|first| *first == row.operation));
        let best_peer = |row: &Row| row.ratios[0].min(row.ratios[1]);
        let mut means = Vec::new();
        let mut by_peer = Vec::new();
        for rows in self.rows.chunk_by(|x, y| x.operation == y.operation) {
            let ratios = [0, 1].map(|peer| mean(rows.iter().map(|row| row.ratios[peer])));
            let least = rows.iter().map(best_peer).fold(f64::INFINITY, f64::min);
            let memory = rows.iter().map(|row| row.memory).fold(0.0, f64::max);
            println!("| {} | {} | {least:.2} | {memory:.2} |", rows[0].operation, cells(ratios));
            by_peer.push(ratios);
            means.push(mean(rows.iter().map(best_peer)));
        }
        let each = [0, 1].map(|peer| {
            mean(
                Vec::from_iter(by_peer.iter().map(|ratios| ratios[peer]).filter(|ratio| ratio.is_finite())).into_iter(),
            )
        });
        println!("| all | {} | | |", cells(each));
        println!(
            "\n{} operations: geometric mean {:.2} against the faster peer",
            means.len(),
            mean(means.iter().copied())
        );
    }
}

fn twice(time: impl Fn() -> f64) -> f64 {
    time().min(time())
}

fn cells(ratios: [f64; 2]) -> String {
    ratios.map(|ratio| if ratio.is_finite() { format!("{ratio:.2}") } else { String::new() }).join(" | ")
}

fn mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}
