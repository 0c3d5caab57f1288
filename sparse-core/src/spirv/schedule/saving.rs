//! Carries variables from the phase that computes them to the later ones that need them, since only memory outlives a
//! phase.
//!
//! A variable is computed again if that is cheap. Otherwise it gets an array, with a slot for each item of its space.
//! Phases are visited from the last, so that only what is needed is ever saved.

use super::spaces::Parents;
use super::{Builder, Phase, Step, assigned, declare, declared, id, phases, store};
use crate::expr::Type;
use crate::ids::VarId;
use crate::kernel::{Kernel, Role};
use crate::loops::{Array, Block, Stmt, Value, ValueKind, each_value, prune};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The most nodes of a value that is computed again.
const CHEAP: usize = 12;

struct Saver<'a> {
    out: &'a mut Builder,
    parents: &'a Parents,
    /// The item of the space that declares each variable. The host's have none.
    owners: HashMap<VarId, VarId>,
    recipes: HashMap<VarId, Value>,
    saved: BTreeMap<VarId, (Array, Type)>,
}

pub(super) fn save(kernel: &Kernel, out: &mut Builder, parents: &Parents, steps: &mut Vec<Step>) {
    let mut owners = HashMap::new();
    let mut changed = HashSet::new();
    let mut recipes = HashMap::new();
    for phase in phases(steps).into_iter().filter(|phase| !phase.stands_alone) {
        let mut all = phase.all();
        owners.extend(declared(&mut all).into_iter().chain([phase.item]).map(|var| (var, phase.item)));
        changed.extend(assigned(&mut all));
    }
    owners.extend(parents.iter().map(|(&item, parent)| (id(&parent.found), item)));
    let is_link = |var: VarId| parents.values().any(|parent| id(&parent.found) == var);
    for stmt in phases(steps).into_iter().filter(|phase| !phase.stands_alone).flat_map(|phase| &phase.work) {
        let Stmt::Let(var, value) = stmt else { continue };
        let is_costly = value.any(&|part| match part.kind {
            ValueKind::Var(var) => {
                owners.get(&var).is_some_and(|&item| item != var) && !is_link(var) && !recipes.contains_key(&var)
            }
            ValueKind::Load(array) => {
                !kernel.tensors.iter().any(|(id, tensor)| id == array.tensor && matches!(tensor.role, Role::Operand(_)))
            }
            kind => matches!(kind, ValueKind::Seek { .. }),
        });
        if !is_costly && !changed.contains(var) && value.size() <= CHEAP {
            recipes.insert(*var, value.clone());
        }
    }
    Saver { out, parents, owners, recipes, saved: BTreeMap::new() }.steps(steps);
}

fn mentioned(block: &mut [Stmt]) -> Vec<Value> {
    let mut variables = Vec::new();
    each_value(block, &mut |value| variables.extend(value.variable().map(|_| value.clone())));
    variables
}

impl Saver<'_> {
    fn steps(&mut self, steps: &mut Vec<Step>) {
        for mut step in std::mem::take(steps).into_iter().rev() {
            step.inner().into_iter().rev().for_each(|inner| self.steps(inner));
            let Step::Run(phase @ Phase { stands_alone: false, .. }) = &mut step else {
                steps.push(step);
                continue;
            };
            let reserves = self.phase(phase);
            if !phase.work.is_empty() || !phase.stages.is_empty() {
                steps.extend([step].into_iter().chain(reserves));
            }
        }
        steps.reverse();
    }

    /// Ends the phase with stores of what later phases have asked for, and starts it by fetching what it needs from
    /// earlier ones. Gives the steps that reserve the arrays, which have to come before it.
    fn phase(&mut self, phase: &mut Phase) -> Vec<Step> {
        let locals = declared(&mut phase.work);
        let changed = assigned(&mut phase.work);
        let mut reserves = Vec::new();
        let is_written = |var: &VarId| !phase.is_count_pass && (locals.contains(var) || changed.contains(var));
        for (&var, &(array, ty)) in self.saved.iter().filter(|(var, _)| is_written(var)) {
            phase.work.push(store(array, Value::var(phase.item, Type::Usize), Value::var(var, ty)));
            reserves.extend(locals.contains(&var).then(|| Step::Reserve(array, phase.count.clone())));
        }
        let shared = Vec::from_iter(mentioned(&mut phase.staged()).iter().map(id));
        prune(&mut phase.work, &shared);

        let mut all = phase.all();
        let mut entry = Vec::new();
        let mut known = HashSet::from_iter(declared(&mut all).into_iter().chain([phase.item]));
        mentioned(&mut all).iter().for_each(|variable| self.fetch(variable, phase.item, &mut known, &mut entry));
        phase.work.splice(..0, entry);
        reserves
    }

    /// Declares a variable of an earlier phase at the `entry` of one for this item's space.
    fn fetch(&mut self, variable: &Value, item: VarId, known: &mut HashSet<VarId>, entry: &mut Block) {
        let var = id(variable);
        let Some(&owner) = self.owners.get(&var).filter(|_| known.insert(var)) else { return };
        if let Some(parent) = self.parents.get(&owner).filter(|parent| parent.found == *variable) {
            self.fetch(&Value::var(owner, Type::Usize), item, known, entry);
            return entry.extend(parent.search.clone());
        }
        let start = if owner == var {
            let mut chain =
                std::iter::successors(self.parents.get(&item), |parent| self.parents.get(&id(&parent.outer)));
            chain
                .find(|parent| parent.outer == *variable)
                .expect("a variable is used only inside its space")
                .found
                .clone()
        } else if let Some(recipe) = self.recipes.get(&var) {
            recipe.clone()
        } else {
            let (array, ty) = *self.saved.entry(var).or_insert_with(|| (self.out.array(variable.ty), variable.ty));
            Value::load(array, ty, Value::var(owner, Type::Usize), true.into())
        };
        let mut stmt = [declare(variable, start)];
        mentioned(&mut stmt).iter().for_each(|other| self.fetch(other, item, known, entry));
        entry.extend(stmt);
    }
}
