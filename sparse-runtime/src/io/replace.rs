//! Replaces a file atomically: the new one is written beside it and then renamed, so a failure leaves the old one as it
//! was. A pipe or a device is written directly.

use super::failed;
use super::sync::{if_supported, sync};
use crate::Error;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

pub(super) fn replace(path: &Path, write: &dyn Fn(&mut File) -> Result<(), Error>) -> Result<(), Error> {
    beside(path, write).map_err(|error| error.in_file(path))
}

fn beside(path: &Path, write: &dyn Fn(&mut File) -> Result<(), Error>) -> Result<(), Error> {
    // A rename would replace even a file that its permissions protect.
    let permissions = match File::options().write(true).open(path) {
        Ok(mut old) => match old.metadata().map_err(failed)? {
            metadata if metadata.is_file() => Some(metadata.permissions()),
            _pipe_or_device => return write(&mut old),
        },
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(failed(error)),
    };
    // A link stays a link. Opening has shown that the links form no loop.
    let mut path = std::path::absolute(path).map_err(failed)?;
    while let Ok(linked) = fs::read_link(&path) {
        path.pop();
        path.push(linked);
    }
    let folder = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new().make_in(folder, |name| File::create_new(name)).map_err(failed)?;
    if let Some(old) = permissions {
        if_supported(new.as_file().set_permissions(old)).map_err(failed)?;
    }
    write(new.as_file_mut())?;
    sync(new.as_file()).map_err(failed)?;
    new.persist(&path).map(drop).map_err(|error| failed(error.error))
}
