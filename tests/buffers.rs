//! Buffers that users bring, and conversions between formats.

use sparse_runtime::Levels;
use sparse_runtime::prelude::*;
use sparse_runtime::support::Overrides;

type Gappy = Tensor<f64, (Dense<0>, Loose<1>)>;
type Buffers<'a> = (&'a [u32], &'a [u32]);

fn from_levels<L: Levels, const N: usize>(
    shape: L::Shape,
    levels: [Buffers<'_>; N],
    values: usize,
) -> Result<Tensor<f64, L>, Error> {
    let levels = levels.map(|(positions, coordinates)| (positions.to_vec(), coordinates.to_vec()));
    Tensor::from_levels(shape, levels, (1..=values).map(|k| k as f64).collect())
}

const NONE: Buffers<'_> = (&[], &[]);

#[track_caller]
fn assert_refused<X: std::fmt::Debug>(result: Result<X, Error>, parts: &[&str]) {
    let error = result.unwrap_err();
    assert!(
        matches!(error, Error::Malformed { .. }) && parts.iter().all(|part| error.to_string().contains(part)),
        "{error}"
    );
}

#[test]
fn each_fault_names_its_array_position_and_rule() {
    let csr = |level, values| -> Result<Csr<f64>, _> { from_levels([2, 3], [NONE, level], values) };
    assert_refused(csr((&[0, 2], &[0, 1]), 2), &["level 1", "`positions` has 2", "must have 3"]);
    assert_refused(csr((&[1, 1, 2], &[0, 1]), 2), &["`positions[0]` is 1", "must be 0"]);
    assert_refused(csr((&[0, 2, 1], &[0]), 1), &["`positions[2]` is 1", "must not decrease"]);
    assert_refused(csr((&[0, 1, 3], &[0, 1]), 2), &["`positions[2]` is 3", "number of coordinates"]);
    assert_refused(csr((&[0, 1, 2], &[0, 3]), 2), &["`coordinates[1]` is 3", "below the 3"]);
    assert_refused(csr((&[0, 2, 2], &[1, 1]), 2), &["`coordinates[1]` is 1", "must increase"]);
    assert_refused(csr((&[0, 1, 2], &[0, 1]), 3), &["`values` has 3", "must have 2"]);
    assert_refused::<Csr<f64>>(
        from_levels([1, 3], [(&[0], &[]), (&[0, 0], &[])], 0),
        &["level 0", "`positions`", "has none"],
    );

    let loose = |level| -> Result<Gappy, _> { from_levels([2, 3], [NONE, level], 3) };
    assert_refused(loose((&[0, 1, 3], &[0, 1, 2])), &["`positions` has 3", "a start and an end"]);
    assert_refused(loose((&[2, 1, 2, 3], &[0, 1, 2])), &["`positions[1]` is 1", "from its start"]);
    assert_refused(loose((&[0, 1, 2, 4], &[0, 1, 2])), &["`positions[3]` is 4", "3 coordinates"]);
    assert_refused(loose((&[1, 3, 0, 2], &[0, 1, 2])), &["`positions[0]` is 1", "overlap"]);

    let coo = |rows, columns| -> Result<Coo<f64>, _> { from_levels([2, 3], [(&[0, 2], rows), (&[], columns)], 2) };
    assert_refused(coo(&[1, 0], &[0, 0]), &["level 0", "`coordinates[1]` is 0", "not decrease"]);
    assert_refused(coo(&[1, 1], &[2, 2]), &["level 1", "`coordinates[1]` is 2", "must increase"]);
    assert_refused(coo(&[1, 1], &[2]), &["level 1", "`coordinates` has 1"]);
    assert_refused::<Bsr<f64, 2, 2>>(
        from_levels([2, 3], [NONE, (&[0, 1], &[2]), NONE, NONE], 4),
        &["is 2", "2 blocks"],
    );

    let view = |positions, coordinates| CsrView::<f64>::new([1, 3], positions, coordinates, &[1., 2.]);
    assert_refused(view(&[1, 3], &[0, 1]), &["`positions[1]` is 3", "at most"]);
    assert_refused(view(&[0, 2], &[1, 0]), &["`coordinates[1]` is 0", "must increase"]);
    assert_refused(view(&[1, 2], &[0, 7]), &["`coordinates[1]` is 7", "3 columns"]);
    assert_refused(view(&[], &[0, 1]), &["`positions` has 0"]);
}

#[test]
fn a_coordinate_with_nothing_beneath_it_is_dropped() {
    let a: Dcsr<f64> = from_levels([3, 3], [(&[0, 2], &[0, 2]), (&[0, 0, 1], &[1])], 1).unwrap();
    assert_eq!((a.coordinates(0), a.get([2, 1])), (&[2][..], Some(1.)));
}

#[test]
fn the_gaps_of_a_loose_level_are_never_read() {
    #[sparse_kernel]
    fn subtract(a: &Tensor<f64, (Dense<0>, Loose<1>)>, b: &Tensor<f64, (Dense<0>, Loose<1>)>) -> Csr<f64> {
        |i, j| a[[i, j]] - b[[i, j]]
    }
    #[sparse_kernel]
    fn weigh(a: &mut Tensor<f64, (Dense<0>, Loose<1>)>, x: &[f64]) {
        |i, j| a[[i, j]] *= x[j]
    }
    #[sparse_kernel]
    fn total(a: &Tensor<f64, (Dense<0>, Loose<1>)>) -> f64 {
        sum(|i, j| a[[i, j]])
    }
    const JUNK: u32 = u32::MAX;
    let mut a: Gappy = from_levels([2, 3], [NONE, (&[1, 3, 5, 6], &[JUNK, 0, 2, JUNK, JUNK, 0, JUNK])], 7).unwrap();
    let b: Gappy = from_levels([2, 3], [NONE, (&[3, 5, 0, 2], &[0, 2, JUNK, 0, 1])], 5).unwrap();
    assert_eq!((a.nnz(), a.to_dense()), (3, array![[2., 0., 3.], [6., 0., 0.]]));
    assert_eq!(a, a.convert());
    for chunk in [None, Some(1)] {
        Overrides { chunk, ..Overrides::default() }.during(|| {
            assert_eq!(subtract(&a, &b).to_dense(), array![[-2., -5., 3.], [5., 0., -2.]]);
            assert_eq!(total(&a), 11.);
        });
    }
    weigh(&mut a, &[10., 0., 100.]);
    assert_eq!(a.values(), [1., 20., 300., 4., 5., 60., 7.]);
}

#[test]
fn a_view_reads_only_what_its_positions_span() {
    #[sparse_kernel]
    fn product(a: CsrView<f64>, b: CsrView<'_, f64, u32>, x: &[f64]) -> Csr<f64> {
        |i, j| sum(|k| a[[i, k]] * b[[k, j]]) + a[[i, j]] * b[[i, j]] * x[j]
    }
    let a = Csr::<f64>::from_dense(&Array2::from_shape_fn((20, 20), |(i, j)| ((i * j + i) % 5) as f64));
    let positions = Vec::from_iter(a.positions(1).iter().map(|position| position + 9));
    let coordinates = [&[u32::MAX; 9], a.coordinates(1), &[u32::MAX; 9]].concat();
    let values = [&[f64::NAN; 9], a.values(), &[0.; 9]].concat();
    let view = CsrView::new([20, 20], &positions, &coordinates, &values).unwrap();
    let dense = a.to_dense();
    assert_eq!((view.to_tensor(), view.get([1, 0]), view.get([20, 0])), (a, Some(1.), None));
    assert_eq!(product(view, view, &[1.; 20]).to_dense(), dense.dot(&dense) + &dense * &dense);
}

#[test]
fn blocks_may_overhang_the_shape() {
    #[sparse_kernel]
    fn shifted(a: &Bsr<i32, 2, 3>) -> Bsr<i32, 2, 3> {
        |i, j| a.get([i, j]).map(|x| x + 1)
    }
    #[sparse_kernel]
    fn least(a: &Bsr<i32, 2, 3>) -> Vec<i32> {
        |i| min(|j| a.get([i, j])).unwrap_or(-1)
    }
    let a = shifted(&Bsr::from_entries([3, 5], [([2, 4], 7)]).unwrap());
    assert_eq!(Vec::from_iter(&a), [([2, 3], 1), ([2, 4], 8)]);
    assert_eq!((a.nnz(), a.values(), a.get([2, 5])), (2, &[1, 8, 0, 0, 0, 0][..], None));
    assert_eq!(least(&a), [-1, -1, 1]);
}

#[test]
fn every_conversion_keeps_every_entry() {
    let mut state = 1_usize;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
        (state >> 16) % bound
    };
    for (shape, count) in [([0, 3], 0), ([1, 1], 3), ([7, 300], 900), ([300, 7], 900), ([90, 70], 40)] {
        let entries = Vec::from_iter((0..count).map(|_| (shape.map(&mut below), below(9) as i16 - 4)));
        let mut dense = Array2::zeros(shape);
        entries.iter().for_each(|&(at, x)| dense[at] += x);
        macro_rules! each_to_each {
            (@@ $from:ty, [$($to:ty),*]) => {
                let from = <$from>::from_entries(shape, entries.clone()).unwrap();
                $(
                    let to: $to = from.convert();
                    assert_eq!(to.to_dense(), dense);
                    assert!(from.iter().all(|(at, x)| to.get(at) == Some(x)) && to.iter().count() == to.nnz());
                )*
            };
            (@ $all:tt $($from:ty),*) => { $(each_to_each!(@@ $from, $all);)* };
            ($($from:ty),*) => { each_to_each!(@ [$($from),*] $($from),*) };
        }
        each_to_each!(Csr<i16>, Csc<i16, u16>, Dcsc<i16, u64>, Coo<i16>, Bsr<i16, 4, 3>, Tensor<i16, (Loose<1>, Loose<0>)>);
    }
}

#[test]
fn parts_go_in_and_come_out_in_the_same_buffers() {
    let positions = vec![0_u32, 1, 2];
    let coordinates = vec![2, 0];
    let values = vec![5., 7.];
    let addresses = (positions.as_ptr(), coordinates.as_ptr(), values.as_ptr());
    let (_, positions, coordinates, values) =
        Csr::from_parts([2, 3], positions, coordinates, values).unwrap().into_parts();
    assert_eq!((positions.as_ptr(), coordinates.as_ptr(), values.as_ptr()), addresses);
    let unsorted = Csc::<i32>::from_parts([3, 1], vec![0, 3], vec![2, 0, 2], vec![1, 2, 4]).unwrap();
    assert_eq!(Vec::from_iter(&unsorted), [([0, 0], 2), ([2, 0], 5)]);
}

#[test]
fn a_tensor_of_rank_six() {
    #[allow(clippy::type_complexity)]
    #[sparse_kernel]
    fn reversed(
        a: &Tensor<i32, (Compressed<0>, Dense<1>, NonUnique<2>, Singleton<3>, Loose<4>, Compressed<5>, Block<5, 2>)>,
    ) -> Tensor<i32, (NonUnique<0>, Singleton<1>, Singleton<2>, Singleton<3>, Singleton<4>, Singleton<5>)> {
        |i, j, k, l, m, n| a.get([n, m, l, k, j, i]).filter(|&x| x != 0)
    }
    let a = Tensor::from_entries([2, 3, 4, 5, 6, 7], [([1, 2, 3, 4, 5, 6], 8), ([1, 2, 3, 0, 0, 1], 9)]).unwrap();
    assert_eq!(Vec::from_iter(&reversed(&a)), [([1, 0, 0, 3, 2, 1], 9), ([6, 5, 4, 3, 2, 1], 8)]);
}
