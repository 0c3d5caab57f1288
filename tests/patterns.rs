//! Tensors of `()`, which have no values.

use sparse_runtime::{io, prelude::*};

fn a() -> Array2<f64> {
    array![[1.0, 0.0, 2.0, 0.0], [0.0, 0.0, 0.0, 0.0], [0.0, 3.0, 4.0, 0.0]]
}

fn places<L: sparse_runtime::Levels>(pattern: &Tensor<(), L>) -> Vec<L::Shape> {
    pattern.iter().map(|(at, ())| at).collect()
}

/// With rows long enough for vectors.
fn large(step: usize) -> Csr<bool> {
    let stored = (0..40 * 300).filter(|k| k * k % step < 3);
    Csr::from_entries([40, 300], stored.map(|k| ([k / 300, k % 300], true))).unwrap()
}

#[test]
fn patterns_hold_no_values() {
    #[sparse_kernel]
    fn common(a: &Csr<()>) -> Csr<()> {
        |i, j| any(|k| a[[i, k]] && a.get([j, k]).is_some())
    }
    let valued = Csr::<f64>::from_dense(&a());
    let pattern: Csr<()> = valued.map(|_| ());
    assert_eq!(pattern.coordinates(1).as_ptr(), valued.coordinates(1).as_ptr());
    assert_eq!(Vec::from_iter(common(&pattern).iter().map(|(at, ())| at)), [[0, 0], [0, 2], [2, 0], [2, 2]]);
}

#[test]
fn a_pattern_acts_as_a_tensor_of_trues() {
    macro_rules! same {
        ($($result:ident $body:block)*) => {$({
            #[sparse_kernel]
            fn on_patterns(a: &Csr<()>, b: &Csr<()>) -> $result<()> $body
            #[sparse_kernel]
            fn on_bools(a: &Csr<bool>, b: &Csr<bool>) -> $result<bool> $body
            let [a, b] = [7, 11].map(large);
            assert_eq!(on_patterns(&a.map(|_| ()), &b.map(|_| ())), on_bools(&a, &b).map(|_| ()), "{}", stringify!($body));
        })*};
    }
    same! {
        Csr { |i, j| a[[i, j]] || b[[i, j]] }
        Csr { |i, j| a[[i, j]] && !b[[i, j]] }
        Coo { |i, j| a[[i, j]] ^ b[[i, j]] }
        Csr { |i, j| a[[i, j]] }
        Csr { |i, j| a[[j, i]] }
        Dcsr { |i, j| b[[j, i]] && i % 2 == 0 }
        Dia { |i, j| a[[i, j]] && b[[i, j]] }
        SparseVec { |j| count(|i| a[[i, j]] && b[[i, j]]) > 5 }
        Csr { let both = |i, j| a[[i, j]] && b[[i, j]]; |i, j| any(|k| both[[i, k]] && both[[j, k]]) }
    }
}

#[test]
fn its_options_hold_units() {
    #[sparse_kernel]
    fn weighted(a: &Csr<()>, x: &[f64]) -> (Csr<f64>, Vec<f64>) {
        (|i, j| a.get([i, j]).map(|()| x[j]), |i| sum(|j| a[[i, j]] as u8 as f64 * x[j]))
    }
    #[sparse_kernel]
    fn large(a: &Csr<f64>) -> (Csr<()>, Csr<()>) {
        (|i, j| if a.get([i, j])? > 2.0 { Some(()) } else { None }, |i, j| a.get([i, j]).map(|x| x > 2.0))
    }
    let valued = Csr::<f64>::from_dense(&a());
    let (spread, sums) = weighted(&valued.map(|_| ()), &[1.0, 10.0, 100.0, 1000.0]);
    assert_eq!((spread.values(), sums), (&[1.0, 100.0, 10.0, 100.0][..], vec![101.0, 0.0, 110.0]));
    let (units, bools) = large(&valued);
    assert_eq!([places(&units), places(&bools)], [[[2, 1], [2, 2]]; 2]);
}

#[test]
fn its_entries_may_come_in_any_order_and_never_give_way() {
    let a = Csr::<()>::from_entries([2, 4], [([1, 0], ()), ([0, 3], ()), ([0, 2], ()), ([1, 0], ())]).unwrap();
    assert_eq!(places(&a), [[0, 2], [0, 3], [1, 0]]);
    let by_columns: Csc<()> =
        a.convert::<(sparse_runtime::NonUnique<0>, sparse_runtime::Singleton<1>), u32>().convert();
    assert_eq!(places(&by_columns), [[1, 0], [0, 2], [0, 3]]);
    let mut groups: TwoOfFour<()> = a.convert();
    assert!(matches!(groups.insert([0, 1], ()), Err(Error::Malformed { .. })));
    assert_eq!(places(&groups)[..2], [[0, 2], [0, 3]]);
}

#[test]
fn it_can_be_a_target() {
    #[sparse_kernel]
    fn step(seen: &mut BitmapVec<()>, frontier: &SparseVec<()>, a: &Csr<()>) -> SparseVec<()> {
        let next: SparseVec<()> = |j| !seen[j] && any(|i| frontier[i] && a[[i, j]]);
        |j| seen[j] |= next[j];
        next
    }
    #[sparse_kernel]
    fn link(a: &mut Csr<()>, from: &[u32], to: &[u32]) {
        |e| a[[from[e], to[e]]] |= from[e] != to[e]
    }
    #[sparse_kernel]
    fn keep_upper(a: &mut Csr<()>) {
        |i, j| a[[i, j]] &= i < j
    }
    let mut a = Csr::<()>::zeros([4, 4]);
    for _ in 0..2 {
        link(&mut a, &[0, 0, 2, 1, 3], &[1, 2, 0, 2, 3]);
    }
    assert_eq!(places(&a), [[0, 1], [0, 2], [1, 2], [2, 0]]);
    let start = SparseVec::from_entries([4], [([2], ())]).unwrap();
    let mut seen = start.convert();
    let first = step(&mut seen, &start, &a);
    assert_eq!((places(&step(&mut seen, &first, &a)), places(&seen)), (vec![[1]], vec![[0], [1], [2]]));
    keep_upper(&mut a);
    assert_eq!(places(&a), [[0, 1], [0, 2], [1, 2]]);
}

#[test]
fn any_file_reads_as_one_and_it_is_written_with_no_values() {
    let text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 1e300\n2 2 0\n";
    let read: Csr<()> = io::read_from(text.as_bytes(), io::Format::Mtx).unwrap();
    assert_eq!(places(&read), [[0, 1], [1, 0], [1, 1]]);
    for format in [io::Format::Mtx, io::Format::Npz, io::Format::Tns] {
        let mut bytes = Vec::new();
        io::write_to(&mut bytes, format, &read).unwrap();
        assert_eq!(io::read_from::<Csr<()>>(&bytes[..], format).unwrap(), read);
        assert_eq!(io::read_from::<Csr<u8>>(&bytes[..], format).unwrap().values(), [1; 3]);
    }
}
