//! Groups tasks into pieces, and puts off each all-reduce until one of its scalars is needed, so that they share it.

use super::draft::Draft;
use super::sites::{Site, is_array, is_csr};
use super::steps::Halo;
use super::tasks::{Gives, Item, Task};
use crate::ids::{IndexSet, ScalarId, TensorId};
use crate::kernel::Assignee;
use crate::syntax::TermKind;
use std::collections::BTreeSet;

/// A step before its loops are compiled.
pub enum Stage {
    Piece { tasks: Vec<Task>, overlaps: bool },
    Copy { source: TensorId, into: TensorId },
    AllReduce(Vec<TensorId>),
    Confirm,
    If { condition: ScalarId, then: Vec<Self>, otherwise: Vec<Self> },
}

/// What a task reads.
pub struct Uses {
    pub sites: Vec<Site>,
    pub scalars: BTreeSet<ScalarId>,
    pub indices: IndexSet,
}

impl Uses {
    pub fn of(draft: &Draft<'_>, task: &Task) -> Self {
        let sites = Site::under(&draft.terms, task.assigned.roots());
        let written = task.head.place().map(Site::at);
        let mut scalars = BTreeSet::new();
        let mut indices = IndexSet::of(&task.head.indices);
        for subscript in sites.iter().chain(&written).flat_map(|site| site.subscripts.iter().flatten()) {
            scalars.extend(subscript.scalars());
            indices = indices.with(subscript.indices());
        }
        for id in draft.terms.under(task.assigned.roots(), |_| true) {
            match draft.terms.kind(id) {
                &TermKind::Scalar(scalar) => _ = scalars.insert(scalar),
                TermKind::Reduce(reduction) => indices = indices.with(IndexSet::of(&reduction.indices)),
                _ => {}
            }
        }
        Self { sites, scalars, indices }
    }

    fn reads(&self, tensor: TensorId) -> bool {
        self.sites.iter().any(|site| site.tensor == tensor)
    }

    /// The tensors that are taken apart for its halos, before its piece starts.
    fn prepared(&self, task: &Task) -> Vec<TensorId> {
        let is_led = |site: &&Site| task.halos.iter().any(|&(index, _)| !site.dimensions_with(index).is_empty());
        self.sites.iter().filter(is_led).map(|site| site.tensor).collect()
    }

    /// As the limit on the size of a kernel counts.
    fn size(&self) -> usize {
        2 * self.indices.iter().count() + self.sites.iter().map(|site| site.subscripts.len()).sum::<usize>()
    }
}

/// Later stages add indices of their own, so a piece stays well below the limit.
const LARGEST_PIECE: usize = IndexSet::CAPACITY / 2;

struct Scheduler<'a, 'b> {
    draft: &'a mut Draft<'b>,
    stages: Vec<Stage>,
    /// The piece that is being filled.
    open: Vec<(Task, Uses)>,
    /// The partial results that have not been sent.
    unsent: Vec<TensorId>,
    /// The variables that wait for those.
    waiting: Vec<Task>,
    /// Whether a statement may have failed on some rank, which the others do not know yet.
    may_have_failed: bool,
}

pub fn schedule(draft: &mut Draft<'_>, items: Vec<Item>) -> Vec<Stage> {
    let mut scheduler = Scheduler {
        draft,
        stages: Vec::new(),
        open: Vec::new(),
        unsent: Vec::new(),
        waiting: Vec::new(),
        may_have_failed: false,
    };
    for item in items {
        match item {
            Item::Task(task) => scheduler.add(task),
            Item::Copy { source, into } => scheduler.after_piece(Stage::Copy { source, into }),
            Item::If { condition, then, otherwise } => {
                scheduler.reduce();
                let [then, otherwise] = [then, otherwise].map(|items| schedule(scheduler.draft, items));
                scheduler.after_piece(Stage::If { condition, then, otherwise });
                scheduler.may_have_failed = true;
            }
        }
    }
    scheduler.reduce();
    scheduler.close();
    scheduler.stages
}

impl Scheduler<'_, '_> {
    fn add(&mut self, task: Task) {
        let uses = Uses::of(self.draft, &task);
        let is_awaited =
            |other: &Task| matches!(other.head.assignee, Assignee::Variable(it) if uses.scalars.contains(&it));
        let waits = self.unsent.iter().any(|&partials| uses.reads(partials)) || self.waiting.iter().any(is_awaited);
        let is_only_arithmetic = task.owner.is_none()
            && task.head.place().is_none()
            && uses.sites.iter().all(|site| self.unsent.contains(&site.tensor));
        if waits && is_only_arithmetic {
            return self.waiting.push(task);
        }
        // No statement takes effect after one that has failed.
        let writes_target = task.head.tensor().is_some_and(|tensor| self.draft.kernel.tensors[tensor].is_target());
        if waits || writes_target && self.waiting.iter().any(|other| self.may_fail(other)) {
            self.reduce();
        }
        if writes_target && std::mem::take(&mut self.may_have_failed) {
            self.after_piece(Stage::Confirm);
        }
        self.join(task, uses);
    }

    fn join(&mut self, task: Task, uses: Uses) {
        if !self.may_join(&task, &uses) {
            self.close();
        }
        self.may_have_failed |= task.owner.is_some() && self.may_fail(&task);
        if let Gives::Scalar(partials) = task.gives {
            self.unsent.push(partials);
        }
        self.open.push((task, uses));
    }

    fn may_fail(&self, task: &Task) -> bool {
        let is_sparse = task.head.tensor().is_some_and(|tensor| self.draft.kernel.tensors[tensor].format.is_sparse());
        let is_checked = !task.assigned.at.is_empty() || !task.head.bounds.is_empty();
        is_sparse || is_checked || self.draft.terms.have_effects(task.assigned.roots())
    }

    fn may_join(&mut self, task: &Task, uses: &Uses) -> bool {
        let Some((first, _)) = self.open.first() else { return true };
        let first_owner = first.owner;
        let has_halo = |halo: &Halo| self.open.iter().flat_map(|(other, _)| &other.halos).any(|(_, it)| it == halo);
        let is_in_the_way = |(other, its_uses): &(Task, Uses)| {
            let written = other.head.tensor();
            let is_renumbered = other.head.place().is_some_and(|place| {
                place.subscripts.iter().filter_map(|it| it.whole()).any(|index| other.halo_of(index).is_some())
            });
            matches!(other.gives, Gives::Tensor { into, .. } if uses.reads(into))
                || written.is_some_and(|it| uses.prepared(task).contains(&it) || is_renumbered && uses.reads(it))
                || task.head.tensor().is_some_and(|it| its_uses.prepared(other).contains(&it))
        };
        let size = uses.size() + self.open.iter().map(|(_, uses)| uses.size()).sum::<usize>();
        if !task.halos.iter().all(|(_, halo)| has_halo(halo))
            || self.open.iter().any(is_in_the_way)
            || size > LARGEST_PIECE
        {
            return false;
        }
        let [own, firsts] = [task.owner, first_owner].map(|owner| owner.map(|owner| self.draft.extent(owner)));
        !self.overlaps() || own == firsts && self.may_run_in_parts(task, uses)
    }

    /// Whether the open piece runs the interior of its halo first.
    fn overlaps(&self) -> bool {
        self.open.first().is_some_and(|(task, uses)| {
            let is_fetched = |site: &Site| {
                site.is_distributed(&self.draft.kernel) && site.whole(0).is_some_and(|row| task.halo_of(row).is_some())
            };
            uses.sites.iter().any(is_fetched) && self.may_run_in_parts(task, uses)
        })
    }

    /// Whether it can be run for some of a block's rows at a time, on views of its tensors.
    fn may_run_in_parts(&self, task: &Task, uses: &Uses) -> bool {
        let kernel = &self.draft.kernel;
        let has_view = |site: &Site| {
            let format = site.format(kernel);
            !site.is_distributed(kernel) || is_array(format) || is_csr(format) && site.whole(0) == task.owner
        };
        let writes_view = match task.gives {
            Gives::All => task.head.tensor().is_some_and(|tensor| is_array(&kernel.tensors[tensor].format)),
            Gives::Scalar(_) => true,
            Gives::Tensor { .. } => false,
        };
        task.owner.is_some()
            && writes_view
            && uses.sites.iter().all(has_view)
            && task.halos.iter().all(|(_, halo)| !halo.has_gaps && *halo == task.halos[0].1)
    }

    /// Sends the partial results, and starts a piece with what has waited for them.
    fn reduce(&mut self) {
        if self.unsent.is_empty() {
            return;
        }
        let unsent = std::mem::take(&mut self.unsent);
        self.after_piece(Stage::AllReduce(unsent));
        self.may_have_failed = false;
        for task in std::mem::take(&mut self.waiting) {
            let uses = Uses::of(self.draft, &task);
            self.join(task, uses);
        }
    }

    fn after_piece(&mut self, stage: Stage) {
        self.close();
        self.stages.push(stage);
    }

    fn close(&mut self) {
        let overlaps = self.overlaps();
        let tasks = Vec::from_iter(self.open.drain(..).map(|(task, _)| task));
        self.stages.extend((!tasks.is_empty()).then_some(Stage::Piece { tasks, overlaps }));
    }
}
