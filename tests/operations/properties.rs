//! Each operation against `ndarray`. Values are small whole numbers, so results are exact.

use crate::numbers::numbers;
use sparse_runtime::ndarray::{self, Array, Axis, Dimension, IntoDimension, RemoveAxis, Slice};
use sparse_runtime::prelude::*;
use sparse_runtime::{Levels, Sparse};

const SEEDS: u64 = 60;

struct Draw<F>(F);

fn draws() -> impl Iterator<Item = Draw<impl FnMut(usize) -> usize>> {
    (0..SEEDS).map(|seed| Draw(numbers(seed)))
}

impl<F: FnMut(usize) -> usize> Draw<F> {
    fn below(&mut self, bound: usize) -> usize {
        self.0(bound)
    }

    /// Some sizes are zero, and some fill several vectors.
    fn size(&mut self, rank: usize) -> usize {
        let bound = if rank < 3 && self.below(4) == 0 { 40 } else { 7 };
        self.below(bound)
    }

    fn shape<L: Levels>(&mut self) -> L::Shape {
        let mut shape = L::Shape::default();
        let rank = shape.as_ref().len();
        shape.as_mut().fill_with(|| self.size(rank));
        shape
    }

    fn array<D: Dimension>(&mut self, shape: impl IntoDimension<Dim = D>) -> Array<f64, D> {
        let odds = [1, 2, 5, 30][self.below(4)];
        Array::from_shape_simple_fn(shape.into_dimension(), || {
            if self.below(odds) == 0 { self.below(9) as f64 - 4.0 } else { 0.0 }
        })
    }

    fn tensor<L: Levels, I: IndexType>(&mut self, shape: L::Shape) -> (Tensor<f64, L, I>, Array<f64, L::Dim>) {
        let mut dim = L::Dim::zeros(shape.as_ref().len());
        dim.slice_mut().copy_from_slice(shape.as_ref());
        let array = self.array(dim);
        (Tensor::from_dense(&array), array)
    }
}

/// Its arrays have to be those that its entries would be given, too.
#[track_caller]
fn same<L: Levels, I: IndexType>(found: Tensor<f64, L, I>, expected: Array<f64, L::Dim>) {
    assert_eq!(found.to_dense(), expected);
    assert_eq!(found, Tensor::from_entries(found.shape(), &found).unwrap());
    assert_eq!(found.nnz(), found.iter().count());
}

fn arithmetic<L: Levels, I: IndexType, M: Levels<Shape = L::Shape, Dim = L::Dim>, J: IndexType>() {
    for mut draw in draws() {
        let shape = draw.shape::<L>();
        let (a, x) = draw.tensor::<L, I>(shape);
        let (b, y) = draw.tensor::<M, J>(shape);
        same(&a + &b, &x + &y);
        same(&a - &b, &x - &y);
        same(&a * &b, &x * &y);
    }
}

fn any_rank<L: Levels<Shape = [usize; N], Dim: RemoveAxis>, I: IndexType, const N: usize>() {
    for mut draw in draws() {
        let shape = draw.shape::<L>();
        let (a, x) = draw.tensor::<L, I>(shape);
        same(-&a, -&x);
        same(&a * 3.0, &x * 3.0);
        same(&a / 4.0, &x / 4.0);
        assert_eq!(a.sum(), x.sum());
        let mut calls = 0;
        let squares = a.map(|value| {
            calls += 1;
            value * value
        });
        assert_eq!(calls, a.nnz());
        same(squares, &x * &x);

        let ranges = shape.map(|size| {
            let start = draw.below(size + 1);
            start..start + draw.below(size - start + 1)
        });
        let sliced = x.slice_each_axis(|it| Slice::from(ranges[it.axis.index()].clone())).to_owned();
        same(a.slice(ranges).unwrap(), sliced);

        let axis = draw.below(N);
        let mut indices = Vec::from_iter((0..draw.below(2 * shape[axis] + 1)).map(|_| draw.below(shape[axis])));
        same(a.select(axis, &indices).unwrap(), x.select(Axis(axis), &indices));
        indices.sort_unstable();
        same(a.select(axis, &indices).unwrap(), x.select(Axis(axis), &indices));
        indices.dedup();
        same(a.select(axis, &indices).unwrap(), x.select(Axis(axis), &indices));

        let mut other = shape;
        other[axis] = draw.size(N);
        let (b, y) = draw.tensor::<L, I>(other);
        let joined = ndarray::concatenate(Axis(axis), &[x.view(), y.view(), x.view()]).unwrap();
        same(Tensor::concatenate(axis, &[&a, &b, &a]).unwrap(), joined);

        let turned = [shape[N - 1], shape[..N - 1].iter().product()];
        let reshaped: Csc<f64> = a.reshape(turned).unwrap();
        same(reshaped.reshape::<L, I>(shape).unwrap(), x.clone());
        same(reshaped, x.to_shape(turned).unwrap().to_owned());
        edits(&mut draw, a, x);
    }
}

fn edits<L: Levels<Shape = [usize; N]>, I: IndexType, const N: usize>(
    draw: &mut Draw<impl FnMut(usize) -> usize>,
    mut a: Tensor<f64, L, I>,
    x: Array<f64, L::Dim>,
) {
    let shared = a.clone();
    let mut edited = x.clone().into_dyn();
    for _ in 0..x.len().min(12) {
        let at = a.shape().map(|size| draw.below(size));
        let old = a.get(at);
        edited[&at[..]] = match draw.below(3) {
            0 => {
                assert_eq!(a.insert(at, 9.0).unwrap(), old);
                9.0
            }
            1 => {
                assert_eq!(a.remove(at), old);
                0.0
            }
            _ => a.get_mut(at).map_or(0.0, |value| {
                *value += 1.0;
                *value
            }),
        };
    }
    same(a.clone(), edited.clone().into_dimensionality().unwrap());
    a.retain(|at, value| at[0] % 3 != 1 && value > 0.0);
    edited.indexed_iter_mut().filter(|(at, value)| at[0] % 3 == 1 || **value < 0.0).for_each(|(_, value)| *value = 0.0);
    same(a, edited.into_dimensionality().unwrap());
    same(shared, x);
}

trait Matrix: Levels<Shape = [usize; 2], Dim = ndarray::Ix2> {}
impl<L: Levels<Shape = [usize; 2], Dim = ndarray::Ix2>> Matrix for L {}

fn masked(x: &Array2<f64>, keep: impl Fn(isize) -> bool) -> Array2<f64> {
    Array2::from_shape_fn(x.dim(), |(i, j)| if keep(j as isize - i as isize) { x[[i, j]] } else { 0.0 })
}

/// `ndarray`'s own panics if `y` is empty.
fn kron(x: &Array2<f64>, y: &Array2<f64>) -> Array2<f64> {
    if y.is_empty() {
        Array2::zeros([x.nrows() * y.nrows(), x.ncols() * y.ncols()])
    } else {
        ndarray::linalg::kron(x, y)
    }
}

/// `$a` is a tensor or a view with the values `$x`.
macro_rules! check_matrix {
    ($draw:ident, $a:ident, $x:ident) => {
        let [m, n] = $a.shape();
        let width = $draw.size(2);
        let [right, left] = [[n, width], [width, m]].map(|shape| $draw.array(shape));
        assert_eq!($a.dot(&right), $x.dot(&right));
        assert_eq!(left.dot(&$a), left.dot(&$x));
        let strided = $draw.array([3, n]);
        assert_eq!($a.dot(&strided.t()), $x.dot(&strided.t()));
        let column = $draw.array([n, 2]).column(1).to_owned();
        let row = $draw.array([m, 2]);
        assert_eq!($a.dot(&column.to_vec()), $x.dot(&column).to_vec());
        assert_eq!(row.column(1).dot(&$a), row.column(1).dot(&$x));
        same($a.dot(&SparseVec::<f64>::from_dense(&column)), $x.dot(&column));
        same(SparseVec::<f64>::from_dense(&row.column(0)).dot(&$a), row.column(0).dot(&$x));

        assert_eq!([0, 1].map(|axis| $a.sum_axis(axis)), [0, 1].map(|axis| $x.sum_axis(Axis(axis)).to_vec()));
        assert_eq!(($a.diagonal(), $a.sum()), ($x.diag().to_vec(), $x.sum()));
        let offset = $draw.below(m + n + 3) as isize - m as isize - 1;
        same($a.triu(offset), masked(&$x, |it| it >= offset));
        same($a.tril(offset), masked(&$x, |it| it <= offset));
    };
}

fn matrices<L: Matrix, I: IndexType>() {
    any_rank::<L, I, 2>();
    for mut draw in draws() {
        let shape @ [m, n] = draw.shape::<L>();
        let (a, x) = draw.tensor::<L, I>(shape);
        check_matrix!(draw, a, x);

        let other = draw.shape::<L>();
        let (b, y) = draw.tensor::<L, I>(other);
        let mut both = Array2::zeros([m + other[0], n + other[1]]);
        both.slice_mut(ndarray::s![..m, ..n]).assign(&x);
        both.slice_mut(ndarray::s![m.., n..]).assign(&y);
        same(Tensor::block_diagonal(&[&a, &b]).unwrap(), both);
        same(Tensor::<f64, L, I>::zeros(shape), Array2::zeros(shape));
        same(Tensor::<f64, L, I>::eye(m), Array2::eye(m));
        let along = |offset: isize| {
            Vec::from_iter(
                x.indexed_iter().filter(|((i, j), _)| *j as isize - *i as isize == offset).map(|(_, &value)| value),
            )
        };
        let diagonals = [2, -1, 0, -5].map(|offset| (offset, along(offset)));
        let borrowed = diagonals.each_ref().map(|(offset, values)| (*offset, &values[..]));
        same(
            Tensor::<f64, L, I>::from_diagonals(shape, &borrowed).unwrap(),
            masked(&x, |it| [2, -1, 0, -5].contains(&it)),
        );

        let mut square = draw.array([m, m]);
        square.diag_mut().fill(2.0);
        let solution = draw.array(m);
        let a = Tensor::<f64, L, I>::from_dense(&square);
        let [lower, upper] =
            [masked(&square, |it| it <= 0), masked(&square, |it| it >= 0)].map(|it| it.dot(&solution).to_vec());
        assert_eq!(
            [a.solve_lower(&lower).unwrap(), a.solve_upper(&upper).unwrap()],
            [solution.to_vec(), solution.to_vec()]
        );
    }
}

fn pairs<L: Matrix, I: IndexType, M: Matrix, J: IndexType>() {
    arithmetic::<L, I, M, J>();
    for mut draw in draws() {
        let [m, k, n] = [(); 3].map(|()| draw.size(2));
        let (a, x) = draw.tensor::<L, I>([m, k]);
        let (b, y) = draw.tensor::<M, J>([k, n]);
        same(a.dot(&b), x.dot(&y));
        let (c, z) = draw.tensor::<M, J>([n % 5, m % 4]);
        same(a.kron(&c).unwrap(), kron(&x, &z));
    }
}

type Of<S> = <S as Sparse>::Levels;

/// Each format by itself, and on either side of some that are unlike it.
macro_rules! formats {
    ($($name:ident: $levels:ty,)*) => {$(
        #[test]
        fn $name() {
            matrices::<$levels, u32>();
            pairs::<$levels, u32, $levels, u32>();
            pairs::<$levels, u32, Of<Csc<f64>>, u32>();
            pairs::<$levels, u32, Of<Coo<f64>>, u32>();
            pairs::<Of<Csr<f64>>, u32, $levels, u32>();
        }
    )*};
}

formats! {
    csr: Of<Csr<f64>>,
    csc: Of<Csc<f64>>,
    dcsr: Of<Dcsr<f64>>,
    dcsc: Of<Dcsc<f64>>,
    coo: Of<Coo<f64>>,
    coo_by_columns: (NonUnique<1>, Singleton<0>),
    bsr: Of<Bsr<f64, 2, 3>>,
    loose: (Dense<0>, Loose<1>),
    loose_lines: (Loose<1>, Compressed<0>),
    dense_rows: (Compressed<0>, Dense<1>),
    dense: (Dense<1>, Dense<0>),
}

#[test]
fn other_index_types() {
    matrices::<Of<Csc<f64>>, u16>();
    pairs::<Of<Csr<f64>>, u16, Of<Dcsc<f64>>, u64>();
}

#[test]
fn vectors() {
    fn check<L: Levels<Shape = [usize; 1], Dim = ndarray::Ix1>>() {
        any_rank::<L, u32, 1>();
        arithmetic::<L, u32, (Compressed<0>,), u32>();
        arithmetic::<(Compressed<0>,), u32, L, u32>();
        for mut draw in draws() {
            let shape = draw.shape::<L>();
            let (a, x) = draw.tensor::<(Compressed<0>,), u32>(shape);
            let (b, y) = draw.tensor::<L, u32>(shape);
            assert_eq!([a.dot(&b), a.dot(&y), a.dot(&y.to_vec())], [x.dot(&y); 3]);
            let right = draw.array([shape[0], 3]);
            assert_eq!(a.dot(&right), x.dot(&right));
        }
    }
    check::<(Compressed<0>,)>();
    check::<(Dense<0>,)>();
    check::<(Loose<0>,)>();
    check::<(Compressed<0>, Block<0, 4>)>();
}

#[test]
fn rank_three() {
    type Mixed = (Dense<2>, Compressed<0>, Compressed<1>, Block<1, 2>);
    any_rank::<Of<Csf3<f64>>, u32, 3>();
    any_rank::<Of<Coo3<f64>>, u32, 3>();
    any_rank::<Mixed, u32, 3>();
    arithmetic::<Of<Csf3<f64>>, u32, Mixed, u16>();
    arithmetic::<Mixed, u32, Of<Coo3<f64>>, u32>();
}

#[test]
fn views_whose_positions_start_late() {
    macro_rules! check_view {
        ($draw:ident, $a:ident, $x:ident) => {
            check_matrix!($draw, $a, $x);
            let owned = $a.to_tensor();
            let [m, n] = $a.shape();
            same($a + &owned - $a * $a * 2.0, &$x + &$x - &$x * &$x * 2.0);
            same(-$a / 2.0, $a.map(|value| value * -0.5).to_dense());
            same($a.dot(&$a.transpose()), $x.dot(&$x.t()));
            same(owned.dot(&$a.transpose()), $x.dot(&$x.t()));
            same($a.slice([m / 3..m, 0..n / 2]).unwrap(), $x.slice(ndarray::s![m / 3.., ..n / 2]).to_owned());
            for (axis, size) in [m, n].into_iter().enumerate() {
                let indices = Vec::from_iter((0..size).rev().step_by(2));
                same($a.select(axis, &indices).unwrap(), $x.select(Axis(axis), &indices));
            }
            let corner = owned.slice([0..m.min(2), 0..n.min(3)]).unwrap();
            same($a.kron(&corner).unwrap(), kron(&$x, &corner.to_dense()));
            same(corner.kron($a).unwrap(), kron(&corner.to_dense(), &$x));
            same($a.reshape::<Of<Csr<f64>>, u32>([n, m]).unwrap(), $x.to_shape([n, m]).unwrap().to_owned());
        };
    }
    for mut draw in draws() {
        let [m, n] = draw.shape::<Of<Csr<f64>>>();
        let (whole, x) = draw.tensor::<Of<Csr<f64>>, u32>([m + 2, n]);
        let rows = CsrView::new([m, n], &whole.positions(1)[2..], whole.coordinates(1), whole.values()).unwrap();
        let x = x.slice(ndarray::s![2.., ..]).to_owned();
        check_view!(draw, rows, x);
        let columns = rows.transpose();
        let y = x.t().to_owned();
        check_view!(draw, columns, y);
        assert!((0..m).all(|i| rows.row(i) == whole.row(i + 2) && columns.column(i) == rows.row(i)));
    }
}
