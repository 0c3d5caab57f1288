//! Snapshots of `explain`. Each file starts with its kernel, and `SNAPSHOTS=overwrite` repins the rest.

use std::fs;

const RULE: &str = "\n---\n";

#[test]
fn choices_plans_lattices_and_loops_are_as_pinned() {
    let files = Vec::from_iter(fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots")).unwrap());
    assert!(!files.is_empty());
    for path in files.into_iter().map(|file| file.unwrap().path()) {
        let text = fs::read_to_string(&path).unwrap();
        let (source, pinned) = text.split_once(RULE).unwrap();
        let found = sparse_core::explain(source).unwrap();
        if std::env::var("SNAPSHOTS").is_ok_and(|mode| mode == "overwrite") {
            fs::write(&path, [source, RULE, &found].concat()).unwrap();
        } else {
            assert!(found == pinned, "{} is now:\n{found}", path.display());
        }
    }
}

#[test]
fn it_says_when_gaps_are_visited() {
    let plan = |term| sparse_core::explain(&format!("fn f(a: &Csr<f64>) -> f64 {{ sum(|i, j| {term}) }}")).unwrap();
    assert!(plan("(a[[i, j]] + (i ^ j) as f64).sin()").contains("are visited, because their value varies"));
    assert!(plan("(a[[i, j]] + 1.0).sin()").contains("are counted, not visited"));
}

#[test]
fn a_mistake_has_a_line_and_a_column() {
    let error = sparse_core::explain("fn f(a: &Csr<f64>) -> Csr<bool> {\n    |i, j| a[[i, j]] <= 1.0\n}").unwrap_err();
    assert_eq!((error.line, error.column), (2, 22));
}

#[test]
fn the_architecture_page_quotes_it_truly() {
    let page = include_str!("../docs/architecture.md");
    let blocks = |language: &str| {
        let fenced = page.split("```").skip(1).step_by(2);
        Vec::from_iter(fenced.filter_map(|block| block.strip_prefix(language)))
    };
    let unindented = |text: &str| String::from_iter(text.lines().map(|line| line.trim_start().to_owned() + "\n"));
    let explained = unindented(&sparse_core::explain(blocks("rust,ignore\n")[0]).unwrap());
    let quotations = blocks("text\n");
    assert!(!quotations.is_empty());
    for quotation in quotations {
        assert!(explained.contains(&unindented(quotation)), "{quotation}");
    }
}

#[test]
fn it_shows_the_passes() {
    let passes = |source| {
        let text = sparse_core::explain(source).unwrap();
        Vec::from_iter(text.lines().map(str::trim).filter(|line| line.starts_with("pass ")).map(str::to_owned))
    };
    let step = "fn f(x: &mut [f64], r: &mut [f64], p: &[f64], q: &[f64]) -> f64 {
        |i| x[i] += p[i]; |i| r[i] -= q[i]; sum(|i| r[i] * r[i])
    }";
    assert_eq!(passes(step), ["pass 1 writes x, r; reduces"]);
    let siblings = "fn f(x: &[f64]) -> (f64, f64) { (sum(|i| x[i]), sum(|i| x[i] * x[i])) }";
    assert_eq!(passes(siblings), ["pass 1 reduces"]);
    let rows = "fn f(a: &Csr<f64>) -> Csr<f64> {
        let square = |i, j| sum(|k| a[[i, k]] * a[[k, j]]);
        |i, j| if square[[i, j]] > sum(|k| square[[i, k]]) / 9.0 { square[[i, j]] } else { 0.0 }
    }";
    assert_eq!(passes(rows), ["pass 1 writes result; keeps square in scratch"]);
    let apart = "fn f(x: &mut [f64], y: &mut [f64], a: &Csr<f64>) {
        |i| y[i] = sum(|j| a[[i, j]] * x[j]); |i| x[i] = y[i];
    }";
    assert_eq!(passes(apart), ["pass 1 writes y", "pass 2 writes x"]);
}

/// What the ranks do for a kernel, in which `M` is a distributed matrix and `V` a distributed vector.
fn steps(source: &str) -> Vec<String> {
    let source = source.replace('M', "Distributed<Csr<f64>>").replace('V', "Distributed<Vec<f64>>");
    let text = sparse_core::explain(&source).unwrap();
    let section = text.split("\n\n").find(|section| section.starts_with("steps")).unwrap();
    let lines = section.lines().filter_map(|line| line.strip_prefix("  "));
    lines.map(|line| line.split([':', ' ']).next().unwrap().to_owned()).collect()
}

#[test]
fn it_shows_what_ranks_send() {
    let product = "fn f(a: &M, x: &V) -> V { |i| sum(|j| a[[i, j]] * x[j]) }";
    assert_eq!(steps(product), ["halo", "piece"]);
    assert_eq!(steps(&product.replace("[i, j]", "[j, i]")), ["piece", "reduce-scatter", "piece"]);
    assert_eq!(steps(&product.replace("* x", "+ x")), ["all-gather", "piece"]);
    assert_eq!(steps("fn f(a: &M) -> M { |i, j| a[[i, j]] * a[[j, i]] }"), ["transpose", "piece"]);
    assert_eq!(steps("fn f(a: &M, x: &V) -> M { |i, j| a[[i, j]] * x[i] / (i + j) as f64 }"), ["piece"]);
}

#[test]
fn a_fused_step_of_conjugate_gradients_has_one_all_reduce() {
    let step =
        "fn f(x: &mut V, r: &mut V, p: &mut V, s: &mut V, w: &mut V, a: &M, alpha: f64, beta: f64) -> (f64, f64, f64) {
        |i| p[i] = r[i] + beta * p[i];
        |i| s[i] = w[i] + beta * s[i];
        |i| x[i] += alpha * p[i];
        |i| r[i] -= alpha * s[i];
        let size = sum(|i| r[i] * r[i]);
        let norm = size.sqrt();
        |i| w[i] = sum(|j| a[[i, j]] * r[j]);
        (size, norm, size / sum(|i| w[i] * r[i]))
    }";
    assert_eq!(steps(step), ["piece", "halo", "piece", "all-reduce", "piece"]);
}

#[test]
fn a_matrix_that_every_rank_needs_whole_gets_a_warning() {
    let warnings = |options: &str| {
        let kernel = "fn f(a: &Distributed<Csr<f64>>, p: &[usize]) -> Distributed<Csr<f64>> { |i, j| a[[p[i], j]] }";
        let source = format!("#[sparse_kernel({options})] {kernel}");
        let compiled = sparse_core::text::unchecked(&source, sparse_core::kernel::Backend::Rust).unwrap();
        Vec::from_iter(compiled.kernel().warnings.iter().map(|warning| warning.name))
    };
    assert_eq!((warnings(""), warnings("allow_dense")), (vec!["whole_on_every_rank"], vec![]));
}

#[test]
fn asking_whether_an_entry_is_there_loads_no_value() {
    let formats = [
        "Csr<f64>",
        "Csc<f64>",
        "Dcsc<f64>",
        "Coo<f64>",
        "Bsr<f64, 2, 2>",
        "Banded<f64>",
        "Dia<f64>",
        "TwoOfFour<f64>",
    ];
    let bodies = ["b[[i, j]] * a.get([i, j]).map_or(0.0, |_| 2.0)", "b[[i, j]] + a.get([i, j]).is_some() as u8 as f64"];
    for (format, body) in formats.into_iter().flat_map(|format| bodies.map(|body| (format, body))) {
        let source = format!("#[sparse_kernel] fn f(a: &{format}, b: &Csr<f64>) -> Csr<f64> {{ |i, j| {body} }}");
        let text = sparse_core::explain(&source).unwrap();
        let (_, loops) = text.split_once("\nloops\n").unwrap();
        let uses_values =
            |line: &&str| line.replace("a.val.len", "").contains(" a.val") || line.contains("transpose a ");
        assert!(loops.contains("b.val[") && !loops.lines().any(|line| uses_values(&line)), "{source}: {loops}");
    }
}
