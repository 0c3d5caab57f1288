//! Starts the running program again, as the ranks of a job on this machine.

use std::process::Command;

/// A job that hangs is ended, and fails.
pub fn mpirun(ranks: usize) -> Command {
    let mut command = Command::new("mpirun");
    command.args("--oversubscribe --allow-run-as-root --bind-to none --timeout 120".split(' '));
    command.args("--mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none -n".split(' '));
    command.arg(ranks.to_string()).arg(std::env::current_exe().expect("the program exists"));
    command
}
