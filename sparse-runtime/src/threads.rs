//! Whether readers and constructors may use rayon's threads. Near a limit on the address space they do without.
//!
//! Rayon panics if it cannot start its threads. And a thread that the C library has no room to give a heap maps a page
//! for each small allocation, so it would abort while it words the error for a large one.

use crate::memory;
use std::error::Error;
use std::sync::LazyLock;

/// Enough for a thread's stack, and for the blocks of a file that it parses in one round.
const ROOM_PER_THREAD: usize = 16 << 20;

/// Starts the global pool, as its first use would, unless this thread is in a pool already.
pub(crate) fn are_available() -> bool {
    // The error of a pool that was started earlier has no source.
    static STARTED: LazyLock<bool> =
        LazyLock::new(|| !rayon::ThreadPoolBuilder::new().build_global().is_err_and(|error| error.source().is_some()));
    // WebAssembly may have no threads. Rayon then falls back to the current one, but only if it starts the pool itself.
    if cfg!(target_family = "wasm") {
        return true;
    }
    memory::has_address_space(ROOM_PER_THREAD)
        && (rayon::current_thread_index().is_some() || *STARTED)
        && memory::has_address_space(ROOM_PER_THREAD.saturating_mul(rayon::current_num_threads()))
}
