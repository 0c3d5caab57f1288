//! What each stage decided, as text for people to read.

use crate::Compiled;
use crate::ids::{AccessId, TensorId};
use crate::loops::{Block, Effect, Region, Stmt, each_stmt};
use crate::plan::{Forall, Lattice, Point};

const PLAN: &str = "The loops, the temporaries that they fill, and what runs in parallel. A tensor is stored as levels, \
one for\neach dimension. A temporary is filled when it is first needed.";
const STEPS: &str = "What every rank does, in order. A piece sends nothing, and has a plan of its own below. Which rows a halo \
or a\ntranspose sends is worked out once for a pattern.";
const PASSES: &str = "Each goes over memory once. Statements that share one take turns with blocks of its rows.";
#[cfg(feature = "spirv")]
const DISPATCHES: &str = "What the host sends to the device, in order, and where it waits for that.";
const LATTICES: &str = "A loop meets coordinates at which only some of its operands store an entry. Its lattice lists \
those cases,\neach with what is left to compute there. The first that applies is taken, and if none does, the \
coordinate is skipped.";
const LOOPS: &str = "The code that a back end translates. `pos1`, `crd1` and `val` are a tensor's positions and \
coordinates in\nlevel 1, and its values. `x[k if c]` is zero unless `c` holds, and `push` stores an entry of the result.";

/// A title, a legend and a text.
type Section = (&'static str, &'static str, String);

/// Without those that have no text.
fn sections(all: impl IntoIterator<Item = Section>) -> String {
    let shown = all.into_iter().filter(|(.., text)| !text.is_empty());
    shown.map(|(title, legend, text)| format!("\n{title}\n{legend}\n{text}")).collect()
}

fn indented(text: String) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

impl Compiled {
    pub fn explain(&self) -> String {
        let name = &self.kernel().name;
        let Some(distribution) = &self.distribution else { return format!("kernel {name}\n{}", self.sections()) };
        let steps = sections([self.choices(), ("steps", STEPS, indented(distribution.show()))]);
        let pieces = (1..).zip(distribution.pieces());
        let pieces = pieces.map(|(number, piece)| format!("\npiece {number}\n{}", piece.compiled.sections()));
        format!("kernel {name}\n{steps}{}", String::from_iter(pieces))
    }

    fn choices(&self) -> Section {
        let notes = String::from_iter(self.plan.notes.iter().map(|note| format!("  - {note}\n")));
        ("choices", "What the compiler chose, and why.", notes)
    }

    fn sections(&self) -> String {
        sections([
            self.choices(),
            ("plan", PLAN, indented(self.plan.show())),
            ("passes", PASSES, self.passes()),
            #[cfg(feature = "spirv")]
            ("dispatches", DISPATCHES, self.dispatches()),
            ("lattices", LATTICES, self.lattices()),
            ("loops", LOOPS, indented(self.program.show(self.kernel()))),
        ])
    }

    /// Empty for a kernel that is not for a device.
    #[cfg(feature = "spirv")]
    fn dispatches(&self) -> String {
        let is_on_device = self.kernel().options.backend == crate::kernel::Backend::Spirv;
        is_on_device.then(|| self.schedule().ok()).flatten().map(|schedule| schedule.show()).unwrap_or_default()
    }

    /// Empty for a kernel that has only one loop to run.
    fn passes(&self) -> String {
        let mut body = self.program.body.clone();
        let mut loops = 0;
        each_stmt(&mut body, &mut |stmt| {
            if let Stmt::Region(region) = stmt {
                loops += 1 + usize::from(region.block_rows.is_some());
            }
        });
        if loops > 1 { self.passes_in(&mut body, 1, &mut 0) } else { String::new() }
    }

    /// `count` is that of the passes before these.
    fn passes_in(&self, block: &mut Block, depth: usize, count: &mut usize) -> String {
        let indent = "  ".repeat(depth);
        let mut text = String::new();
        for stmt in block {
            let headings: &[&str] = match stmt {
                Stmt::Region(region) => {
                    *count += 1;
                    text += &format!("{indent}pass {count} {}\n", self.pass(region));
                    continue;
                }
                Stmt::If(..) => &["perhaps", "or else"],
                _ => &["again and again"],
            };
            for (heading, inner) in headings.iter().zip(stmt.blocks_mut()) {
                let inside = self.passes_in(inner, depth + 1, count);
                text.extend((!inside.is_empty()).then(|| format!("{indent}{heading}:\n{inside}")));
            }
        }
        text
    }

    fn pass(&self, region: &mut Region) -> String {
        let mut written = Vec::from_iter(region.combining.appends);
        let mut scratch = Vec::new();
        let mut own = Vec::new();
        for block in [&mut region.setup, &mut region.body] {
            each_stmt(block, &mut |stmt| match *stmt {
                Stmt::Do(Effect::Allocate { tensor, .. }) if self.kernel().tensors[tensor].is_named() => {
                    scratch.push(tensor)
                }
                Stmt::Do(Effect::Allocate { tensor, .. }) => own.push(tensor),
                Stmt::Do(Effect::Store { array, .. }) if !written.contains(&array.tensor) => written.push(array.tensor),
                _ => {}
            });
        }
        written.retain(|tensor| !scratch.contains(tensor) && !own.contains(tensor));
        let names = |tensors: &[TensorId]| {
            Vec::from_iter(tensors.iter().map(|&it| self.kernel().tensors[it].name.as_str())).join(", ")
        };
        let parts = [
            (!written.is_empty()).then(|| format!("writes {}", names(&written))),
            (!scratch.is_empty()).then(|| format!("keeps {} in scratch", names(&scratch))),
            (!region.combining.left.is_empty()).then(|| "reduces".to_owned()),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join("; ")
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
