//! The arrays of one matrix in an `.npz`. Graph data sets hold several, each under a prefix such as `adj_`.

use super::zip::Archive;
use crate::io::options::how_to_choose;
use crate::io::{quoted, wrong};
use crate::{Element, Error};

/// What may join a matrix's name to that of its array.
const JOINTS: [&str; 4] = ["_", ".", "/", ""];

pub(super) struct Group<'a> {
    pub archive: &'a Archive,
    pub prefix: String,
}

impl<'a> Group<'a> {
    /// The matrix of this name, or else the one without a prefix.
    pub fn find(archive: &'a Archive, name: Option<&str>) -> Option<Self> {
        let prefixes = name.map_or(vec![String::new()], |name| JOINTS.map(|joint| format!("{name}{joint}")).into());
        let mut groups = prefixes.into_iter().map(|prefix| Self { archive, prefix });
        groups.find(|group| group.has("shape") || group.has("format"))
    }

    pub fn name(&self, array: &str) -> String {
        format!("{}{array}", self.prefix)
    }

    pub fn has(&self, array: &str) -> bool {
        self.archive.has(&self.name(array))
    }

    /// The shape, and the elements in row-major order.
    pub fn array<T: Element>(&self, array: &str, rank: usize) -> Result<(Vec<usize>, Vec<T>), Error> {
        self.archive.array(&self.name(array), rank)
    }
}

/// Says what the file holds instead: its matrices, and then its other arrays.
pub(super) fn not_found(archive: &Archive, name: Option<&str>) -> Error {
    const PARTS: [&str; 8] = ["data", "indices", "indptr", "shape", "format", "row", "col", "coords"];
    let arrays = archive.names();
    let prefixes = arrays.iter().filter_map(|array| array.strip_suffix("shape")).filter(|prefix| !prefix.is_empty());
    let mut names =
        Vec::from_iter(prefixes.map(|prefix| prefix.strip_suffix(['_', '.', '/']).unwrap_or(prefix).into()));
    let has_matrices = !names.is_empty();
    names.extend(arrays.iter().filter(|array| !PARTS.iter().any(|part| array.ends_with(part))).cloned());
    let lack = match name {
        Some(name) => format!("nothing in the file is named {}", quoted(name.as_bytes())),
        None if has_matrices => "the file has its matrices under prefixes".into(),
        None => "the file has no array `shape`, so `scipy.sparse.save_npz` did not write it".into(),
    };
    wrong(0, if names.is_empty() { lack } else { format!("{lack}; it holds {}", how_to_choose(&names)) })
}
