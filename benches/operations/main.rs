//! The everyday operations beside SciPy's and sprs's: `PYTHON=python3 cargo bench --bench operations [-- NAME..]`.
//!
//! The peers use one thread, and so do we with `RAYON_NUM_THREADS=1`.

mod cells;
#[path = "../common/mod.rs"]
mod common;
#[path = "../../tests/common/measuring.rs"]
mod measuring;
mod race;

use common::inputs::{Bytes, Operands, matrix, numbers, power_law, stencil, value};
use race::{Answer, Table};
use sparse_runtime::prelude::*;
use sprs::{CsMatI, TriMatI};

/// How sprs does it, for [`Table::race`].
macro_rules! sprs {
    ($work:expr) => {
        Some(&|| Box::new($work) as Box<dyn Answer>)
    };
}

type Theirs = CsMatI<f64, u32>;

fn theirs(a: &Csr<f64>) -> Theirs {
    let (shape, positions, coordinates, values) = a.clone().into_parts();
    Theirs::new(shape.into(), positions, coordinates, values)
}

fn main() {
    let mut table = Table::new();
    let inputs = [
        ("16 a row", matrix([100_000; 2], 16, 1)),
        ("stencil", stencil(44)),
        ("power law", power_law(17, 16 << 17)),
        ("500 a row", matrix([4_000, 100_000], 500, 1)),
    ];
    for (input, a) in inputs {
        let operands = Operands::around(a);
        table.input = input;
        table.scipy.give_matrix("a", &operands.a);
        arithmetic(&mut table, &operands);
        products(&mut table, &operands);
        parts(&mut table, &operands.a);
        joins(&mut table, &operands);
        making(&mut table, &operands.a);
        if input != "500 a row" {
            solves(&mut table, &operands);
        }
    }
    table.summarise();
    cells::race(&mut table);
}

fn arithmetic(table: &mut Table, Operands { a, b, .. }: &Operands) {
    let [s, t] = [a, b].map(theirs);
    table.scipy.give_matrix("b", b);
    table.operand_bytes = a.bytes() + b.bytes();
    table.race("&a + &b", || a + b, "a + b", sprs!(&s + &t));
    table.race("&a - &b", || a - b, "a - b", sprs!(&s - &t));
    table.race(
        "&a * &b",
        || a * b,
        "a * b",
        sprs!(sprs::binop::mul_mat_same_storage::<f64, f64, _, _, _, _, _>(&s, &t)),
    );
    table.operand_bytes = a.bytes();
    table.race("-&a", || -a, "-a", None);
    table.race("&a * s", || a * 3.0, "a * 3.0", sprs!(&s * 3.0));
    table.race("&a / s", || a / 3.0, "a / 3.0", None);
    table.race("map", || a.map(f64::abs), "abs(a)", sprs!(s.map(|x| x.abs())));
    table.race("sum", || vec![a.sum()], "a.sum()", None);
    table.race("sum_axis(0)", || a.sum_axis(0), "a.sum(axis=0)", None);
    table.race("sum_axis(1)", || a.sum_axis(1), "a.sum(axis=1)", None);
}

fn products(table: &mut Table, Operands { a, u, v, by_row, by_column, .. }: &Operands) {
    let s = theirs(a);
    let wide = u.t().as_standard_layout().into_owned();
    let [x, y] = [by_column, by_row].map(|vector| Array1::from(vector.clone()));
    table.scipy.give_array("x", &x);
    table.scipy.give_array("y", &y);
    table.scipy.give_array("v", v);
    table.scipy.give_array("wide", &wide);
    table.operand_bytes = a.bytes();
    table.race("a.dot(&vector)", || a.dot(by_column), "a @ x", sprs!((&s * &x).to_vec()));
    table.race("vector.dot(&a)", || y.dot(a).to_vec(), "y @ a", sprs!((&s.transpose_view() * &y).to_vec()));
    table.operand_bytes = a.bytes() + v.bytes();
    table.race("a.dot(&array)", || a.dot(v), "a @ v", sprs!(&s * v));
    table.operand_bytes = a.bytes() + wide.bytes();
    table.race(
        "array.dot(&a)",
        || wide.dot(a),
        "wide @ a",
        sprs!(sparse_runtime::ndarray::linalg::Dot::dot(&wide, &s)),
    );
    if ["16 a row", "stencil"].contains(&table.input) {
        table.operand_bytes = a.bytes();
        table.race("a.dot(&a)", || a.dot(a), "a @ a", sprs!(&s * &s));
    }
}

fn solves(table: &mut Table, Operands { a, by_row, .. }: &Operands) {
    let dominant = a + &Csr::<f64>::eye(by_row.len()) * 1000.0;
    let [lower, upper] = [dominant.tril(0), dominant.triu(0)];
    let [s, t] = [&lower, &upper].map(theirs);
    table.scipy.give_matrix("lower", &lower);
    table.scipy.give_matrix("upper", &upper);
    let in_place = |solve: &dyn Fn(&mut Vec<f64>) -> Result<(), sprs::errors::LinalgError>| {
        let mut x = by_row.clone();
        solve(&mut x).expect("it is not singular");
        x
    };
    table.operand_bytes = lower.bytes();
    table.race(
        "solve_lower",
        || lower.solve_lower(by_row).expect("it is not singular"),
        "sp.linalg.spsolve_triangular(lower, y)",
        sprs!(in_place(&|x| sprs::linalg::trisolve::lsolve_csr_dense_rhs(s.view(), x))),
    );
    table.race(
        "solve_upper",
        || upper.solve_upper(by_row).expect("it is not singular"),
        "sp.linalg.spsolve_triangular(upper, y, lower=False)",
        sprs!(in_place(&|x| sprs::linalg::trisolve::usolve_csr_dense_rhs(t.view(), x))),
    );
}

fn parts(table: &mut Table, a: &Csr<f64>) {
    let s = theirs(a);
    let [m, n] = a.shape();
    let mut below = numbers(5);
    table.operand_bytes = a.bytes();
    table.race("diagonal", || a.diagonal(), "a.diagonal()", sprs!(s.diag().data().to_vec()));
    table.race("triu", || a.triu(1), "sp.triu(a, 1, format='csr')", None);
    table.race("tril", || a.tril(0), "sp.tril(a, 0, format='csr')", None);
    let retained = || {
        let mut kept = a.clone();
        kept.retain(|_, x| x > 0.0);
        kept
    };
    table.scipy.run("def retained(a): a = a.copy(); a.data *= a.data > 0; a.eliminate_zeros(); return a");
    table.race("retain", retained, "retained(a)", None);
    let slice = |ranges| a.slice(ranges).expect("they are inside the shape");
    let rows = m / 4..m / 4 * 3;
    table.race(
        "slice, rows",
        || slice([rows.clone(), 0..n]),
        &format!("a[{}:{}]", rows.start, rows.end),
        sprs!(s.slice_outer(rows.clone()).to_owned()),
    );
    table.race("slice, columns", || slice([0..m, n / 4..n / 2]), &format!("a[:, {}:{}]", n / 4, n / 2), None);
    for (axis, name, expression) in [(0, "rows", "a[p]"), (1, "columns", "a[:, p].sorted_indices()")] {
        let size = a.shape()[axis];
        let filter = Vec::from_iter((0..size).filter(|_| below(2) == 0));
        let sample = Vec::from_iter((0..size / 2).map(|_| below(size)));
        for (order, indices) in [("in order", filter), ("at random", sample)] {
            table.scipy.give_array("p", &indices);
            table.scipy.run("p = p.astype(np.int32)");
            let expression =
                if order == "in order" { expression.trim_end_matches(".sorted_indices()") } else { expression };
            let select = || a.select(axis, &indices).expect("they are inside the shape");
            table.race(&format!("select, {name} {order}"), select, expression, None);
        }
    }
    let reshaped = || a.reshape::<(Dense<0>, Compressed<1>), u32>([m / 2, 2 * n]).expect("the rows are even");
    table.race("reshape", reshaped, &format!("a.reshape({}, {}).tocsr()", m / 2, 2 * n), None);
}

fn joins(table: &mut Table, Operands { a, b, .. }: &Operands) {
    let [s, t] = [a, b].map(theirs);
    let views = [s.view(), t.view()];
    let joined = |axis| Csr::concatenate(axis, &[a, b]).expect("they have one shape");
    table.operand_bytes = a.bytes() + b.bytes();
    table.race("concatenate, rows", || joined(0), "sp.vstack([a, b], format='csr')", sprs!(sprs::vstack(&views)));
    table.race("concatenate, columns", || joined(1), "sp.hstack([a, b], format='csr')", sprs!(sprs::hstack(&views)));
    let diagonal = || Csr::block_diagonal(&[a, b]).expect("it fits");
    table.race("block_diagonal", diagonal, "sp.block_diag([a, b], format='csr')", None);

    let small = Csr::from_dense(&array![[2.0, 0.0, 0.0], [1.0, 4.0, 0.0], [0.0, 0.0, 8.0]]);
    let their_small = theirs(&small);
    table.scipy.give_matrix("small", &small);
    table.operand_bytes = a.bytes();
    table.race(
        "a.kron(&small)",
        || a.kron(&small).expect("it fits"),
        "sp.kron(a, small, format='csr')",
        sprs!(sprs::kronecker_product(s.view(), their_small.view())),
    );
    table.race(
        "small.kron(&a)",
        || small.kron(a).expect("it fits"),
        "sp.kron(small, a, format='csr')",
        sprs!(sprs::kronecker_product(their_small.view(), s.view())),
    );
}

fn making(table: &mut Table, a: &Csr<f64>) {
    let shape @ [m, n] = a.shape();
    let places = Vec::from_iter(a.iter().map(|(at, _)| at));
    let mut below = numbers(6);
    for (name, distinct) in [("from_entries", places.len()), ("from_entries, 8 at each place", places.len() / 8)] {
        let step = places.len() / distinct;
        let entries = Vec::from_iter((0..places.len()).map(|_| (places[step * below(distinct)], value(&mut below))));
        let [rows, columns] = [0, 1].map(|axis| Vec::from_iter(entries.iter().map(|(at, _)| at[axis] as u32)));
        let values = Vec::from_iter(entries.iter().map(|&(_, x)| x));
        table.scipy.give_array("i", &rows);
        table.scipy.give_array("j", &columns);
        table.scipy.give_array("w", &values);
        table.scipy.run("i, j = i.astype(np.int32), j.astype(np.int32)");
        let triplets = TriMatI::from_triplets(shape.into(), rows, columns, values);
        table.operand_bytes = size_of_val(&entries[..]);
        let ours = || Csr::from_entries(shape, entries.iter().copied()).expect("they are inside the shape");
        table.race(name, ours, "sp.csr_array((w, (i, j)), a.shape)", sprs!(triplets.to_csr::<u32>()));
    }

    table.operand_bytes = 0;
    table.race(
        "eye",
        || Csr::eye(10 * m),
        &format!("sp.eye_array({}, format='csr')", 10 * m),
        sprs!(Theirs::eye(10 * m)),
    );
    let values = Vec::from_iter((0..n).map(|_| value(&mut below)));
    let band = Vec::from_iter((-2..=2_isize).map(|offset| (offset, &values[offset.unsigned_abs()..])));
    table.scipy.give_array("w", &values);
    table.operand_bytes = 5 * values.bytes();
    let expression = "sp.diags_array([w[abs(k):] for k in range(-2, 3)], offsets=range(-2, 3), format='csr')";
    table.race("from_diagonals", || Csr::from_diagonals([n; 2], &band).expect("they are whole"), expression, None);

    let density = a.nnz() as f64 / (m * n) as f64;
    table.operand_bytes = 0;
    table.is_random = true;
    let expression = format!("sp.random_array(a.shape, density={density}, format='csr', rng=1)");
    table.race("random", || Csr::random(shape, density, 1).expect("it fits"), &expression, None);
    table.is_random = false;
}
