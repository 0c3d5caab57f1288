//! Seeded changes to good files. None may panic, and what is still read must be a sound tensor.
//!
//! `SPARSE_SEED` sets the first seed, and `SPARSE_FILES` the count.

use crate::draw::{Draw, seeds};
use crate::{bytes, case, parsed, tarred};
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveWriter};
use sparse_runtime::io::{self, Format, Options};
use sparse_runtime::{Levels, prelude::*};
use std::io::{Read, Write};

const WORDS: &str = "0 1 2 3 -1 0, 1e9 1e400 -0.0 nan 4294967296 9223372036854775807 18446744073709551615 \
                     170141183460469231731687303715884105728 e2147483647 % # . , ( ) ' True array vector pattern \
                     complex symmetric skew-symmetric hermitian <c8 >u8 |b1 csr csc coo bsr dia gcxs tensor sptensor \
                     RSA cha pza iua (0I1) (1I0) (-1P,9999999999(9999999999D9.9)) 1.5-100 \" ; #N/A 1,234";

fn mangle(bytes: &mut Vec<u8>, draw: &mut Draw) {
    let at = draw.below(bytes.len() + 1);
    let word = at..at + bytes[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let piece = at..bytes.len().min(at + draw.below(9));
    let (range, new) = match draw.below(6) {
        0 | 1 => (word, draw.pick(&Vec::from_iter(WORDS.split(' '))).into()),
        2 => (at..bytes.len().min(at + 1), vec![draw.pick(b"\0\x01\x02\x07\x7f\x80\xff\n\r 0123")]),
        3 => (piece, Vec::new()),
        4 => (piece.clone(), vec![0xff; piece.len()]),
        _ => (at..at, bytes[piece].to_vec()),
    };
    bytes.splice(range, new);
}

/// Keeps the length of the header right, so that its parser is reached.
fn mangle_array(bytes: &mut Vec<u8>, draw: &mut Draw) {
    let mut data = bytes.split_off(10 + usize::from(bytes[8]));
    let mut header = bytes.split_off(10).trim_ascii_end().to_vec();
    mangle(if draw.chance(50) { &mut header } else { &mut data }, draw);
    bytes[8] = header.len() as u8;
    bytes.extend([header, data].concat());
}

/// Keeps the checksums right, so that the arrays are reached.
fn mangle_member(zip: &[u8], draw: &mut Draw) -> Vec<u8> {
    let old = ZipArchive::from_slice(zip).unwrap();
    let mut new = ZipArchiveWriter::new(Vec::new());
    for member in old.entries().map(Result::unwrap) {
        let stored = old.get_entry(member.wayfinder()).unwrap();
        let mut array = Vec::new();
        match member.compression_method() {
            CompressionMethod::STORE => array.extend(stored.data()),
            _ => _ = flate2::bufread::DeflateDecoder::new(stored.data()).read_to_end(&mut array).unwrap(),
        }
        if draw.chance(25) {
            mangle_array(&mut array, draw);
        }
        let name = String::from_utf8(member.file_path().as_ref().to_vec()).unwrap();
        let (mut entry, tracker) = new.new_file(name.as_str()).start().unwrap();
        let mut data = tracker.wrap(&mut entry);
        data.write_all(&array).unwrap();
        let (_, descriptor) = data.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    new.finish().unwrap()
}

/// Gives whether it was read.
fn check<T: Element, L: Levels>(file: &[u8], format: Format, options: &Options) -> bool {
    options.read_from(file, format).map(assert_sound::<T, L>).is_ok()
}

fn assert_sound<T: Element, L: Levels>(read: Tensor<T, L, u64>) {
    let rebuilt = Tensor::<T, L, u64>::from_entries(read.shape(), &read).unwrap();
    assert_eq!(format!("{rebuilt:?}"), format!("{read:?}"));
    if read.shape().as_ref().iter().all(|&size| size <= i64::MAX as usize) {
        let again: Tensor<T, L, u64> = parsed(Format::Npz, bytes(Format::Npz, &read));
        assert_eq!(format!("{again:?}"), format!("{read:?}"));
    }
}

#[test]
fn mangled_files_are_refused_or_sound() {
    let mut paths = Vec::from_iter(case("").read_dir().unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    let mut files =
        Vec::from_iter(paths.iter().filter_map(|path| Some((Format::of(path).ok()?, std::fs::read(path).ok()?))));
    let arrays = [bytes(Format::Npy, &array![[1., 0.], [2., 3.]]), bytes(Format::Npy, &array![[[7_i8]], [[0]]])];
    files.extend(arrays.iter().cycle().take(8).map(|array| (Format::Npy, array.clone())));
    let boeing = Vec::from_iter(files.iter().filter(|(format, _)| *format == Format::Rb).cloned());
    files.push((Format::Tar, tarred(&[("a/labels.mtx", &bytes(Format::Mtx, &vec![1, 2])), ("a/a.rb", &boeing[0].1)])));
    // Their parser has the most to go wrong, and the fewest files.
    files.extend(boeing.iter().cycle().take(12).cloned());

    let seeds = seeds("SPARSE_FILES", 8000);
    let mut read = 0;
    for seed in seeds.clone() {
        let mut draw = Draw(seed);
        let (format, mut file) = draw.pick(&files);
        match format {
            Format::Npz if draw.chance(80) => file = mangle_member(&file, &mut draw),
            Format::Npy if draw.chance(80) => mangle_array(&mut file, &mut draw),
            _ => (0..=draw.below(3)).for_each(|_| mangle(&mut file, &mut draw)),
        }
        let options = match format {
            Format::Npz | Format::Tar if draw.chance(40) => {
                Options::new().named(draw.pick(&["adj", "attr_matrix", "labels"]))
            }
            _ if draw.chance(10) => Options::new().zero_based(),
            _ => Options::new(),
        };
        let checks = [
            check::<Complex<f64>, (Compressed<0>, Compressed<1>)>,
            check::<i8, (NonUnique<1>, Singleton<0>)>,
            check::<f32, (Compressed<0>,)>,
            check::<f64, (Compressed<0>, Compressed<1>, Compressed<2>)>,
        ];
        let run = || {
            let is_read = checks.map(|check| check(&file, format, &options)).contains(&true);
            let summary = options.inspect_from(&file[..], format);
            assert!(summary.is_ok() || !is_read);
            // These types hold something for each row.
            if summary.is_ok_and(|summary| summary.shape.iter().all(|&size| size < 1000)) {
                check::<f64, (Dense<0>, Compressed<1>)>(&file, format, &options);
                _ = options.read_from::<Array2<f64>>(&file[..], format);
            }
            is_read
        };
        read +=
            u64::from(std::panic::catch_unwind(run).unwrap_or_else(|_| panic!("seed {seed}: {}", file.escape_ascii())));
    }
    assert!(20 * read > seeds.end - seeds.start, "only {read} were read");
}

#[test]
fn mangled_edge_lists_are_refused_or_sound() {
    let mut files = Vec::from(["snap.txt", "spreadsheet.csv"].map(|name| std::fs::read(case(name)).unwrap()));
    files.push(b"Title,,\n\"from\",to,\"w, kg\"\n1,\"2\",\"0,5\"\n3, 1,,\n2,2,-7 # note\n".into());
    let seeds = seeds("SPARSE_FILES", 1000);
    let mut read = 0;
    for seed in seeds.clone() {
        let mut draw = Draw(seed);
        let mut file = draw.pick(&files);
        (0..=draw.below(3)).for_each(|_| mangle(&mut file, &mut draw));
        let first = draw.pick(&[0, 0, 1, usize::MAX]);
        let run = || {
            _ = io::read_edges_from::<Dcsr<i8, u64>>(&file[..], first).map(assert_sound);
            io::read_edges_from::<Dcsr<f64, u64>>(&file[..], first).map(assert_sound).is_ok()
        };
        read +=
            u64::from(std::panic::catch_unwind(run).unwrap_or_else(|_| panic!("seed {seed}: {}", file.escape_ascii())));
    }
    assert!(20 * read > seeds.end - seeds.start, "only {read} were read");
}
