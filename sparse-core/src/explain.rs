//! What the compiler decided, for people to read.

use crate::Compiled;
use crate::merger::{Lattice, Point};

impl Compiled {
    pub fn explain(&self) -> String {
        let notes = String::from_iter(self.notes.iter().map(|note| format!("  - {note}\n")));
        let loops = String::from_iter(self.program.show(&self.kernel).lines().map(|line| format!("  {line}\n")));
        let sections = [("plan", notes), ("lattices", self.lattices()), ("loops", loops)];
        let sections =
            sections.iter().filter(|(_, text)| !text.is_empty()).map(|(title, text)| format!("\n{title}\n{text}"));
        format!("kernel {}\n{}", self.kernel.name, String::from_iter(sections))
    }

    fn lattices(&self) -> String {
        let mut shown = Vec::new();
        for lattice in &self.program.lattices {
            let text = self.lattice(lattice);
            if !shown.contains(&text) {
                shown.push(text);
            }
        }
        shown.concat()
    }

    fn lattice(&self, lattice: &Lattice) -> String {
        let index = self.kernel.names(&[lattice.index]);
        let list = |points: &[Point]| {
            String::from_iter(points.iter().map(|point| format!("    {}\n", point.show(&self.kernel))))
        };
        let is_iterated =
            |point: &Point| point.operands.iter().any(|&operand| self.kernel.iterates(operand, lattice.index));
        match (lattice.points.iter().any(is_iterated), lattice.points.len() == lattice.optimised.len()) {
            (false, _) => format!("  {index}: no level is compressed, so every coordinate is located\n"),
            (true, true) => format!("  {index}:\n{}", list(&lattice.points)),
            (true, false) => {
                format!("  {index}:\n{}  {index}, optimised:\n{}", list(&lattice.points), list(&lattice.optimised))
            }
        }
    }
}
