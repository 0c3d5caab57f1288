//! Reading and writing files.
#![forbid(unsafe_code)]

mod archives;
mod binary;
mod boeing;
mod cases;
#[allow(dead_code)]
#[path = "../random/draw.rs"]
mod draw;
mod edges;
mod extensions;
mod fuzz;
mod limits;
mod text;
mod tools;
mod writing;

use flate2::{Compression, write::GzEncoder};
use sparse_runtime::io::{self, Format, Readable, Writable};
use std::io::Write;
use std::path::{Path, PathBuf};

fn case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/cases").join(name)
}

fn bytes(format: Format, value: &(impl Writable + ?Sized)) -> Vec<u8> {
    let mut bytes = Vec::new();
    io::write_to(&mut bytes, format, value).unwrap();
    bytes
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn bzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// An archive of files, each with its path.
fn tarred(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(path, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, path, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

#[track_caller]
fn parsed<R: Readable>(format: Format, bytes: impl AsRef<[u8]>) -> R {
    io::read_from(bytes.as_ref(), format).unwrap()
}

#[track_caller]
fn assert_refused<R: Readable>(format: Format, bytes: impl AsRef<[u8]>, cause: &str) {
    let message = io::read_from::<R>(bytes.as_ref(), format).err().expect("it was read").to_string();
    assert!(message.contains(cause), "`{message}` lacks `{cause}`");
}
