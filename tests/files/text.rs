//! Text as people save it, and text that must not be misread.

use crate::{assert_refused, gzipped, parsed};
use sparse_runtime::io::{self, ElementKind, Format};
use sparse_runtime::prelude::*;

const REAL: &str = "%%MatrixMarket matrix coordinate real general\n";

/// A 1 x 1 matrix.
fn single(field: &str, value: &str) -> String {
    format!("%%MatrixMarket matrix coordinate {field} general\n1 1 1\n1 1 {value}\n")
}

#[track_caller]
fn value<T: Element>(field: &str, text: &str) -> T {
    parsed::<Csr<T>>(Format::Mtx, single(field, text)).values()[0]
}

#[test]
fn saving_habits_change_nothing() {
    let habits: [fn(&str) -> Vec<u8>; 9] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace(' ', "\t").into(),
        |text| format!("\n{}", text.replace('\n', " \n\n  ")).into(),
        |text| text.trim_end().into(),
        |text| text.to_uppercase().into(),
        |text| text.replace("-2.5", "-.25D+01").replace(" 7", " +7.").into(),
        |text| text.replace('\n', "\n% ~\n").bytes().map(|byte| if byte == b'~' { 0xe9 } else { byte }).collect(),
    ];
    let expected = Csr::from_dense(&array![[0., 7., 0.], [0., 0., -2.5]]);
    let entries = "2 3 -2.5\n1 2 7\n";
    let files =
        [(Format::Mtx, format!("{REAL}2 3 2\n")), (Format::Tns, String::new()), (Format::Tns, "2 2\n2 3\n".into())];
    for (format, header) in files {
        for habit in habits {
            assert_eq!(parsed::<Csr<f64>>(format, habit(&format!("{header}{entries}"))), expected);
        }
    }
    assert_eq!(Format::of("dir.npz/A.Mtx.GZ").unwrap(), Format::MtxGz);
}

#[test]
fn a_gzip_file_may_have_several_members_and_be_padded_with_zeros() {
    let first = gzipped(b"1 1 5\n");
    let second = gzipped(b"1 2 7\n");
    for count in [0, 1, 9, 512, 100_000] {
        let zeros = vec![0; count];
        for file in [[&first, &second, &zeros], [&first, &zeros, &second]] {
            assert_eq!(parsed::<Csr<i32>>(Format::TnsGz, file.map(Vec::as_slice).concat()).values(), [5, 7]);
        }
        assert_refused::<Csr<i32>>(Format::TnsGz, [&first[..], &zeros, b"1 2 7\n2 2 7\n"].concat(), "damaged");
        // The zeros take the place of the checksum.
        let cut = [&first[..first.len() - 8], &zeros].concat();
        assert!(io::read_from::<Csr<i32>>(&cut[..], Format::TnsGz).is_err());
    }
}

#[test]
fn numbers_are_exact_or_nearest() {
    assert_eq!(value::<f64>("real", "1.5-100"), 1.5e-100);
    assert_eq!(value::<i64>("real", "9.007199254740993e15"), 9007199254740993);
    assert_eq!(value::<u8>("integer", "+2.50e1"), 25);
    assert_eq!(value::<i64>("integer", "-9223372036854775808"), i64::MIN);
    assert_eq!(value::<f64>("complex", "3 0"), 3.);
    assert_eq!(value::<Complex<f32>>("integer", "3"), Complex::new(3., 0.));
    assert_eq!(value::<f16>("pattern", ""), f16::ONE);
    assert!(value::<bool>("pattern", ""));
    // Just past half way between two `f32`s, and half way as an `f64`.
    assert_eq!(value::<f32>("real", "1.00000005960464477539062500001"), 1. + f32::EPSILON);
}

#[test]
fn a_value_that_the_type_cannot_hold_is_refused() {
    let mtx = Format::Mtx;
    assert_refused::<Csr<i32>>(mtx, single("real", "0.5"), "line 3: `i32` cannot hold `0.5`");
    assert_refused::<Csr<i8>>(mtx, single("integer", "128"), "`i8` cannot hold 128");
    assert_refused::<Csr<u32>>(mtx, single("integer", "-1"), "`u32` cannot hold -1");
    assert_refused::<Csr<bool>>(mtx, single("integer", "2"), "`bool` cannot hold 2");
    assert_refused::<Csr<f64>>(mtx, single("integer", "9007199254740993"), "`f64` cannot hold 9007199254740993");
    assert_refused::<Csr<f32>>(mtx, single("real", "1e39"), "`f32` cannot hold `1e39`");
    assert_refused::<Csr<f16>>(mtx, single("real", "1e5"), "`f16` cannot hold");
    assert_refused::<Csr<f64>>(mtx, single("real", "1e309"), "`f64` cannot hold `1e309`");
    assert_refused::<Csr<f64>>(mtx, single("complex", "1 2"), "`f64` cannot hold 1.0+2.0i");
    let skew = "%%MatrixMarket matrix coordinate integer skew-symmetric\n2 2 1\n2 1 -128\n";
    assert_refused::<Csr<i8>>(mtx, skew, "`i8` cannot hold 128");
    assert_refused::<Csr<i8>>(Format::Tns, "1 2 100\n1 2 100\n", "the duplicates at [1, 2] overflow `i8`");
}

#[test]
fn a_field_is_taken_whole_or_not_at_all() {
    for text in ["1,000", "1.5x", "1e", "0x10", "1_000", "--1", "1.2.3", "\u{2212}1", "1/2", "."] {
        assert_refused::<Csr<f64>>(Format::Mtx, single("real", text), "is not a number");
        assert_refused::<Csr<i64>>(Format::Mtx, single("integer", text), "is not an integer");
    }
    assert_refused::<Csr<f64>>(Format::Mtx, single("real", "1 000"), "`000` follows a complete entry");
    assert_refused::<Csr<f64>>(Format::Mtx, single("pattern", "5"), "`5` follows a complete entry");
    assert_refused::<Csr<f64>>(Format::Tns, "1,2,3\n", "part fields with spaces");
    assert_refused::<Csr<f64>>(Format::Mtx, single("real", "\u{1b}[2J"), "`\\u{1b}[2J`");
}

#[test]
fn a_symmetric_file_with_both_triangles_is_ambiguous() {
    let file = |entries| format!("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n{entries}");
    assert_refused::<Csr<f64>>(Format::Mtx, file("2 1 5\n1 2 5\n"), "lists both triangles");
    assert_eq!(parsed::<Csr<f64>>(Format::Mtx, file("2 1 5\n1 3 6\n")).values(), [5., 6., 5., 6.]);
}

#[test]
fn a_rank_must_fit() {
    assert_refused::<Vec<f64>>(Format::Mtx, format!("{REAL}2 2 0\n"), "line 2: the file has the shape [2, 2]");
    assert_refused::<Csr<f64>>(Format::Tns, "1 1 1 1\n", "rank 3, not 2");
    assert_eq!(parsed::<Vec<i32>>(Format::Mtx, format!("{REAL}1 3 1\n1 2 4\n")), [0, 4, 0]);
    assert_eq!(parsed::<Vec<i32>>(Format::Tns, "2 1\n3 4\n1 5\n"), [5, 1, 4]);
}

#[test]
fn a_summary_names_the_type_to_choose() {
    let summary = |format, text: &str| {
        let summary = io::inspect_from(text.as_bytes(), format).unwrap();
        (summary.shape, summary.element, summary.is_sparse)
    };
    assert_eq!(summary(Format::Mtx, &single("pattern", "")), (vec![1, 1], ElementKind::Pattern, true));
    let array = "%%MatrixMarket matrix array complex general\n7 9\n";
    assert_eq!(summary(Format::Mtx, array), (vec![7, 9], ElementKind::Complex, false));
    assert_eq!(summary(Format::Tns, "1 5 2 3\n4 1 1 2\n"), (vec![4, 5, 2], ElementKind::Integer, true));
    assert_eq!(summary(Format::Tns, "1 5 2 3\n4 1 1 2.5\n").1, ElementKind::Real);
}

#[test]
fn a_file_of_many_blocks_keeps_its_entries_and_line_numbers() {
    const COUNT: usize = 150_000;
    let entries = Vec::from_iter((0..COUNT).map(|k| ([k * 7919 % 1000, k * 31 % 997], (k % 64) as f64 / 8.)));
    let expected = Csr::<f64>::from_entries([1000; 2], entries.iter().copied()).unwrap();
    for ending in ["\n", "\r\n", "\r"] {
        let mut lines = Vec::from_iter(entries.iter().map(|([i, j], x)| format!("{} {} {x}", i + 1, j + 1)));
        let file = |count: usize, lines: &[String]| format!("{REAL}1000 1000 {count}\n{}", lines.join(ending));
        assert_eq!(parsed::<Csr<f64>>(Format::Mtx, file(COUNT, &lines)), expected);
        assert_refused::<Csr<f64>>(Format::Mtx, file(100_000, &lines), "line 100003: more entries than the 100000");
        (lines[90_000], lines[140_000]) = ("1 1 first".into(), "1 1 second".into());
        assert_refused::<Csr<f64>>(Format::Mtx, file(COUNT, &lines), "line 90003: `first`");
    }
}

#[test]
fn skewed_rows_load_alike_on_any_number_of_threads() {
    const COUNT: usize = 340_000;
    let entries = (0..COUNT).map(|k| ([if k % 3 == 0 { 40 } else { k * k % 89 }, k * 7919 % 100_003], k as i64));
    let expected = Csr::<i64>::from_entries([100, 100_003], entries.clone()).unwrap();
    let lines = String::from_iter(entries.map(|([i, j], x)| format!("{} {} {x}\n", i + 1, j + 1)));
    let file = format!("{REAL}100 100003 {COUNT}\n{lines}");
    for threads in [1, 2, 5] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| parsed::<Csr<i64>>(Format::Mtx, &file)) == expected, "on {threads} threads");
    }
}
