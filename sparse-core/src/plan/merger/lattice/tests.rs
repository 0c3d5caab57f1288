//! Pins lattice points before and after optimisation. `a`, `b` and `c` are sparse, and `d` is dense.

use crate::expr::{Notation, Op, Signature};

/// The points of a body over vectors of `element`, as text without the subscripts.
fn points(element: &str, result: &str, body: &str) -> [String; 2] {
    let subscript =
        |word: &str| if matches!(word, "a" | "b" | "c" | "d") { format!("{word}[i]") } else { word.to_owned() };
    let body = Vec::from_iter(body.split(' ').map(subscript)).join(" ");
    let sparse = format!("&SparseVec<{element}>");
    let source = format!("fn k(a: {sparse}, b: {sparse}, c: {sparse}, d: &[{element}]) -> {result} {{ |i| {body} }}");
    let compiled = crate::text::unchecked(&source, crate::kernel::Backend::Rust).unwrap();
    let lattice = compiled.plan.root.loops().pop().unwrap().merge.lattice.as_ref().unwrap();
    let kernel = compiled.kernel();
    let show = |point: &super::Point| {
        let names = Vec::from_iter(point.operands.iter().map(|&id| kernel.show_access(id))).join("∧");
        format!("{}: {}", if names.is_empty() { "gaps" } else { &names }, kernel.show(point.value))
    };
    [&lattice.points, &lattice.optimised]
        .map(|points| Vec::from_iter(points.iter().map(show)).join("; ").replace("[i]", ""))
}

#[track_caller]
fn assert_points(element: &str, result: &str, body: &str, before: &str, after: Option<&str>) {
    assert_eq!(points(element, result, body), [before, after.unwrap_or(before)], "{body}");
}

// With an index type of its own, a result cannot just share an operand's pattern.
const INTEGERS: &str = "SparseVec<i32, u16>";
const TRUTHS: &str = "SparseVec<bool, u16>";

#[test]
fn the_four_basic_shapes() {
    assert_points("i32", INTEGERS, "a * b", "a∧b: a * b", None);
    assert_points("i32", INTEGERS, "a - b", "a∧b: a - b; a: a; b: -b", None);
    assert_points("i32", TRUTHS, "a < b", "a∧b: a < b; a: a < 0; b: 0 < b", None);
    assert_points("i32", TRUTHS, "a < d", "a∧d: a < d; a: a < 0; d: 0 < d", Some("a∧d: a < d; d: 0 < d"));
}

#[test]
fn conjunctions_keep_one_point() {
    for op in ["*", "&"] {
        assert_points("i32", INTEGERS, &format!("a {op} b"), &format!("a∧b: a {op} b"), None);
        assert_points("i32", INTEGERS, &format!("a {op} d"), &format!("a∧d: a {op} d"), None);
    }
    assert_points("bool", TRUTHS, "a && b", "a∧b: a && b", None);
    assert_points("bool", TRUTHS, "a && d", "a∧d: a && d", None);
}

#[test]
fn disjunctions_shed_an_absent_side() {
    for (element, op, alone) in
        [("i32", "+", ""), ("i32", "|", ""), ("i32", "^", ""), ("i32", "-", "-"), ("bool", "||", "")]
    {
        let result = format!("SparseVec<{element}, u16>");
        assert_points(element, &result, &format!("a {op} b"), &format!("a∧b: a {op} b; a: a; b: {alone}b"), None);
        let before = format!("a∧d: a {op} d; a: a; d: {alone}d");
        let after = format!("a∧d: a {op} d; d: {alone}d");
        assert_points(element, &result, &format!("a {op} d"), &before, Some(&after));
    }
}

#[test]
fn floats_keep_the_zero_that_decides_a_sign() {
    assert_points("f64", "SparseVec<f64, u16>", "a + b", "a∧b: a + b; a: a + 0.0; b: 0.0 + b", None);
    assert_points("f64", "SparseVec<f64, u16>", "a - b", "a∧b: a - b; a: a; b: 0.0 - b", None);
}

#[test]
fn every_comparison_has_a_synthetic_zero() {
    for op in Op::all().filter(|op| op.law().signature == Signature::Test(2)) {
        let written = |x: &str, y: &str| match op.law().notation {
            Notation::Infix(symbol) => format!("{x} {symbol} {y}"),
            _ => format!("cmp::{}({x}, {y})", op.law().name),
        };
        let [both, first, second] = [written("a", "b"), written("a", "0.0"), written("0.0", "b")];
        let expected = format!("a∧b: {both}; a: {first}; b: {second}");
        assert_points("f64", "Filled<SparseVec<bool, u16>>", &written(" a ", " b "), &expected, None);
        let both = written("a", "d");
        let second = written("0.0", "d");
        let holds_at_zero = ["oeq", "ole", "oge", "ord", "ueq", "ule", "uge"].contains(&op.law().name);
        let gaps = if holds_at_zero { "; gaps: true" } else { "" };
        let before = format!("a∧d: {both}; a: {first}; d: {second}{gaps}");
        let after = format!("a∧d: {both}; d: {second}");
        assert_points("f64", TRUTHS, &written(" a ", " d "), &before, Some(&after));
    }
}

#[test]
fn min_and_max_have_a_synthetic_zero() {
    for name in ["min", "max"] {
        let expected = format!("a∧b: a.{name}(b); a: a.{name}(0); b: 0.{name}(b)");
        assert_points("i32", INTEGERS, &format!("a .{name}( b )"), &expected, None);
        let after = format!("a∧d: a.{name}(d); d: 0.{name}(d)");
        let before = after.replace("; ", &format!("; a: a.{name}(0); "));
        assert_points("i32", INTEGERS, &format!("a .{name}( d )"), &before, Some(&after));
    }
}

#[test]
fn a_dividend_annihilates_unless_the_divisor_is_sparse() {
    for op in ["/", "%"] {
        let both = format!("a∧d: a {op} d");
        assert_points(
            "f64",
            "SparseVec<f64, u16>",
            &format!("a {op} d"),
            &format!("{both}; a: a {op} 0.0"),
            Some(&both),
        );
        let expected = format!("a∧b: a {op} b; a: a {op} 0.0; b: 0.0 {op} b");
        assert_points("f64", "Filled<SparseVec<f64, u16>>", &format!("a {op} b"), &expected, None);
    }
}

#[test]
fn a_shift_follows_what_is_shifted() {
    for op in ["<<", ">>"] {
        assert_points("u32", "SparseVec<u32, u16>", &format!("a {op} b"), &format!("a∧b: a {op} b; a: a"), None);
        let both = format!("a∧d: a {op} d");
        assert_points("u32", "SparseVec<u32, u16>", &format!("a {op} d"), &format!("{both}; a: a"), Some(&both));
    }
}

#[test]
fn a_unary_operator_maps_every_point() {
    assert_points("i32", INTEGERS, "( a - b ).abs()", "a∧b: (a - b).abs(); a: a.abs(); b: (-b).abs()", None);
}

#[test]
fn three_operands_mix() {
    assert_points("i32", INTEGERS, "a * b * c", "a∧b∧c: (a * b) * c", None);
    assert_points("i32", INTEGERS, "( a + b ) * c", "a∧b∧c: (a + b) * c; a∧c: a * c; b∧c: b * c", None);
    assert_points("i32", INTEGERS, "a * b + c", "a∧b∧c: (a * b) + c; a∧b: a * b; c: c", None);
    let union = "a∧b∧c: (a + b) + c; a∧b: a + b; a∧c: a + c; b∧c: b + c; a: a; b: b; c: c";
    assert_points("i32", INTEGERS, "a + b + c", union, None);
    assert_points("i32", TRUTHS, "a * b < c", "a∧b∧c: (a * b) < c; a∧b: (a * b) < 0; c: 0 < c", None);
    assert_points("i32", INTEGERS, "( a + b ) * d", "a∧b∧d: (a + b) * d; a∧d: a * d; b∧d: b * d", None);
    let before = "a∧b∧d: (a * b) + d; a∧b: a * b; d: d";
    let after = "a∧b∧d: (a * b) + d; d: d";
    assert_points("i32", INTEGERS, "a * b + d", before, Some(after));
    let before = "a∧d∧b: (a + d) * b; a∧b: a * b; d∧b: d * b";
    let after = "a∧d∧b: (a + d) * b; d∧b: d * b";
    assert_points("i32", INTEGERS, "( a + d ) * b", before, Some(after));
}
