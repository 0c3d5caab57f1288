//! A gradient costs a small multiple of its kernel.

use super::*;
use sparse_core::Compiled;

const MULTIPLE: usize = 12;
/// Rows times columns would be a hundred times the entries.
const SIZE: usize = 400;
const WIDTH: usize = 4;

fn input(name: &str) -> Data {
    let value = |seed: usize| (seed * 7 % 11) as f64 / 8.0 + 0.1;
    let dense = |rows: usize| tensor([rows, WIDTH], (0..rows * WIDTH).map(|k| ([k / WIDTH, k % WIDTH], value(k))));
    match name {
        "a" | "b" | "matrix" => {
            tensor([SIZE; 2], (0..3 * SIZE).map(|k| ([k / 3, (k / 3 + k % 3 * 5) % SIZE], value(k))))
        }
        "x" | "y" | "vector" => tensor([SIZE], (0..SIZE).map(|k| ([k], value(k)))),
        "h" | "q" | "k" | "rows" => dense(SIZE),
        "w" => dense(WIDTH),
        "p" => Data {
            entries: (0..SIZE).map(|k| (vec![k], Constant::Int((k * k % SIZE) as i128))).collect(),
            ..input("x")
        },
        "scalar" => scalar(1.0),
        _ => panic!("{name}"),
    }
}

#[track_caller]
fn check(named: &str, result: &str, body: &str) {
    let parameters = "a: &Csr<f64>, b: &Csr<f64>, x: &[f64], y: &[f64], p: &[usize], \
        h: &Array2<f64>, q: &Array2<f64>, k: &Array2<f64>, w: &Array2<f64>";
    let ty = [("scalar", "f64"), ("vector", "Vec<f64>"), ("matrix", "Csr<f64>"), ("rows", "Array2<f64>")];
    let ty = ty.iter().find(|ty| ty.0 == result).unwrap().1;
    let source = format!("#[sparse_kernel(gradient(back({named})))] fn f({parameters}) -> {ty} {{ {body} }}");
    let steps = |compiled: &Compiled, most_steps: usize| {
        assert!(compiled.kernel().warnings.is_empty(), "{body} is warned");
        let input = |name: &str| input(if name == "upstream" { result } else { name });
        let host = Host { input: &input, call: &|_, _| unreachable!(), most_steps, lanes: 0 };
        let run = interpreter::run(compiled.kernel(), &compiled.program, &host);
        run.unwrap_or_else(|fault| panic!("{fault:?} after {most_steps} steps: {body}")).steps
    };
    let both = sparse_core::text::with_gradient(&source, Backend::Rust).unwrap();
    steps(&both[1], MULTIPLE * steps(&both[0], 1000 * SIZE));
}

#[test]
fn of_products() {
    check("a, x", "vector", "|i| sum(|j| a[[i, j]] * x[j])");
    check("a, x", "vector", "|l| sum(|i, j| a[[i, j]] * x[j] * a[[i, l]])");
    check("a, b", "matrix", "|i, j| sum(|l| a[[i, l]] * b[[l, j]])");
    check("a, b", "scalar", "sum(|i, j| sum(|l| a[[i, l]] * b[[l, j]]).powi(2))");
    check("a", "scalar", "sum(|i, j, l| a[[i, j]] * a[[j, l]] * a[[i, l]])");
    check("a, h, w", "rows", "|i, o| sum(|j, f| a[[i, j]] * h[[j, f]] * w[[f, o]]).max(0.0)");
    check("x, h", "scalar", "sum(|i, j, c| (a[[i, j]] - x[i] * x[j] / 9.0) * h[[i, c]] * h[[j, c]])");
    check("x, y", "scalar", "sum(|i, j| x[i] * y[j] * a[[i, j]].tanh())");
}

#[test]
fn of_a_factorisation() {
    check(
        "q, k",
        "scalar",
        "sum(|i, j| a.get([i, j]).map(|v| (v - sum(|c| q[[i, c]] * k[[j, c]])).powi(2))).unwrap_or(0.0)",
    );
    check("a, q, k", "matrix", "|i, j| a[[i, j]] * sum(|c| q[[i, c]] * k[[j, c]]).exp()");
}

#[test]
fn of_attention() {
    let body = "let score = |i, j| a.get([i, j]).map(|_| sum(|c| q[[i, c]] * k[[j, c]]));
        let power = |i, j| Some((score.get([i, j])? - max(|l| score.get([i, l]))?).exp());
        let weight = |i, j| power[[i, j]] / sum(|l| power[[i, l]]);
        |i, c| sum(|j| weight[[i, j]] * h[[j, c]])";
    check("q, k, h", "rows", body);
}

#[test]
fn of_other_reductions() {
    check("a", "vector", "|i| max(|j| a[[i, j]])");
    check("a", "vector", "|j| min(|i| a.get([i, j])).unwrap_or(0.0)");
    check("a", "scalar", "max(|i, j| a[[i, j]])");
    check("a, h", "rows", "|i, c| max(|j| a.get([i, j]).map(|v| v * h[[j, c]])).unwrap_or(0.0)");
    check("a", "vector", "|i| product(|j| a.get([i, j])).unwrap_or(1.0)");
    check("a", "matrix", "|i, j| a[[i, j]] / sum(|l| a[[i, l]].powi(2)).sqrt()");
    check("a", "vector", "|i| { let mean = sum(|l| a[[i, l]]) / 9.0; sum(|j| (a[[i, j]] - mean).powi(2)) }");
    check("a", "matrix", "|i, j| top(2, j, sum(|l| a[[i, l]] * a[[j, l]]))");
    check("x", "vector", "|i| (x[i] - max(|j| x[j])).exp() / sum(|j| x[j].exp())");
}

#[test]
fn of_gathers_and_shifts() {
    check("x", "vector", "|e| x[p[e]] * y[e]");
    check("h", "rows", "|e, c| h[[p[e], c]].tanh()");
    check("a", "matrix", "|i, j| a[[p[i], j]]");
    check("a, x", "vector", "|i| a[[i, i]] * x.get(i + 1).unwrap_or(0.0)");
}
