//! One dispatch: what each of its invocations does, and what it has to be given.

use super::{GROUP, declared, id, lifetimes, product};
use crate::expr::{Kinds, Op};
use crate::ids::VarId;
use crate::loops::{Array, Block, Effect, Stmt, Value, ValueKind, each_stmt, each_value};

/// A variable lasts for all of a phase, and is zero until it is set.
#[derive(Clone)]
pub struct Phase {
    /// What it does, for `explain`.
    pub purpose: &'static str,
    pub item: VarId,
    pub count: Value,
    /// About how many steps an item takes. The runtime cuts a long dispatch by that.
    pub steps: Value,
    /// For each item below `count`.
    pub work: Block,
    /// Then for every invocation of each group that has an item.
    pub stages: Vec<Stage>,
    pub shared: Vec<Shared>,
    /// The variable that holds the size of a subgroup, if it has shuffles. The invocations of a subgroup are then neighbours.
    pub subgroup: Option<VarId>,
    /// Whether the next phase does its work again, and so has to find the variables as this one did.
    pub is_count_pass: bool,
    /// Whether it takes no variable from another phase.
    pub stands_alone: bool,
    /// Whether its loops are known to be too short for a driver to end them.
    pub is_bounded: bool,
    /// The host's condition on which its counts and offsets may be reckoned in 32 bits.
    pub is_narrow: Value,
}

#[derive(Clone)]
pub struct Stage {
    pub meeting: Meeting,
    pub block: Block,
}

/// What the invocations of a group do together before a stage.
#[derive(Clone)]
pub enum Meeting {
    None,
    /// Each waits for all, and can then read what they wrote to shared arrays.
    Barrier,
    /// Each gets the variables of the one that is so far before it in its subgroup. If there is none, it gets anything.
    Shuffle {
        distance: usize,
        from: Vec<Value>,
        into: Vec<Value>,
    },
}

/// An array that each group has to itself.
#[derive(Clone, Copy)]
pub struct Shared {
    pub array: Array,
    pub length: usize,
}

impl Phase {
    pub(super) fn new(purpose: &'static str, item: &Value, count: Value, work: Block) -> Self {
        Self {
            purpose,
            item: id(item),
            count,
            steps: 1.into(),
            work,
            stages: Vec::new(),
            shared: Vec::new(),
            subgroup: None,
            is_count_pass: false,
            stands_alone: false,
            is_bounded: false,
            is_narrow: false.into(),
        }
    }

    /// One of whole groups, which stands alone and has only stages. `own` is the kernel's own code in it.
    pub(super) fn of_groups(purpose: &'static str, item: &Value, groups: Value, own: &[Stmt]) -> Self {
        let phase = Self::new(purpose, item, product(groups, GROUP.into()), Block::new());
        Self { stands_alone: true, is_bounded: !has_loops(&mut own.to_vec()), ..phase }
    }

    /// The statements of its stages, where a shuffle is a copy.
    pub(super) fn staged(&self) -> Block {
        let mut block = Block::new();
        for stage in &self.stages {
            if let Meeting::Shuffle { from, into, .. } = &stage.meeting {
                block.extend(into.iter().zip(from).map(|(into, from)| Stmt::Let(id(into), from.clone())));
            }
            block.extend(stage.block.iter().cloned());
        }
        block
    }

    pub(super) fn all(&self) -> Block {
        [self.work.clone(), self.staged()].concat()
    }

    pub(super) fn is_shared(&self, array: Array) -> bool {
        self.shared.iter().any(|shared| shared.array == array)
    }

    /// Whether the host has to look for a failure after it.
    pub fn may_fail(&self) -> bool {
        let mut all = self.all();
        has_checks(&mut all) || (!self.is_bounded && has_loops(&mut all))
    }

    /// The arrays whose addresses it is given, and then the values that it is given, in order.
    pub fn parameters(&self) -> (Vec<Array>, Vec<Value>) {
        let mut all = self.all();
        let mut inputs = Vec::new();
        let locals = [declared(&mut all), vec![self.item], Vec::from_iter(self.subgroup)].concat();
        let mut arrays = lifetimes::accessed(&mut all);
        each_value(&mut all, &mut |value| {
            let is_input = match value.kind {
                ValueKind::Var(var) => !locals.contains(&var),
                kind => matches!(kind, ValueKind::Scalar(_) | ValueKind::Ask(_)),
            };
            if is_input && !inputs.contains(value) {
                inputs.push(value.clone());
            }
        });
        arrays.retain(|&array| !self.is_shared(array));
        arrays.sort_by_key(|array| array.tensor);
        inputs.sort_by_key(Value::variable);
        (arrays, inputs)
    }
}

pub(super) fn has_checks(block: &mut [Stmt]) -> bool {
    super::spaces::has(block, |stmt| matches!(stmt, Stmt::Do(Effect::Check { .. })))
}

/// A search is a loop, and so are a float's remainder and a whole power.
fn has_loops(block: &mut [Stmt]) -> bool {
    let mut found = false;
    each_stmt(block, &mut |stmt| found |= matches!(stmt, Stmt::While(..)));
    each_value(block, &mut |value| {
        found |= match value.kind {
            ValueKind::Apply(Op::Rem) => value.ty.is(Kinds::FLOAT),
            kind => matches!(kind, ValueKind::Seek { .. } | ValueKind::Apply(Op::Powi)),
        };
    });
    found
}
