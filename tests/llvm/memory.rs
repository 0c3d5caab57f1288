//! The memory of compiled kernels. This is a program of its own, as it measures the whole process.

#[path = "../common/counting.rs"]
mod counting;

use counting::assert_allocates_nothing;
use sparse_runtime::jit::Kernel;
use sparse_runtime::prelude::*;

#[cfg(target_os = "linux")]
#[test]
fn a_thousand_compiles_do_not_grow_memory() {
    let resident_kib = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap()
    };
    // The comment would show a copy of the text that was kept.
    let comment = "long ".repeat(2000);
    let compile = |n: i32| {
        let kernel = Kernel::compile(&format!("fn f(x: &[i32]) -> i32 {{ x[0] + {n} /* {comment} */ }}")).unwrap();
        assert_eq!(kernel.call::<i32>((&[1],)).unwrap(), n + 1);
    };
    (0..100).for_each(compile);
    let before = resident_kib();
    (100..1100).for_each(compile);
    // Code that was kept would hold at least a page of 4 KiB.
    assert!(resident_kib() < before + 2000, "from {before} KiB to {}", resident_kib());
}

#[test]
fn after_the_first_call_a_target_allocates_nothing() {
    #[sparse_kernel(llvm)]
    fn scale(a: &mut Csr<f64>, by: f64) {
        |i, j| a[[i, j]] *= by
    }
    let spmv =
        Kernel::compile("fn f(y: &mut [f64], a: &Csr<f64>, x: &[f64]) { |j| y[j] += sum(|i| a[[i, j]] * x[i]) }")
            .unwrap();
    let mut a = Csr::from_dense(&array![[1.0, 0.0], [2.0, 3.0]]);
    let mut y = [0.5; 2];
    scale(&mut a, 2.0);
    assert_allocates_nothing(|| {
        scale(&mut a, 5.0);
        spmv.call((&mut y, &a, &[1.0, 10.0])).unwrap()
    });
    assert_eq!(y, [210.5, 300.5]);
}
