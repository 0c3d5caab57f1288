//! Pins where a result is stored, and what is computed there.

use super::{Analysed, analyse};
use crate::strategy::Strategy;
use crate::syntax::{self, Given};

fn statement(result: &str, body: &str) -> Result<Analysed, String> {
    let parameters = "a: &SparseVec<i32>, b: &SparseVec<i32>, f: &Filled<SparseVec<i32>>, d: &[i32], s: i32";
    let function = syn::parse_str(&format!("fn k({parameters}) -> {result} {{ {body} }}")).unwrap();
    let syntax::Parsed { kernel, terms, .. } = syntax::parse(Default::default(), &function, Given::default()).unwrap();
    analyse(kernel, &terms, Strategy::THREADS, Vec::new()).unwrap().map_err(|mistake| mistake.to_string())
}

/// Without the subscripts.
fn shown(result: &str, body: &str) -> String {
    let Analysed { kernel, statements, .. } = statement(result, body).unwrap();
    let (_, result) = statements[0].actions()[0];
    let mut text = format!("{} where {}", kernel.show(result.body.value), kernel.show(result.body.guard));
    text.extend(result.fill.map(|fill| format!(", else {}", kernel.show(fill))));
    text.extend(result.check.map(|check| format!(", failing if {}", kernel.show(check))));
    ["a", "b", "f", "d"].iter().fold(text, |text, name| text.replace(&format!("{name}[i]"), name))
}

#[test]
fn a_guard_says_where_a_sparse_result_is_stored() {
    for (body, expected) in [
        ("a[i] + b[i]", "a + b where has a || has b"),
        ("a[i] * b[i]", "if has a && has b { a * b } else { 0 } where has a && has b"),
        ("a[i].abs()", "a.abs() where has a"),
        ("if a[i] > 2 { b[i] } else { 0 }", "if a > 2 { b } else { 0 } where (a > 2) && has b"),
        ("a.get(i).or(b.get(i))", "if has a { a } else { b } where has a || has b"),
    ] {
        assert_eq!(shown("SparseVec<i32>", &format!("|i| {body}")), expected);
    }
    assert_eq!(shown("SparseVec<bool>", "|i| a[i] < b[i]"), "a < b where (has a || has b) && (a < b)");
}

#[test]
fn the_absent_value_becomes_a_check_or_a_fill() {
    let checked = "a + s where has a, failing if (s != 0) && any(|i| (!has a) && fail at [i])";
    assert_eq!(shown("SparseVec<i32>", "|i| a[i] + s"), checked);
    assert_eq!(shown("Filled<SparseVec<i32>>", "|i| a[i] + 1"), "a + 1 where has a, else 1");
    assert_eq!(
        shown("Filled<SparseVec<i32>>", "|i| a[i] + f[i]"),
        "a + (if has f { f } else { f.fill }) where has a || has f, else f.fill"
    );
}

#[test]
fn a_dense_result_is_stored_everywhere() {
    assert_eq!(shown("Vec<i32>", "|i| a[i] + d[i]"), "a + d where true");
}

#[test]
fn a_reduction_visits_its_entries_and_counts_its_gaps() {
    let gaps = "(extent(i) - sum(|i| 1 where has a))";
    let entries = "sum(|i| a + 1 where has a)";
    let expected = format!("if {gaps} != 0 {{ {entries} + (1 * ({gaps} as i32)) }} else {{ {entries} }} where true");
    assert_eq!(shown("i32", "sum(|i| a[i] + 1)"), expected);
}

#[test]
fn a_sparse_result_that_is_sure_to_fill_up_is_a_mistake() {
    assert!(statement("SparseVec<i32>", "|i| a[i] + 1").is_err_and(|mistake| mistake.contains("would fill up")));
}

/// The indices that a kernel's warning names.
fn warned(format: &str, result: &str, body: &str, strategy: Strategy) -> Option<String> {
    let text = format!("fn k(a: &{format}<f32>, x: &[f32]) -> {result} {{ {body} }}");
    let syntax::Parsed { kernel, terms, .. } =
        syntax::parse(Default::default(), &syn::parse_str(&text).unwrap(), Given::default()).unwrap();
    let warnings = analyse(kernel, &terms, strategy, Vec::new()).unwrap().unwrap().kernel.warnings;
    warnings.first().map(|warning| warning.message.split('`').nth(1).unwrap().to_owned())
}

#[test]
fn only_a_visit_of_rows_times_columns_is_warned_of() {
    for (result, body, expected) in [
        ("f32", "max(|i| (sum(|j| a[[i, j]] * x[j]) - x[i]).abs())", None),
        ("f32", "sum(|j| (sum(|i| a[[i, j]]) - x[j]).powi(2))", None),
        ("f32", "sum(|i| (sum(|j, k| a[[i, j]] * a[[j, k]]) + x[i]).sqrt())", None),
        ("Csr<bool>", "|i, j| a[[i, j]] > x[i]", None),
        ("Csr<f32>", "|i, j| a[[i, j]] + x[j]", None),
        ("Vec<f32>", "|i| sum(|j| 0.85 * a[[j, i]] * x[j] + 0.15 * x[j])", None),
        ("Vec<f32>", "|j| sum(|i| (a[[i, j]] - sum(|k| a[[k, j]])).powi(2))", None),
        ("Csr<f32>", "|i, j| a[[i, j]] * sum(|k| (a[[i, k]] - a[[j, k]]).abs())", None),
        ("Vec<f32>", "|i| sum(|j| (a[[i, j]] - sum(|k| a[[k, j]])).powi(2))", Some("i, j")),
        ("Vec<f32>", "|i| sum(|j| a[[i, j]] * x[j] + (x[i] * x[j]).exp())", Some("i, j")),
        ("Vec<f32>", "|i| sum(|j| (a[[i, j]] - x[j]).powi(2))", Some("i, j")),
        ("Vec<f32>", "|i| sum(|j| (sum(|k| a[[i, k]] * a[[k, j]]) - x[j]).powi(2))", Some("i, j")),
    ] {
        for format in ["Csr", "Csc", "Dcsr"] {
            for strategy in [Strategy::THREADS, Strategy::GRID] {
                assert_eq!(warned(format, result, body, strategy).as_deref(), expected, "{format}: {body}");
            }
        }
    }
}
