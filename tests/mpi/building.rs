//! How matrices are built, read, split and moved.

use crate::{assert_whole, both, entries, folder, largest, measuring, split_like, vector};
use sparse_runtime::mpi::{Distributed, Ranks, Rows, Split};
use sparse_runtime::{io, prelude::*};

pub fn check_all(ranks: &Ranks) {
    blocks_have_about_equal_entries(ranks);
    one_rank_may_give_every_entry(ranks);
    files_read_as_on_one_process(ranks);
    parts_meet_at_any_byte(ranks);
    building_takes_under_30_bytes_an_entry(ranks);
    files_are_written_as_by_one_process(ranks);
    every_kind_of_block_moves(ranks);
    counts_are_limited_only_within_a_block(ranks);
}

fn most_entries(ranks: &Ranks, a: &Distributed<Csr<f64>>) -> usize {
    largest(ranks, a.local().1.nnz())
}

fn blocks_have_about_equal_entries(ranks: &Ranks) {
    let (whole, a) = both(ranks, [500, 1 << 20], 6000, 1);
    assert!(most_entries(ranks, &a) <= whole.nnz() / ranks.count() + 30);
    assert_eq!(a.shape(), whole.shape());
    assert_whole(ranks, &a, whole);

    let crowded = (0..90).filter(|_| ranks.rank() == 0).map(|k| ([700 + k / 3, k], 1.0));
    assert_eq!(
        most_entries(ranks, &Distributed::<Csr<f64>>::from_entries(ranks, [1000, 90], crowded).unwrap()),
        90 / ranks.count()
    );
}

fn one_rank_may_give_every_entry(ranks: &Ranks) {
    let all = entries([40, 30], 200, 2);
    let local = all.iter().copied().filter(|_| ranks.rank() + 1 == ranks.count());
    let a = Distributed::<Csr<f64, u64>>::from_entries(ranks, [40, 30], local).unwrap();
    assert_whole(ranks, &a, Csr::from_entries([40, 30], all).unwrap());
}

pub fn written(ranks: &Ranks, name: &str, write: impl FnOnce(&std::path::Path)) -> std::path::PathBuf {
    let path = folder().join(name);
    if ranks.rank() == 0 {
        write(&path);
    }
    ranks.check().unwrap();
    path
}

fn files_read_as_on_one_process(ranks: &Ranks) {
    let (whole, _) = both(ranks, [300, 200], 2000, 3);
    let mut paths = Vec::from(
        ["a.mtx", "a.mtx.gz", "a.tns", "a.tns.gz"]
            .map(|name| written(ranks, name, |path| io::write(path, &whole).unwrap())),
    );
    for (name, text) in [
        ("skew.mtx", "matrix coordinate integer skew-symmetric\n3 3 2\n2 1 5\n3 2 -7\n"),
        ("order.mtx", "matrix coordinate real general\n2 1 4\n2 1 1e17\n1 1 0\n2 1 -1e17\n2 1 1\n"),
        ("vector.mtx", "vector coordinate real general\n4 1\n3 2.5\n"),
        ("empty.mtx", "matrix coordinate real general\n0 0 0\n"),
    ] {
        paths.push(written(ranks, name, |path| std::fs::write(path, format!("%%MatrixMarket {text}")).unwrap()));
    }
    for path in paths {
        assert_whole(ranks, &Distributed::<Csr<f64>>::read(ranks, &path).unwrap(), io::read(&path).unwrap());
    }
}

/// Padding moves the cuts between the parts through every byte of a line, and of its ending.
fn parts_meet_at_any_byte(ranks: &Ranks) {
    for (padding, ending) in (0..24).flat_map(|padding| ["\n", "\r\n", "\r"].map(|ending| (padding, ending))) {
        let body = "2 1 1e17\n\n% aside\n2 1 -1e17\n3 3 2\n2 1 1";
        let texts = [
            ("cut.mtx", format!("\u{feff}%%MatrixMarket matrix coordinate real symmetric\n3 3 4\n{body}")),
            ("cut.tns", format!("\u{feff}{body}\n")),
        ];
        for (name, text) in texts {
            let text = text.replace('\n', ending) + &" ".repeat(padding);
            let path = written(ranks, name, |path| std::fs::write(path, text).unwrap());
            assert_whole(ranks, &Distributed::<Csr<f64>>::read(ranks, &path).unwrap(), io::read(&path).unwrap());
            ranks.check().unwrap();
        }
    }
    let path = written(ranks, "zero.tns", |path| std::fs::write(path, "0 0 1\n1 2 3\n").unwrap());
    let options = io::Options::new().zero_based();
    assert_whole(
        ranks,
        &Distributed::<Csr<f64>>::read_with(ranks, &path, &options).unwrap(),
        options.read(&path).unwrap(),
    );
}

fn building_takes_under_30_bytes_an_entry(ranks: &Ranks) {
    const COUNT: usize = 900_000;
    // Rows lie 144 apart, so dealing them out in turn, or by a plain product, would give most to one rank.
    let every = || (0..COUNT).map(|k| ([k / 1000 * 144, k % 1000], 1.0));
    let shape = [130_000, 1000];
    let check = |build: &dyn Fn() -> Result<Distributed<Csr<f64>>, Error>| {
        let (peak, a) = measuring::peak_during(|| build().unwrap());
        assert!(most_entries(ranks, &a) <= COUNT / ranks.count() + 1000);
        assert!(peak < 30 * COUNT / ranks.count(), "{peak} bytes");
    };
    check(&|| Distributed::from_entries(ranks, shape, every().skip(ranks.rank()).step_by(ranks.count())));
    for name in ["large.mtx", "large.tns"] {
        let path =
            written(ranks, name, |path| io::write(path, &Dcsr::<f64>::from_entries(shape, every()).unwrap()).unwrap());
        check(&|| Distributed::read(ranks, &path));
    }
}

fn files_are_written_as_by_one_process(ranks: &Ranks) {
    fn check<B: Rows + io::Writable>(ranks: &Ranks, names: &[&str], split: &Distributed<B>, whole: &B) {
        for name in names {
            let expected = written(ranks, name, |path| io::write(path, whole).unwrap());
            let found = folder().join(format!("split-{name}"));
            split.write(&found).unwrap();
            assert_eq!(std::fs::read(found).unwrap(), std::fs::read(expected).unwrap(), "{name}");
            ranks.check().unwrap();
        }
    }
    for (shape, count) in [([3000, 200], 60_000), ([2, 3], 2), ([0, 4], 0)] {
        let (whole, a) = both(ranks, shape, count, 3);
        check(ranks, &["w.mtx", "w.tns", "w.ttx", "w.npz"], &a, &whole);
        let dense = Array2::from_shape_fn([shape[0], 3], |(i, j)| (3 * i + j) as f64);
        check(ranks, &["d.mtx", "d.npy", "d.mtx.gz"], &split_like(a.split(), &dense), &dense);
        let flags = Vec::from_iter((0..shape[0]).map(|i| i % 3 == 0));
        check(ranks, &["v.mtx", "v.npy"], &vector(a.split(), &flags), &flags);
    }
    let (whole, a) = both(ranks, [20, 9], 50, 1);
    let columns: Distributed<Csc<f64>> = Distributed::from_local(a.split(), |_| a.local().1.try_convert());
    columns.write(folder().join("columns.npz")).unwrap();
    assert_eq!(io::read::<Csr<f64>>(folder().join("columns.npz")).unwrap(), whole);
}

fn every_kind_of_block_moves(ranks: &Ranks) {
    let (whole, a) = both(ranks, [61, 17], 300, 4);
    let even = Split::even(ranks, 61).unwrap();
    assert_eq!(&even == a.split(), ranks.count() == 1);
    let moved = a.moved_to(&even).unwrap();
    assert_eq!(moved.split(), &even);
    assert_whole(ranks, &moved, whole.clone());

    let columns = Distributed::from_local(a.split(), |_| Ok(Filled::<Dcsc<f64, u16>>::new(a.local().1.convert(), 7.0)));
    assert_whole(ranks, &columns.moved_to(&even).unwrap(), Filled::new(whole.convert(), 7.0));
    // In the whole, a dense level spans the rows of ranks that stored nothing there.
    let dotted = Distributed::from_local(&Split::even(ranks, 6).unwrap(), |rows| {
        let local = rows.contains(&2).then(|| ([2 - rows.start, 0], 7.0));
        Ok(Filled::new(Tensor::<f64, (Compressed<1>, Dense<0>)>::from_entries([rows.len(), 2], local)?, 7.0))
    });
    let last_row = dotted.gather().unwrap().map(|whole| whole.to_dense()[[5, 0]]);
    assert_eq!(last_row, (ranks.rank() == 0).then_some(if ranks.count() == 1 { 0.0 } else { 7.0 }));
    let column_major =
        Distributed::from_local(a.split(), |_| Ok(a.local().1.clone().transpose().to_dense().reversed_axes()));
    assert_whole(ranks, &column_major.moved_to(&even).unwrap(), whole.to_dense());
    let no_columns = Distributed::from_local(a.split(), |rows| Ok(Array2::<i8>::zeros([rows.len(), 0])));
    assert_whole(ranks, &no_columns.moved_to(&even).unwrap(), Array2::zeros([61, 0]));

    fn check<T: Element>(ranks: &Ranks, [from, to]: [&Split; 2], value: impl Fn(usize) -> T) {
        let whole = Vec::from_iter((0..from.rows()).map(value));
        assert_whole(ranks, &vector(from, &whole).moved_to(to).unwrap(), whole);
    }
    check(ranks, [a.split(), &even], |i| i % 3 == 0);
    check(ranks, [&even, a.split()], |i| f16::from_f32(i as f32));
    check(ranks, [a.split(), &even], |i| Complex::new(i as f64, -1.0));
    check(ranks, [&Split::even(ranks, 1).unwrap(); 2], |_| 9_u8);
}

fn counts_are_limited_only_within_a_block(ranks: &Ranks) {
    let local = (ranks.rank()..100_000).step_by(ranks.count()).map(|k| ([k / 4, k % 4], 1.0));
    let a = Distributed::<Csr<f64, u16>>::from_entries(ranks, [25_000, 4], local);
    assert_eq!(a.is_ok(), ranks.count() > 1);
    assert!(matches!(a.and_then(|a| a.gather()), Err(Error::TooLarge { .. })));

    // Rows and columns past 2^32 take no memory of their own in a format that compresses them.
    let split = Split::even(ranks, 1 << 40).unwrap();
    let corners = [([0, (1 << 35) - 1], 1.0), ([(1 << 40) - 1, 0], 2.0)];
    let huge = Distributed::from_local(&split, |rows| {
        let local = corners.iter().filter(|(at, _)| rows.contains(&at[0]));
        Dcsr::<f64, u64>::from_entries([rows.len(), 1 << 35], local.map(|&([i, j], x)| ([i - rows.start, j], x)))
    });
    assert_whole(ranks, &huge, Dcsr::from_entries([1 << 40, 1 << 35], corners).unwrap());
    let too_many_rows = Distributed::<Csr<f64>>::from_entries(ranks, [1 << 50, 1], []);
    assert!(matches!(too_many_rows, Err(Error::TooLarge { .. })));
}
