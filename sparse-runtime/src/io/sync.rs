//! Gets a file onto the disk, as far as its file system can. Some network shares and FUSE mounts cannot at all.

use std::fs::File;
use std::io::{Error, ErrorKind, Result};

pub(super) fn sync(file: &File) -> Result<()> {
    match file.sync_all() {
        // On macOS that was `F_FULLFSYNC`, which shares lack. Their plain `fsync` still reports a failed write.
        #[cfg(unix)]
        Err(error) if is_unsupported(&error) => if_supported(rustix::fs::fsync(file).map_err(Error::from)),
        other => if_supported(other),
    }
}

/// Passes over a request that the file system does not have, and keeps every other failure.
pub(super) fn if_supported(outcome: Result<()>) -> Result<()> {
    outcome.or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) })
}

/// `InvalidInput` is `EINVAL`, which POSIX gives for a file that cannot be synchronised.
fn is_unsupported(error: &Error) -> bool {
    // The standard library has no kind for these, or not on every system.
    #[cfg(unix)]
    const CODES: [i32; 2] = [rustix::io::Errno::NOTSUP.raw_os_error(), rustix::io::Errno::NOTTY.raw_os_error()];
    // Windows's `ERROR_INVALID_FUNCTION` and `ERROR_NOT_SUPPORTED`.
    #[cfg(not(unix))]
    const CODES: [i32; 2] = [1, 50];
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
        || error.raw_os_error().is_some_and(|code| CODES.contains(&code))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use rustix::io::Errno;

    #[test]
    fn a_file_that_cannot_be_synchronised_is_no_failure() {
        let device = File::options().write(true).open("/dev/null").unwrap();
        assert!(device.sync_all().is_err());
        assert!(sync(&device).is_ok());
    }

    #[test]
    fn a_failed_write_is_still_reported() {
        for code in [Errno::NOTSUP, Errno::NOSYS, Errno::NOTTY, Errno::INVAL] {
            assert!(if_supported(Err(code.into())).is_ok(), "{code}");
        }
        for code in [Errno::IO, Errno::NOSPC, Errno::DQUOT, Errno::STALE, Errno::ROFS] {
            assert_eq!(if_supported(Err(code.into())).unwrap_err().raw_os_error(), Some(code.raw_os_error()));
        }
    }
}
