//! Puts an outermost loop in a region, with an estimate of its work to split it by.

use crate::expr::Type;
use crate::ids::{AccessId, IndexId};
use crate::loops::{Combining, Region, Stmt, Sums, Value, Weight, Work};
use crate::lower::builder::{Builder, ScopeKind};
use crate::lower::expressions::Expressions;
use crate::lower::writers::{Accumulator, Writers};
use crate::plan::{Chunks, Sharing, Workload};
use std::ops::Range;

/// `write` lowers one chunk of `0..extent`, along which `index` varies.
pub fn in_chunks(
    values: Expressions<'_>,
    writers: &Writers<'_>,
    chunks: &Chunks,
    index: IndexId,
    extent: Value,
    write: impl FnOnce(Range<Value>),
) {
    let code = values.code;
    let outside = code.depth();
    let (from_var, from) = code.new_var("from", Type::Usize);
    let (to_var, to) = code.new_var("to", Type::Usize);
    let chunk = || match chunks.sharing {
        Sharing::Disjoint => {
            write(from..to);
            Combining::default()
        }
        Sharing::Parts(tensor) => {
            write(from..to);
            Combining { appends: Some(tensor), ..Combining::default() }
        }
        Sharing::Copies(access) => {
            write(from..to);
            let slots = values.ranges.shape(access).into_iter().fold(1.into(), |slots: Value, size| slots * size);
            let sums = vec![Sums { tensor: values.kernel.exprs.access(access).tensor, slots }];
            Combining { sums, ..Combining::default() }
        }
        Sharing::Partials(reduction) | Sharing::Whole(reduction) => {
            let total = writers.accumulator(reduction);
            let part = Accumulator::at_identity(values, total.monoid).compensated(total.is_compensated);
            part.take_terms(values, |taking| {
                writers.accumulators.insert(reduction, taking);
                write(from..to);
            });
            let merge = code.at_depth(outside, || {
                code.block(|| match chunks.sharing {
                    Sharing::Whole(_) => total.take_over(values, &part),
                    _ => total.absorb(values, &part),
                })
            });
            let left = [&part.running, &part.non_empty].into_iter().flat_map(Value::variable).collect();
            Combining { left, merge, ..Combining::default() }
        }
    };
    // What is invariant is hoisted past both scopes: out of the region if it is pure, and otherwise into the block that
    // each thread runs for itself.
    let varying = ScopeKind::varying(index.into());
    let (setup, (body, combining)) =
        code.scope(ScopeKind { is_worker: true, ..varying }, || code.scope(varying, chunk));
    let work = chunks.workload.as_ref().map(|workload| work(values, workload));
    let rows = chunks.rows.clone().zip(work.clone());
    let work = work.filter(|_| !chunks.is_serial);
    code.emit(Stmt::Region(Box::new(Region {
        range: from_var..to_var,
        extent,
        work,
        combining,
        setup,
        body,
        rows,
        block_rows: None,
    })));
}

/// Puts what `write` lowers in a region of one step, so that it is compiled for the processor as other loops are.
pub fn in_one_pass(code: &Builder<'_>, write: impl FnOnce()) {
    let [from, to] = ["from", "to"].map(|name| code.new_var(name, Type::Usize).0);
    let (setup, body) = code.scope(ScopeKind { is_worker: true, ..ScopeKind::default() }, || code.block(write));
    let region = Region {
        range: from..to,
        extent: 1.into(),
        work: None,
        combining: Combining::default(),
        setup,
        body,
        rows: None,
        block_rows: None,
    };
    code.emit(Stmt::Region(region.into()));
}

/// The work beneath a coordinate is the entries that the operands have there, times what one entry leads to: the dense
/// loops beneath it, and the average row of any operand that it picks a row of.
fn work(values: Expressions<'_>, workload: &Workload) -> Work {
    let Expressions { kernel, ranges, .. } = values;
    let Workload::Nest { loops, operands, stores_all } = workload else {
        return Work { weights: Vec::new(), per_coordinate: 1.into(), scale: 1.into() };
    };
    let index = loops[0];
    // One that the loops turned out not to read has no entries to count.
    let mut operands: Vec<AccessId> = operands
        .iter()
        .filter(|&&access| values.producer.is_filled(access))
        .map(|&access| kernel.exprs.pattern_of(access))
        .collect();
    operands.dedup();
    let is_iterated = |index: IndexId| operands.iter().any(|&access| kernel.iterates(access, index));
    let volume = |indices: &[IndexId], iterated: bool| {
        let chosen = indices.iter().filter(|&&other| other != index && is_iterated(other) == iterated);
        chosen.fold(Value::from(1), |volume, &other| volume * ranges.extent(other))
    };
    let mut weights = Vec::new();
    let mut fan_out = Value::from(1);
    let mut width = volume(loops, false);
    for &id in &operands {
        let access = kernel.exprs.access(id);
        let subscripts = kernel.level_subscripts(id);
        if kernel.format_of(id).inserts() && subscripts.len() == 1 {
            // It is only looked up.
            continue;
        } else if !access.is_sparse() {
            width = match volume(&access.whole(), false) {
                other if other == width || other.known().is_some() => width,
                other if width.known().is_some() => other,
                other => width.max(other),
            };
        } else if let (stride @ 1.., None) = (subscripts[0].coefficient(index), subscripts[0].stride(index)) {
            weights.push(Weight { tensor: access.tensor, stride: stride as usize });
            // An entry is met once for each place that it can have in a sliding window.
            let sliding = subscripts.iter().filter(|subscript| subscript.terms.len() > 1);
            let places = sliding
                .filter_map(|subscript| subscript.terms.iter().map(|term| ranges.extent(term.0)).reduce(Value::min));
            fan_out = places.reduce(|all, places| all * places).into_iter().fold(fan_out, Value::max);
        } else if subscripts.len() > 1 {
            let rows = ranges.size(access.tensor, kernel.format_of(id).levels[0].dimension);
            fan_out = fan_out.max(Value::entries(access.tensor) / rows.max(1.into()));
        }
    }
    let per_coordinate = match stores_all {
        true => volume(loops, true),
        false => usize::from(!is_iterated(index) || weights.is_empty()).into(),
    };
    Work { weights, per_coordinate, scale: width * fan_out }
}
