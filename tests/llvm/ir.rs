//! What the LLVM IR says, before it is optimised.

fn ir(element: &str, result: &str, body: &str) -> String {
    let body = body.replace('X', "a[[i, j]]").replace('Y', "b[[i, j]]");
    sparse_core::llvm::ir(&format!(
        "fn f(a: &Csr<{element}>, b: &Csr<{element}>) -> Filled<Csr<{result}>> {{ |i, j| {body} }}"
    ))
    .unwrap()
}

#[test]
fn each_float_predicate_is_its_own_fcmp() {
    for name in "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno".split(' ') {
        let ir = ir("f32", "bool", &format!("cmp::{name}(X, Y)"));
        let comparisons = Vec::from_iter(ir.split("fcmp ").skip(1));
        assert!(!comparisons.is_empty() && comparisons.iter().all(|rest| rest.starts_with(name)), "{name}");
    }
}

#[test]
fn each_integer_predicate_is_its_own_icmp() {
    for (element, sign) in [("i16", "s"), ("u16", "u")] {
        let ordered =
            [("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge")].map(|(op, name)| (op, format!("{sign}{name}")));
        for (op, name) in ordered.into_iter().chain([("==", "eq".to_owned()), ("!=", "ne".to_owned())]) {
            let ir = ir(element, "bool", &format!("X {op} Y"));
            let comparisons =
                Vec::from_iter(ir.split("icmp ").skip(1).filter(|rest| rest.split(' ').nth(1) == Some("i16")));
            assert!(
                !comparisons.is_empty() && comparisons.iter().all(|rest| rest.starts_with(&name)),
                "{element} {op}"
            );
        }
    }
}

#[test]
fn integer_abs_has_poison_off() {
    let ir = ir("i32", "i32", "X.abs()");
    let calls = Vec::from_iter(ir.lines().filter(|line| line.contains("call") && line.contains("@llvm.abs.")));
    assert!(!calls.is_empty() && calls.iter().all(|call| call.ends_with("i1 false)")), "{calls:?}");
}

#[test]
fn no_instruction_has_a_flag_that_makes_poison() {
    let ir = ir(
        "i32",
        "i32",
        "(X + Y) * -X - (X << Y) + (X >> Y) + (X as f32 * 0.5) as i32 + if Y != 0 { X / Y + X % Y } else { 0 }",
    );
    for needed in [" sdiv ", " srem ", " shl ", " ashr ", "@llvm.fptosi.sat"] {
        assert!(ir.contains(needed), "{needed}");
    }
    for flag in [" nsw ", " nuw ", " exact ", " inbounds ", " fast ", " nnan ", " fptosi "] {
        assert!(!ir.contains(flag), "{flag}");
    }
}
