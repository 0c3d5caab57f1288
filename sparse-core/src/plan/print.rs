//! A plan as the text that `explain` shows.

use super::{
    Assign, Chunks, Condition, Destination, For, Forall, Iteration, Lead, LevelIterator, MOST_SINGLE_TERMS, Output,
    OutputStorage, Parallelism, Plan, Prefetch, Sharing, SimdMerge, Source, Step, Storage, Support, Temporary,
    TermBound, Test, Traversal,
};
use crate::diagnostic::spelled;
use crate::expr::{Monoid, MonoidKind, Node, Op, Text};
use crate::ids::{AccessId, ExprId, ReductionId, ScalarId};
use crate::kernel::{Kernel, Said};
use crate::sparsity::Reason;

impl Plan {
    pub fn show(&self) -> String {
        let mut printer = Printer { kernel: &self.kernel, text: String::new(), depth: 0, scalars: Vec::new() };
        printer.step(&self.root);
        printer.text
    }
}

struct Printer<'a> {
    kernel: &'a Kernel,
    text: String,
    depth: usize,
    /// The scalar temporaries so far, which are named by their places here.
    scalars: Vec<ReductionId>,
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn nested(&mut self, heading: &str, inside: impl FnOnce(&mut Self)) {
        self.line(&format!("{heading}:"));
        self.depth += 1;
        inside(self);
        self.depth -= 1;
    }

    fn step(&mut self, step: &Step) {
        let kernel = self.kernel;
        match step {
            Step::Sequence(steps) if steps.is_empty() => self.line("nothing"),
            Step::Sequence(steps) => steps.iter().for_each(|step| self.step(step)),
            Step::Action { body, .. } => self.step(body),
            Step::If { condition, then, otherwise } => {
                self.nested(&format!("if {}", self.variable(*condition)), |printer| printer.step(then));
                if !matches!(&**otherwise, Step::Sequence(steps) if steps.is_empty()) {
                    self.nested("else", |printer| printer.step(otherwise));
                }
            }
            Step::For(recurrence) => self.for_loop(recurrence),
            Step::Forall(forall) => self.forall(forall),
            Step::ForEntries(entries) => {
                let heading = format!(
                    "forall {}, along the values of {}{}",
                    kernel.names(&entries.indices),
                    kernel.show_access(entries.operand),
                    self.parallelism(&entries.parallelism)
                );
                self.nested(&heading, |printer| printer.step(&entries.body));
            }
            Step::Where { temporaries, consumer } => {
                temporaries.iter().for_each(|temporary| self.temporary(temporary));
                self.step(consumer);
            }
            Step::Choose { terms, few, many } => {
                let question = match terms {
                    TermBound::Counted { .. } => format!("if no slot gets over {MOST_SINGLE_TERMS} terms"),
                    TermBound::ByType(_) => "if the elements are integers or doubles".to_owned(),
                };
                self.nested(&question, |printer| printer.step(few));
                self.nested("else", |printer| printer.step(many));
            }
            Step::Branch { reason, then, otherwise, .. } => {
                let question = match reason {
                    Reason::Extremes => "if the extremes of the operands allow it",
                    Reason::FewerTerms => "if this way has the fewest terms",
                    Reason::EntriesEnough => "if there are entries enough for dense temporaries",
                    Reason::SamePatterns => "if the target has this pattern already",
                    Reason::NewEntries => "if the target gains entries",
                };
                self.nested(question, |printer| printer.step(then));
                self.nested("else", |printer| printer.step(otherwise));
            }
            &Step::Transpose { access, source } => {
                let name = &kernel.tensor_of(access).name;
                self.line(&format!("{name} = {}, transposed by counting", kernel.tensors[source].name));
            }
            Step::Assign(assign) => self.line(&self.assign(assign)),
            Step::SortedScatter { scatter, producer } => {
                let target = kernel.show_access(scatter.target.access);
                let heading =
                    format!("{target} {} the terms of each slot, once they are sorted", update(scatter.target.monoid));
                self.nested(&heading, |printer| printer.step(producer));
            }
            Step::CheckSparsity { fills_up, .. } => self.line(&format!("fail if {}", self.show(*fills_up))),
            Step::Fill(access) => self.line(&format!("fill {}", kernel.tensor_of(*access).name)),
            &Step::FindDiagonal { source, .. } => {
                self.line(&format!("find the diagonal of {}, unless that is known", kernel.tensors[source].name))
            }
            &Step::Remember { tensor, .. } => {
                self.line(&format!("remember the pattern of {}", kernel.tensors[tensor].name))
            }
            Step::Output { output, producer } => self.nested(&self.output(output), |printer| printer.step(producer)),
            &Step::Set(variable, value) => self.line(&format!("{} = {}", self.variable(variable), self.show(value))),
            Step::Reopen(_) | Step::Return => {}
        }
    }

    fn for_loop(&mut self, For { counter, leader, is_one_pass, body }: &For) {
        let [variable, start, end] = [counter.variable, counter.start, counter.end].map(|it| self.variable(it));
        let mut heading = format!("for {variable} in {start}..{}{end}", if counter.is_closed { "=" } else { "" });
        heading += if counter.is_reversed { ", backwards" } else { "" };
        if let Some(leader) = leader {
            heading += &format!(", along {}", self.kernel.show_access(leader.iterator.access));
        }
        heading += if *is_one_pass { ", on one thread" } else { "" };
        self.nested(&heading, |printer| printer.step(body));
    }

    fn variable(&self, variable: ScalarId) -> String {
        spelled(&self.kernel.scalars[variable].source)
    }

    fn output(&self, output: &Output) -> String {
        let storage = match output.storage {
            OutputStorage::InPlace { .. } => "in place".to_owned(),
            OutputStorage::Dense => "dense".to_owned(),
            OutputStorage::Like { model, condition } if self.kernel.exprs.is_true(condition) => {
                format!("with the pattern of {}", self.kernel.show_access(model))
            }
            OutputStorage::Like { model, condition } => {
                format!("with the pattern of {} if {}", self.kernel.show_access(model), self.show(condition))
            }
            OutputStorage::Appended { .. } => "appended".to_owned(),
            OutputStorage::Listed { .. } => "listed".to_owned(),
        };
        let fill = output.fill.map(|fill| format!(", filled with {}", self.show(fill))).unwrap_or_default();
        format!("output {}, {storage}{fill}", self.kernel.show_access(output.access))
    }

    fn temporary(&mut self, temporary: &Temporary) {
        let storage = temporary.storage;
        self.scalars.extend(storage.reduction().filter(|reduction| !self.scalars.contains(reduction)));
        let name = match storage {
            Storage::Scalar { reduction, .. } | Storage::ListedScalar { reduction, .. } => self.scalar(reduction),
            Storage::Dense(target) => self.kernel.show_access(target.access),
            Storage::Table(access)
            | Storage::Built(access)
            | Storage::Workspace { access, .. }
            | Storage::Best { access, .. }
            | Storage::List { access, .. } => self.kernel.show_access(access),
        };
        let kind = match storage {
            Storage::Scalar { is_compensated: false, .. } => "a scalar".to_owned(),
            Storage::Scalar { is_compensated: true, .. } => "a scalar that keeps its rounding errors".to_owned(),
            Storage::ListedScalar { .. } => "a scalar, reduced in order from a list".to_owned(),
            Storage::Dense(target) => {
                format!("a dense workspace{}", if target.is_flagged { " with flags" } else { "" })
            }
            Storage::Table(_) => "a dense table".to_owned(),
            Storage::Built(access) => {
                let levels = self.kernel.format_of(access).levels.iter().map(|level| level.kind.name());
                format!("built in order as ({})", Vec::from_iter(levels).join(", "))
            }
            Storage::Workspace { is_sorted: false, .. } => "a sparse workspace, left unsorted".to_owned(),
            Storage::Workspace { .. } => "a sparse workspace".to_owned(),
            Storage::Best { count, .. } => format!("which keeps the {} largest", self.show(count)),
            Storage::List { terms: None, .. } => "a list".to_owned(),
            Storage::List { terms: Some(terms), .. } => format!("a list whose terms meet by {}", update(terms.monoid)),
        };
        self.nested(&format!("temporary {name}, {kind}"), |printer| printer.step(&temporary.producer));
    }

    fn forall(&mut self, forall: &Forall) {
        let kernel = self.kernel;
        let merge = &forall.merge;
        let operand = |number: usize| kernel.show_access(merge.iterators[number].access);
        let source = |source: &Source| match *source {
            Source::Iterator(number) => operand(number),
            Source::Condition(number) => format!("(all if {})", self.condition(&merge.conditions[number])),
        };
        let among = match merge.support {
            Support::All => String::new(),
            ref support => format!(" in {}", formula(support, &source, " & ", " | ")),
        };
        let (traversal, simd) = match &forall.traversal {
            Traversal::Count => ("counting", None),
            Traversal::Scan => ("scanning", None),
            Traversal::ScanBlocks => ("scanning by blocks", None),
            Traversal::BetweenEntries { .. } => ("counting between entries", None),
            Traversal::Points { simd, .. } => ("merging", simd.as_ref()),
            Traversal::Probe { simd, .. } => ("probing or merging", simd.as_ref()),
            Traversal::Gallop { simd } => ("galloping", simd.as_ref()),
            Traversal::MergePath => ("along the merge path", None),
        };
        let heading = format!(
            "forall {}{among}, {traversal}{}",
            kernel.names(&[forall.index]),
            self.parallelism(&forall.parallelism)
        );
        self.nested(&heading, |printer| {
            if merge.precondition != Support::All {
                printer.line(&format!("- only if {}", printer.condition(&merge.precondition)));
            }
            for &condition in merge.bounds.iter().flat_map(|bounds| &bounds.conditions) {
                printer.line(&format!("- bounded by {}", printer.show(condition)));
            }
            merge.iterators.iter().for_each(|iterator| printer.line(&printer.iterator(iterator)));
            if let Traversal::Probe { probe, .. } = &forall.traversal {
                printer.line(&format!("- marking {} in a dense temporary, where that pays", operand(probe.marked)));
            }
            simd.into_iter().for_each(|simd| printer.line(&in_vectors(simd, &operand)));
            for prefetch in &forall.prefetches {
                let (Prefetch::DenseRow(access) | Prefetch::SparseRow(access) | Prefetch::NextRow(access)) = *prefetch;
                printer.line(&format!("- prefetching rows of {}", kernel.show_access(access)));
            }
            match &forall.traversal {
                Traversal::Points { cases, .. } if cases.len() > 1 => {
                    for case in cases {
                        let operands = Vec::from_iter(case.iterators.iter().map(|&number| operand(number)));
                        printer.nested(&format!("while {} last", operands.join(" and ")), |printer| {
                            printer.step(&case.body)
                        });
                    }
                }
                Traversal::BetweenEntries { gap } => {
                    printer.nested("at an entry", |printer| printer.step(&forall.body));
                    printer.nested("in a gap", |printer| printer.step(gap));
                }
                _ => printer.step(&forall.body),
            }
        });
    }

    fn iterator(&self, iterator: &LevelIterator) -> String {
        let kind = self.kernel.format_of(iterator.access).levels[iterator.level].kind;
        let mut layers = vec![format!("level {} ({})", iterator.level, kind.name())];
        layers.extend(iterator.layers().rev().filter_map(|layer| match layer {
            Iteration::Level => None,
            Iteration::Runs(_) => Some("run by run".to_owned()),
            Iteration::Blocks { size, .. } => Some(format!("in blocks of {size}")),
            Iteration::Shifted { offset, .. } => Some(format!("shifted by {}", self.kernel.show_subscript(offset))),
            Iteration::Sliding { step, stride, rest, .. } => {
                let step =
                    stride.map_or(step.to_string(), |stride| format!("{step} * {}", self.kernel.show_stride(stride)));
                Some(format!("in sliding windows of {}, with step {step}", self.kernel.show_subscript(rest)))
            }
        }));
        format!("- iterating {}: {}", self.kernel.show_access(iterator.access), layers.join(", "))
    }

    fn parallelism(&self, parallelism: &Parallelism) -> &'static str {
        match parallelism {
            Parallelism::Sequential => "",
            Parallelism::AllAtOnce { .. } => ", all at once",
            Parallelism::Chunks(Chunks { is_serial: true, .. }) => ", on one thread",
            Parallelism::Chunks(Chunks { sharing, .. }) => match sharing {
                Sharing::Disjoint | Sharing::Whole(_) => ", in parallel",
                Sharing::Parts(_) => ", in parallel parts",
                Sharing::Copies(_) => ", in parallel copies",
                Sharing::Partials(_) => ", in parallel partial results",
            },
        }
    }

    fn condition(&self, condition: &Condition) -> String {
        let prefix = |access: AccessId, depth: usize| {
            let subscripts = self.kernel.level_subscripts(access);
            let bound = subscripts[..depth].iter().map(|subscript| self.kernel.show_subscript(subscript));
            let name = &self.kernel.tensor_of(access).name;
            format!("{name}[{}]", Vec::from_iter(bound.chain(["..".to_owned()])).join(", "))
        };
        let test = |test: &Test| match *test {
            Test::Holds(e) => self.show(e),
            Test::Reaches { access, depth } => format!("has {}", prefix(access, depth)),
            Test::HasEntries { access, level } => format!("has {}", prefix(access, level)),
        };
        formula(condition, &test, " && ", " || ")
    }

    fn assign(&self, assign: &Assign) -> String {
        let kernel = self.kernel;
        let arena = &kernel.exprs;
        let mut conditions = arena.parts(Op::And, assign.body.guard);
        conditions.retain(|&part| !kernel.goes_without_saying(part));
        let value = kernel.show_after(assign.body.value, Said { reductions: &self.scalars, conditions: &conditions });
        let operand = |part: ExprId| match arena.node(part) {
            Node::Apply(Op::Or, _) | Node::If(_) if conditions.len() > 1 => format!("({})", self.show(part)),
            _ => self.show(part),
        };
        let conditions = Vec::from_iter(conditions.iter().copied().map(operand));
        let guard = if conditions.is_empty() { String::new() } else { format!(" where {}", conditions.join(" && ")) };
        let assignment = match assign.destination {
            Destination::Scalar(reduction) => {
                format!("{} {} {value}", self.scalar(reduction), update(arena.reduction(reduction).monoid))
            }
            Destination::Store { tensor, at } if arena.access(at).tensor != tensor => {
                format!("{} at {} = {value}", kernel.tensors[tensor].name, kernel.show_access(at))
            }
            Destination::Store { at: access, .. } | Destination::Append(access) => {
                format!("{} = {value}", kernel.show_access(access))
            }
            Destination::Scatter(target) => {
                format!("{} {} {value}", kernel.show_access(target.access), update(target.monoid))
            }
            Destination::Accumulate { access, monoid } => {
                format!("{} {} {value}", kernel.show_access(access), update(monoid))
            }
            Destination::Update { access, monoid, misses } => {
                let misses = misses.map(|it| format!(", or else {}", kernel.show_access(it))).unwrap_or_default();
                format!("{}{misses} {} {value}", kernel.show_access(access), update(monoid))
            }
            Destination::Insert { tensor, .. } => format!("insert {value} into {}", kernel.tensors[tensor].name),
        };
        assignment + &guard
    }

    fn scalar(&self, reduction: ReductionId) -> String {
        format!("t{}", self.scalars.iter().position(|&other| other == reduction).expect("it has been declared"))
    }

    fn show(&self, e: ExprId) -> String {
        self.kernel.show_after(e, Said { reductions: &self.scalars, conditions: &[] })
    }
}

fn update(monoid: Monoid) -> &'static str {
    match monoid.kind {
        MonoidKind::Op(Op::Add) => "+=",
        MonoidKind::Op(Op::Mul) => "*=",
        MonoidKind::Op(Op::Min) => "min=",
        MonoidKind::Op(Op::Max) => "max=",
        MonoidKind::Any | MonoidKind::Op(Op::Or) => "|=",
        MonoidKind::Op(Op::And) => "&=",
        MonoidKind::Op(Op::Xor) => "^=",
        MonoidKind::FirstGap => "first_gap=",
        MonoidKind::Op(_) | MonoidKind::Other => "reduce=",
    }
}

fn in_vectors(simd: &SimdMerge, operand: &dyn Fn(usize) -> String) -> String {
    match simd.lead {
        Lead::First => format!("- in vectors, led by {}", operand(simd.order[0])),
        Lead::Both => "- in vectors, led by each operand in turn".to_owned(),
        Lead::Merged => "- in vectors, led by the merged coordinates".to_owned(),
    }
}

fn formula<Leaf: Clone + PartialEq>(
    support: &Support<Leaf>,
    leaf: &dyn Fn(&Leaf) -> String,
    and: &str,
    or: &str,
) -> String {
    fn text<Leaf>(support: &Support<Leaf>, leaf: &dyn Fn(&Leaf) -> String, and: &str, or: &str) -> Text {
        let joined = |parts: &[Support<Leaf>], word: &str| {
            Text::loose(Vec::from_iter(parts.iter().map(|part| text(part, leaf, and, or).operand())).join(word))
        };
        match support {
            Support::Never => Text::tight("false".to_owned()),
            Support::All => Text::tight("true".to_owned()),
            Support::Leaf(only) => Text::tight(leaf(only)),
            Support::And(parts) => joined(parts, and),
            Support::Or(parts) => joined(parts, or),
        }
    }
    text(support, leaf, and, or).text
}
