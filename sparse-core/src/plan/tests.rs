use super::{Destination, Forall, Parallelism, Plan, Step, Traversal, verify};
use crate::kernel::Backend;

fn plan(source: &str) -> Plan {
    crate::text::unchecked(source, Backend::Rust).unwrap_or_else(|error| panic!("{source}: {error}")).plan
}

/// Each snapshot is a kernel, a rule and its plan. `SNAPSHOTS=overwrite` repins them.
#[test]
fn plans_are_as_pinned() {
    const RULE: &str = "\n---\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/plan/snapshots.txt");
    let pinned = std::fs::read_to_string(path).unwrap();
    let pinned = Vec::from_iter(pinned.trim_end().split("\n\n"));
    let planned = |snapshot: &&str| {
        let source = snapshot.split(RULE).next().unwrap();
        [source, RULE, plan(source).show().trim_end()].concat()
    };
    let found = Vec::from_iter(pinned.iter().map(planned));
    if std::env::var("SNAPSHOTS").is_ok_and(|mode| mode == "overwrite") {
        return std::fs::write(path, found.join("\n\n") + "\n").unwrap();
    }
    for (found, pinned) in found.iter().zip(pinned) {
        assert!(found == pinned, "this was pinned:\n{pinned}\n\nand is now:\n{found}");
    }
}

fn taken(step: &mut Step) -> Step {
    std::mem::replace(step, Step::Sequence(Vec::new()))
}

/// The outermost loop that leads to the output.
fn first_loop(step: &mut Step) -> &mut Forall {
    match step {
        Step::Forall(forall) => forall,
        Step::Where { consumer: inner, .. }
        | Step::Output { producer: inner, .. }
        | Step::Action { body: inner, .. } => first_loop(inner),
        Step::Sequence(steps) => first_loop(&mut steps[0]),
        _ => panic!("there is no loop here"),
    }
}

fn second_loop(step: &mut Step) -> &mut Forall {
    first_loop(&mut first_loop(step).body)
}

#[track_caller]
fn assert_refused(source: &str, fault: &str, damage: impl FnOnce(&mut Step)) {
    let mut plan = plan(source);
    damage(&mut plan.root);
    assert_eq!(verify(&plan), Err(fault.to_owned()));
}

const SUM: &str = "fn f(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> { |i, j| a[[i, j]] + b[[i, j]] }";
const SPMV: &str = "fn f(a: &Csr<f64>, x: &[f64]) -> Vec<f64> { |i| sum(|j| a[[i, j]] * x[j]) }";
const PRODUCT: &str = "fn f(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> { |i, j| sum(|k| a[[i, k]] * b[[k, j]]) }";

#[test]
fn the_verifier_wants_a_producer_for_whatever_is_read() {
    let drop_temporaries = |root: &mut Step| {
        let Step::Where { temporaries, .. } = &mut first_loop(root).body else { panic!() };
        temporaries.clear();
    };
    assert_refused(SPMV, "a reduction has no producer", drop_temporaries);
    assert_refused(PRODUCT, "a temporary has no producer", drop_temporaries);
    assert_refused(PRODUCT, "a temporary is declared outside a loop that refills it", |root| {
        let Step::Where { temporaries, .. } = &mut first_loop(root).body else { panic!() };
        let temporaries = std::mem::take(temporaries);
        let first = root.parts_mut().remove(0);
        *first = Step::Where { temporaries, consumer: taken(first).into() };
    });
}

#[test]
fn the_verifier_wants_assignments_inside_their_loops_and_producers() {
    assert_refused(SUM, "the plan does not finish", |root| {
        let Step::Sequence(steps) = root else { panic!() };
        steps.pop();
    });
    assert_refused(SUM, "an index is used outside its loop", |root| {
        first_loop(root).body = taken(&mut second_loop(root).body);
    });
    assert_refused(SPMV, "an assignment is to something that is not being produced", |root| {
        let Step::Where { temporaries, consumer } = &mut first_loop(root).body else { panic!() };
        let Step::Assign(assign) = &mut **consumer else { panic!() };
        assign.destination = Destination::Scalar(temporaries[0].storage.reduction().unwrap());
    });
}

#[test]
fn the_verifier_wants_loops_that_can_be_written() {
    assert_refused(SUM, "an iterator has the wrong level", |root| second_loop(root).merge.iterators[0].level = 0);
    assert_refused(SUM, "a support is malformed", |root| drop(second_loop(root).merge.iterators.pop()));
    assert_refused(SUM, "a traversal does not suit its loop", |root| second_loop(root).traversal = Traversal::Scan);
    assert_refused(SUM, "a traversal does not suit its loop", |root| {
        let Traversal::Points { cases, .. } = &mut second_loop(root).traversal else { panic!() };
        cases.pop();
    });
    assert_refused(SUM, "a loop in chunks is inside another", |root| {
        second_loop(root).parallelism = std::mem::replace(&mut first_loop(root).parallelism, Parallelism::Sequential);
    });
}
