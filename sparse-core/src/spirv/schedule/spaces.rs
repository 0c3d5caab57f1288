//! Cuts a program into phases, wherever a loop starts or ends.
//!
//! A branch with a loop inside is cut too. Its condition becomes a *mask*: a variable that each
//! piece tests again.

use super::lists::List;
use super::passes::Passes;
use super::tensors::answer_queries;
use super::{Builder, GROUP, Phase, Step, declare, declared, id, offset, product, store, when};
use crate::expr::Type;
use crate::ids::{FailureId, TensorId, VarId};
use crate::kernel::Kernel;
use crate::loops::{Block, Effect, GridLoop, Query, Search, Stmt, Value, ValueKind, bisect, each_stmt, each_value};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// By the item of each space that is inside another.
pub(super) type Parents = HashMap<VarId, Parent>;

pub(super) struct Parent {
    /// The item of the outer space.
    pub outer: Value,
    /// Declares `found`, which is that item as this space sees it. Each phase that needs it runs this again.
    pub search: Block,
    pub found: Value,
}

pub(super) struct Space {
    pub item: Value,
    pub count: Value,
    /// What its next phase will do.
    pub pending: Block,
}

/// How an item stands to the step of the outer loop that it belongs to.
pub(super) struct Link {
    pub parent: Value,
    /// Its number among the parent's items, and how many those are.
    pub lane: Value,
    pub lanes: Value,
}

pub(super) struct Flattener<'a> {
    pub kernel: &'a Kernel,
    pub out: Builder,
    /// The spaces around the present statement, outermost first. With none, it is the host's.
    pub open: Vec<Space>,
    pub lists: HashMap<TensorId, List>,
    /// The host's variable for the fill of each result and local tensor.
    pub fills: HashMap<TensorId, Value>,
    /// By the number that a phase reports: the failure, and the numbers of its message after the first.
    pub meanings: Vec<(FailureId, Vec<Value>)>,
    /// Whether a phase with a check may have run since the host last looked.
    pub may_have_failed: bool,
    pub passes: Passes,
    /// How many of the host's branches are around the present statement.
    pub branches: usize,
    /// The tensor of each insertion in the program.
    pub inserted: Vec<TensorId>,
    parents: Parents,
    /// The variables that differ from item to item.
    varying: HashSet<VarId>,
}

pub(super) fn flatten(kernel: &Kernel, mut out: Builder, mut body: Block) -> (Builder, Parents) {
    let mut varying = HashSet::new();
    let mut inserted = Vec::new();
    each_stmt(&mut body, &mut |stmt| match stmt {
        Stmt::Grid(grid) => varying.extend(declared(&mut grid.body).into_iter().chain([grid.var])),
        Stmt::Do(Effect::Insert { tensor, .. }) => inserted.push(*tensor),
        _ => {}
    });
    let fills = answer_queries(kernel, &mut out, &mut body);
    let mut flattener = Flattener {
        kernel,
        out,
        open: Vec::new(),
        lists: HashMap::new(),
        fills,
        meanings: Vec::new(),
        may_have_failed: false,
        passes: Passes::default(),
        branches: 0,
        inserted,
        parents: Parents::new(),
        varying,
    };
    flattener.block(body, &true.into());
    (flattener.out, flattener.parents)
}

/// Whether it needs more than one phase.
pub(super) fn is_wide(block: &mut [Stmt]) -> bool {
    has(block, |stmt| {
        matches!(
            stmt,
            Stmt::Grid(_)
                | Stmt::For { .. }
                | Stmt::Do(Effect::Allocate { .. } | Effect::Insert { .. } | Effect::Drain(_))
        )
    })
}

pub(super) fn has(block: &mut [Stmt], test: impl Fn(&Stmt) -> bool) -> bool {
    let mut found = false;
    each_stmt(block, &mut |stmt| found |= test(stmt));
    found
}

impl Flattener<'_> {
    pub fn block(&mut self, block: Block, mask: &Value) {
        for stmt in block {
            if self.open.is_empty() { self.outside_loops(stmt) } else { self.inside_loop(stmt, mask) }
        }
    }

    fn inside_loop(&mut self, mut stmt: Stmt, mask: &Value) {
        if !is_wide(std::slice::from_mut(&mut stmt)) {
            return self.add(stmt, mask);
        }
        match stmt {
            Stmt::If(condition, then, otherwise) => {
                let masks = [condition.clone(), !condition].map(|holds| self.variable(holds, mask));
                self.block(then, &masks[0]);
                self.block(otherwise, &masks[1]);
            }
            Stmt::Grid(grid) => self.grid(*grid, mask),
            Stmt::For { var, range, body, .. } => self.in_order(var, range, body, mask),
            Stmt::Do(Effect::Allocate { tensor, shape, allocation }) => self.allocate(tensor, &shape, allocation),
            Stmt::Do(Effect::Insert { tensor, at, value }) => self.insert(tensor, at, value, mask),
            Stmt::Do(Effect::Drain(tensor)) => self.drain(tensor),
            _ => unreachable!("lowering puts no grid loop inside a plain one"),
        }
    }

    /// The steps that `write` adds, taken out again.
    pub fn steps(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Step> {
        let before = self.out.steps.len();
        write(self);
        self.out.steps.split_off(before)
    }

    /// The same, for one of the host's branches.
    pub fn branch(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Step> {
        self.branches += 1;
        let steps = self.steps(write);
        self.branches -= 1;
        steps
    }

    /// Adds a statement for the items of the innermost space at which `mask` holds.
    pub fn add(&mut self, mut stmt: Stmt, mask: &Value) {
        if self.open.is_empty() {
            return self.out.steps.push(Step::Host(stmt));
        }
        self.describe_failures(&mut stmt);
        let space = self.open.last_mut().expect("there is one");
        each_value(std::slice::from_mut(&mut stmt), &mut |value| {
            if value.kind == ValueKind::Ask(Query::Item) {
                *value = space.item.clone();
            }
        });
        match space.pending.last_mut() {
            _ if mask.known().is_some() => space.pending.push(stmt),
            Some(Stmt::If(same, block, _)) if same == mask => block.push(stmt),
            _ => space.pending.push(when(mask.clone(), vec![stmt])),
        }
    }

    /// A variable that is `start` where the mask holds, and zero elsewhere.
    pub fn variable(&mut self, start: Value, mask: &Value) -> Value {
        let variable = self.out.var(start.ty);
        self.varying.extend(self.open.last().map(|_| id(&variable)));
        self.add(declare(&variable, start), mask);
        variable
    }

    /// The value in a form that later phases can use, wherever the mask holds.
    pub fn name(&mut self, value: Value, mask: &Value) -> Value {
        let is_lasting = value.operands.is_empty() || (self.is_uniform(&value) && !self.open.is_empty());
        if is_lasting { value } else { self.variable(value, mask) }
    }

    /// Whether the host knows it.
    pub fn is_uniform(&self, value: &Value) -> bool {
        !value.any(&|part| match part.kind {
            ValueKind::Var(var) => self.varying.contains(&var),
            kind => matches!(kind, ValueKind::Load(_) | ValueKind::Seek { .. } | ValueKind::Ask(Query::Item)),
        })
    }

    /// Ends the innermost space's phase, and gives it.
    pub fn cut(&mut self) -> Phase {
        let space = self.open.last_mut().expect("the host has no phases");
        Phase::new(
            "takes the steps of a flattened loop",
            &space.item,
            space.count.clone(),
            std::mem::take(&mut space.pending),
        )
    }

    pub fn flush(&mut self) {
        let phase = self.cut();
        self.out.steps.push(Step::Run(phase));
    }

    pub fn grid(&mut self, mut grid: GridLoop, mask: &Value) {
        grid.range = self.name(grid.range.start, mask)..self.name(grid.range.end, mask);
        if !grid.partials.is_empty() {
            return self.reduction(grid, mask);
        }
        let Range { start: from, end: to } = grid.range;
        let link = self.enter(to - from.clone(), mask);
        self.add(Stmt::Let(grid.var, from + link.lane), &true.into());
        self.block(grid.body, &true.into());
        self.leave();
    }

    /// Ends the innermost space.
    pub fn leave(&mut self) {
        self.flush();
        self.open.pop();
    }

    /// Opens a space with `lanes` items for each item of the present one at which the mask holds.
    ///
    /// Each new item has to find its parent. If all parents have as many items, as the rows of a dense matrix do, it
    /// divides. Otherwise, as for the rows of CSR, the counts are scanned into offsets, and it searches those.
    pub fn enter(&mut self, lanes: Value, mask: &Value) -> Link {
        let item = self.out.var(Type::Usize);
        let always = Value::from(true);
        let space = |count: Value| Space { item: item.clone(), count, pending: Vec::new() };
        let Some((outer, parents)) = self.open.last().map(|outer| (outer.item.clone(), outer.count.clone())) else {
            let lanes = self.out.on_host(lanes);
            self.open.push(space(lanes.clone()));
            return Link { parent: 0.into(), lane: item, lanes };
        };
        let (search, link) = if mask.known().is_some() && self.is_uniform(&lanes) {
            self.flush();
            let lanes = self.out.on_host(lanes);
            let parent = self.out.var(Type::Usize);
            let count = self.out.on_host(product(parents, lanes.clone()));
            self.open.push(space(count));
            let lane = self.variable(item.clone() - parent.clone() * lanes.clone(), &always);
            (vec![declare(&parent, item.clone() / lanes.clone())], Link { parent, lane, lanes })
        } else {
            let offsets = self.out.reserved(Type::Usize, parents.clone().min(Value::past() - 1) + 1);
            let lanes = self.variable(lanes, mask);
            self.add(store(offsets, outer.clone(), lanes), &always);
            self.flush();
            let total = self.out.scan(offsets, parents);
            let firsts = self.out.array(Type::Usize);
            self.open.push(space(total.clone()));
            // An item searches only among the parents of its own group.
            self.out.steps.push(Step::Locate { offsets, total, firsts });
            let range = offset(firsts, item.clone() / GROUP)..offset(firsts, item.clone() / GROUP + 1);
            let holds = |parent: &Value| item.below(&offset(offsets, parent.clone() + 1));
            let Search { block: search, found: parent } = bisect(&mut self.out.vars, "", range, holds);
            let [start, end] = [0, 1].map(|side| offset(offsets, parent.clone() + side));
            let [lane, lanes] = [item.clone(), end].map(|place| self.variable(place - start.clone(), &always));
            (search, Link { parent, lane, lanes })
        };
        self.parents.insert(id(&item), Parent { outer, search, found: link.parent.clone() });
        link
    }
}
