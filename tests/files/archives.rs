//! Files that hold several matrices: tar archives, and the `.npz` of graph data sets.

use crate::{assert_refused, bytes, bzipped, case, gzipped, parsed, tarred};
use sparse_runtime::io::{self, ElementKind, Format, Options};
use sparse_runtime::prelude::*;

fn matrix(value: i32) -> Vec<u8> {
    bytes(Format::Mtx, &Csr::<i32>::from_dense(&array![[value]]))
}

#[test]
fn the_matrix_that_is_named_as_its_folder_is_read() {
    let long = "n".repeat(120);
    for (folder, name) in [("a.1", "a.1"), ("./HB/a", "a"), (&long, &long)] {
        let archive = tarred(&[
            (&format!("{folder}/._{name}.mtx"), b"attributes"),
            (&format!("{folder}/{name}_b.mtx"), &matrix(1)),
            (&format!("{folder}/{name}.mtx"), &matrix(2)),
            (&format!("{folder}/{name}_coord.mtx"), &matrix(3)),
            (&format!("{folder}/{name}.txt"), b"notes"),
        ]);
        for (format, file) in
            [(Format::TarGz, gzipped(&archive)), (Format::TarBz2, bzipped(&archive)), (Format::Tar, archive)]
        {
            assert_eq!(parsed::<Vec<i32>>(format, &file), [2]);
            let side = Options::new().named(format!("{name}_coord"));
            assert_eq!(side.read_from::<Vec<i32>>(&file[..], format).unwrap(), [3]);
            assert_eq!(io::inspect_from(&file[..], format).unwrap().element, ElementKind::Integer);
        }
    }
    let boeing = gzipped(&tarred(&[("a/a.rb", &std::fs::read(case("small.rua")).unwrap())]));
    assert_eq!(parsed::<Csr<f64>>(Format::TarGz, boeing).values(), [1.5, -4., 2.]);
}

#[test]
fn an_archive_without_one_such_matrix_says_what_it_holds() {
    let refused = |members: &[(&str, &[u8])], cause| assert_refused::<Csr<f64>>(Format::Tar, tarred(members), cause);
    let one = &matrix(1)[..];
    refused(
        &[("x/a.mtx", one), ("b.mtx", one)],
        "it holds `a.mtx`, `b.mtx`; choose one with `io::Options::new().named(",
    );
    refused(&[("a/a.mtx", one), ("b/b.mtx", one)], "holds both `a/a.mtx`, `b/b.mtx`");
    refused(&[("a/a.mtx.gz", &gzipped(one))], "no matrix file that is not itself packed");
    refused(&[("a/a.mtx", &one[..one.len() - 2])], "line 3: in `a/a.mtx`, the value is missing");
    assert_refused::<Csr<f64>>(Format::TarGz, gzipped(one), "is not `.tar`: it has a Matrix Market banner");
    assert_refused::<Csr<f64>>(Format::TarGz, gzipped(b"1 1 1\n"), "not a tar archive");
    assert_refused::<Csr<f64>>(Format::MtxGz, gzipped(&tarred(&[("a/a.mtx", one)])), "is a tar archive");
}

#[test]
fn a_cut_inside_the_last_number_is_seen() {
    let member = matrix(1234);
    let archive = tarred(&[("a/a.mtx", &member)]);
    assert_refused::<Csr<f64>>(Format::Tar, &archive[..512 + member.len() - 2], "cut off");
}

#[test]
fn matrices_under_prefixes_are_read_by_name() {
    for (file, [edges, attributes]) in
        [("graph_underscores.npz", ["adj", "attr"]), ("graph_points.npz", ["adj_matrix", "attr_matrix"])]
    {
        let path = case(file);
        let read = |name| Options::new().named(name).read::<Array2<f32>>(&path);
        assert_eq!(read(edges).unwrap(), array![[0., 1., 0.], [0., 0., 2.], [3., 0., 0.]]);
        assert_eq!(read(attributes).unwrap(), array![[0., 5.], [0., 0.], [6., 7.]]);
        assert_eq!(Options::new().named("labels").read::<Vec<u8>>(&path).unwrap(), [2, 0, 1]);
        assert_eq!(Options::new().named(attributes).inspect(&path).unwrap().shape, [3, 2]);
        for error in [io::read::<Csr<f32>>(&path).unwrap_err(), read("other").unwrap_err()] {
            let message = error.to_string();
            assert!(message.contains(&format!("it holds `{edges}`, `{attributes}`, `labels`")), "{message}");
            assert!(message.contains("`io::Options::new().named(..)"), "{message}");
        }
    }
}

#[test]
fn a_name_is_not_ignored() {
    let named = Options::new().named("adj");
    assert!(matches!(named.read::<Csr<f64>>(case("plain.mm")), Err(Error::Unsupported { .. })));
    assert!(matches!(named.read::<Csr<f64>>(case("pydata_gcxs.npz")), Err(Error::Parse { .. })));
}
