//! Checks what lowering relies on in a plan: whatever is read has been declared, and whatever is written is being
//! produced.

use super::{
    Assign, Condition, Destination, Forall, Parallelism, Plan, Source, Step, Storage, Support, Temporary, Test,
    Traversal,
};
use crate::expr::Node;
use crate::ids::{AccessId, ExprId, IndexSet, ReductionId, TensorId};
use crate::kernel::{Kernel, Role};

type Verdict = Result<(), String>;

/// An `Err` is a fault of the compiler's, not of the kernel's.
pub fn verify(plan: &Plan) -> Verdict {
    require(matches!(plan.root.parts().last(), Some(Step::Return)), "the plan does not finish")?;
    let outside = Scope { kernel: &plan.kernel, bound: IndexSet::EMPTY, readable: Vec::new(), produced: None };
    outside.step(&plan.root)
}

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

/// An output or a temporary.
#[derive(Clone, Copy, PartialEq)]
enum Name {
    Scalar(ReductionId),
    Tensor(TensorId),
}

#[derive(Clone)]
struct Scope<'a> {
    kernel: &'a Kernel,
    bound: IndexSet,
    readable: Vec<Name>,
    /// What an assignment here has to write.
    produced: Option<Name>,
}

impl Scope<'_> {
    fn tensor(&self, access: AccessId) -> Name {
        Name::Tensor(self.kernel.exprs.access(access).tensor)
    }

    fn producing(&self, name: Name) -> Self {
        Self { produced: Some(name), ..self.clone() }
    }

    fn inside(&self, indices: IndexSet, parallelism: &Parallelism) -> Result<Self, String> {
        let is_chunked = matches!(parallelism, Parallelism::Chunks(_));
        require(!is_chunked || self.bound.is_empty(), "a loop in chunks is inside another")?;
        Ok(Self { bound: self.bound.with(indices), ..self.clone() })
    }

    fn step(&self, step: &Step) -> Verdict {
        match step {
            Step::Sequence(steps) => steps.iter().try_for_each(|step| self.step(step)),
            Step::Action { .. } | Step::If { .. } => step.parts().into_iter().try_for_each(|part| self.step(part)),
            Step::For(recurrence) => {
                recurrence.leader.iter().try_for_each(|leader| self.declared(leader.iterator.access))?;
                self.step(&recurrence.body)
            }
            Step::Fill(access) => self.declared(*access),
            Step::Remember { key, .. } => self.reads(key),
            Step::FindDiagonal { .. } | Step::Reopen(_) | Step::Return => Ok(()),
            Step::Forall(forall) => self.forall(forall),
            Step::ForEntries(entries) => {
                self.declared(entries.operand)?;
                self.inside(IndexSet::of(&entries.indices), &entries.parallelism)?.step(&entries.body)
            }
            Step::Where { temporaries, consumer } => {
                let mut scope = self.clone();
                for temporary in temporaries {
                    let name = scope.temporary(temporary)?;
                    scope.readable.push(name);
                }
                scope.step(consumer)
            }
            Step::Choose { few, many, .. } => self.step(few).and_then(|()| self.step(many)),
            Step::Branch { when, then, otherwise, .. } => {
                self.reads(&[*when]).and(self.step(then)).and(self.step(otherwise))
            }
            Step::Transpose { access, .. } => self.writes(self.tensor(*access)),
            Step::Assign(assign) => self.assign(assign),
            Step::SortedScatter { scatter, producer } => {
                self.writes(self.tensor(scatter.target.access))?;
                self.producing(Name::Tensor(scatter.reached)).step(producer)
            }
            Step::CheckSparsity { fills_up: e, .. } | Step::Set(_, e) => self.reads(&[*e]),
            Step::Output { output, producer } => {
                self.reads(output.fill.as_slice())?;
                self.producing(self.tensor(output.access)).step(producer)
            }
        }
    }

    /// Gives the name by which it is read.
    fn temporary(&self, temporary: &Temporary) -> Result<Name, String> {
        let arena = &self.kernel.exprs;
        let name = match (temporary.storage.reduction(), temporary.storage.access()) {
            (Some(reduction), _) => Name::Scalar(reduction),
            (None, Some(access)) if self.bound.covers(arena.access(access).context) => self.tensor(access),
            _ => return Err("a temporary is declared outside a loop that refills it".to_owned()),
        };
        let written =
            if let Storage::ListedScalar { tensor, .. } = temporary.storage { Name::Tensor(tensor) } else { name };
        self.producing(written).step(&temporary.producer).map(|()| name)
    }

    fn forall(&self, forall: &Forall) -> Verdict {
        let merge = &forall.merge;
        [&merge.precondition]
            .into_iter()
            .chain(&merge.conditions)
            .try_for_each(|condition| self.condition(condition))?;
        let intervals = merge
            .iterators
            .iter()
            .filter_map(|iterator| iterator.interval)
            .chain(merge.bounds.iter().map(|bounds| bounds.interval));
        self.reads(&Vec::from_iter(intervals.flat_map(|interval| [interval.start, interval.end])))?;
        merge.operands.iter().try_for_each(|&access| self.declared(access))?;
        for iterator in &merge.iterators {
            let is_its_level = self.kernel.first_level(iterator.access, forall.index) == Some(iterator.level);
            require(
                is_its_level && self.kernel.iterates(iterator.access, forall.index),
                "an iterator has the wrong level",
            )?;
            let reached = self.kernel.levels_reached(iterator.access, self.bound);
            require(reached >= iterator.level, "a level is iterated before its parent is known")?;
        }
        let exists = |source: &&Source| match **source {
            Source::Iterator(number) => number < merge.iterators.len(),
            Source::Condition(number) => number < merge.conditions.len(),
        };
        require(
            merge.support != Support::Never && merge.support.leaves().iter().all(exists),
            "a support is malformed",
        )?;

        let inside = self.inside(forall.index.into(), &forall.parallelism)?;
        let is_at_once = matches!(forall.parallelism, Parallelism::AllAtOnce { .. });
        let suits = match &forall.traversal {
            Traversal::Count => merge.support == Support::All && (is_at_once || merge.iterators.is_empty()),
            Traversal::Scan => merge.scanned().is_some(),
            Traversal::ScanBlocks => !is_at_once && merge.scanned().is_some_and(|only| only.is_whole),
            Traversal::BetweenEntries { gap } => {
                inside.step(gap)?;
                !is_at_once && merge.support == Support::All
            }
            Traversal::Points { cases, .. } => {
                cases.iter().try_for_each(|case| inside.step(&case.body))?;
                // Each iterator whose coordinates all count has to be finished by a loop of its own.
                let is_finished =
                    |number: usize| merge.skips(number) || cases.iter().any(|case| case.iterators == [number]);
                !is_at_once && (0..merge.iterators.len()).all(is_finished)
            }
            Traversal::Probe { probe, cases, .. } => {
                cases.iter().try_for_each(|case| inside.step(&case.body))?;
                let is_intersection = merge.iterators.len() == 2 && merge.requires(0) && merge.requires(1);
                !is_at_once && is_intersection && self.bound.covers(probe.chosen_by)
            }
            Traversal::Gallop { .. } => !is_at_once,
            Traversal::MergePath => is_at_once,
        };
        require(suits, "a traversal does not suit its loop")?;
        inside.step(&forall.body)
    }

    fn assign(&self, assign: &Assign) -> Verdict {
        self.reads(&assign.body.roots())?;
        self.writes(match assign.destination {
            Destination::Scalar(reduction) => Name::Scalar(reduction),
            Destination::Store { tensor, .. } | Destination::Insert { tensor, .. } => Name::Tensor(tensor),
            Destination::Append(access) | Destination::Accumulate { access, .. } => self.tensor(access),
            Destination::Update { access, misses, .. } => self.tensor(misses.unwrap_or(access)),
            Destination::Scatter(target) => self.tensor(target.access),
        })
    }

    fn writes(&self, name: Name) -> Verdict {
        require(self.produced == Some(name), "an assignment is to something that is not being produced")
    }

    fn condition(&self, condition: &Condition) -> Verdict {
        condition.leaves().into_iter().try_for_each(|test| match *test {
            Test::Holds(e) => self.reads(&[e]),
            Test::Reaches { access, .. } | Test::HasEntries { access, .. } => self.declared(access),
        })
    }

    fn reads(&self, roots: &[ExprId]) -> Verdict {
        let arena = &self.kernel.exprs;
        require(roots.iter().all(|&e| self.bound.covers(arena.free(e))), "an index is used outside its loop")?;
        arena.nodes_outside_reductions(roots).into_iter().try_for_each(|e| match *arena.node(e) {
            Node::Reduce(reduction) | Node::NonEmpty(reduction) => {
                require(self.readable.contains(&Name::Scalar(reduction)), "a reduction has no producer")
            }
            Node::Read(access) | Node::Has(access) => self.declared(access),
            _ => Ok(()),
        })
    }

    fn declared(&self, access: AccessId) -> Verdict {
        let is_temporary = self.kernel.tensor_of(access).role == Role::Temporary;
        require(!is_temporary || self.readable.contains(&self.tensor(access)), "a temporary has no producer")
    }
}
