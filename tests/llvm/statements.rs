//! Whole programs from text: several statements, targets and results.

use sparse_runtime::jit::Kernel;
use sparse_runtime::prelude::*;
use sparse_runtime::support::Overrides;

fn matrix() -> Csr<f64> {
    Csr::from_dense(&array![[2.0, 0.0, 0.0], [1.0, 4.0, 0.0], [-3.0, 5.0, 1.0]])
}

fn compile(text: &str) -> Kernel {
    Kernel::compile(text).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs the test whole, and then in many chunks.
fn in_any_chunks(test: impl Fn()) {
    test();
    Overrides { chunk: Some(2), ..Overrides::default() }.during(test);
}

const PARTS: &str = "fn parts(a: &Csr<f64>) -> (Csr<f64>, Vec<f64>, f64) {
    let squares = |i, j| a[[i, j]] * a[[i, j]];
    (squares, |j| sum(|i| squares[[i, j]]), max(|i, j| a[[i, j]]))
}";

#[test]
fn a_tuple_of_results() {
    let kernel = compile(PARTS);
    in_any_chunks(|| {
        let (squares, sums, most): (Csr<f64>, Vec<f64>, f64) = kernel.call((&matrix(),)).unwrap();
        assert_eq!((squares.values(), sums, most), (&[4.0, 1.0, 16.0, 9.0, 25.0, 1.0][..], vec![14.0, 41.0, 1.0], 5.0));
    });
    let result = kernel.signature().result();
    assert_eq!(kernel.signature().to_string(), "fn parts(a: &Csr<f64>) -> (Csr<f64>, Vec<f64>, f64)");
    assert_eq!(Vec::from_iter(result.parts().iter().map(|part| part.rank())), [2, 1, 0]);
    assert_eq!((result.element(), result.rank()), ("(..)", 0));
}

#[test]
fn a_wrong_tuple_names_both() {
    let kernel = compile(PARTS);
    let a = matrix();
    let asked = |error: Error| {
        assert!(matches!(error, Error::Type { .. }), "{error:?}");
        error.to_string().replace("`parts` gives `(Csr<f64>, Vec<f64>, f64)`, but is asked for ", "")
    };
    assert_eq!(asked(kernel.call::<(Csr<f64>, Vec<f64>, f32)>((&a,)).unwrap_err()), "`(Csr<f64>, Vec<f64>, f32)`");
    assert_eq!(asked(kernel.call::<(Csc<f64>, Vec<f64>, f64)>((&a,)).unwrap_err()), "`(Csc<f64>, Vec<f64>, f64)`");
    assert_eq!(asked(kernel.call::<(Vec<f64>, Csr<f64>, f64)>((&a,)).unwrap_err()), "`(Vec<f64>, Csr<f64>, f64)`");
    assert_eq!(asked(kernel.call::<(Csr<f64>, Vec<f64>)>((&a,)).unwrap_err()), "`(Csr<f64>, Vec<f64>)`");
    let longer = kernel.call::<(Csr<f64>, Vec<f64>, f64, f64)>((&a,));
    assert_eq!(asked(longer.unwrap_err()), "`(Csr<f64>, Vec<f64>, f64, f64)`");
    assert_eq!(asked(kernel.call::<Csr<f64>>((&a,)).unwrap_err()), "`Csr<f64>`");
    assert_eq!(asked(kernel.call::<()>((&a,)).unwrap_err()), "`()`");
}

#[test]
fn tuples_of_one_and_of_twelve() {
    let one = compile("fn f(x: &[u8]) -> (u8,) { (sum(|i| x[i]),) }");
    assert_eq!(one.call::<(u8,)>((&[1_u8, 2],)).unwrap(), (3,));
    assert_eq!(one.call::<u8>((&[1_u8],)).unwrap_err().to_string(), "`f` gives `(u8,)`, but is asked for `u8`");

    let sums = String::from_iter((1..=12).map(|k| format!("sum(|i| {k} * x[i] + 1), ")));
    let twelve = compile(&format!("fn f(x: &[i32]) -> ({}) {{ ({sums}) }}", "i32, ".repeat(12)));
    in_any_chunks(|| {
        let all: (i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32) = twelve.call((&[1; 10],)).unwrap();
        assert_eq!(<[i32; 12]>::from(all), std::array::from_fn(|k| 10 * (k as i32 + 2)));
    });
}

#[test]
fn several_targets_and_a_result() {
    let step = compile(
        "fn step(x: &mut [f64], r: &mut [f64], p: &[f64], length: f64) -> f64 {
            |i| x[i] += length * p[i];
            |i| r[i] -= length * x[i];
            sum(|i| r[i] * r[i])
        }",
    );
    in_any_chunks(|| {
        let mut x = [0.0, 1.0, 2.0];
        let mut r = [5.0; 3];
        assert_eq!(step.call::<f64>((&mut x, &mut r, &[1.0; 3], 2.0)).unwrap(), 11.0);
        assert!(matches!(step.call::<f64>((&mut x, &mut r[..2], &[1.0; 3], 2.0)), Err(Error::Shape { .. })));
        assert!(matches!(step.call::<()>((&mut x, &mut r, &[1.0; 3], 2.0)), Err(Error::Type { .. })));
        assert!(matches!(step.call::<f64>((&mut x, &r, &[1.0; 3], 2.0)), Err(Error::Type { .. })));
        assert_eq!((x, r), ([2.0, 3.0, 4.0], [1.0, -1.0, -3.0]));
    });
}

#[test]
fn sparse_targets_are_read_as_they_have_been_rebuilt() {
    let kernel = compile(
        "fn f(c: &mut Csr<f64>, d: &mut Coo<f64>, a: &Csr<f64>, twice: bool) -> (f64, Csr<f64>) {
            |i, j| c[[i, j]] += a[[i, j]];
            if twice {
                |i, j| c[[i, j]] += a[[j, i]];
            }
            |i, j| d[[i, j]] = 2.0 * c[[i, j]];
            (sum(|i, j| d[[i, j]]), |i, j| -c[[i, j]])
        }",
    );
    let a = matrix();
    for (twice, expected) in [(false, a.to_dense()), (true, a.to_dense() + a.to_dense().t())] {
        let mut c = Csr::<f64>::from_entries([3, 3], []).unwrap();
        let mut d = Coo::<f64>::from_entries([3, 3], [([0, 2], 7.0)]).unwrap();
        let (total, negated): (f64, Csr<f64>) = kernel.call((&mut c, &mut d, &a, twice)).unwrap();
        assert_eq!((c.to_dense(), d.to_dense()), (expected.clone(), 2.0 * &expected));
        assert_eq!((total, negated.to_dense()), (2.0 * expected.sum(), -expected));
    }
}

#[test]
fn a_local_tensor_may_have_a_format_that_no_argument_has() {
    let a = matrix();
    let formats = [
        "Csc<f64>",
        "Coo<f64, u16>",
        "Bsr<f64, 2, 3>",
        "Array2<f64>",
        "Tensor<f64, (Dense<1>, Loose<0>), u64>",
        "Tensor<f64, (Compressed<1>, Dense<0>)>",
        "Tensor<f64, (Dense<0>, Dense<1>, Block<0, 2>)>",
    ];
    for format in formats {
        let kernel = compile(&format!(
            "#[sparse_kernel(allow_dense)]
            fn f(a: &Csr<f64>) -> Vec<f64> {{ let t: {format} = |i, j| 2.0 * a[[i, j]]; |i| sum(|j| t[[i, j]]) }}"
        ));
        in_any_chunks(|| assert_eq!(kernel.call::<Vec<f64>>((&a,)).unwrap(), [4.0, 10.0, 6.0], "{format}"));
    }
}

#[test]
fn a_loop_has_its_range_from_the_shapes() {
    for format in ["Csr<f64>", "CsrView<f64>"] {
        let solve = compile(&format!(
            "fn solve(x: &mut [f64], l: &{format}, b: &[f64]) {{
                for i in 0..b.len() {{
                    x[i] = (b[i] - sum(|j| if j < i {{ l[[i, j]] * x[j] }} else {{ 0.0 }})) / l[[i, i]];
                }}
            }}"
        ));
        let l = matrix();
        let l = if format == "Csr<f64>" { (&l).into() } else { l.view().into() };
        let mut x = [0.0; 3];
        solve.call::<()>(vec![sparse_runtime::jit::Argument::from(&mut x), l, (&[2.0, 9.0, 10.0]).into()]).unwrap();
        assert_eq!(x, [1.0, 2.0, 3.0]);
    }
    let running = compile(
        "fn running(x: &mut Array1<i64>, more: usize) {
            for i in (0..x.shape()[0] - 1 + more).rev() {
                x[i] += x[i + 1];
            }
        }",
    );
    let mut x = array![1_i64, 2, 3];
    running.call::<()>((&mut x, 0_usize)).unwrap();
    assert_eq!(x, array![6, 5, 3]);
    assert!(matches!(running.call::<()>((&mut x, 1_usize)), Err(Error::OutOfBounds { .. })));
}

#[test]
fn the_best_of_long_rows() {
    let kernel = compile("fn f(a: &Csr<f32>, count: usize) -> Csr<f32> { |i, j| top(count, j, a[[i, j]]) }");
    let value = |i: usize, j: usize| if j == 7 { f32::NAN } else { (j * 37 % 50) as f32 - 100.0 * i as f32 };
    let a =
        Csr::<f32>::from_entries([3, 200], (0..600).map(|k| ([k / 200, k % 200], value(k / 200, k % 200)))).unwrap();
    for count in [0_usize, 1, 6, 300] {
        let mut columns = Vec::from_iter((0..200).filter(|&j| j != 7));
        columns.sort_by(|&x, &y| value(0, y).total_cmp(&value(0, x)));
        columns.truncate(count);
        columns.sort_unstable();
        let expected = (0..3).flat_map(|i| columns.iter().map(move |&j| ([i, j], value(i, j))));
        assert!(kernel.call::<Csr<f32>>((&a, count)).unwrap().iter().eq(expected), "{count}");
    }
}

#[test]
fn a_target_remembers_its_pattern_while_the_operands_keep_theirs() {
    let text = "fn f(c: &mut Csr<f64>, a: &Csr<f64>) { |i, j| c[[i, j]] = sum(|k| a[[i, k]] * a[[k, j]]) }";
    assert!(sparse_core::llvm::ir(text).unwrap().contains("@sparse_recalls"));
    let kernel = compile(text);
    let mut c = Csr::<f64>::from_entries([3, 3], []).unwrap();
    let mut a = matrix();
    let mut check = |a: &Csr<f64>| {
        kernel.call::<()>((&mut c, a)).unwrap();
        assert_eq!(c.to_dense(), a.to_dense().dot(&a.to_dense()));
    };
    check(&a);
    a.values_mut()[1] = 8.0;
    check(&a);
    check(&Csr::from_dense(&a.to_dense().t()));
}

#[test]
fn the_option_takes_tensors_from_a_let() {
    struct Model {
        matrix: Csr<f64>,
    }
    impl Model {
        #[sparse_kernel(llvm)]
        fn apply(&self, x: &[f64]) -> (Vec<f64>, f64) {
            let a: &Csr<f64> = &self.matrix;
            let d: Vec<f64> = x.iter().map(|x| x + 1.0).collect();
            let first = |i| sum(|j| a[[i, j]] * d[j]);
            let d: Vec<f64> = vec![10.0; x.len()];
            (|i| first[i] + d[i], sum(|i| d[i]))
        }
    }
    assert_eq!(Model { matrix: matrix() }.apply(&[0.0, 1.0, 2.0]), (vec![12.0, 19.0, 20.0], 30.0));
}

#[test]
fn the_option_knows_the_aliases_in_a_local_tensor() {
    type Narrow = f32;
    type Index = u16;
    #[sparse_kernel(llvm)]
    fn columns(a: &Csr<f64>) -> Vec<f64> {
        let t: Csc<Narrow, Index> = |i, j| a[[i, j]] as Narrow;
        |j| sum(|i| t[[i, j]] as f64)
    }
    assert_eq!(columns(&matrix()), [0.0, 9.0, 1.0]);
}
