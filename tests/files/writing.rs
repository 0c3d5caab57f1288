//! What is written reads back exactly, and a failed write harms nothing.

use crate::draw::Draw;
use crate::{bytes, parsed};
use sparse_runtime::io::{self, Format};
use sparse_runtime::prelude::*;
use std::fs;

const SPARSE: [Format; 6] = [Format::Mtx, Format::MtxGz, Format::Ttx, Format::Tns, Format::TnsGz, Format::Npz];

/// Compares as text, which tells NaN from a number and -0.0 from 0.0.
macro_rules! assert_returns {
    ($formats:expr, $type:ty, $value:expr) => {
        for format in $formats {
            let value: &$type = &$value;
            let format: Format = format;
            assert_eq!(
                format!("{:?}", parsed::<$type>(format, bytes(format, value))),
                format!("{value:?}"),
                "{format:?}"
            );
        }
    };
}

fn assert_values_return<T: Element>(formats: &[Format], values: impl IntoIterator<Item = T>) {
    let values = Vec::from_iter(values);
    let row = Csr::from_entries([2, values.len()], values.iter().enumerate().map(|(k, &x)| ([0, k], x))).unwrap();
    assert_returns!(formats.iter().copied(), Csr<T>, row);
    assert_returns!([Format::Mtx, Format::MtxGz, Format::Npy], Vec<T>, values);
}

#[test]
fn values_of_every_element_type_return_exactly() {
    let mut draw = Draw(1);
    let bits = Vec::from_iter((0..2000).map(|_| draw.below(usize::MAX) as u64));
    let special = [0., -0., f64::NAN, f64::INFINITY, -f64::INFINITY, f64::MAX, 5e-324, 0.1 + 0.2];
    let doubles = Vec::from_iter(bits.iter().map(|&x| f64::from_bits(x)).chain(special));
    let singles = Vec::from_iter(bits.iter().map(|&x| f32::from_bits(x as u32)).chain(special.map(|x| x as f32)));
    assert_values_return(&SPARSE, doubles.iter().copied());
    assert_values_return(&SPARSE, singles.iter().copied());
    assert_values_return(&SPARSE, (0..=u16::MAX).step_by(7).map(f16::from_bits));
    assert_values_return(&SPARSE, (0..=u16::MAX).step_by(7).map(bf16::from_bits));
    assert_values_return(&[Format::Mtx, Format::Npz], doubles.windows(2).map(|z| Complex::new(z[0], z[1])));
    assert_values_return(&[Format::Mtx, Format::Npz], singles.windows(2).map(|z| Complex::new(z[0], z[1])));
    assert_values_return(&SPARSE, [true, true]);
    assert_values_return(&SPARSE, [true, false]);
    macro_rules! integers {
        ($($t:ty)*) => {$(
            assert_values_return(&SPARSE, bits[..50].iter().map(|&x| x as $t).chain([<$t>::MIN, <$t>::MAX]));
        )*};
    }
    integers!(i8 i16 i32 i64 u8 u16 u32 u64 usize);
}

#[test]
fn every_format_and_shape_returns() {
    for seed in 0..60 {
        let mut draw = Draw(seed);
        let shape = [(); 3].map(|()| draw.below(7));
        let count = draw.below(6);
        let count = if shape.contains(&0) { 0 } else { count };
        let entries = Vec::from_iter((0..count).map(|_| (shape.map(|size| draw.below(size)), draw.below(4) as i32)));
        let cube = Coo3::from_entries(shape, entries.clone()).unwrap();
        let rows = Csr::from_entries([shape[0], shape[1]], entries.iter().map(|&([i, j, _], x)| ([i, j], x))).unwrap();
        let line = SparseVec::from_entries([shape[0]], entries.iter().map(|&([i, ..], x)| ([i], x))).unwrap();
        assert_returns!([Format::Tns, Format::Ttx, Format::Npz], Coo3<i32>, cube);
        assert_returns!(SPARSE, SparseVec<i32>, line);
        assert_returns!(SPARSE, Csr<i32>, rows);
        assert_returns!(SPARSE, Csc<i32, u16>, rows.convert());
        assert_returns!(SPARSE, Dcsc<i32, u64>, rows.convert());
        assert_returns!(SPARSE, Bsr<i32, 2, 3>, rows.convert());
        assert_eq!(bytes(Format::Npz, &rows.view()), bytes(Format::Npz, &rows));
        let dense = rows.to_dense();
        let cube = cube.to_dense();
        assert_eq!(parsed::<Array3<i32>>(Format::Npy, bytes(Format::Npy, &cube.t())), cube.t());
        assert_eq!(parsed::<Array2<i32>>(Format::Mtx, bytes(Format::Mtx, &dense)), dense);
        assert_eq!(parsed::<Array2<i32>>(Format::Mtx, bytes(Format::Mtx, &dense.t())), dense.t());
    }
    assert_returns!(SPARSE, Dcsr<i32, u64>, Dcsr::from_entries([1 << 40; 2], [([1 << 39, 5], 1)]).unwrap());
}

#[test]
fn integers_are_written_with_every_digit() {
    let text = bytes(Format::Mtx, &Csr::<i64>::from_dense(&array![[9007199254740993]]));
    assert_eq!(text, b"%%MatrixMarket matrix coordinate integer general\n1 1 1\n1 1 9007199254740993\n");
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tns");
    fs::write(&path, "old").unwrap();
    let complex = Csr::<_>::from_dense(&array![[Complex::new(1., 2.)]]);
    assert!(matches!(io::write(&path, &complex), Err(Error::Unsupported { .. })));
    for only_read in ["a.rua", "a.tar.gz"] {
        assert!(matches!(io::write(folder.path().join(only_read), &complex), Err(Error::Unsupported { .. })));
    }
    assert!(matches!(io::write(folder.path().join("no/a.mtx"), &complex), Err(Error::Io { .. })));
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_sink_that_fills_up_is_an_error() {
    let a = Csr::<f64>::from_dense(&array![[1., 2.], [0., 3.]]);
    for format in SPARSE {
        for room in 0..bytes(format, &a).len() {
            let written = io::write_to(&mut vec![0; room][..], format, &a);
            assert!(matches!(written, Err(Error::Io { .. })), "{format:?} in {room} bytes");
        }
    }
}

#[cfg(unix)]
#[test]
fn replacing_a_file_keeps_its_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [file, link] = ["a.npy", "link.npy"].map(|name| folder.path().join(name));
    io::write(&file, &[1][..]).unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    symlink("a.npy", &link).unwrap();
    io::write(&link, &[2][..]).unwrap();
    assert_eq!(io::read::<Vec<i32>>(&file).unwrap(), [2]);
    assert!(link.is_symlink());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
