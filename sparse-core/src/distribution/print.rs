//! The steps as text, for `explain`.

use super::steps::{Combined, Distribution, Form, Output, Piece, Step};
use crate::diagnostic::spelled;
use crate::ids::TensorId;

impl Distribution {
    /// In the order that they are written in.
    pub fn pieces(&self) -> Vec<&Piece> {
        fn under(steps: &[Step]) -> Vec<&Piece> {
            let each = steps.iter().flat_map(|step| match step {
                Step::Piece(piece) => vec![&**piece],
                Step::If { then, otherwise, .. } => [under(then), under(otherwise)].concat(),
                _ => Vec::new(),
            });
            each.collect()
        }
        under(&self.steps)
    }

    pub(crate) fn show(&self) -> String {
        String::from_iter(self.lines(&self.steps, &mut 0).into_iter().map(|line| line + "\n"))
    }

    /// `count` is that of the pieces before these.
    fn lines(&self, steps: &[Step], count: &mut usize) -> Vec<String> {
        let mut lines = Vec::new();
        for step in steps {
            match *step {
                Step::Piece(ref piece) => {
                    *count += 1;
                    lines.extend(self.piece(piece, *count));
                }
                Step::AllGather { source, .. } => {
                    lines.push(format!("all-gather: every rank gets all of {}", self.names(&[source])))
                }
                Step::Transpose { source, into, .. } => {
                    lines.push(format!("transpose: {} into {}", self.names(&[source]), self.names(&[into])));
                }
                Step::AllReduce(ref partials) => lines.push(format!("all-reduce: {}", self.names(partials))),
                Step::Confirm => lines.push("stop if any rank has failed".to_owned()),
                Step::If { condition, ref then, ref otherwise } => {
                    let condition = format!("if {}:", spelled(&self.kernel.scalars[condition].source));
                    for (heading, steps) in [(condition, then), ("or else:".to_owned(), otherwise)] {
                        lines.extend((!steps.is_empty()).then_some(heading));
                        lines.extend(self.lines(steps, count).into_iter().map(|line| format!("  {line}")));
                    }
                }
            }
        }
        lines
    }

    fn piece(&self, piece: &Piece, number: usize) -> Vec<String> {
        let leaders = |halo: usize| self.names(&piece.halos[halo].leaders);
        let fetched = piece.inputs.iter().filter_map(|input| match input.form {
            Form::Rows(tensor, halo) if self.kernel.tensors[tensor].is_distributed => Some(format!(
                "halo exchange: the rows of {} at the columns of {}",
                self.names(&[tensor]),
                leaders(halo)
            )),
            _ => None,
        });
        let kernel = piece.compiled.kernel();
        let targets =
            kernel.parameters().filter(|(_, tensor)| tensor.is_target()).map(|(_, tensor)| tensor.name.clone());
        let results = piece.outputs.iter().map(|output| match *output {
            Output::Tensor(tensor) | Output::Renumbered(tensor, _) | Output::Partial(tensor) => self.names(&[tensor]),
            Output::Variable(variable) => spelled(&self.kernel.scalars[variable].source),
        });
        let manner = match (piece.shares.is_empty(), piece.overlaps) {
            (true, _) => "alike on every rank",
            (_, false) => "on a rank's own rows",
            (_, true) => "on a rank's own rows, first those that need nothing remote",
        };
        let computed = format!("piece {number}, {manner}: {}", Vec::from_iter(targets.chain(results)).join(", "));
        let combined = piece.combined.iter().map(|&Combined { partial, into, halo, .. }| {
            let rows = halo.map_or(String::new(), |halo| format!(", at the columns of {}", leaders(halo)));
            format!("reduce-scatter: {} into {}{rows}", self.names(&[partial]), self.names(&[into]))
        });
        fetched.chain([computed]).chain(combined).collect()
    }

    fn names(&self, tensors: &[TensorId]) -> String {
        Vec::from_iter(tensors.iter().map(|&tensor| self.kernel.tensors[tensor].name.as_str())).join(", ")
    }
}
