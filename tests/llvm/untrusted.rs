//! Text that is mistaken, too large or mangled gives an error, and soon.

use sparse_runtime::Error;
use sparse_runtime::jit::Kernel;

#[track_caller]
fn mistake(text: &str) -> (usize, usize, String) {
    match Kernel::compile(text) {
        Err(Error::Compile { line, column, message, .. }) => (line, column, message),
        other => panic!("{other:?}"),
    }
}

/// `»` stands before the token that is to blame.
#[test]
fn each_mistake_has_its_place_and_a_fix() {
    let cases = [
        ("fn f(a: &Csr<f64>) -> Csr<f64> {\n  |i, j| a[[i, j]] »+ 1.0 }", "would fill up"),
        ("fn f(é: &Csr<f64>) -> Csr<f64> { |i, j| é[[i, »k]] }", "unknown index `k`"),
        ("fn f(a: &Csr<f64>) -> Csr<f64> { |i, j| a[[i, j]] * »}", "cannot read this"),
        ("fn f(a: &Csr<f64>) -> Csr<f64> »{ |i, j| a[[i, j]]", "this is not Rust"),
        ("»", "cannot read this"),
        ("fn f(a: &Csr<f64>) -> Csr<f64> { |i, j| »halve(a[[i, j]]) }", "calls exist only in the Rust back end"),
        ("fn f(a: &Csr<f64>) -> Csr<f64> { |i, j| a[[i, j]].»cbrt() }", "`cbrt` is not part of the kernel language"),
        ("fn f(a: &[f64]) -> Vec<f64> { »let n = 2.0; |i| a[i] / n }", "statements before the closure exist only"),
        ("fn f(a: &[f64]) -> Vec<f64> { »let b: &[f64] = a; |i| b[i] }", "only with the attribute"),
        ("fn f(a: &[f64]) -> f64 { let t: SparseVec<f64, »i8> = |i| a[i]; t[0] }", "`i8` is not an index type"),
        ("fn f(a: &mut [f64]) { for i in 0..»SIZE { a[i] = 1.0; } }", "`SIZE` is not known here"),
        ("fn f<»T: Number>(a: &[T]) -> Vec<T> { |i| a[i] }", "generics exist only"),
        ("fn f(a: &[»Real]) -> Vec<f64> { |i| a[i] }", "`Real` is not an element type"),
        ("fn f(a: &Csr<f64, »i32>) -> f64 { sum(|i, j| a[[i, j]]) }", "`i32` is not an index type"),
        ("fn f(a: &[f64]) -> Vec<f64> { |i| a[i] * »SCALE }", "`SCALE` is not known here"),
        ("fn f(a: &[f64], s: »String) -> Vec<f64> { |i| a[i] }", "neither a tensor nor an element"),
        ("fn f(a: &[f64], »a: &[i8]) -> Vec<i8> { |i| a[i] }", "two parameters are called `a`"),
        ("fn f(»&self, a: &[f64]) -> Vec<f64> { |i| a[i] }", "a plain name and its type"),
        ("fn f(a: &[f64], s: f64) -> Vec<f64> { |i| a[i + »s] }", "`s` is not an integer"),
        (
            "#[sparse_kernel(extent(i = »a.shape()[1]))] fn f(a: &[f64]) -> Vec<f64> { |i| a[i] }",
            "not an integer that text can compute",
        ),
        ("#[sparse_kernel(strict, extent(i = 1) »serial)] fn f() -> f64 { 1.0 }", "expected `,`"),
        ("#[sparse_kernel »= 1] fn f() -> f64 { 1.0 }", "expected `(`"),
        ("#[sparse_kernel] »#[sparse_kernel(strict)] fn f() -> f64 { 1.0 }", "given twice"),
    ];
    for (marked, wanted) in cases {
        let before = marked.split('»').next().unwrap();
        let (line, column, message) = mistake(&marked.replace('»', ""));
        let place = (before.split('\n').count(), before.split('\n').next_back().unwrap().chars().count() + 1);
        assert!(
            (line, column) == place && message.contains(wanted) && message.contains("help: "),
            "{marked}: {line}:{column}: {message}"
        );
    }
}

fn function(body: &str) -> String {
    format!("fn f(a: &SparseVec<i32>, b: &SparseVec<i32>, x: &[i32]) -> Vec<i32> {{ |i| x[i] ^ ({body}) }}")
}

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn text_past_a_limit_is_refused() {
    let parameters = String::from_iter((0..33).map(|k| format!("x{k}: i32, ")));
    let cases = [
        (" ".repeat(1 << 20), "the limit is 65536"),
        (function(&nested("(", "1", ")", 30_000)), "limit of 64"),
        (function(&nested("-", "1", "", 60_000)), "limit of 4096 tokens"),
        (format!("fn f({parameters}) -> i32 {{ 1 }}"), "limit of 32"),
    ];
    for (text, wanted) in cases {
        assert!(mistake(&text).2.contains(wanted), "{wanted}");
    }
}

/// `steps` of `let v = step;`, each of which may use the one before more than once.
fn chained(first: &str, step: &str, steps: usize) -> String {
    format!("{{ let v = {first}; {} v }}", format!("let v = {step}; ").repeat(steps))
}

/// An overflow of the stack would end the process, and exponential work would never end.
#[test]
fn long_chains_and_deep_sharing_are_compiled() {
    let bodies = [
        nested("-", "x[i]", "", 4000),
        nested("!", "a[i]", "", 4000),
        nested("", "a[i]", ".abs()", 1300),
        nested("", "a[i]", " * b[i] + a[i]", 500),
        nested("", "x[i]", " as i32", 2000),
        nested("", "x[i", " + 1", 2000) + "]",
        nested("if a[i] > 0 { 1 / b[i] } else ", "{ 1 }", "", 200),
        nested("x[", "i", "]", 60),
        nested("sum(|i| a[i] + b[i] * ", "1", ")", 40),
        chained("a[i] + b[i]", "v * v + v", 100),
        chained("a[i]", "if v > 0 { v / 3 } else { v + b[i] }", 100),
        chained("a[i]", "v / v", 100),
        chained("i as i32", "x[v] + x[v + 1]", 100),
        format!("x[{}]", chained("i", "v + v - v", 100)),
        format!("reduce(0, |s, t| {}, |j| a[j])", chained("s + t", "v + v", 100)),
        chained("a.get(i)", "v.or(b.get(i)).filter(|w| w > v.unwrap_or(1))", 60) + ".unwrap_or(0)",
    ];
    for body in bodies {
        assert_eq!(sparse_core::llvm::ir(&function(&body)).err(), None, "{body}");
    }
}

#[test]
fn long_chains_of_other_rust_are_refused() {
    for body in [
        nested("& ", "1", "", 4000),
        nested("|| ", "1", "", 2000),
        nested("return ", "1", "", 4000),
        nested("y = ", "1", "", 2000),
    ] {
        assert!(mistake(&function(&body)).2.contains("cannot contain this"), "{body}");
    }
    assert!(
        mistake(&function(&format!("1 as {}", nested("A<", "i32", ">", 1300)))).2.contains("is not an element type")
    );
}

#[test]
fn short_text_with_too_many_cases_is_refused() {
    let window = |inner, k| format!("max(|j{k}| a[j{k}] + b[j{k} + j{}] * {inner})", k - 1);
    let bodies = [
        (1..40).rev().fold("1".to_owned(), window).replace("j0", "i"),
        chained("a[i]", "(v, v)", 100),
        chained("i", "v + v - v", 100).replace(" v }", " a[v] }"),
        Vec::from_iter((0..600).map(|k| format!("a[i + {k}]"))).join(" + "),
    ];
    for body in bodies {
        let (line, column, message) = mistake(&function(&body));
        assert!((line, column) == (1, 4) && message.contains("too many cases"), "{body}: {message}");
    }
}
