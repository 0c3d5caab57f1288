//! What each stage decided, as text for people to read.

use crate::Compiled;
use crate::ids::AccessId;
use crate::plan::{Forall, Lattice, Point};

const PLAN: &str = "The loops, the temporaries that they fill, and what runs in parallel. A tensor is stored as levels, \
one for\neach dimension. A temporary is filled when it is first needed.";
const LATTICES: &str = "A loop meets coordinates at which only some of its operands store an entry. Its lattice lists \
those cases,\neach with what is left to compute there. The first that applies is taken, and if none does, the \
coordinate is skipped.";
const LOOPS: &str = "The code that a back end translates. `pos1`, `crd1` and `val` are a tensor's positions and \
coordinates in\nlevel 1, and its values. `x[k if c]` is zero unless `c` holds, and `push` stores an entry of the result.";

impl Compiled {
    pub fn explain(&self) -> String {
        let indented = |text: String| String::from_iter(text.lines().map(|line| format!("  {line}\n")));
        let notes = String::from_iter(self.plan.notes.iter().map(|note| format!("  - {note}\n")));
        let sections = [
            ("choices", "What the compiler chose, and why.", notes),
            ("plan", PLAN, indented(self.plan.show())),
            ("lattices", LATTICES, self.lattices()),
            ("loops", LOOPS, indented(self.program.show(self.kernel()))),
        ];
        let sections = sections.iter().filter(|(.., text)| !text.is_empty());
        let sections = sections.map(|(title, legend, text)| format!("\n{title}\n{legend}\n{text}"));
        format!("kernel {}\n{}", self.kernel().name, String::from_iter(sections))
    }

    fn lattices(&self) -> String {
        distinct(self.plan.root.loops().into_iter().filter_map(|forall| self.lattice(forall)))
    }

    fn lattice(&self, forall: &Forall) -> Option<String> {
        let Lattice { points, optimised } = forall.merge.lattice.as_ref()?;
        let heading = format!("  the loop over {}", self.kernel().names(&[forall.index]));
        let list = |points: &[Point]| String::from_iter(points.iter().map(|point| self.case(point, &points[0])));
        Some(if forall.merge.iterators.is_empty() {
            format!("{heading} takes every coordinate, as no operand is sparse along it\n")
        } else if points.len() == optimised.len() {
            format!("{heading}\n{}", list(points))
        } else {
            format!("{heading}\n{}  which, as a dense level lacks nothing, comes to\n{}", list(points), list(optimised))
        })
    }

    fn case(&self, point: &Point, fullest: &Point) -> String {
        let tensor = |id: AccessId| self.kernel().exprs.access(id).tensor;
        let name =
            |&id: &AccessId| match fullest.operands.iter().any(|&other| other != id && tensor(other) == tensor(id)) {
                true => self.kernel().show_access(id),
                false => self.kernel().tensors[tensor(id)].name.clone(),
            };
        let only = if point.operands.len() < fullest.operands.len() { "only " } else { "" };
        let condition = match &Vec::from_iter(point.operands.iter().map(name))[..] {
            [] => "nothing is".to_owned(),
            [one] => format!("{only}{one} is"),
            [others @ .., last] => format!("{only}{} and {last} are", others.join(", ")),
        };
        format!("    where {condition} stored: {}\n", self.kernel().show(point.value))
    }
}

/// The texts in order, each once.
fn distinct(texts: impl Iterator<Item = String>) -> String {
    let mut seen = std::collections::HashSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}
