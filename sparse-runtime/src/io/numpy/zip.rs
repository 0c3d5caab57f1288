//! Reads and writes zip files of named `.npy` arrays, within the limit on expansion.

use super::header::{Header, read_up_to};
use super::npy;
use crate::element::Exact;
use crate::io::expansion::{self, Counted, Paced};
use crate::io::{Sink, buffered, failed, wrong};
use crate::{Element, Error, memory};
use flate2::{Compression, bufread::DeflateDecoder, write::DeflateEncoder};
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveWriter, ZipFileHeaderRecord, ZipSliceArchive};
use std::io::{self, Read, Write};

pub(super) struct Archive(ZipSliceArchive<Vec<u8>>);

fn damaged(error: rawzip::Error) -> Error {
    wrong(0, format!("the file is cut off, damaged or not a zip archive: {error}"))
}

impl Archive {
    /// A zip file's directory is at its end, so all of it is held.
    pub fn read(reader: &mut dyn Read) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map_err(failed)?;
        let archive = Self(ZipArchive::from_slice(bytes).map_err(damaged)?);
        let add = |sum: u64, member: Result<ZipFileHeaderRecord<'_>, _>| {
            member.map(|member| sum.saturating_add(member.uncompressed_size_hint())).map_err(damaged)
        };
        let expanded = archive.0.entries().try_fold(0, add)?;
        let advice = "save it with `compressed=False`";
        expansion::check(archive.0.get_ref().len() as u64, expanded, expansion::FREE_IN_ZIP, advice)?;
        Ok(archive)
    }

    /// If two members have the name, this gives the last, as Python's `zipfile` does.
    fn member(&self, name: &str) -> Option<ZipFileHeaderRecord<'_>> {
        let file = format!("{name}.npy");
        self.0.entries().map_while(Result::ok).filter(|member| member.file_path().as_ref() == file.as_bytes()).last()
    }

    /// Those of the arrays, in the file's order.
    pub fn names(&self) -> Vec<String> {
        let files = self.0.entries().map_while(Result::ok).map(|member| member.file_path());
        files.filter_map(|file| Some(String::from_utf8_lossy(file.as_ref().strip_suffix(b".npy")?).into())).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.member(name).is_some()
    }

    /// Gives `read` an array's header and what follows it.
    pub fn open<X>(
        &self,
        name: &str,
        read: impl FnOnce(Header, &mut dyn Read) -> Result<X, Error>,
    ) -> Result<X, Error> {
        self.with_bytes(name, |reader| read(Header::read(reader)?, reader))
    }

    /// Gives `read` an array as an `.npy` file.
    pub fn with_bytes<X>(&self, name: &str, read: impl FnOnce(&mut dyn Read) -> Result<X, Error>) -> Result<X, Error> {
        let read = self.reader(name).and_then(|mut reader| read(&mut reader));
        read.map_err(|error| match error {
            Error::Parse { message, .. } => wrong(0, format!("in the array `{name}`, {message}")),
            other => other,
        })
    }

    fn reader(&self, name: &str) -> Result<Box<dyn Read + '_>, Error> {
        let missing = "nothing is stored, but a sparse matrix of this format needs it";
        let member = self.member(name).ok_or_else(|| wrong(0, missing.into()))?;
        let entry = self.0.get_entry(member.wayfinder()).map_err(damaged)?;
        let bytes: Box<dyn Read> = match member.compression_method() {
            CompressionMethod::STORE => Box::new(entry.data()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.data())),
            other => return Err(wrong(0, format!("the compression is {other:?}, but must be deflate or none"))),
        };
        // One byte more than the size that was checked against the limit, so that the verifier sees a false one.
        Ok(Box::new(entry.verifying_reader(bytes.take(member.uncompressed_size_hint().saturating_add(1)))))
    }

    /// The shape, and the elements in row-major order.
    pub fn array<T: Element>(&self, name: &str, rank: usize) -> Result<(Vec<usize>, Vec<T>), Error> {
        self.array_as(name, rank, Exact::fit)
    }

    pub fn array_as<X: Copy>(
        &self,
        name: &str,
        rank: usize,
        convert: impl Fn(Exact) -> Result<X, String>,
    ) -> Result<(Vec<usize>, Vec<X>), Error> {
        self.open(name, |header, reader| {
            if header.shape.len() != rank {
                return Err(wrong(0, format!("the shape is {:?}, but must have rank {rank}", header.shape)));
            }
            let mut values = npy::elements(reader, &header, &convert)?;
            if header.is_column_major && rank > 1 {
                let shape = ndarray::ShapeBuilder::f(&header.shape[..]);
                let view = ndarray::ArrayViewD::from_shape(shape, &values).expect("there is a value for each element");
                values = memory::collect(view.iter().copied())?;
            }
            Ok((header.shape, values))
        })
    }

    /// A short ASCII word. As `str`, each letter is padded with zeros.
    pub fn word(&self, name: &str) -> Result<Vec<u8>, Error> {
        const LONGEST: usize = 256;
        self.open(name, |_, reader| {
            let mut bytes = Vec::new();
            read_up_to(reader, LONGEST, &mut bytes)?;
            Ok(bytes.into_iter().filter(|&byte| byte != 0).collect())
        })
    }
}

pub(super) struct ArchiveWriter<'a>(ZipArchiveWriter<&'a mut dyn Write>);

impl<'a> ArchiveWriter<'a> {
    pub fn new(writer: &'a mut dyn Write) -> Self {
        Self(ZipArchiveWriter::new(writer))
    }

    pub fn add(&mut self, name: &str, write: &mut dyn FnMut(&mut Sink<'_>) -> io::Result<()>) -> io::Result<()> {
        let file = format!("{name}.npy");
        let started = self.0.new_file(file.as_str()).compression_method(CompressionMethod::DEFLATE).start();
        let (mut entry, tracker) = started.map_err(unwrapped)?;
        let compressed = Default::default();
        let mut data = tracker.wrap(DeflateEncoder::new(Counted::new(&mut entry, &compressed), Compression::fast()));
        buffered(&mut Paced::new(&mut data, &compressed), write)?;
        let (encoder, descriptor) = data.finish().map_err(unwrapped)?;
        encoder.finish()?;
        entry.finish(descriptor).map(drop).map_err(unwrapped)
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.finish().map(drop).map_err(unwrapped)
    }
}

/// Keeps the kind of a failure of the sink, such as a full disk.
fn unwrapped(error: rawzip::Error) -> io::Error {
    match error.kind() {
        rawzip::ErrorKind::IO(source) => io::Error::new(source.kind(), error),
        _ => io::Error::other(error),
    }
}
