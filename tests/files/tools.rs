//! What other tools make of Matrix Market, FROSTT and `.npz`.

use crate::{assert_refused, bzipped, case, parsed};
use sparse_runtime::io::{self, Format, Options};
use sparse_runtime::prelude::*;

#[test]
fn files_of_other_tools() {
    let wide = array![[0.0, 0.0, 1.5], [-4.0, 0.0, 0.0]];
    for name in ["plain.mm", "plain.mtx.bz2", "pydata_gcxs.npz", "tiny.tar.gz"] {
        assert_eq!(io::read::<Csr<f64>>(case(name)).unwrap(), Csr::from_dense(&wide), "{name}");
    }
    for name in ["rank3.ttx", "toolbox.tns"] {
        let t: Csf3<f64> = io::read(case(name)).unwrap();
        assert_eq!((t.shape(), Vec::from_iter(&t)), ([2, 3, 2], vec![([0, 0, 1], 1.5), ([1, 2, 0], -4.0)]), "{name}");
    }
    let boeing: Csr<f64> = io::read(case("small.rua")).unwrap();
    assert_eq!(Vec::from_iter(&boeing), [([0, 2], 1.5), ([1, 0], -4.0), ([2, 1], 2.0)]);
    let ones: Csr<f64> = io::read(case("pattern_with_ones.mtx")).unwrap();
    assert_eq!(ones, Csr::from_dense(&array![[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]));
}

#[test]
fn each_extension_names_its_format() {
    let names = [
        ("a.MM.gz", Format::MtxGz),
        ("a.ttx.bz2", Format::TtxBz2),
        ("a.tns.bz2", Format::TnsBz2),
        ("a.hb", Format::Rb),
        ("a.PSA", Format::Rb),
        ("a.cua.gz", Format::RbGz),
        ("a.tgz", Format::TarGz),
    ];
    for (name, format) in names {
        assert_eq!(Format::of(name).unwrap(), format);
    }
    for name in ["a.csv", "a.npz.gz", "a.gz", "rua"] {
        assert!(Format::of(name).unwrap_err().to_string().contains("`io::read_edges`"), "{name}");
    }
}

#[test]
fn a_bzip2_file_may_have_several_streams() {
    let file = [bzipped(b"1 1 5\n1 "), bzipped(b""), bzipped(b"2 7\n"), vec![0; 9]].concat();
    assert_eq!(parsed::<Csr<i32>>(Format::TnsBz2, &file).values(), [5, 7]);
    assert_refused::<Csr<i32>>(Format::TnsBz2, [&file[..], b"1 3 9\n"].concat(), "damaged");
}

#[test]
fn a_tensor_banner_takes_its_rank_from_the_size_line() {
    let file = |rest: &str| format!("%%MatrixMarket {rest}\n");
    assert_eq!(parsed::<Vec<i8>>(Format::Mtx, file("tensor coordinate real general\n3 1\n2 7")), [0, 7, 0]);
    assert_eq!(parsed::<Vec<i8>>(Format::Ttx, file("matrix coordinate real general\n3 1\n2 7")), [0, 7, 0]);
    let refused = |rest, cause| assert_refused::<Csf3<f64>>(Format::Ttx, file(rest), cause);
    refused("tensor coordinate real general\n2 2 2 1\n1 1 3 1", "the third index 3 exceeds");
    refused("tensor coordinate real symmetric\n2 2 2 0", "must be `general`");
    refused("tensor coordinate real general\n1 1 1 1 1 1 1 0", "rank 7, not 1 to 6");
    refused("tensor array real general\n1 1 2\n1\n2", "tools differ on the order");
}

#[test]
fn a_pattern_may_spell_out_its_ones_and_nothing_else() {
    let file = |entries| format!("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n{entries}\n");
    assert_eq!(parsed::<Csr<i8>>(Format::Mtx, file("1 1 1.0\n2 1 1")).values(), [1; 3]);
    assert_refused::<Csr<i8>>(Format::Mtx, file("1 1 1\n2 1 0"), "a `pattern` file has no values but 1");
    assert_refused::<Csr<i8>>(Format::Mtx, file("1 1 1\n2 1 1 1"), "follows a complete entry");
    assert_refused::<Csr<i8>>(Format::Mtx, file("1 1 1\n3 1 1"), "the row index 3 exceeds");
}

#[test]
fn a_header_may_give_the_rank_on_a_line_of_its_own() {
    for header in ["sptensor\n2\n2 3\n1", "SPTENSOR\n\n2\n2 3 \n# note\n1", "2\n2 3\n1", "2\n2 3"] {
        let a: Array2<i8> = parsed(Format::Tns, format!("{header}\n1 2 7\n"));
        assert_eq!(a, array![[0, 7, 0], [0, 0, 0]], "{header}");
    }
    assert_eq!(parsed::<Vec<i8>>(Format::Tns, "sptensor\n1\n2\n0\n"), [0, 0]);
    let refused = |text, cause| assert_refused::<Csr<f64>>(Format::Tns, text, cause);
    refused("sptensor\n2\n2 3\n2\n1 2 7\n", "2 entries declared, 1 found");
    refused("sptensor\n2\n2 3 4\n", "line 3: this line must give the shape");
    refused("sptensor\n2\n2 3\n1 2 7\n", "must give the count of entries");
    refused("sptensor\n3\n2 3 4\n0\n", "rank 3, not 2");
    refused("ktensor\n2\n2 3\n", "only `sptensor` is read");
}

#[test]
fn a_file_that_counts_from_zero_is_read_as_its_refusal_says() {
    let from_zero = Options::new().zero_based();
    let matrix = "%%MatrixMarket matrix coordinate integer symmetric\n2 2 1\n1 0 7\n";
    for (format, text) in [(Format::Mtx, matrix), (Format::Tns, "0 1 7\n1 0 7\n")] {
        assert_refused::<Csr<i8>>(format, text, "read it with `io::Options::new().zero_based().read(path)`");
        assert_eq!(from_zero.read_from::<Array2<i8>>(text.as_bytes(), format).unwrap(), array![[0, 7], [7, 0]]);
        assert_eq!(from_zero.inspect_from(text.as_bytes(), format).unwrap().shape, [2, 2]);
    }
    let error = from_zero.read::<Csr<f64>>(case("plain.mm")).unwrap_err().to_string();
    assert!(error.contains("the column index 3 counts from 0, so it must be below the size, 3"), "{error}");
    let error = from_zero.read_from::<Csr<i8>>(&b"0 1 100\n0 1 100\n"[..], Format::Tns).unwrap_err().to_string();
    assert!(error.contains("the duplicates at [0, 1]"), "{error}");
}

/// pydata/sparse 0.19.3 wrote these files.
#[test]
fn gcxs_is_read_with_any_axes_compressed() {
    let numbers = Array3::from_shape_fn((2, 3, 4), |(i, j, k)| 12 * i + 4 * j + k);
    let expected = numbers.mapv(|x| if x % 5 == 2 { x as i64 } else { 0 });
    for name in ["pydata_gcxs_axis_1.npz", "pydata_gcxs_axes_0_2.npz"] {
        assert_eq!(io::read::<Array3<i64>>(case(name)).unwrap(), expected, "{name}");
    }
    assert_eq!(io::read::<Vec<f64>>(case("pydata_gcxs_vector.npz")).unwrap(), [0., 2.5, 0.]);
}

#[test]
fn arrays_without_a_format_are_read_unless_they_could_be_transposed() {
    assert_eq!(io::read::<Array2<f32>>(case("savez_columns.npz")).unwrap(), array![[0., 5.], [0., 0.], [6., 7.]]);
    let error = io::read::<Csr<f32>>(case("savez_square.npz")).unwrap_err().to_string();
    assert!(error.contains("may hold rows or columns"), "{error}");
}
