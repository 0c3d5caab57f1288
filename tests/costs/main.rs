//! "What a kernel costs", as counts of the interpreter's steps.
//!
//! Each test says how much work its input rightly needs, and the kernel gets a fixed number of steps for each unit of
//! that. The inputs are such that a wrong loop order, or a walk along a dimension, would take hundreds of times more.

mod gradients;
mod plans;
mod programs;

use sparse_core::expr::Constant;
use sparse_core::kernel::Backend;
use sparse_core::loops::interpreter::{self, Data, Fault, Host};

/// A step is one statement of the loop IR.
const STEPS_FOR_EACH: usize = 60;
/// For the checks on entry, and the like.
const STEPS_ANYWAY: usize = 500;

/// Too large for any loop or buffer to follow.
const HUGE: usize = 1 << 40;
const MIDDLE: usize = HUGE / 2;
const LAST: usize = HUGE - 1;
/// Small enough to walk once, but not once for each row.
const SIZE: usize = 3000;

type Entries<const N: usize> = Vec<([usize; N], f64)>;

fn tensor<const N: usize>(shape: [usize; N], entries: impl IntoIterator<Item = ([usize; N], f64)>) -> Data {
    let entries = entries.into_iter().map(|(at, value)| (at.to_vec(), Constant::Float(value))).collect();
    Data { shape: shape.to_vec(), entries, fill: Constant::Float(0.0) }
}

fn scalar(value: f64) -> Data {
    Data { fill: Constant::Float(value), ..tensor([], []) }
}

/// A square matrix with an entry for each number below its size.
fn square(entry: fn(usize) -> ([usize; 2], f64)) -> Data {
    tensor([SIZE; 2], (0..SIZE).map(entry))
}

fn huge_pair() -> [(&'static str, Data); 2] {
    let a = [([0, LAST], 1.), ([MIDDLE, 3], -2.), ([MIDDLE, MIDDLE], 3.), ([LAST, 0], 4.)];
    let b = [([0, LAST], 5.), ([3, 7], 6.), ([MIDDLE, MIDDLE], 3.), ([LAST, 7], -7.)];
    [("a", tensor([HUGE; 2], a)), ("b", tensor([HUGE; 2], b))]
}

fn run(source: &str, backend: Backend, inputs: &[(&str, Data)], work: usize) -> Result<Data, Fault> {
    let compiled = sparse_core::text::unchecked(source, backend).unwrap();
    let host = Host {
        input: &|name| inputs.iter().find(|input| input.0 == name).unwrap().1.clone(),
        call: &|_, _| unreachable!(),
        most_steps: STEPS_ANYWAY + STEPS_FOR_EACH * work,
        lanes: 8,
    };
    interpreter::run(compiled.kernel(), &compiled.program, &host).map(|mut run| run.outputs.remove(0))
}

/// The kernel's result, which has to come within its steps both on threads and on a grid.
#[track_caller]
fn within(work: usize, source: &str, inputs: &[(&str, Data)]) -> Data {
    let on_threads = run(source, Backend::Rust, inputs, work).expect("on threads");
    let on_a_grid = run(source, Backend::Spirv, inputs, work).expect("on a grid");
    assert_eq!((&on_a_grid.shape, on_a_grid.entries.len()), (&on_threads.shape, on_threads.entries.len()));
    on_threads
}

fn stored<const N: usize>(result: &Data) -> Entries<N> {
    result.entries.iter().map(|(at, value)| (at[..].try_into().unwrap(), value.float())).collect()
}

#[test]
fn a_kernel_that_visits_every_gap_runs_out_of_steps() {
    let source = "fn f(a: &Csr<f64>) -> f64 { sum(|i, j| (a[[i, j]] + (i ^ j) as f64).sqrt()) }";
    let inputs = [("a", square(|k| ([k, k], 1.)))];
    for backend in [Backend::Rust, Backend::Spirv] {
        assert_eq!(run(source, backend, &inputs, 10 * SIZE), Err(Fault::TooSlow));
    }
}

#[test]
fn comparisons_visit_only_stored_entries() {
    let less = "fn f(a: &Dcsr<f64, u64>, b: &Dcsr<f64, u64>) -> Dcsr<bool, u64> { |i, j| a[[i, j]] < b[[i, j]] }";
    assert_eq!(stored(&within(8, less, &huge_pair())), [([0, LAST], 1.), ([3, 7], 1.), ([MIDDLE, 3], 1.)]);
    let at_most = less.replace("] < b", "] <= b").replace("Dcsr<bool, u64>", "Filled<Dcsr<bool, u64>>");
    assert_eq!(stored(&within(8, &at_most, &huge_pair())), [([LAST, 0], 0.), ([LAST, 7], 0.)]);
}

#[test]
fn gaps_with_one_value_are_counted() {
    let all = "fn f(a: &Dcsr<f64, u64>, b: &Dcsr<f64, u64>) -> bool { all(|i, j| a[[i, j]] <= b[[i, j]]) }";
    assert_eq!(within(8, all, &huge_pair()).fill, Constant::Bool(false));

    let squares = "fn f(a: &SparseVec<f64, u64>, centre: f64) -> f64 { sum(|i| (a[i] - centre).powi(2)) }";
    let inputs = [("a", tensor([HUGE], [([4], 3.), ([LAST], 8.)])), ("centre", scalar(3.))];
    assert_eq!(within(2, squares, &inputs).fill.float(), (9 * (HUGE - 2) + 25) as f64);
}

#[test]
fn a_variance_takes_the_mean_of_each_row_once() {
    let source = "fn f(a: &Csr<f64>, n: f64) -> Vec<f64> {
        |i| { let mean = sum(|k| a[[i, k]]) / n; sum(|j| (a[[i, j]] - mean).powi(2)) / n }
    }";
    let half_a_row = tensor([SIZE; 2], (0..SIZE / 2).map(|j| ([9, j], 2.)));
    let variances = within(2 * SIZE, source, &[("a", half_a_row), ("n", scalar(SIZE as f64))]);
    assert_eq!(stored(&variances)[8..11], [([8], 0.), ([9], 1.), ([10], 0.)]);
}

#[test]
fn softmax_reduces_each_row_once() {
    let source = "fn f(a: &Csr<f32>) -> Csr<f32> {
        |i, j| {
            let top = max(|k| a.get([i, k])).unwrap_or(0.0);
            let total = sum(|k| Some((a.get([i, k])? - top).exp())).unwrap_or(1.0);
            Some((a.get([i, j])? - top).exp() / total)
        }
    }";
    let result = within(2 * SIZE, source, &[("a", square(|j| ([9, j], 1000.)))]);
    assert_eq!(stored(&result), Vec::from_iter((0..SIZE).map(|j| ([9, j], f64::from(1. / SIZE as f32)))));
}

#[test]
fn a_mask_spares_the_rest_of_a_product() {
    let source = "fn f(m: &Csr<f64>, a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
        |i, j| m[[i, j]] * sum(|k| a[[i, k]] * b[[k, j]])
    }";
    // A whole column times a whole row is full, and the mask keeps its diagonal.
    let inputs =
        [("m", square(|k| ([k, k], 2.))), ("a", square(|k| ([k, 4], k as f64))), ("b", square(|k| ([4, k], 3.)))];
    assert_eq!(within(3 * SIZE, source, &inputs).entries, square(|k| ([k, k], 6. * k as f64)).entries);
}

#[test]
fn a_product_follows_its_terms() {
    let source = "fn f(a: &Dcsr<f64, u64>, b: &Dcsr<f64, u64>) -> Dcsr<f64, u64> {
        |i, j| sum(|k| a[[i, k]] * b[[k, j]])
    }";
    let expected = [([0, 7], -7.), ([MIDDLE, 7], -12.), ([MIDDLE, MIDDLE], 9.), ([LAST, LAST], 20.)];
    assert_eq!(stored(&within(8, source, &huge_pair())), expected);
}

#[test]
fn a_transposed_operand_is_copied_once() {
    let sum = "fn f(a: &Dcsr<f64, u64>, b: &Dcsr<f64, u64>) -> Dcsr<f64, u64> { |i, j| a[[i, j]] + b[[j, i]] }";
    assert_eq!(within(8, sum, &huge_pair()).entries.len(), 6);

    let product = "fn f(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> { |i, j| sum(|k| a[[i, k]] * b[[j, k]]) }";
    let inputs = [("a", square(|k| ([k, SIZE - 1 - k], 2.))), ("b", square(|k| ([k, SIZE - 1 - k], k as f64)))];
    assert_eq!(within(2 * SIZE, product, &inputs).entries, square(|k| ([k, k], 2. * k as f64)).entries);
}

#[test]
fn a_sum_down_columns_reads_the_rows_as_they_lie() {
    let source = "fn f(a: &Csr<f64>) -> Vec<f64> { |j| sum(|i| a[[i, j]]) }";
    let sums = within(2 * SIZE, source, &[("a", square(|k| ([k, k % 2], 1.)))]);
    assert_eq!(stored(&sums)[..3], [([0], SIZE as f64 / 2.), ([1], SIZE as f64 / 2.), ([2], 0.)]);
}

#[test]
fn a_reduction_is_not_repeated_by_a_loop_that_it_ignores() {
    let source = "fn f(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> { |i, j| a[[i, j]] * sum(|k| b[[j, k]]) }";
    let inputs = [("a", square(|i| ([i, 5], 2.))), ("b", square(|k| ([5, k], 1.)))];
    assert_eq!(within(2 * SIZE, source, &inputs).entries, square(|i| ([i, 5], 2. * SIZE as f64)).entries);
}

#[test]
fn a_lopsided_intersection_gallops() {
    let source = "fn f(a: &Csr<f64>, x: &SparseVec<f64>) -> f64 { sum(|i, j| a[[i, j]] * x[j]) }";
    let x = tensor([SIZE], (0..SIZE).step_by(2).map(|j| ([j], 3.)));
    let inputs = [("a", square(|i| ([i, SIZE - 2], 1.))), ("x", x)];
    assert_eq!(within(SIZE, source, &inputs).fill.float(), 3. * SIZE as f64);
}

#[test]
fn a_short_marked_row_searches_a_long_one() {
    let source = "fn f(a: &Csr<f64>) -> f64 { sum(|i, j, k| a[[i, j]] * a[[i, k]] * a[[j, k]]) }";
    // Every other row leads only to the hub, which leads everywhere.
    let star = (0..SIZE).map(|j| ([0, j], 1.)).chain((1..SIZE).map(|i| ([i, 0], 1.)));
    assert_eq!(within(3 * SIZE, source, &[("a", tensor([SIZE; 2], star))]).fill.float(), (3 * SIZE - 2) as f64);
}

#[test]
fn a_long_row_is_not_marked_for_a_few_probes() {
    let source = "fn f(t: &Csf3<f64>, a: &Csr<f64>, b: &Csr<f64>) -> f64 {
        sum(|l, i, j| t[[l, i, j]] * sum(|k| a[[i, k]] * b[[j, k]]))
    }";
    // The two full rows of `a` take turns, so marks would never serve twice.
    let t = tensor([SIZE, 2, SIZE], (0..SIZE).map(|l| ([l, l % 2, l], 1.)));
    let a = tensor([2, SIZE], (0..2 * SIZE).map(|k| ([k / SIZE, k % SIZE], 1.)));
    let inputs = [("t", t), ("a", a), ("b", square(|j| ([j, j], 2.)))];
    assert_eq!(within(3 * SIZE, source, &inputs).fill.float(), 2. * SIZE as f64);
}

#[test]
fn marks_need_a_range_that_the_entries_pay_for() {
    let source = "fn f(a: &Dcsr<f64, u64>, x: &SparseVec<f64, u64>) -> f64 { sum(|i, j| a[[i, j]] * x[j]) }";
    let [a, _] = huge_pair();
    assert_eq!(within(8, source, &[a, ("x", tensor([HUGE], [([3], 5.)]))]).fill.float(), -10.);

    let inputs = [("a", tensor([SIZE; 2], [([7, 3], 2.)])), ("x", tensor([SIZE], (0..SIZE).map(|j| ([j], 1.))))];
    assert_eq!(within(1, source, &inputs).fill.float(), 2.);
}

#[test]
fn a_sliding_window_goes_only_near_entries() {
    let source = "fn f(image: &Dcsr<f64, u64>, filter: &Array2<f64>) -> Dcsr<f64, u64> {
        |i, j| sum(|p, q| image[[i + p, j + q]] * filter[[p, q]])
    }";
    let image = tensor([HUGE; 2], [([MIDDLE, 5], 10.), ([LAST, LAST], 1.)]);
    let filter = tensor([2, 2], [([0, 0], 1.), ([0, 1], 2.), ([1, 0], 3.), ([1, 1], 4.)]);
    let result = within(8, source, &[("image", image), ("filter", filter)]);
    let around = [([MIDDLE - 1, 4], 40.), ([MIDDLE - 1, 5], 30.), ([MIDDLE, 4], 20.), ([MIDDLE, 5], 10.)];
    assert_eq!(stored(&result), [&around[..], &[([LAST - 1; 2], 4.)]].concat());
}

#[test]
fn nested_reductions_skip_an_index_that_only_one_term_has() {
    let source = "fn f(a: &Dcsr<f64, u64>, t: &Csf3<f64, u64>) -> f64 {
        sum(|i, j| max(|k, l| a[[l, i]] + t[[j, k, l]]))
    }";
    let inputs =
        [("a", tensor([HUGE; 2], [([3, 5], 2.)])), ("t", tensor([HUGE; 3], [([7, 1, 3], 4.), ([9, 0, 0], -1.)]))];
    // The maximum is 2 along one row, 4 down one column, and 6 where they cross.
    assert_eq!(within(30, source, &inputs).fill.float(), 6. * HUGE as f64);
}

#[test]
fn the_diagonal_has_an_entry_for_each_row() {
    let source = "fn f(a: &Csr<f64>) -> Csr<f64> { |i, j| a[[i, j]] + if i == j { 1.0 } else { 0.0 } }";
    assert_eq!(within(2 * SIZE, source, &[("a", square(|i| ([i, 0], 1.)))]).entries.len(), 2 * SIZE - 1);
}
