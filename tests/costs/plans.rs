//! The spellings that would cost rows times columns if they ran as they are written.

use super::{HUGE, LAST, SIZE, run, scalar, square, stored, tensor, within};
use sparse_core::expr::Constant;
use sparse_core::kernel::Backend;
use sparse_core::loops::FailureKind;
use sparse_core::loops::interpreter::{Data, Fault};

/// For tests of many kernels. It is still far more than the steps that an entry gets.
const SMALL: usize = 400;

/// Each vertex has one edge, to the one that is `step` further on.
fn ring(step: usize, weight: f64) -> Data {
    tensor([SMALL; 2], (0..SMALL).map(|k| ([k, (k + step) % SMALL], weight)))
}

#[test]
fn a_chain_of_products_follows_its_terms_however_it_is_bracketed() {
    let chains = [
        "sum(|m| sum(|l| sum(|k| a[[i, k]] * a[[k, l]]) * b[[l, m]]) * b[[m, j]])",
        "sum(|k| a[[i, k]] * sum(|l| a[[k, l]] * sum(|m| b[[l, m]] * b[[m, j]])))",
        "sum(|l| sum(|k| a[[i, k]] * a[[k, l]]) * sum(|m| b[[l, m]] * b[[m, j]]))",
    ];
    let formats = [["Csr", "Csr"], ["Csc", "Csc"], ["Csr", "Csc"], ["Dcsr", "Coo"]];
    for (chain, [a, b]) in chains.into_iter().flat_map(|chain| formats.map(|pair| (chain, pair))) {
        let source = format!("fn f(a: &{a}<f64>, b: &{b}<f64>) -> {a}<f64> {{ |i, j| {chain} }}");
        let mut found = stored::<2>(&within(6 * SMALL, &source, &[("a", ring(1, 2.)), ("b", ring(1, 2.))]));
        found.sort_by_key(|entry| entry.0);
        assert_eq!(found, stored(&ring(4, 16.)), "{source}");
    }
}

#[test]
fn a_step_from_one_vertex_does_not_pay_for_the_graph() {
    let source = "fn f(a: &Csr<f64>, q: &SparseVec<f64>, seen: &[f64]) -> SparseVec<f64> {
        |j| seen[j] * sum(|k| sum(|i| q[i] * a[[i, k]]) * a[[k, j]])
    }";
    let seen = tensor([SIZE], [([9], 3.)]);
    let inputs = [("a", square(|k| ([k, (k + 1) % SIZE], 2.))), ("q", tensor([SIZE], [([7], 1.)])), ("seen", seen)];
    assert_eq!(stored(&run(source, Backend::Rust, &inputs, 1).unwrap()), [([9], 12.)]);
}

#[test]
fn a_temporary_that_leads_a_loop_stays_sparse() {
    let source = "fn f(u: &SparseVec<f64>, a: &Csr<f64>) -> Csr<f64> { |i, j| u[i] * sum(|k| a[[j, k]]) }";
    let inputs = [("u", tensor([SMALL], (0..SMALL).map(|i| ([i], 2.)))), ("a", tensor([SMALL; 2], [([5, 6], 3.)]))];
    assert_eq!(within(2 * SMALL, source, &inputs).entries.len(), SMALL);
}

#[test]
fn column_sums_are_dense_only_if_the_columns_are_few() {
    let source = "fn f(a: &Csr<f64, u64>) -> Csr<f64, u64> { |i, j| a[[i, j]] / sum(|k| a[[k, j]]) }";
    let wide = tensor([2, HUGE], [([0, LAST], 1.), ([1, LAST], 3.)]);
    assert_eq!(stored(&within(4, source, &[("a", wide)])), [([0, LAST], 0.25), ([1, LAST], 0.75)]);
    assert_eq!(within(2 * SMALL, source, &[("a", ring(1, 2.))]).entries, ring(1, 1.).entries);
}

/// The hub is vertex 0, and every edge goes both ways.
fn star() -> Data {
    tensor([SMALL; 2], (1..SMALL).flat_map(|leaf| [([0, leaf], 1.), ([leaf, 0], 1.)]))
}

fn vector(value: impl Fn(usize) -> f64) -> Data {
    tensor([SMALL], (0..SMALL).map(|k| ([k], value(k))))
}

fn integers(value: impl Fn(usize) -> usize) -> Data {
    let entries = (0..SMALL).map(|k| (vec![k], Constant::Int(value(k) as i128))).collect();
    Data { shape: vec![SMALL], entries, ..integer(0) }
}

fn integer(value: usize) -> Data {
    Data { fill: Constant::Int(value as i128), ..scalar(0.) }
}

/// For the plans that need a choice on entry, which a grid does not make.
#[track_caller]
fn on_threads(work: usize, source: &str, inputs: &[(&str, Data)]) -> Data {
    run(source, Backend::Rust, inputs, work).expect(source)
}

#[test]
fn a_chain_is_factored_however_it_is_bracketed() {
    let leaves = (SMALL - 1) as f64;
    for chain in [
        "sum(|j, k, l| a[[i, j]] * a[[j, k]] * a[[k, l]] * x[l])",
        "sum(|l| sum(|k| sum(|j| a[[i, j]] * a[[j, k]]) * a[[k, l]]) * x[l])",
        "sum(|k, l| x[l] * a[[k, l]] * sum(|j| a[[j, k]] * a[[i, j]]))",
    ] {
        let source = format!("fn f(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {{ |i| {chain} }}");
        let walks = within(10 * SMALL, &source, &[("a", star()), ("x", vector(|_| 1.))]);
        assert_eq!(stored(&walks)[..2], [([0], leaves * leaves), ([1], leaves)]);
    }
}

#[test]
fn strict_keeps_the_written_loops() {
    let source = "#[sparse_kernel(strict)] fn f(a: &Csr<f64>) -> f64 { sum(|i, j, k| a[[i, j]] * a[[j, k]]) }";
    assert_eq!(run(source, Backend::Rust, &[("a", star())], 4 * SMALL), Err(Fault::TooSlow));
    within(4 * SMALL, &source.replace("(strict)", ""), &[("a", star())]);
}

#[test]
fn a_min_plus_chain_is_factored() {
    let source = "fn f(a: &Csr<f64>, d: &[f64]) -> Vec<f64> {
        |i| min(|j, k| Some(a.get([i, j])? + a.get([j, k])? + d[k])).unwrap_or(-1.0)
    }";
    let found = within(8 * SMALL, source, &[("a", star()), ("d", vector(|k| k as f64))]);
    assert_eq!(stored(&found)[..2], [([0], 2.), ([1], 3.)]);
}

#[test]
fn each_product_of_a_sum_is_factored() {
    let leaves = (SMALL - 1) as f64;
    let bodies = [
        ("sum(|j, k| a[[i, j]] * a[[j, k]] * x[k] - a[[j, i]] * a[[j, k]] * y[k])", 2. * leaves),
        ("sum(|j, k| 0.5 * (a[[i, j]] * a[[j, k]] * x[k] + a[[j, i]] * a[[j, k]] * y[k]))", 2. * leaves),
        ("sum(|j| (a[[i, j]] + sum(|k| a[[i, k]] * a[[k, j]])) * x[j])", 3. + 3. * leaves),
        ("sum(|j| a[[i, j]] * x[j] - sum(|k| a[[i, k]] * a[[k, j]]) * y[j])", 3. - leaves),
        ("sum(|j| sum(|k| a[[i, k]] * a[[k, j]] + a[[k, i]] * a[[k, j]]) * x[j])", 6. * leaves),
    ];
    for (body, expected) in bodies {
        let source = format!("fn f(a: &Csr<f64>, x: &[f64], y: &[f64]) -> Vec<f64> {{ |i| {body} }}");
        let found = on_threads(12 * SMALL, &source, &[("a", star()), ("x", vector(|_| 3.)), ("y", vector(|_| 1.))]);
        assert_eq!(stored(&found)[1], ([1], expected));
    }
}

#[test]
fn a_factor_that_a_sum_does_not_need_is_taken_out_of_it() {
    let source = "fn f(a: &Csr<f64>) -> Csr<f64> { |i, k| sum(|j| a[[i, k]] * a[[i, j]]) }";
    assert_eq!(stored(&within(6 * SMALL, source, &[("a", star())]))[0], ([0, 1], (SMALL - 1) as f64));
}

#[test]
fn sizes_choose_the_end_that_a_chain_starts_from() {
    let source = "fn f(a: &Csr<f64>, b: &Csr<f64>, c: &Csr<f64>) -> Csr<f64> {
        |i, j| sum(|k, l| a[[i, k]] * b[[k, l]] * c[[l, j]])
    }";
    let column = || tensor([SMALL; 2], (0..SMALL).map(|k| ([k, 0], 1.)));
    let row = || tensor([SMALL; 2], (0..SMALL).map(|k| ([0, k], 1.)));
    // A column times a row is full.
    for [a, b, c] in [[column(), row(), column()], [row(), column(), row()]] {
        let product = on_threads(5 * SMALL, source, &[("a", a), ("b", b), ("c", c)]);
        assert_eq!((product.entries.len(), product.entries[7].1.float()), (SMALL, SMALL as f64));
    }
}

#[test]
fn a_product_in_a_branch_may_gather() {
    let source = "fn f(a: &Csr<f64>, x: &[f64], p: &[usize]) -> Csr<f64> {
        |i, j| if i < j { sum(|k| a[[i, k]] * a[[k, j]] * x[p[k]]) } else { 0.0 }
    }";
    // Only a branch that is not taken leads to the subscript that is out of bounds.
    let p = integers(|k| if k == SMALL - 1 { HUGE } else { 0 });
    let upper = within(4 * SMALL, source, &[("a", ring(1, 1.)), ("x", vector(|_| 5.)), ("p", p)]);
    assert_eq!((upper.entries.len(), stored(&upper)[3]), (SMALL - 2, ([3, 5], 5.)));
}

#[test]
fn a_threshold_that_varies_is_judged_by_its_extremes() {
    let source = "fn f(a: &Csr<f64>, d: &[f64], t: f64) -> Csr<bool> {
        |i, j| i != j && a[[i, j]].abs() > t * (d[i] * d[j]).abs().sqrt()
    }";
    let inputs = |t| [("a", ring(1, 1.)), ("d", vector(|i| 1. + (i % 3) as f64)), ("t", scalar(t))];
    assert_eq!(on_threads(3 * SMALL, source, &inputs(0.25)).entries.len(), SMALL);
    assert_eq!(run(source, Backend::Rust, &inputs(-0.25), 3 * SMALL), Err(Fault::Failure(FailureKind::Densifies)));
}

#[test]
fn an_infinite_fill_is_never_the_least() {
    let source = "fn f(a: &Filled<Csr<f64>>, d: &[f64]) -> Vec<f64> { |i| min(|j| a[[i, j]] + d[j]) }";
    let inputs = |fill| [("a", Data { fill: Constant::Float(fill), ..ring(4, 1.) }), ("d", vector(|j| j as f64))];
    assert_eq!(stored(&on_threads(2 * SMALL, source, &inputs(f64::INFINITY)))[100], ([100], 105.));
    assert_eq!(stored(&on_threads(SMALL * SMALL, source, &inputs(2.)))[100], ([100], 2.));
    let two_steps = source.replace("|j| a[[i, j]] + d[j]", "|j, k| a[[i, j]] + a[[j, k]] + d[k]");
    assert_eq!(stored(&on_threads(5 * SMALL, &two_steps, &inputs(f64::INFINITY)))[100], ([100], 110.));
}

#[test]
fn max_min_is_a_product_if_nothing_is_negative() {
    let source = "fn f(a: &Csr<f64>) -> Csr<f64> { |i, j| max(|k| a[[i, k]].min(a[[k, j]])) }";
    assert_eq!(on_threads(5 * SMALL, source, &[("a", ring(1, 2.))]).entries, ring(2, 2.).entries);
    for body in ["max(|j| a[[i, j]].min(x[j]))", "max(|j| max(|k| a[[i, j]].min(a[[j, k]]).min(x[k])))"] {
        let source = format!("fn f(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {{ |i| {body} }}");
        let widest = on_threads(8 * SMALL, &source, &[("a", ring(1, 2.)), ("x", vector(|_| 1.5))]);
        assert_eq!(stored(&widest)[7], ([7], 1.5));
    }
}

#[test]
fn conditions_on_indices_are_sparse() {
    let bodies = [
        ("if i == j { 2.0 } else if i == j + 1 || i + 1 == j { -1.0 } else { 0.0 }", 3 * SMALL - 2),
        ("if i <= j && j < i + w { 1.0 } else { 0.0 }", 3 * SMALL - 3),
        ("if i != j { a[[i, j]] } else { 1.0 }", 2 * SMALL),
        ("if i == w && j == 0 { 1.0 } else { a[[i, j]] }", SMALL + 1),
        ("if j == (i + 2) % n || i == (j + 2) % n { 1.0 } else { a[[i, j]] }", 3 * SMALL),
        ("if i.abs_diff(j) < w { 1.0 } else { 0.0 }", 5 * SMALL - 6),
        ("if i / 2 == j / 2 { 1.0 } else { a[[i, j]] }", 2 * SMALL + SMALL / 2),
        ("if i < j { a[[i, j]] } else if i > j { a[[j, i]] } else { 1.0 }", 3 * SMALL - 2),
        ("if j <= i { if j + 2 > i { 1.0 } else { 0.0 } } else { a[[i, j]] }", 3 * SMALL - 2),
        ("sum(|k| if label[k] == i { a[[k, j]] } else { 0.0 })", SMALL),
        ("sum(|k, l| if label[k] == i && label[l] == j { a[[k, l]] } else { 0.0 })", SMALL),
        ("if j == label[i] || i == label[j] { 1.0 } else { 0.0 }", 2 * SMALL - 1),
        ("if label[i] == j { 1.0 } else { 0.0 }", SMALL),
        ("sum(|k| if label[k] == j { a[[i, k]] } else { 0.0 })", SMALL),
        ("sum(|k| (a[[i, k]] != 0.0 && label[k] == j).then_some(1.0))", SMALL),
    ];
    for (body, count) in bodies {
        let source = format!(
            "#[sparse_kernel(extent(i = n, j = n))]
            fn f(a: &Csr<f64>, label: &[usize], w: usize, n: usize) -> Csr<f64> {{ |i, j| {body} }}"
        );
        let inputs = [("a", ring(1, 1.)), ("label", integers(|i| i / 2)), ("w", integer(3)), ("n", integer(SMALL))];
        assert_eq!(on_threads(6 * SMALL, &source, &inputs).entries.len(), count, "{body}");
    }
}

#[test]
fn a_condition_bounds_a_loop() {
    let source =
        "fn f(a: &Csr<f64>, b: &Csr<f64>) -> f64 { sum(|i, j, k| if k < 2 { a[[i, j]] * b[[j, k]] } else { 0.0 }) }";
    let strict = format!("#[sparse_kernel(strict)] {source}");
    assert_eq!(on_threads(4 * SMALL, &strict, &[("a", star()), ("b", star())]).fill.float(), 2. * (SMALL - 1) as f64);
}

#[test]
fn an_option_is_sparse_along_a_further_index() {
    let source = "fn f(a: &Csr<f64>, s: &Array2<f64>) -> Tensor<f64, (Dense<0>, Compressed<1>, Dense<2>)> {
        |i, j, h| a.get([i, j]).map(|_| s[[i, h]] + s[[j, h]])
    }";
    let s = tensor([SMALL, 2], (0..2 * SMALL).map(|k| ([k / 2, k % 2], 1.)));
    assert_eq!(within(3 * SMALL, source, &[("a", ring(1, 1.)), ("s", s)]).entries.len(), 2 * SMALL);
}

#[test]
fn the_norm_of_a_residual_walks_each_dimension_once() {
    for format in ["Csr", "Csc", "Dcsr", "Coo"] {
        let source = format!(
            "fn f(a: &{format}<f64>, x: &[f64]) -> f64 {{ max(|i| (sum(|j| a[[i, j]] * x[j]) - x[i]).abs()) }}"
        );
        let inputs = [("a", ring(1, 2.)), ("x", vector(|k| k as f64))];
        assert_eq!(within(3 * SMALL, &source, &inputs).fill.float(), SMALL as f64, "{format}");
    }
}

#[test]
fn a_low_rank_part_is_summed_by_itself() {
    let total = (SMALL * (SMALL - 1) / 2) as f64;
    for body in [
        "sum(|j| a[[i, j]] * x[j] - y[i] * x[j])",
        "sum(|j| (a[[i, j]] - y[i] * y[j] / 3.0) * x[j])",
        "sum(|j| (a[[i, j]] - 1.5 * sum(|k| a[[k, j]])) * x[j]) + 0.0 * y[i]",
    ] {
        for format in ["Csr", "Csc"] {
            let source = format!("fn f(a: &{format}<f64>, x: &[f64], y: &[f64]) -> Vec<f64> {{ |i| {body} }}");
            let inputs = [("a", ring(1, 2.)), ("x", vector(|k| k as f64)), ("y", vector(|_| 3.))];
            let expected = vector(|i| 2. * ((i + 1) % SMALL) as f64 - 3. * total);
            assert_eq!(within(6 * SMALL, &source, &inputs).entries, expected.entries, "{source}");
        }
    }
}

#[test]
fn distances_along_edges_follow_the_edges() {
    for body in [
        "sum(|i, j, k| m[[i, j]] * (a[[i, k]] - a[[j, k]]).powi(2))",
        "sum(|i, j| m[[i, j]] * sum(|k| (a[[k, i]] - a[[k, j]]).powi(2)))",
    ] {
        for format in ["Csr", "Csc", "Dcsr", "Coo"] {
            let source = format!("fn f(m: &{format}<f64>, a: &{format}<f64>) -> f64 {{ {body} }}");
            let inputs = [("m", ring(1, 1.)), ("a", ring(5, 2.))];
            assert_eq!(within(6 * SMALL, &source, &inputs).fill.float(), 8. * SMALL as f64, "{source}");
        }
    }
}
