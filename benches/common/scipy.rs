//! A Python process with SciPy, which times the expressions that it is sent. `PYTHON` names its interpreter.

use sparse_runtime::io;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

/// A line that starts with `?` is timed, and any other is run. Each gets a line in reply.
const SERVER: &str = "
import os, sys, time, numpy as np, scipy.io, scipy.sparse as sp, scipy.sparse.linalg
scipy.io._fast_matrix_market.PARALLELISM = int(os.environ.get('RAYON_NUM_THREADS', 0))
for line in sys.stdin:
    if line[0] != '?':
        exec(line)
        print(flush=True)
        continue
    code = compile(line[1:], 'line', 'eval')
    start = time.perf_counter()
    result = eval(code)
    seconds = time.perf_counter() - start
    print(seconds, np.square(result.data if sp.issparse(result) else result, dtype=float).sum(), flush=True)
    del result";

pub struct SciPy {
    child: Child,
    folder: TempDir,
}

/// One evaluation.
pub struct Timed {
    pub seconds: f64,
    /// The sum of the squares of the result's values.
    pub squares: f64,
}

impl SciPy {
    pub fn start() -> Self {
        let python = std::env::var_os("PYTHON").expect("set PYTHON to an interpreter that has SciPy");
        let mut command = Command::new(python);
        command.args(["-c", SERVER]).env("OPENBLAS_NUM_THREADS", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
        Self { child: command.spawn().expect("Python starts"), folder: tempfile::tempdir().expect("there is a folder") }
    }

    pub fn run(&mut self, line: &str) -> String {
        writeln!(self.child.stdin.as_mut().expect("it is piped"), "{line}").expect("Python is running");
        let mut reply = String::new();
        let read = BufReader::new(self.child.stdout.as_mut().expect("it is piped")).read_line(&mut reply);
        assert!(read.is_ok_and(|bytes| bytes > 0), "Python has stopped at `{line}`");
        reply
    }

    /// Gives it a sparse matrix under this name.
    pub fn give_matrix(&mut self, name: &str, matrix: &impl io::Writable) {
        self.give(name, "npz", "sp.csr_array(sp.load_npz", matrix);
    }

    pub fn give_array(&mut self, name: &str, array: &impl io::Writable) {
        self.give(name, "npy", "(np.load", array);
    }

    fn give(&mut self, name: &str, extension: &str, load: &str, tensor: &impl io::Writable) {
        let path = self.folder.path().join(name).with_extension(extension);
        io::write(&path, tensor).expect("the folder can be written to");
        self.run(&format!("{name} = {load}({path:?}))"));
    }

    pub fn time(&mut self, expression: &str) -> Timed {
        let reply = self.run(&format!("?{expression}"));
        let mut numbers = reply.split_whitespace().map(|number| number.parse().expect("it prints numbers"));
        let [seconds, squares] = [(); 2].map(|()| numbers.next().expect("it prints two"));
        Timed { seconds, squares }
    }
}

impl Drop for SciPy {
    fn drop(&mut self) {
        // Waiting closes its input, which ends its loop.
        _ = self.child.wait();
    }
}
