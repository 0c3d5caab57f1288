//! A schedule as text: its dispatches, and where the host waits for the device.

use super::{Schedule, Step, lifetimes};
use crate::loops::{Stmt, Value};

impl Schedule {
    pub fn show(&self) -> String {
        let mut printer = Printer { text: String::new(), depth: 1, may_have_failed: false };
        printer.steps(&self.steps);
        printer.text
    }
}

struct Printer {
    text: String,
    depth: usize,
    /// Whether a phase that may fail has run since the host last waited.
    may_have_failed: bool,
}

impl Printer {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn wait(&mut self, reason: &str) {
        self.line(&format!("wait {reason}"));
        self.may_have_failed = false;
    }

    fn dispatches(&mut self, line: &str) {
        self.line(&format!("dispatches that {line}"));
    }

    /// Leaves the heading out if nothing comes under it.
    fn nested(&mut self, heading: &str, steps: &[Step]) {
        let before = self.text.len();
        let had_failed = self.may_have_failed;
        self.line(heading);
        let inside = self.text.len();
        self.depth += 1;
        self.steps(steps);
        self.depth -= 1;
        self.may_have_failed |= had_failed;
        if self.text.len() == inside {
            self.text.truncate(before);
        }
    }

    fn reads(&mut self, stmt: &Stmt) {
        if !lifetimes::accessed(&mut [stmt.clone()]).is_empty() {
            self.wait("for a number");
        }
    }

    fn evaluates(&mut self, value: &Value) {
        self.reads(&Stmt::While(value.clone(), Vec::new()));
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Host(stmt) => self.reads(stmt),
                Step::If(condition, then, otherwise) => {
                    self.evaluates(condition);
                    self.nested("perhaps:", then);
                    self.nested("or else:", otherwise);
                }
                Step::While(_, body) => self.nested("again and again:", body),
                Step::Kept { steps, .. } => self.nested("once for a pattern:", steps),
                Step::Run(phase) => {
                    self.line(&format!("a dispatch that {}", phase.purpose));
                    self.may_have_failed |= phase.may_fail();
                }
                Step::Scan(_) => self.dispatches("scan counts"),
                Step::Sort { .. } => self.dispatches("sort a list"),
                Step::Locate { .. } => self.line("a dispatch that finds the first parent of each group"),
                Step::Repack(..) => self.wait("for the host to pack a tensor"),
                Step::Check | Step::Return(_) if self.may_have_failed => self.wait("to hear of a failure"),
                _ => {}
            }
        }
    }
}
