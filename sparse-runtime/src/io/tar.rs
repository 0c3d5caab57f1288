//! Finds a matrix in a tar archive, as it streams by.
//!
//! SuiteSparse puts `name.mtx` or `name.rb` in a folder `name`, beside files such as `name_b.mtx`.

use super::format::{Encoding, Layout};
use super::options::{NAMES_SHOWN, how_to_choose};
use super::signature::Expected;
use super::{Format, compression, expansion, quoted, signature, wrong};
use crate::Error;
use std::io::{self, Read};

/// Gives `read` the file with this name, or else the one that is named as its folder is.
///
/// The archive is read to its end, which has the checksum, and may have a second file of the same name.
pub(super) fn read<X>(
    reader: &mut dyn Read,
    expected: &Expected,
    name: Option<&str>,
    read: &dyn Fn(&mut dyn Read, Format) -> Result<X, Error>,
) -> Result<X, Error> {
    let expanded = signature::peek(compression::expanded(reader, expected.compression)?).map_err(explained)?;
    expected.check_expanded(signature::start(&expanded))?;
    let mut archive = tar::Archive::new(expanded);
    let mut found = None;
    let mut others = Vec::new();
    for member in archive.entries().map_err(damaged)? {
        let mut member = member.map_err(damaged)?;
        let path = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        let Some(format) = format_of(&path).filter(|_| member.header().entry_type().is_file()) else { continue };
        if !is_wanted(&path, name) {
            if others.len() <= NAMES_SHOWN {
                others.push(file_name(&path).to_owned());
            }
        } else if let Some((earlier, _)) = found {
            return Err(wrong(0, format!("the archive holds both {}", how_to_choose(&[earlier, path]))));
        } else {
            let value = read(&mut member, format).map_err(|error| in_member(&path, explained(error)))?;
            found = Some((path, value));
        }
    }
    if expected.compression.is_some() {
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
    }
    found.map(|(_, value)| value).ok_or_else(|| {
        let wanted = name.map_or("as its folder is".into(), |name| quoted(name.as_bytes()));
        let message = match &others[..] {
            [] => "the archive holds no matrix file that is not itself packed; unpack it first".into(),
            _ => format!("no matrix in the archive is named {wanted}, but it holds {}", how_to_choose(&others)),
        };
        wrong(0, message)
    })
}

/// A packed file inside a packed archive could expand to the square of the limit, so it is passed over. So are the
/// files `._name`, in which macOS keeps attributes.
fn format_of(path: &str) -> Option<Format> {
    let format = Format::of(path).ok()?;
    let Encoding { layout, compression } = format.encoding();
    let is_packed = compression.is_some() || matches!(layout, Layout::Npz | Layout::Tar);
    (!is_packed && !file_name(path).starts_with("._")).then_some(format)
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, file)| file)
}

fn is_wanted(path: &str, name: Option<&str>) -> bool {
    let file = file_name(path);
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    match name {
        Some(name) => [stem, file, path].contains(&name),
        None => path.rsplit('/').nth(1) == Some(stem),
    }
}

fn in_member(path: &str, error: Error) -> Error {
    match error {
        Error::Parse { line, message, .. } => wrong(line, format!("in {}, {message}", quoted(path.as_bytes()))),
        other => other,
    }
}

/// The reader of a member takes the decompressor's complaints for those of a disk.
fn explained(error: Error) -> Error {
    match error {
        Error::Io { source, .. } => expansion::complaint(source, 0),
        other => other,
    }
}

/// The crate `tar` gives its own complaints the kind `Other`, and may quote the file in them.
fn damaged(error: io::Error) -> Error {
    match expansion::complaint(error, 0) {
        Error::Io { source, .. } if source.kind() == io::ErrorKind::Other => {
            let cause = quoted(source.to_string().as_bytes());
            wrong(0, format!("the file is cut off, damaged or not a tar archive: {cause}"))
        }
        other => other,
    }
}
