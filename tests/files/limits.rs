//! Endless and explosive input. Each source here would never end, so an answer shows that a limit was met.

use crate::{assert_refused, bytes, bzipped, case, gzipped, parsed, tarred};
use sparse_runtime::io::{self, Format};
use sparse_runtime::prelude::*;
use std::io::Read;

const HEADER: &[u8] = b"%%MatrixMarket matrix coordinate real general\n1 1 1000000000000\n";

struct Forever(std::io::Cursor<Vec<u8>>);

impl Read for Forever {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.set_position(self.0.position() % self.0.get_ref().len() as u64);
        self.0.read(buffer)
    }
}

fn refusal(format: Format, start: &[u8], repeated: Vec<u8>) -> String {
    io::read_from::<Csr<f64>>(start.chain(Forever(std::io::Cursor::new(repeated))), format).unwrap_err().to_string()
}

#[test]
fn an_endless_line_is_refused() {
    assert_eq!(refusal(Format::Tns, b"", vec![b'1'; 4096]), "line 1: the line is longer than 1048576 bytes");
    assert_eq!(refusal(Format::Mtx, HEADER, vec![b' '; 4096]), "line 3: the line is longer than 1048576 bytes");
}

#[test]
fn endless_comments_are_refused() {
    for (format, start) in [(Format::Tns, &b""[..]), (Format::Mtx, HEADER)] {
        let message = refusal(format, start, format!("%{:999}\n", "").into());
        assert!(message.contains("comments and blank lines run for more than"), "{message}");
    }
}

#[test]
fn endless_filler_in_an_edge_list_or_a_boeing_file_is_refused() {
    let blank = format!("{:999}\n", "").into_bytes();
    let message = refusal(Format::Rb, b"Title\n1 1 1 1\npua 1 1 1 0\n(1I1) (1I1)\n1\n", blank.clone());
    assert!(message.contains("comments and blank lines run for more than"), "{message}");
    let edges = |start: &[u8], repeated: &[u8]| {
        let endless = start.chain(Forever(std::io::Cursor::new(repeated.into())));
        io::read_edges_from::<Csr<f64>>(endless, 0).unwrap_err().to_string()
    };
    assert!(edges(b"1,2\n", &blank).contains("comments and blank lines run for more than"));
    assert!(edges(b"1,2\n\"", &[b'1'; 4096]).contains("the line is longer than"));
    assert!(edges(b"", b"a title\n").contains("vertices must be numbers"));
}

#[test]
fn a_bomb_in_bzip2_or_beside_the_matrix_in_an_archive_is_refused() {
    let lines = format!("1 1 1 %{:9999}\n", "").repeat(100);
    let message = refusal(Format::MtxBz2, &bzipped(HEADER), bzipped(lines.as_bytes()));
    assert!(message.contains("past the limit of 200 times their size") && message.contains("bunzip2"), "{message}");

    let side_file = tarred(&[("a/a_b.mtx", lines.as_bytes())]);
    let unfinished = &side_file[..side_file.len() - 1024];
    let message = refusal(Format::TarGz, b"", gzipped(unfinished));
    assert!(message.contains("past the limit of 200 times their size"), "{message}");
}

#[test]
fn endless_padding_is_refused() {
    let message = refusal(Format::TnsGz, &gzipped(b"1 1 1\n"), vec![0; 4096]);
    assert_eq!(message, "more than 16777216 zero bytes follow the compressed data");
}

#[test]
fn a_decompression_bomb_is_refused() {
    let member = gzipped(format!("1 1 1 %{:9999}\n", "").repeat(100).as_bytes());
    let message = refusal(Format::MtxGz, &gzipped(HEADER), member);
    assert!(message.contains("past the limit of 200 times their size"), "{message}");

    // An entry of a zip file's directory gives its member's expanded size after 24 bytes.
    let mut zip = std::fs::read(case("csr_f64_i32_deflate.npz")).unwrap();
    let entry = zip.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    zip[entry + 24..][..4].copy_from_slice(&(1_u32 << 31).to_le_bytes());
    assert_refused::<Csr<f64>>(Format::Npz, zip, "past the limit of 200 times their size");
}

#[test]
fn our_most_repetitive_files_are_within_the_limit() {
    const SIZE: usize = 1 << 20;
    let zeros = bytes(Format::MtxGz, &vec![0_u8; SIZE]);
    assert!((150..=200).contains(&(2 * SIZE).div_ceil(zeros.len())), "{} bytes", zeros.len());
    assert!(parsed::<Vec<u8>>(Format::MtxGz, zeros) == vec![0; SIZE]);
    let fewer = vec![0_u8; SIZE / 16];
    let zeros = bytes(Format::MtxBz2, &fewer);
    assert!(2 * fewer.len() <= 200 * zeros.len(), "{} bytes", zeros.len());
    assert!(parsed::<Vec<u8>>(Format::MtxBz2, zeros) == fewer);
    let empty = Csr::<f64>::from_entries([SIZE, 1], []).unwrap();
    assert!(4 * SIZE < 200 * bytes(Format::Npz, &empty).len());
}

#[test]
fn a_header_reserves_nothing() {
    let huge = |rest: &str| format!("%%MatrixMarket matrix {rest}");
    assert_refused::<Array2<f64>>(Format::Mtx, huge("array real general\n9999999 9999999\n1\n"), "ends early");
    assert_refused::<Csr<f64>>(Format::Mtx, huge("array real symmetric\n9999999 9999999\n1\n"), "ends early");
    assert_refused::<Csr<f64, u64>>(Format::Mtx, huge("coordinate real general\n1e15 1e15 1e15\n"), "ends early");
    assert_refused::<Csf3<f64>>(Format::Tns, "3 1000000000000000\n9 9 9\n1 1 1 1\n", "ends early");
    let empty = huge("coordinate real general\n1e15 1e15 0\n");
    assert_eq!(parsed::<Dcsr<f64, u64>>(Format::Mtx, &empty).shape(), [1_000_000_000_000_000; 2]);
    assert!(matches!(io::read_from::<Csr<f64, u64>>(empty.as_bytes(), Format::Mtx), Err(Error::TooLarge { .. })));
    assert!(matches!(io::read_from::<Array2<f64>>(empty.as_bytes(), Format::Mtx), Err(Error::TooLarge { .. })));
}
