//! The verifier and the interpreter are the second opinions on lowering, so each is shown programs that are wrong.

use super::interpreter::{self, Data, Host};
use super::{Effect, Instruction, Lanewise, Stmt, Value, WordOp, WriteOp, each_stmt, verify};
use crate::Compiled;
use crate::expr::{Constant, Type};
use crate::kernel::Backend;

const SUM: &str = "fn f(a: &SparseVec<i32>, b: &SparseVec<i32>) -> SparseVec<i32> { |i| a[i] + b[i] }";

fn damaged(source: &str, mut damage: impl FnMut(&mut Stmt)) -> Compiled {
    let mut compiled = crate::text::unchecked(source, Backend::Rust).unwrap();
    each_stmt(&mut compiled.program.body, &mut damage);
    compiled
}

#[track_caller]
fn assert_refused(fault: &str, damage: impl FnMut(&mut Stmt)) {
    let compiled = damaged(SUM, damage);
    let verdict = verify(compiled.kernel(), &compiled.program);
    assert!(verdict.as_ref().is_err_and(|found| found.contains(fault)), "{verdict:?}");
}

/// The block, as a statement that asks nothing of it.
fn plain(body: &[Stmt]) -> Stmt {
    Stmt::If(true.into(), body.to_vec(), Vec::new())
}

#[test]
fn the_verifier_checks_the_operands_of_effects() {
    assert_refused("expected I32", |stmt| {
        if let Stmt::Do(Effect::Push { value, .. }) = stmt {
            *value = Value::zero(Type::F32);
        }
    });
    assert_refused("expected Usize", |stmt| {
        if let Stmt::Do(Effect::Push { coordinate, keep, .. }) = stmt {
            std::mem::swap(coordinate, keep);
        }
    });
    assert_refused("a place has the wrong rank", |stmt| {
        if let Stmt::Do(Effect::Allocate { shape, .. }) = stmt {
            shape.push(1.into());
        }
    });
    assert_refused("a message has the wrong numbers", |stmt| {
        if let Stmt::Do(Effect::Check { numbers, .. }) = stmt {
            numbers.pop();
        }
    });
    assert_refused("only a `Filled` result has a fill", |stmt| {
        if let Stmt::Do(Effect::Finish { fill, .. }) = stmt {
            *fill = Some(Value::zero(Type::I32));
        }
    });
}

#[test]
fn the_verifier_checks_where_statements_stand() {
    assert_refused("is not in scope", |stmt| {
        if let Stmt::Let(..) = stmt {
            *stmt = plain(&[]);
        }
    });
    assert_refused("no room for it", |stmt| {
        if let Stmt::Append { body, .. } = stmt {
            *stmt = plain(body);
        }
    });
    assert_refused("there may be no", |stmt| {
        if let Stmt::Simd(body) = stmt {
            *stmt = plain(body);
        }
    });
    assert_refused("a vector is not in scope", |stmt| {
        if matches!(stmt, Stmt::Vector(instruction) if matches!(**instruction, Instruction::Above { .. })) {
            *stmt = plain(&[]);
        }
    });
}

const LENGTH: usize = 600;

/// The multiples of 2 and of 3 are stored.
fn add_multiples(compiled: &Compiled, lanes: usize) -> interpreter::Run {
    let multiples = |step: usize| {
        let entries = (0..LENGTH).step_by(step).map(|i| (vec![i], Constant::Int((i * step) as i128))).collect();
        Data { shape: vec![LENGTH], entries, fill: Constant::Int(0) }
    };
    let input = |name: &str| multiples(if name == "a" { 2 } else { 3 });
    let host = Host { input: &input, call: &|_, _| unreachable!(), most_steps: 100_000, lanes };
    interpreter::run(compiled.kernel(), &compiled.program, &host).unwrap()
}

#[test]
fn the_simd_merge_gives_what_the_scalar_loops_do_at_every_width() {
    let bodies = [
        "a[i] + b[i]",
        "a[i] * b[i]",
        "a.get(i).filter(|&x| x & 4 == 0)",
        "a.get(i).or(b.get(i)).map(|_| 7)",
        "a.get(i).filter(|_| b.get(i).is_none())",
        "a[i] * b[i] + c[i]",
    ];
    for body in bodies {
        let source = SUM.replace("a[i] + b[i]", body).replace("b: &", "c: &SparseVec<i32>, b: &");
        let compiled = damaged(&source, |_| {});
        let scalar = add_multiples(&compiled, 0);
        for lanes in [2, 4, 8, 16] {
            let in_vectors = add_multiples(&compiled, lanes);
            assert_eq!(in_vectors.outputs, scalar.outputs, "{body} in {lanes} lanes");
            assert_ne!(in_vectors.steps, scalar.steps, "{body} used no vectors");
        }
    }
}

fn run_with_damaged_vectors(damage: impl Fn(&mut Instruction)) {
    let compiled = damaged(SUM, |stmt| {
        if let Stmt::Vector(instruction) = stmt {
            damage(instruction);
        }
    });
    add_multiples(&compiled, 8);
}

#[test]
#[should_panic(expected = "bitonic")]
fn the_interpreter_checks_what_is_sorted() {
    run_with_damaged_vectors(|instruction| {
        if let Instruction::Words(_, WordOp::Binary { op: op @ Lanewise::Min, .. }) = instruction {
            *op = Lanewise::Add;
        }
    });
}

#[test]
#[should_panic(expected = "out of")]
fn the_interpreter_checks_that_a_vector_lies_inside_its_array() {
    run_with_damaged_vectors(|instruction| {
        if let Instruction::Words(_, WordOp::Load { at, .. }) = instruction {
            *at = at.clone() + LENGTH;
        }
    });
}

#[test]
#[should_panic(expected = "written")]
fn the_interpreter_checks_that_only_what_was_written_is_appended() {
    run_with_damaged_vectors(|instruction| {
        if let Instruction::Write(_, WriteOp::Advance(count)) = instruction {
            *count = count.clone() + 16;
        }
    });
}
