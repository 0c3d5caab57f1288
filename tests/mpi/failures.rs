//! A failure on one rank reaches all, and none waits for ever.

use crate::building::written;
use crate::sending::spmv;
use crate::{assert_whole, both, folder, launch, total, vector};
use mpi::topology::{Color, Communicator};
use sparse_runtime::mpi::{Distributed, Ranks, Split};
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
    faults_in_any_part_are_those_of_one_process(ranks);
    blocks_that_fail(ranks);
    kernels_that_fail(ranks);
    operands_that_do_not_fit(ranks);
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
    let broken = text_file(ranks, "broken.mtx", "coordinate integer general\n3 x 1\n1 1 1\n");
    assert_fails!(ranks, read_on_last(broken), Error::Parse { line: 2, .. }, "broken.mtx, line 2");
    let missing = read_on_last(folder().join("missing.mtx")).unwrap_err();
    assert!(matches!(missing, Error::Io { source, .. } if source.kind() == std::io::ErrorKind::NotFound));
    let dense = text_file(ranks, "dense.mtx", "array integer general\n1 1\n1\n");
    assert_fails!(ranks, read_on_last(dense), Error::Unsupported { .. }, "cannot be read in parts");
    let zipped = written(ranks, "a.npz", |path| io::write(path, &Csr::<i8>::from_dense(&array![[1]])).unwrap());
    assert_fails!(ranks, read_on_last(zipped), Error::Unsupported { .. }, "save it as `.mtx`");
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

fn faults_in_any_part_are_those_of_one_process(ranks: &Ranks) {
    let lines = |bad: usize| String::from_iter((0..9).map(|line| if line == bad { "1 x 1\n" } else { "1 1 1\n" }));
    let bodies = (0..9)
        .map(|bad| format!("3 3 9\n{}", lines(bad)))
        .chain([4, 10].map(|count| format!("3 3 {count}\n{}", lines(9))));
    for body in bodies {
        let path = text_file(ranks, "fault.mtx", &format!("coordinate integer general\n{body}"));
        let expected = io::read::<Csr<i32>>(&path).unwrap_err().to_string();
        assert_fails!(ranks, Distributed::<Csr<i32>>::read(ranks, &path), Error::Parse { .. }, expected);
    }
    let a = both(ranks, [30, 30], 100, 7).1;
    assert_fails!(ranks, a.write(folder().join("missing/a.mtx")), Error::Io { .. }, "missing/a.mtx");
    assert_fails!(ranks, a.write(folder().join("a.npy")), Error::Unsupported { .. }, "for dense arrays");
}

fn blocks_that_fail(ranks: &Ranks) {
    let a = both(ranks, [30, 30], 100, 7).1;
    let last = ranks.count() - 1;
    let short = Distributed::from_local(a.split(), |rows| Ok(vec![1.0; rows.len() - usize::from(is_last(ranks))]));
    // Whichever joint call comes next reports it, and what failed stays unusable.
    assert_fails!(ranks, a.gather(), Error::Shape { .. }, format!("(on rank {last})"));
    assert_fails!(ranks, spmv(&a, &short), Error::Shape { .. }, "must have one for each of the rows");
    drop(Distributed::<Vec<f64>>::from_local(a.split(), |rows| {
        assert!(!is_last(ranks), "its own");
        Ok(vec![1.0; rows.len()])
    }));
    assert_fails!(ranks, ranks.check(), Error::Rank { .. }, format!("rank {last} panicked: its own"));
}

fn kernels_that_fail(ranks: &Ranks) {
    #[sparse_kernel]
    fn divide(y: &mut Distributed<Vec<i32>>, x: &Distributed<Vec<i32>>) -> Result<i32, Error> {
        let inverses: Vec<i32> = |i| 6 / x[i];
        |i| y[i] += inverses[i];
        sum(|i| y[i])
    }
    #[sparse_kernel]
    fn picky(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>, check: fn(usize) -> f64) -> Result<f64, Error> {
        sum(|i| check(i) * sum(|j| a[[i, j]] * x[j]))
    }
    #[sparse_kernel]
    fn above(a: &Distributed<Csr<f64>>, x: &Distributed<Vec<f64>>) -> Result<Distributed<Csr<bool>>, Error> {
        |i, j| a[[i, j]] > x[i]
    }
    #[sparse_kernel]
    fn histogram(y: &mut Distributed<Vec<i32>>, x: &Distributed<Vec<i32>>) -> Result<(), Error> {
        |i| y[x[i]] += 1
    }
    let split = Split::even(ranks, 6).unwrap();
    let mut y = vector(&split, &[1; 6]);
    let x = vector(&split, &[1, 2, 3, 1, 0, 6]);
    assert_fails!(ranks, divide(&mut y, &x), Error::DivisionByZero { .. }, "`divide`");
    assert_fails!(ranks, histogram(&mut y, &x), Error::OutOfBounds { .. }, "6 lies outside 6 (dimension 0 of `y`");
    assert_whole(ranks, &y, vec![1; 6]);

    let a = Distributed::from_entries(ranks, [6, 6], (0..6).flat_map(|i| [([i, i], 1.0), ([i, (i + 1) % 6], 1.0)]))
        .unwrap();
    let x = vector(&split, &[0.0, 0.0, 0.0, 0.0, 0.0, -1.0]);
    // Rows are on their way while the first of these is computed.
    assert_fails!(
        ranks,
        picky(&a, &x, |i| if i == 0 { panic!("early") } else { 1.0 }),
        Error::Rank { rank: 0, .. },
        "early"
    );
    assert_fails!(ranks, picky(&a, &x, |i| if i == 5 { panic!("late") } else { 1.0 }), Error::Rank { .. }, "late");
    assert_eq!(picky(&a, &x, |_| 1.0).unwrap(), -2.0 * ranks.count() as f64);
    assert_fails!(ranks, above(&a, &x), Error::Densifies { .. }, "[5, 1]");
}

fn operands_that_do_not_fit(ranks: &Ranks) {
    let a = both(ranks, [30, 30], 100, 7).1;
    let short = vector(&Split::even(ranks, 29).unwrap(), &[1.0; 30]);
    assert_fails!(ranks, a.moved_to(short.split()), Error::Shape { .. }, "30 rows, but another 29");
    let words = "30 (dimension 1 of `a`, whose shape is [30, 30]) and 29 (dimension 0 of `x`";
    assert_fails!(ranks, spmv(&a, &short), Error::Shape { .. }, words);
}

fn ranks_that_disagree(ranks: &Ranks) {
    let a = both(ranks, [30, 30], 100, 7).1;
    let if_last = usize::from(is_last(ranks));
    let shapes = Distributed::<Csr<f64>>::from_entries(ranks, [4, 4 + if_last], []);
    assert_fails!(ranks, shapes, Error::Shape { .. }, "`from_entries([4, 4])` where this has `from_entries([4, 5])`");
    let x = vector(a.split(), &[1.0; 30]);
    let calls = if is_last(ranks) { spmv(&a, &x).map(drop) } else { a.gather().map(drop) };
    assert_fails!(ranks, calls, Error::Shape { .. }, "the same calls");
    let fills = Distributed::from_local(a.split(), |_| Ok(Filled::new(a.local().1.clone(), if_last as f64)));
    assert_fails!(ranks, fills.gather(), Error::Shape { .. }, "fill 1.0");
    let widths = Distributed::from_local(a.split(), |rows| Ok(Csr::zeros([rows.len(), 30 + if_last])));
    assert_fails!(ranks, spmv(&widths, &x), Error::Shape { .. }, "31");

    #[sparse_kernel]
    fn either(
        y: &mut Distributed<Vec<f64>>,
        a: &Distributed<Csr<f64>>,
        plain: &[f64],
        scale: f64,
    ) -> Result<(), Error> {
        if sum(|k| plain[k]) > 0.0 {
            |j| y[j] = scale * sum(|i| a[[i, j]]);
        }
    }
    let mut y = x.clone();
    assert_fails!(ranks, either(&mut y, &a, &[1.0], if_last as f64), Error::Shape { .. }, "the same calls");
    assert_fails!(ranks, either(&mut y, &a, &[if_last as f64], 1.0), Error::Shape { .. }, "a condition is true");
}

fn in_a_program_that_starts_mpi() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let start = || Ranks::within(&universe.world()).unwrap();

    let half =
        world.split_by_color(Color::with_value(world.rank() % 2)).map(|group| Ranks::within(&group).unwrap()).unwrap();
    let x = vector(&Split::even(&half, 5).unwrap(), &[1; 5]);
    assert_eq!(total(&half, world.rank() as usize), [2, 1, 2][world.rank() as usize]);
    drop(half);
    assert!(matches!(Ranks::within(&world), Err(Error::Unsupported { .. })));
    drop(x);

    // Rank 1 returns early, as after an error of its own.
    let ranks = start();
    for _ in (0..2).filter(|_| ranks.rank() != 1) {
        assert_eq!(Split::even(&ranks, 1).unwrap_err().to_string(), "rank 1 has stopped");
    }
    drop(ranks);

    let split = Split::even(&start(), 3).unwrap();
    drop(Distributed::from_local(&split, |rows| Ok(vec![1; usize::from(rows.start < 2)])));
    drop(split);

    let x = vector(&Split::even(&start(), 3).unwrap(), &[6; 3]);
    drop(universe);
    assert!(matches!(x.gather(), Err(Error::Unsupported { .. })));
}

#[test]
fn ranks_that_leave() {
    let Some(errors) = launch(3, "failures::ranks_that_leave", in_a_program_that_starts_mpi) else { return };
    assert_eq!(errors.matches("end with `Ranks::check`: a block has 0 rows").count(), 1);
}
