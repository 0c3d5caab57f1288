//! The stack of blocks that are being written. Statements go in at any depth, and what is already known there comes
//! out.

use super::Lowerer;
use super::cursors::{Cursor, Key};
use crate::expr::Type;
use crate::ids::{ExprId, Id, IndexId, IndexSet, LabelId, TensorId, VarId};
use crate::loops::{Block, Stmt, Value, ValueKind, Var};
use std::collections::HashMap;

#[derive(Default)]
pub struct Scope {
    pub block: Block,
    /// The indices that vary from here inwards. What depends on none of them is hoisted out.
    pub varying: IndexSet,
    /// Whether this block runs once on each of a region's threads.
    pub is_worker: bool,
    /// If it holds all the code of one loop, the number of that.
    pub loop_number: Option<usize>,
    pub indices: HashMap<IndexId, Value>,
    pub values: HashMap<ExprId, Value>,
    /// Hoisted values that wait for their first use: whether each is computed, and the value.
    pub waiting: HashMap<ExprId, [Value; 2]>,
    pub cursors: HashMap<Key, Cursor>,
    pub segments: HashMap<Key, [Value; 2]>,
    pub allocated: Vec<TensorId>,
    pub filled: Vec<TensorId>,
    /// On a grid, a temporary is filled for all steps at once. This is the position of the present one's share.
    pub roots: HashMap<TensorId, Value>,
}

impl Lowerer<'_> {
    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the outermost scope is never left")
    }

    pub(super) fn emit(&mut self, stmt: Stmt) {
        self.scope().block.push(stmt);
    }

    /// The innermost scope's answer.
    pub(super) fn find<X: Clone>(&self, look: impl Fn(&Scope) -> Option<&X>) -> Option<X> {
        self.scopes.iter().rev().find_map(look).cloned()
    }

    pub(super) fn index(&self, index: IndexId) -> Value {
        self.find(|scope| scope.indices.get(&index)).expect("an index is used only inside its loop")
    }

    pub(super) fn bound(&self) -> IndexSet {
        IndexSet::of(&Vec::from_iter(self.scopes.iter().flat_map(|scope| scope.indices.keys().copied())))
    }

    pub(super) fn is_outermost(&self) -> bool {
        self.scopes.iter().all(|scope| scope.varying.is_empty())
    }

    /// How many scopes a value with these indices must be inside.
    pub(super) fn home(&self, free: IndexSet) -> usize {
        let outside = self.scopes.iter().enumerate().rev().take_while(|(_, scope)| !scope.varying.meets(free));
        outside.filter(|(_, scope)| !scope.varying.is_empty()).last().map_or(self.scopes.len(), |(depth, _)| depth)
    }

    /// How many scopes something mutable must be inside, so that threads do not share it.
    pub(super) fn private_depth(&self) -> usize {
        self.scopes.iter().position(|scope| scope.is_worker).unwrap_or(0) + 1
    }

    /// Writes into an outer block. That lands before the statement that is being written in it.
    pub(super) fn at_depth<R>(&mut self, depth: usize, write: impl FnOnce(&mut Self) -> R) -> R {
        let inner = self.scopes.split_off(depth);
        let result = write(self);
        self.scopes.extend(inner);
        result
    }

    pub(super) fn within<R>(&mut self, scope: Scope, write: impl FnOnce(&mut Self) -> R) -> (Block, R) {
        self.scopes.push(scope);
        let result = write(self);
        (self.scopes.pop().expect("it was just pushed").block, result)
    }

    pub(super) fn block(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        self.within(Scope::default(), write).0
    }

    /// Writes into the present block, but then forgets what was learnt.
    pub(super) fn inline<R>(&mut self, varying: IndexSet, write: impl FnOnce(&mut Self) -> R) -> R {
        let (block, result) = self.within(Scope { varying, ..Scope::default() }, write);
        self.scope().block.extend(block);
        result
    }

    pub(super) fn when(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        match condition.truth() {
            Some(true) => write(self),
            Some(false) => {}
            None => {
                let then = self.block(write);
                self.emit(Stmt::If(condition, then, Vec::new()));
            }
        }
    }

    pub(super) fn new_var(&mut self, name: &str, ty: Type) -> (VarId, Value) {
        let var = self.vars.add(Var { name: name.to_owned(), ty });
        (var, Value::var(var, ty))
    }

    pub(super) fn new_label(&mut self) -> LabelId {
        self.labels += 1;
        LabelId::new(self.labels)
    }

    /// A variable that may be assigned to.
    pub(super) fn variable(&mut self, name: &str, start: Value) -> Value {
        let (var, value) = self.new_var(name, start.ty);
        self.emit(Stmt::Let(var, start));
        value
    }

    /// The value, computed here and once.
    pub(super) fn name(&mut self, name: &str, value: Value) -> Value {
        match value.kind {
            ValueKind::Const(_) | ValueKind::Var(_) | ValueKind::Scalar(_) => value,
            _ => self.variable(name, value),
        }
    }

    pub(super) fn set(&mut self, variable: &Value, value: Value) {
        self.emit(Stmt::Set(variable.clone(), value));
    }
}
