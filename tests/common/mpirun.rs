//! Starts the running program again, as the ranks of a job on this machine.
#![allow(dead_code, reason = "not every program uses all of it")]

use std::path::PathBuf;
use std::process::Command;

/// A job that hangs is ended, and fails.
pub fn mpirun(ranks: usize) -> Command {
    let mut command = Command::new("mpirun");
    command.args("--oversubscribe --allow-run-as-root --bind-to none --timeout 300".split(' '));
    command.args("--mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none -n".split(' '));
    command.arg(ranks.to_string()).arg(std::env::current_exe().expect("the program exists"));
    command
}

/// Runs one test on each rank, since MPI starts only once in a process.
///
/// Gives what the ranks wrote to their standard error. On one of those ranks, it runs `work` and gives nothing.
pub fn launch(ranks: usize, test: &str, work: fn()) -> Option<String> {
    if std::env::var_os("SPARSE_FOLDER").is_some() {
        work();
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut job = mpirun(ranks);
    // Other tests run beside it, so a rank that waits must not keep its core.
    job.args(["--exact", "--nocapture", test])
        .env("SPARSE_FOLDER", folder.path())
        .env("OMPI_MCA_mpi_yield_when_idle", "1");
    let output = job.output().expect("`mpirun` must be installed");
    let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success() && printed.matches("1 passed").count() == ranks, "{printed}\n{errors}");
    Some(errors)
}

/// All the ranks that [`launch`] has started share it.
pub fn folder() -> PathBuf {
    std::env::var_os("SPARSE_FOLDER").expect("`launch` runs this test").into()
}
