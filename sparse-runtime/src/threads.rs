//! Whether rayon's threads can be used. Rayon panics if it cannot start them, as under a limit on the address space,
//! and readers and constructors can do without.

use std::error::Error;
use std::sync::LazyLock;

/// Starts the global pool, as its first use would, unless this thread is in a pool already.
pub(crate) fn are_available() -> bool {
    // The error of a pool that was started earlier has no source.
    static STARTED: LazyLock<bool> =
        LazyLock::new(|| !rayon::ThreadPoolBuilder::new().build_global().is_err_and(|error| error.source().is_some()));
    // WebAssembly may have no threads. Rayon then falls back to the current one, but only if it starts the pool itself.
    cfg!(target_family = "wasm") || rayon::current_thread_index().is_some() || *STARTED
}
