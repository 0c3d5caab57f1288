//! A failure on one rank reaches all, and none waits for ever.

use crate::building::written;
use crate::kernels::less;
use crate::{both, folder, launch, vector};
use mpi::topology::{Color, Communicator};
use sparse_runtime::mpi::{Distributed, Plan, Ranks, Split, map_local, reduce_local, with_local};
use sparse_runtime::{io, prelude::*};

/// Also checks that the ranks are in step again afterwards.
macro_rules! assert_fails {
    ($ranks:expr, $outcome:expr, $variant:pat, $words:expr) => {{
        let error = $outcome.map(drop).unwrap_err();
        assert!(matches!(error, $variant) && error.to_string().contains(&*$words), "{error:?}");
        $ranks.check().unwrap();
    }};
}

pub fn check_all(ranks: &Ranks) {
    bad_entries(ranks);
    bad_files(ranks);
    local_steps_that_fail(ranks);
    operands_that_do_not_fit(ranks);
    a_plans_column_numbers_do_not_pass_for_true_ones(ranks);
    if ranks.count() > 1 {
        ranks_that_disagree(ranks);
    }
}

fn is_last(ranks: &Ranks) -> bool {
    ranks.rank() + 1 == ranks.count()
}

fn bad_entries(ranks: &Ranks) {
    let build = |entries: &mut dyn Iterator<Item = _>| Distributed::<Csr<f64>>::from_entries(ranks, [4, 4], entries);
    let words = format!("[1, 4] lies outside the shape [4, 4] (on rank {})", ranks.count() - 1);
    assert_fails!(
        ranks,
        build(&mut is_last(ranks).then_some(([1, 4], 1.0)).into_iter()),
        Error::OutOfBounds { .. },
        words
    );
    let mut panicking = std::iter::from_fn(|| if is_last(ranks) { panic!("no more") } else { None });
    assert_fails!(ranks, build(&mut panicking), Error::Rank { .. }, "panicked: no more");
}

fn text_file(ranks: &Ranks, name: &str, text: &str) -> std::path::PathBuf {
    written(ranks, name, |path| std::fs::write(path, format!("%%MatrixMarket matrix {text}")).unwrap())
}

fn bad_files(ranks: &Ranks) {
    let good = text_file(ranks, "good.mtx", "coordinate integer general\n3 3 1\n1 1 1\n");
    let read_on_last = |path| Distributed::<Csr<i8>>::read(ranks, if is_last(ranks) { path } else { good.clone() });
    let broken = text_file(ranks, "broken.mtx", "coordinate integer general\n3 3 1\n1 x 1\n");
    assert_fails!(ranks, read_on_last(broken), Error::Parse { line: 3, .. }, "broken.mtx, line 3: the column index");
    let missing = read_on_last(folder().join("missing.mtx")).unwrap_err();
    assert!(matches!(missing, Error::Io { source, .. } if source.kind() == std::io::ErrorKind::NotFound));
    let dense = text_file(ranks, "dense.mtx", "array integer general\n1 1\n1\n");
    assert_fails!(ranks, read_on_last(dense), Error::Unsupported { .. }, "cannot be read in parts");
    let zipped = written(ranks, "a.npz", |path| io::write(path, &Csr::<i8>::from_dense(&array![[1]])).unwrap());
    assert_fails!(ranks, read_on_last(zipped), Error::Unsupported { .. }, "save it as `.mtx.gz`");
    if ranks.count() > 1 {
        let stale = text_file(ranks, "stale.mtx", "coordinate integer general\n3 3 1\n1 1 2\n");
        assert_fails!(ranks, read_on_last(stale), Error::Shape { .. }, "checksum");
    }

    // Only the owner of the last row can find these, and it names them as the file does.
    let read = |name, text| Distributed::<Csr<i8>>::read(ranks, text_file(ranks, name, text));
    let overflowing = read("sum.mtx", "coordinate integer general\n3 3 4\n1 1 1\n2 2 1\n3 1 100\n3 1 100\n");
    assert_fails!(ranks, overflowing, Error::TooLarge { .. }, "sum.mtx: the duplicates at [3, 1] overflow");
    let given = Distributed::<Csr<u8>>::from_entries(ranks, [3, 3], [([0, 0], 1), ([2, 1], 200), ([2, 1], 100)]);
    assert_fails!(ranks, given, Error::TooLarge { .. }, "the duplicates at [2, 1] overflow `u8`");
    let doubled = read("both.mtx", "coordinate integer symmetric\n3 3 4\n1 1 1\n1 1 1\n3 2 1\n2 3 1\n");
    assert_fails!(ranks, doubled, Error::Parse { .. }, "the entry at [2, 3] would count twice");
}

#[sparse_kernel]
fn quotients(x: &[i32], divisor: i32) -> Result<Vec<i32>, Error> {
    |i| x[i] / divisor
}

fn local_steps_that_fail(ranks: &Ranks) {
    let a = both(ranks, [30, 30], 100, 7).1;
    let last = ranks.count() - 1;
    let widths = |rows: std::ops::Range<usize>| Csr::from_entries([rows.len(), 30 + usize::from(is_last(ranks))], []);
    let below = map_local((&a, &Distributed::from_local(a.split(), widths)), |_, (a, b)| less(a, b)).unwrap();
    // Whichever joint call comes next reports it. What failed stays unusable, and so does what is made from it.
    assert_fails!(ranks, a.gather(), Error::Shape { .. }, format!("(on rank {last})"));
    assert_fails!(ranks, map_local(&below, |_, below| Ok(below.clone())).unwrap().gather(), Error::Shape { .. }, "31");

    let mut x = vector(&Split::even(ranks, 9).unwrap(), &[6; 9]);
    let divided = map_local(&x, |_, x| quotients(x, (!is_last(ranks)).into())).unwrap();
    assert_fails!(
        ranks,
        reduce_local(&divided, |_, x| Ok(x[0]), i32::max),
        Error::DivisionByZero { .. },
        "`quotients`"
    );
    with_local(&x, |_, _| assert!(!is_last(ranks), "a step's own")).unwrap();
    assert_fails!(ranks, ranks.check(), Error::Rank { .. }, format!("rank {last} panicked: a step's own"));
    with_local(&x, |_, _| Csr::<f64>::from_entries([1, 1], [([usize::from(is_last(ranks)), 0], 1.0)]).map(drop))
        .unwrap();
    assert_fails!(ranks, ranks.check(), Error::OutOfBounds { .. }, format!("rank {last}"));
    drop(map_local(&x, |_, x| Ok(x[usize::from(is_last(ranks))..].to_vec())).unwrap());
    assert_fails!(ranks, ranks.check(), Error::Shape { .. }, "must have one for each of the rows");
    with_local(&mut x, |_, x| x.extend(is_last(ranks).then_some(1))).unwrap();
    assert_fails!(ranks, x.gather(), Error::Shape { .. }, "must have one for each of the rows");
}

fn operands_that_do_not_fit(ranks: &Ranks) {
    let a = both(ranks, [30, 30], 100, 7).1;
    let [x, short] = [30, 29].map(|rows| vector(&Split::even(ranks, rows).unwrap(), &[1.0; 30]));
    assert_fails!(ranks, with_local((&a, &short), |_, _| ()), Error::Shape { .. }, "30 rows, but another 29");
    assert_fails!(ranks, a.moved_to(short.split()), Error::Shape { .. }, "30 rows, but another 29");
    assert_fails!(
        ranks,
        Plan::new(a.clone(), short.split()),
        Error::Shape { .. },
        "30 columns, but their split has 29"
    );
    if ranks.count() > 1 {
        assert_fails!(ranks, with_local((&a, &a, &x), |_, _| ()), Error::Shape { .. }, "`moved_to`");
        assert_fails!(ranks, Plan::new(a.clone(), a.split()).unwrap().exchange(&x), Error::Shape { .. }, "`moved_to`");
    }
}

fn a_plans_column_numbers_do_not_pass_for_true_ones(ranks: &Ranks) {
    #[sparse_kernel]
    fn weighted(a: &Csr<f64>, b: &Csr<f64>, x: &[f64]) -> Result<Vec<f64>, Error> {
        |i| sum(|j| a[[i, j]] * b[[i, j]] * x[j])
    }
    // The last rank leaves out just the first column, so it has as many as the matrix if one empty one is added.
    let entries = (0..36).map(|k| ([k / 6, k % 6], 1.0)).filter(|(at, _)| at[1] > 0 && ranks.rank() == 0);
    let a = Distributed::<Csr<f64>>::from_entries(ranks, [6, 6], entries).unwrap();
    let x = vector(a.split(), &[1.0; 6]);
    let plans = [a.clone(), a.clone()].map(|a| Plan::new(a, x.split()).unwrap());
    let [first, second] = plans.each_ref().map(|plan| plan.exchange(&x).unwrap());
    assert_fails!(ranks, map_local(&first, |_, (a, _)| Ok(a.clone())), Error::Unsupported { .. }, "columns anew");
    assert_fails!(ranks, with_local((&first, &x, &second), |_, _| ()), Error::Shape { .. }, "two plans");
    with_local((&first, &plans[0].exchange(&x).unwrap()), |_, _| ()).unwrap();
    let mixed = map_local((&first, &a), |_, ((a, x), b)| weighted(a, b, x)).unwrap().gather();
    match ranks.count() {
        1 => assert_eq!(mixed.unwrap(), Some(vec![5.0; 6])),
        _ => assert!(matches!(mixed, Err(Error::Shape { .. }))),
    }
}

fn ranks_that_disagree(ranks: &Ranks) {
    let a = both(ranks, [30, 30], 100, 7).1;
    let if_last = usize::from(is_last(ranks));
    let shapes = Distributed::<Csr<f64>>::from_entries(ranks, [4, 4 + if_last], []);
    assert_fails!(ranks, shapes, Error::Shape { .. }, "`from_entries([4, 4])` where this has `from_entries([4, 5])`");
    let calls = if is_last(ranks) { a.shape().map(drop) } else { a.gather().map(drop) };
    assert_fails!(ranks, calls, Error::Shape { .. }, "the same calls");
    let types = match is_last(ranks) {
        true => reduce_local(&a, |_, _| Ok(7_u8), u8::max).map(drop),
        false => reduce_local(&a, |_, _| Ok(true), bool::max).map(drop),
    };
    assert_fails!(ranks, types, Error::Shape { .. }, "to bool");
    let fills = map_local(&a, |_, a| Ok(Filled::new(a.clone(), if_last as f64))).unwrap();
    assert_fails!(ranks, fills.gather(), Error::Shape { .. }, "fill 1.0");

    let plans = [a.clone(), a.clone()].map(|a| Plan::new(a.clone(), a.split()).unwrap());
    assert_fails!(
        ranks,
        plans[if_last].exchange(&vector(a.split(), &[1.0; 30])),
        Error::Shape { .. },
        "the same calls"
    );
    let widths = Distributed::from_local(a.split(), |rows| Ok(Array2::<f64>::zeros([rows.len(), 2 + if_last])));
    assert_fails!(ranks, plans[0].exchange(&widths), Error::Shape { .. }, "rows of [3]");
}

fn in_a_program_that_starts_mpi() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let start = || Ranks::within(&universe.world()).unwrap();

    let half =
        world.split_by_color(Color::with_value(world.rank() % 2)).map(|group| Ranks::within(&group).unwrap()).unwrap();
    let x = vector(&Split::even(&half, 5).unwrap(), &[1; 5]);
    assert_eq!(reduce_local(&x, |_, _| Ok(world.rank()), |x, y| x + y).unwrap(), [2, 1, 2][world.rank() as usize]);
    drop(half);
    assert!(matches!(Ranks::within(&world), Err(Error::Unsupported { .. })));
    drop(x);

    // Rank 1 returns early, as after an error of its own.
    let ranks = start();
    for _ in (0..2).filter(|_| ranks.rank() != 1) {
        assert_eq!(Split::even(&ranks, 1).unwrap_err().to_string(), "rank 1 has stopped");
    }
    drop(ranks);

    let unreported = vector(&Split::even(&start(), 3).unwrap(), &[6; 3]);
    drop(map_local(&unreported, |first_row, x| quotients(x, first_row as i32 - 2)));
    drop(unreported);

    let x = vector(&Split::even(&start(), 3).unwrap(), &[6; 3]);
    drop(universe);
    assert!(matches!(x.gather(), Err(Error::Unsupported { .. })));
}

#[test]
fn ranks_that_leave() {
    let Some(errors) = launch(3, "failures::ranks_that_leave", in_a_program_that_starts_mpi) else { return };
    assert_eq!(errors.matches("end with `Ranks::check`: `quotients` divides an integer by zero").count(), 1);
}
