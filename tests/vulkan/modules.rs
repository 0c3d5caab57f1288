//! What `sparse_core::spirv::modules` gives, with no device.

use crate::audit::check_module;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op};
use sparse_core::spirv::modules;
use std::collections::BTreeSet;

fn instructions(source: &str) -> Vec<Vec<Instruction>> {
    let each = modules(source).unwrap().into_iter().map(|words| {
        check_module(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
        let module = rspirv::dr::load_words(words).unwrap();
        assert_eq!(module.header.as_ref().unwrap().version(), (1, 5));
        module.all_inst_iter().cloned().collect()
    });
    each.collect()
}

/// The opcodes whose operands are elements of `a` and `b`, when the result compares those.
fn comparing(ty: &str, body: &str) -> Vec<Op> {
    let all = instructions(&format!(
        "fn f(a: &[{ty}], b: &[{ty}]) -> Vec<u32> {{ |i| {{ let (x, y) = (a[i], b[i]); ({body}) as u32 }} }}"
    ));
    let [_, all] = &all[..] else { panic!("it should take one phase, with a module for each width") };
    let is_narrow = |ty: Option<u32>| {
        all.iter().any(|instruction| {
            instruction.result_id == ty && instruction.operands.first() == Some(&Operand::LiteralBit32(32))
        })
    };
    let is_element = |operand: &Operand| {
        all.iter().any(|instruction| {
            instruction.result_id.map(Operand::IdRef).as_ref() == Some(operand)
                && instruction.class.opcode == Op::Load
                && is_narrow(instruction.result_type)
        })
    };
    let takes_elements =
        |instruction: &&Instruction| !instruction.operands.is_empty() && instruction.operands.iter().all(is_element);
    all.iter().filter(takes_elements).map(|instruction| instruction.class.opcode).collect()
}

#[test]
fn each_predicate_is_its_own_opcode() {
    use Op::*;
    let floats = [
        ("eq", FOrdEqual, FUnordEqual),
        ("ne", FOrdNotEqual, FUnordNotEqual),
        ("lt", FOrdLessThan, FUnordLessThan),
        ("le", FOrdLessThanEqual, FUnordLessThanEqual),
        ("gt", FOrdGreaterThan, FUnordGreaterThan),
        ("ge", FOrdGreaterThanEqual, FUnordGreaterThanEqual),
    ];
    for (name, ordered, unordered) in floats {
        // What comes before is for a device that flushes subnormals.
        assert_eq!(comparing("f32", &format!("cmp::o{name}(x, y)")).last(), Some(&ordered));
        assert_eq!(comparing("f32", &format!("cmp::u{name}(x, y)")).last(), Some(&unordered));
    }
    for name in ["ord", "uno"] {
        assert_eq!(comparing("f32", &format!("cmp::{name}(x, y)")), [IsNan, IsNan]);
    }
    let integers = [
        ("==", IEqual, IEqual),
        ("!=", INotEqual, INotEqual),
        ("<", SLessThan, ULessThan),
        ("<=", SLessThanEqual, ULessThanEqual),
        (">", SGreaterThan, UGreaterThan),
        (">=", SGreaterThanEqual, UGreaterThanEqual),
    ];
    for (symbol, signed, unsigned) in integers {
        assert_eq!(comparing("i32", &format!("x {symbol} y")), [signed]);
        assert_eq!(comparing("u32", &format!("x {symbol} y")), [unsigned]);
    }
}

#[test]
fn a_module_declares_only_what_it_uses() {
    use Capability::*;
    let beyond_the_least = |ty: &str, result: &str, body: &str| {
        let source = format!("fn f(a: &Gpu<Csr<{ty}>>, b: &Gpu<Csr<{ty}>>) -> Gpu<Csr<{result}>> {{ |i, j| {body} }}");
        let all =
            instructions(&source).concat().into_iter().filter(|instruction| instruction.class.opcode == Op::Capability);
        let all = BTreeSet::from_iter(all.map(|instruction| instruction.operands[0].unwrap_capability()));
        let least = [Shader, Int64, PhysicalStorageBufferAddresses, GroupNonUniform, GroupNonUniformShuffleRelative];
        Vec::from_iter(all.into_iter().filter(|capability| !least.contains(capability)))
    };
    let sum = "a[[i, j]] + b[[i, j]]";
    let less = "a[[i, j]] < b[[i, j]]";
    assert_eq!(beyond_the_least("i32", "i32", sum), []);
    assert_eq!(beyond_the_least("i32", "bool", less), [StorageBuffer8BitAccess]);
    assert_eq!(beyond_the_least("i16", "i16", sum), [Int16, StorageBuffer16BitAccess]);
    assert_eq!(beyond_the_least("f32", "f32", sum), [SignedZeroInfNanPreserve, RoundingModeRTE]);
    assert_eq!(
        beyond_the_least("f16", "f16", sum),
        [StorageBuffer16BitAccess, SignedZeroInfNanPreserve, RoundingModeRTE]
    );
    assert_eq!(beyond_the_least("f64", "f64", sum), [Float64, SignedZeroInfNanPreserve, RoundingModeRTE]);
}

#[test]
fn a_driver_is_given_no_licence_with_floats() {
    let mut operations = 0;
    for all in
        instructions("fn f(a: &Csr<f32>, x: &[f32]) -> Vec<f32> { |i| sum(|j| a[[i, j]] * x[j]) / 0.0 - x[i].tanh() }")
    {
        let float = all
            .iter()
            .find(|instruction| instruction.class.opcode == Op::TypeFloat)
            .and_then(|instruction| instruction.result_id);
        assert!(
            !all.iter().any(|instruction| instruction.class.opcode == Op::Constant && instruction.result_type == float)
        );
        for instruction in all
            .iter()
            .filter(|instruction| [Op::FAdd, Op::FSub, Op::FMul, Op::FDiv].contains(&instruction.class.opcode))
        {
            let decoration =
                [Operand::IdRef(instruction.result_id.unwrap()), Operand::Decoration(Decoration::NoContraction)];
            assert!(all.iter().any(|other| other.operands == decoration));
            operations += 1;
        }
    }
    assert!(operations > 3);
}

#[test]
fn what_cannot_be_lowered_says_why() {
    let refusals = [
        ("fn f(a: &Csr<f64>) -> Csr<f64> { |i, j| a[[i, j]].sin() }", 51, "Vulkan has no `sin` of `f64`"),
        ("fn f(a: &Csr<f32>) -> Csr<f32> { |i, j| g(a[[i, j]]) }", 41, "this kernel is for a GPU"),
        ("fn f<T: Real>(a: &Csr<T>) -> Csr<T> { |i, j| a[[i, j]] }", 6, "generics exist only in the Rust back end"),
        ("fn f(y: &mut Csr<f32>) { |i, j| y[[i, j]] *= 2.0 }", 14, "a target on a device has to be dense"),
        ("fn f(a: &Gpu<Csr<f32>>) -> Csr<f32> { |i, j| a[[i, j]] }", 28, "this is on the host"),
    ];
    for (source, column, reason) in refusals {
        let error = modules(source).unwrap_err();
        assert!(
            error.column == column && error.message.contains(reason) && error.message.contains("help: "),
            "{error}"
        );
    }
}
