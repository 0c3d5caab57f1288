//! `Display`, and pictures of patterns.

use sparse_runtime::{io, prelude::*};

fn lines(shown: impl ToString) -> Vec<String> {
    shown.to_string().lines().map(str::to_owned).collect()
}

#[test]
fn a_small_tensor_is_a_grid_that_tells_gaps_from_zeros() {
    let a = Csc::<f64, u16>::from_entries([2, 3], [([0, 0], 1. / 3.), ([1, 0], 0.), ([1, 2], -1e300)]).unwrap();
    assert_eq!(lines(&a), ["2 x 3 Csc<f64, u16> with 3 entries", "  0.333333  ·       ·", "       0.0  ·  -1e300"]);
    assert_eq!(lines(a.view())[0], "2 x 3 CscView<f64, u16> with 3 entries");

    let z = SparseVec::<_>::from_dense(&array![Complex::new(0., 0.), Complex::new(0.1_f32, -2.)]);
    assert_eq!(lines(&z), ["2-element SparseVec<Complex<f32>> with 1 entry", "  ·  0.1-2.0i"]);
    assert_eq!(lines(format!("{z:.2}"))[1], "  ·  0.10-2.00i");

    let filled = Filled::new(Bsr::<bool, 1, 1>::from_entries([1, 2], [([0, 0], false)]).unwrap(), true);
    assert_eq!(lines(filled), ["1 x 2 Filled<Bsr<bool, 1, 1>> with 1 entry, and true elsewhere", "  false  ·"]);

    let cube = Csf3::<i32>::from_dense(&array![[[1, 0]], [[0, -20]]]);
    assert_eq!(lines(cube)[1..], ["  [0, .., ..]", "  1    ·", "  [1, .., ..]", "  ·  -20"]);
    assert_eq!(lines(Csr::<u8>::from_entries([0, 70], []).unwrap()), ["0 x 70 Csr<u8> with 0 entries"]);
}

#[test]
fn a_large_matrix_is_a_picture_of_any_size_in_which_every_entry_shows() {
    const SIZE: usize = usize::MAX;
    let corner = (0..900).map(|k| ([k / 30, k % 30], 1));
    let a = Dcsr::<u8, u64>::from_entries([SIZE; 2], corner.chain([([SIZE - 1; 2], 1)])).unwrap();
    let shown = lines(a);
    assert_eq!(shown.len(), 25);
    assert_eq!([&shown[1], &shown[24]], [&format!("  █{}", "·".repeat(47)), &format!("  {}░", "·".repeat(47))]);

    let full = lines(Csr::<u8>::from_dense(&Array2::ones((35, 70))));
    assert_eq!(full[1..], vec![format!("  {}", "█".repeat(48)); 12]);
}

#[test]
fn other_large_tensors_list_their_first_entries() {
    let shown = lines(SparseVec::<usize>::from_entries([1000], (1..=12).map(|k| ([10 * k], k))).unwrap());
    assert_eq!([&shown[1], &shown[10], &shown[11]], ["  [10]  1", "  [100]  10", "  and 2 more"]);
}

#[test]
fn an_svg_draws_each_run_of_entries() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.svg");
    let dense = array![[0, 1, 1], [1, 0, 0]];
    io::write_svg(&path, &Csc::<i32>::from_dense(&dense)).unwrap();
    let svg = std::fs::read_to_string(&path).unwrap();
    assert!(svg.contains("viewBox='0 0 3 2'") && svg.contains("<title>2 x 3 with 3 entries</title>"), "{svg}");
    assert!(svg.contains(" d='M1 0h2v1h-2zM0 1h1v1h-1z'/>\n</svg>"), "{svg}");

    io::write_svg(&path, &dense).unwrap();
    assert!(matches!(io::write_svg(&path, &vec![1]), Err(Error::Unsupported { .. })));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), svg);
    io::write_svg(&path, &Csr::<i32>::from_entries([0, 0], []).unwrap()).unwrap();
}
