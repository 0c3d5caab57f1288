//! What the compiler decided, for people to read.

use crate::Compiled;
use crate::format::LevelKind;
use crate::loops::Iteration;
use crate::merger::{Lattice, Point};

impl Compiled {
    pub fn explain(&self) -> String {
        let notes = String::from_iter(self.notes.iter().map(|note| format!("  - {note}\n")));
        let loops = String::from_iter(self.program.show(&self.kernel).lines().map(|line| format!("  {line}\n")));
        let sections =
            [("plan", notes), ("lattices", self.lattices()), ("iterators", self.iterators()), ("loops", loops)];
        let sections =
            sections.iter().filter(|(_, text)| !text.is_empty()).map(|(title, text)| format!("\n{title}\n{text}"));
        format!("kernel {}\n{}", self.kernel.name, String::from_iter(sections))
    }

    fn lattices(&self) -> String {
        distinct(self.program.lattices.iter().map(|lattice| self.lattice(lattice)))
    }

    fn iterators(&self) -> String {
        distinct(self.program.iterations.iter().map(|&iteration| self.iterator(iteration)))
    }

    fn iterator(&self, Iteration { index, access, level, is_window }: Iteration) -> String {
        let (kernel, format) = (&self.kernel, self.kernel.format_of(access));
        let (kind, subscript, i) =
            (format.levels[level].kind, &kernel.level_subscripts(access)[level], kernel.names(&[index]));
        let blocks =
            if format.block(level) > 1 { format!(", in blocks of {}", format.block(level)) } else { String::new() };
        let heading = format!("  {i}: level {level} of {}, {}{blocks}", kernel.show_access(access), kind.name());
        let (begin, end) = match kind {
            LevelKind::Dense => return format!("{heading}: locate is arithmetic\n"),
            LevelKind::Compressed | LevelKind::NonUnique => ("pos[parent]", "pos[parent + 1]"),
            LevelKind::Loose => ("pos[2 * parent]", "pos[2 * parent + 1]"),
            LevelKind::Singleton => ("the start of the parent's run", "the end of that run"),
        };
        let steps = |indent: &str, steps: [&str; 5]| {
            let named = ["begin", "not at end", "coordinate", "next", "locate"].into_iter().zip(steps);
            String::from_iter(named.map(|(name, step)| format!("{indent}{name:<10}  {step}\n")))
        };
        let next = if format.repeats(level) { "at = the end of this run" } else { "at += 1" };
        let own = steps(
            "    ",
            [
                &format!("at = {begin}"),
                &format!("at < {end}"),
                "x = crd[at]",
                next,
                "gallop to the first x at or past the target",
            ],
        );
        if !is_window {
            let shifted = format!("    and {i} solves {} = x\n", kernel.show_subscript(subscript));
            return format!("{heading}\n{own}{}", if subscript.whole().is_some() { "" } else { &shifted });
        }
        let (window, first) =
            (kernel.show_subscript(subscript), format!("the least {i} from here whose window can hold x"));
        let window_steps = steps(
            "      ",
            [
                "locate 0",
                "not at end of the level",
                &first,
                &format!("locate {i} + 1"),
                "locate the near edge of the window in the level",
            ],
        );
        format!("{heading}\n{own}    wrapped in an iterator over the non-empty windows of {window}\n{window_steps}")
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

/// The texts in order, each once.
fn distinct(texts: impl Iterator<Item = String>) -> String {
    let mut seen = std::collections::HashSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}
