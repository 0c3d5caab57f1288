//! What gathers, quotients, scatters and loops cost.

use super::*;

/// Threes on the diagonal, and ones beside it.
fn band() -> Data {
    let row = |i: usize| (i.saturating_sub(1)..SIZE.min(i + 2)).map(move |j| ([i, j], if i == j { 3. } else { 1. }));
    tensor([SIZE; 2], (0..SIZE).flat_map(row))
}

fn vector(value: fn(usize) -> usize) -> Data {
    tensor([SIZE], (0..SIZE).map(|k| ([k], value(k) as f64)))
}

fn whole_numbers(value: fn(usize) -> usize) -> Data {
    Data { entries: (0..SIZE).map(|k| (vec![k], Constant::Int(value(k) as i128))).collect(), ..vector(value) }
}

#[test]
fn a_gather_costs_its_entries_and_the_lengths_of_its_maps() {
    for format in ["Csr", "Csc", "Dcsr", "Coo"] {
        let source =
            format!("fn f(a: &{format}<f64>, p: &[usize], q: &[usize]) -> Csr<f64> {{ |i, j| a[[p[i], q[j]]] }}");
        let inputs = [("a", band()), ("p", whole_numbers(|k| k * 7 % SIZE)), ("q", whole_numbers(|k| SIZE - 1 - k))];
        assert_eq!(within(8 * SIZE, &source, &inputs).entries.len(), 3 * SIZE - 2);
    }
}

#[test]
fn a_reshape_costs_its_entries() {
    let source =
        "#[sparse_kernel(extent(k = size))] fn f(a: &Dcsr<f64, u64>, n: usize, size: usize) -> SparseVec<f64, u64> {
        |k| a[[k / n, k % n]]
    }";
    let side = 1 << 20;
    let a = tensor([side; 2], [([0, side - 1], 1.), ([side / 2, 3], 2.)]);
    let found = within(4, source, &[("a", a), ("n", scalar(side as f64)), ("size", scalar(HUGE as f64))]);
    assert_eq!(stored(&found), [([side - 1], 1.), ([MIDDLE + 3], 2.)]);

    let source = "#[sparse_kernel(extent(j = n))] fn f(x: &SparseVec<f64, u64>, n: usize) -> Dcsr<f64, u64> { |i, j| x[n * i + j] }";
    assert_eq!(
        stored(&within(4, source, &[("x", found), ("n", scalar(side as f64))])),
        [([0, side - 1], 1.), ([side / 2, 3], 2.)]
    );
}

#[test]
fn a_triangular_solve_costs_its_entries_in_any_format() {
    for format in ["Csr<f64>", "Csc<f64>", "Dcsr<f64>", "Dcsc<f64>", "Coo<f64>", "Bsr<f64, 2, 2>"] {
        let source = format!(
            "fn f(x: &mut [f64], l: &{format}, b: &[f64]) {{
                for i in 0..b.len() {{
                    x[i] = (b[i] - sum(|j| if j < i {{ l[[i, j]] * x[j] }} else {{ 0.0 }})) / l[[i, i]];
                }}
            }}"
        );
        let inputs = [("x", vector(|_| 0)), ("l", band()), ("b", vector(|k| if k == 0 { 3 } else { 4 }))];
        let x = run(&source, Backend::Rust, &inputs, 6 * SIZE).expect(format);
        assert!(x.entries.iter().all(|entry| entry.1.float() == 1.));
    }
}

#[test]
fn a_step_that_needs_an_absent_entry_costs_nothing() {
    let tests = [
        "if let Some(entry) = a.get([i, k])",
        "if k != i && a.get([i, k]).is_some()",
        "let e = a.get([i, k]); if e.is_some()",
        "if a.get([i, k]).is_some() && y[k] >= 0.0",
        "if a[[i, k]] > 0.0",
    ];
    for (format, test) in ["Csr", "Csc", "Coo"].into_iter().cycle().zip(tests) {
        let source = format!(
            "fn f(y: &mut [f64], a: &{format}<f64>) {{
                for i in 0..y.len() {{ for k in (0..i).rev() {{ {test} {{ y[i] = y[k] + 1.0; }} }} }}
            }}"
        );
        let y = run(&source, Backend::Rust, &[("y", vector(|_| 0)), ("a", band())], 4 * SIZE).expect(test);
        assert_eq!(y.entries[SIZE - 1].1.float(), (SIZE - 1) as f64);
    }
}

#[test]
fn a_scatter_into_a_huge_sparse_target_costs_its_terms() {
    let source = "fn f(a: &mut Dcsr<f64, u64>, b: &Dcsr<f64, u64>) { |i, j| a[[i / 2, j / 2]] += b[[i, j]] }";
    assert_eq!(run(source, Backend::Rust, &huge_pair(), 8).unwrap().entries.len(), 8);
}

#[test]
fn a_cheap_test_spares_the_reduction_beside_it() {
    let full = tensor([300; 2], (0..300 * 300).map(|k| ([k / 300, k % 300], 1.)));
    for body in ["x[i] > 0.0 && any(|j| a[[i, j]] < 0.0)", "any(|j| a[[i, j]] < 0.0) && x[i] > 0.0"] {
        let source = format!("fn f(a: &Csr<f64>, x: &[f64]) -> SparseVec<bool> {{ |i| {body} }}");
        let found = within(600, &source, &[("a", full.clone()), ("x", tensor([300], [([7], 1.)]))]);
        assert_eq!(found.entries.len(), 0);
    }
}

#[test]
fn a_loop_over_listed_rows_looks_at_no_row_outside_its_block() {
    let source = "fn f(a: &Csr<f64>, s: &SparseVec<f64>) -> SparseVec<f64> {
        let best = |i, j| top(1, j, a[[i, j]]);
        |i| s[i] * sum(|j| best[[i, j]])
    }";
    let scattered = tensor([SIZE], (0..SIZE).step_by(150).map(|k| ([k], 2.)));
    let found = within(8 * SIZE, source, &[("a", band()), ("s", scattered)]);
    assert_eq!(stored(&found), Vec::from_iter((0..SIZE).step_by(150).map(|k| ([k], 6.))));
}

#[test]
fn lanes_look_at_no_row_before_their_block() {
    let source = "fn f(a: &Csr<f64>, x: &[f64]) -> f64 {
        let square = |i, j| sum(|k| a[[i, k]] * a[[k, j]]);
        sum(|i| x[i] * x[i] - square[[i, i]])
    }";
    let found = within(30 * SIZE, source, &[("a", band()), ("x", vector(|_| 4))]);
    assert_eq!(found, scalar((5 * SIZE + 2) as f64));
}

#[test]
fn no_lane_of_a_merge_reads_past_the_rows_in_scratch() {
    let source = "fn f(a: &SparseVec<f64>, b: &SparseVec<f64>, x: &[f64]) -> (f64, SparseVec<f64>) {
        let t = |i| x[i].sqrt() + x[i].exp();
        (sum(|i| t[i]), |i| (a[i] + b[i]) * t[i])
    }";
    let inputs = [("a", vector(|_| 1)), ("b", vector(|_| 2)), ("x", vector(|_| 0))];
    assert_eq!(run(source, Backend::Rust, &inputs, 3 * SIZE).unwrap().fill.float(), SIZE as f64);
}
