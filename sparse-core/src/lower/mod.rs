//! Writes the loops that a plan describes.
//!
//! It only reads the plan and its kernel. It is made of parts, each of which keeps its own state and uses only those
//! above it in this table:
//!
//! | Part | Keeps track of |
//! | --- | --- |
//! | `builder` | the blocks that are open, and their variables |
//! | `ranges` | the extent and the present value of each index, and the variables |
//! | `checks` | the failures that the kernel can report |
//! | `cursors` | where each access has got to in its levels |
//! | `iterators` | a loop's place in a segment |
//! | `expressions` | the values that have been computed |
//! | `writers` | running totals, marks, and the end of a sparse output |
//! | `allocations` | how much room an output or a workspace needs |
//! | `threads`, `grid` | one loop, whose steps run in turn or all at once |
//! | `recurrences` | one `for` |
//! | `steps` | the temporaries that are in scope, and which are filled |
//!
//! `steps` walks the plan. A plan is a tree, so the walk recurs: a loop is handed a function that writes its body, and
//! `expressions` is handed one that produces a temporary.

mod allocations;
mod builder;
mod checks;
mod cursors;
mod expressions;
mod fresh;
mod grid;
mod iterators;
mod levels;
mod loops;
mod ranges;
mod recurrences;
mod shapes;
mod steps;
mod threads;
mod writers;

use crate::budget::Bounded;
use crate::loops::Program;
use crate::plan::Plan;
use crate::strategy::Strategy;
use builder::Builder;
use checks::Checks;
use cursors::Cursors;
use expressions::Memo;
use ranges::Ranges;

pub fn lower(plan: &Plan, strategy: Strategy) -> Bounded<Program> {
    let kernel = &plan.kernel;
    let code = Builder::new(&kernel.exprs.budget);
    let ranges = Ranges::new(kernel, &code);
    let checks = Checks::new(kernel, &code, &ranges);
    let cursors = Cursors::new(kernel, &code, &ranges, strategy);
    let memo = Memo::new(&code);
    steps::write(
        &plan.root,
        steps::Parts {
            kernel,
            strategy,
            code: &code,
            checks: &checks,
            ranges: &ranges,
            cursors: &cursors,
            memo: &memo,
        },
    );
    kernel.exprs.budget.check()?;
    let failures = checks.into_failures();
    let memoised = memo.fresh.into_memoised();
    Ok(code.finish(failures, memoised))
}
