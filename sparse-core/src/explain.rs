//! A compiled kernel goes in, and what each stage decided comes out, as text for people to read.

use crate::Compiled;
use crate::format::Bounds;
use crate::ids::AccessId;
use crate::loops::Iteration;
use crate::merger::{Lattice, Point};

const LATTICES: &str = "A loop meets coordinates at which only some of its operands store an entry. Its lattice lists \
those cases,\neach with what is left to compute there. The first that applies is taken, and if none does, the \
coordinate is skipped.";
const ITERATORS: &str = "How a loop steps through each operand. A tensor is stored as levels, one for each \
dimension. A sparse level\nkeeps its coordinates in `crd`, and in `pos` where those beneath each parent start. To \
locate is to jump ahead.";
const LOOPS: &str = "The code that a back end translates. `pos1`, `crd1` and `val` are a tensor's positions and \
coordinates in\nlevel 1, and its values. `x[k if c]` is zero unless `c` holds, and `push` stores an entry of the result.";

impl Compiled {
    pub fn explain(&self) -> String {
        let notes = String::from_iter(self.notes.iter().map(|note| format!("  - {note}\n")));
        let loops = String::from_iter(self.program.show(&self.kernel).lines().map(|line| format!("  {line}\n")));
        let sections = [
            ("plan", "What the compiler chose, and why.", notes),
            ("lattices", LATTICES, self.lattices()),
            ("iterators", ITERATORS, self.iterators()),
            ("loops", LOOPS, loops),
        ];
        let sections = sections.iter().filter(|(.., text)| !text.is_empty());
        let sections = sections.map(|(title, legend, text)| format!("\n{title}\n{legend}\n{text}"));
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
        let (begin, end) = match kind.bounds() {
            Bounds::Computed => return format!("{heading}: locate is arithmetic\n"),
            Bounds::Adjacent => ("pos[parent]", "pos[parent + 1]"),
            Bounds::Paired => ("pos[2 * parent]", "pos[2 * parent + 1]"),
            Bounds::Inherited => ("the start of the parent's run", "the end of that run"),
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

    fn lattice(&self, Lattice { index, points, optimised }: &Lattice) -> String {
        let heading = format!("  the loop over {}", self.kernel.names(&[*index]));
        let list = |points: &[Point]| String::from_iter(points.iter().map(|point| self.case(point, &points[0])));
        let is_iterated = |point: &Point| point.operands.iter().any(|&operand| self.kernel.iterates(operand, *index));
        match (points.iter().any(is_iterated), points.len() == optimised.len()) {
            (false, _) => format!("{heading} takes every coordinate, as no operand is sparse along it\n"),
            (true, true) => format!("{heading}\n{}", list(points)),
            (true, false) => {
                format!(
                    "{heading}\n{}  which, as a dense level lacks nothing, comes to\n{}",
                    list(points),
                    list(optimised)
                )
            }
        }
    }

    fn case(&self, point: &Point, fullest: &Point) -> String {
        let tensor = |id: AccessId| self.kernel.exprs.access(id).tensor;
        let name =
            |&id: &AccessId| match fullest.operands.iter().any(|&other| other != id && tensor(other) == tensor(id)) {
                true => self.kernel.show_access(id),
                false => self.kernel.tensors[tensor(id)].name.clone(),
            };
        let only = if point.operands.len() < fullest.operands.len() { "only " } else { "" };
        let condition = match &Vec::from_iter(point.operands.iter().map(name))[..] {
            [] => "nothing is".to_owned(),
            [one] => format!("{only}{one} is"),
            [others @ .., last] => format!("{only}{} and {last} are", others.join(", ")),
        };
        format!("    where {condition} stored: {}\n", self.kernel.show(point.value))
    }
}

/// The texts in order, each once.
fn distinct(texts: impl Iterator<Item = String>) -> String {
    let mut seen = std::collections::HashSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}
