//! Writes statements into a stack of open blocks.
//!
//! Whatever an inner block needs can be written into an outer one, where it lands before the statement that is being
//! written there. Other parts keep what they know in [`Scoped`] tables, and so forget it when its block is closed.

use crate::budget::Budget;
use crate::expr::Type;
use crate::ids::{CallId, FailureId, Id, IndexSet, ItemsId, LabelId, Table, VarId};
use crate::loops::{Block, Effect, Failure, Program, Stmt, Value, ValueKind, Var, bisect};
use proc_macro2::TokenStream;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

/// No two scopes of a program have the same one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScopeId(usize);

#[derive(Clone, Copy, Default)]
pub struct ScopeKind {
    /// The indices that vary from here inwards. What depends on none of them is hoisted out.
    pub varying: IndexSet,
    /// Whether the block runs once on each of a region's threads.
    pub is_worker: bool,
    /// Whether it holds all the code of one loop of the plan.
    pub is_loop: bool,
    /// Whether it is a statement, or one of the ways to compute one. What only that needs is kept inside it.
    pub is_way: bool,
}

impl ScopeKind {
    pub fn way() -> Self {
        Self { is_way: true, ..Self::default() }
    }

    pub fn varying(indices: IndexSet) -> Self {
        Self { varying: indices, ..Self::default() }
    }
}

struct Scope {
    id: ScopeId,
    kind: ScopeKind,
    block: Block,
}

pub struct Builder<'a> {
    budget: &'a Budget,
    /// Outermost first. A *depth* is a number of these.
    scopes: RefCell<Vec<Scope>>,
    scopes_made: Cell<usize>,
    labels_made: Cell<usize>,
    vectors_made: Cell<usize>,
    vars: RefCell<Table<VarId, Var>>,
    items: RefCell<Table<ItemsId, Type>>,
}

/// The user's name for a variable, if it has one.
pub fn variable_name(source: &TokenStream) -> String {
    syn::parse2::<syn::Ident>(source.clone()).map_or("value".to_owned(), |name| name.to_string())
}

fn next(counter: &Cell<usize>) -> usize {
    counter.replace(counter.get() + 1) + 1
}

impl<'a> Builder<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        let outermost = Scope { id: ScopeId(0), kind: ScopeKind::default(), block: Block::new() };
        Self {
            budget,
            scopes: RefCell::new(vec![outermost]),
            scopes_made: Cell::new(0),
            labels_made: Cell::new(0),
            vectors_made: Cell::new(0),
            vars: RefCell::default(),
            items: RefCell::default(),
        }
    }

    pub fn finish(&self, failures: Table<FailureId, Failure>, memoised: Vec<CallId>) -> Program {
        let body = self.scopes.take().remove(0).block;
        Program { body, vars: self.vars.take(), items: self.items.take(), failures, memoised }
    }

    // Statements.

    pub fn emit(&self, mut stmt: Stmt) {
        self.budget.spend(16 * stmt.values_mut().iter().map(|value| value.size()).sum::<usize>());
        self.extend(vec![stmt]);
    }

    pub fn extend(&self, block: Block) {
        self.scopes.borrow_mut().last_mut().expect("the outermost scope stays open").block.extend(block);
    }

    pub fn effect(&self, effect: Effect) {
        self.emit(Stmt::Do(effect));
    }

    pub fn set(&self, variable: &Value, value: Value) {
        self.emit(Stmt::Set(variable.clone(), value));
    }

    pub fn when(&self, condition: Value, write: impl FnOnce()) {
        match condition.truth() {
            Some(true) => write(),
            Some(false) => {}
            None => self.emit(Stmt::If(condition, self.block(write), Block::new())),
        }
    }

    /// The first number in the range that passes a test which all later ones pass, or else its end.
    pub fn first_where(&self, name: &str, range: Range<Value>, test: impl FnOnce(&Value) -> Value) -> Value {
        let search = self.with_vars(|vars| bisect(vars, name, range, test));
        self.extend(search.block);
        search.found
    }

    // Names.

    pub fn with_vars<R>(&self, write: impl FnOnce(&mut Table<VarId, Var>) -> R) -> R {
        write(&mut self.vars.borrow_mut())
    }

    /// For a statement that declares the variable itself.
    pub fn new_var(&self, name: &str, ty: Type) -> (VarId, Value) {
        let var = self.vars.borrow_mut().add(Var { name: name.to_owned(), ty });
        (var, Value::var(var, ty))
    }

    pub fn new_label(&self) -> LabelId {
        LabelId::new(next(&self.labels_made))
    }

    /// For words or flags.
    pub fn new_vector<Vector: Id>(&self) -> Vector {
        Vector::new(next(&self.vectors_made))
    }

    pub fn new_items(&self, ty: Type) -> ItemsId {
        self.items.borrow_mut().add(ty)
    }

    /// A variable that may be assigned to.
    pub fn variable(&self, name: &str, start: Value) -> Value {
        let (var, value) = self.new_var(name, start.ty);
        self.emit(Stmt::Let(var, start));
        value
    }

    /// The value, computed here and once.
    pub fn name(&self, name: &str, value: Value) -> Value {
        match value.kind {
            ValueKind::Const(_) | ValueKind::Var(_) | ValueKind::Scalar(_) => value,
            _ => self.variable(name, value),
        }
    }

    // Scopes.

    pub fn scope<R>(&self, kind: ScopeKind, write: impl FnOnce() -> R) -> (Block, R) {
        self.scopes.borrow_mut().push(Scope { id: ScopeId(next(&self.scopes_made)), kind, block: Block::new() });
        let result = write();
        (self.scopes.borrow_mut().pop().expect("it was just pushed").block, result)
    }

    pub fn block(&self, write: impl FnOnce()) -> Block {
        self.scope(ScopeKind::default(), write).0
    }

    /// Writes into the present block, but then forgets what was learnt.
    pub fn inline<R>(&self, kind: ScopeKind, write: impl FnOnce() -> R) -> R {
        let (block, result) = self.scope(kind, write);
        self.extend(block);
        result
    }

    /// Writes into an outer block, and knows only what is known there.
    pub fn at_depth<R>(&self, depth: usize, write: impl FnOnce() -> R) -> R {
        let inner = self.scopes.borrow_mut().split_off(depth);
        let result = write();
        self.scopes.borrow_mut().extend(inner);
        result
    }

    pub fn depth(&self) -> usize {
        self.scopes.borrow().len()
    }

    /// The depth at which a value with these indices is computed: just outside the loops that do not change it.
    pub fn home(&self, free: IndexSet) -> usize {
        let scopes = self.scopes.borrow();
        let invariant = scopes.iter().enumerate().rev().take_while(|(_, scope)| !scope.kind.varying.meets(free));
        let outermost = invariant.filter(|(_, scope)| !scope.kind.varying.is_empty()).last();
        outermost.map_or(scopes.len(), |(depth, _)| depth)
    }

    /// The least depth at which something mutable is not shared by threads.
    pub fn private_depth(&self) -> usize {
        let worker = self.scopes.borrow().iter().position(|scope| scope.kind.is_worker);
        worker.map_or(self.statement_depth(), |depth| depth + 1)
    }

    /// The least depth at which no variable or tensor changes, but for what the present statement writes.
    pub fn statement_depth(&self) -> usize {
        self.scopes.borrow().iter().rposition(|scope| scope.kind.is_way).unwrap_or(0) + 1
    }

    /// The indices that vary in the scopes between two depths.
    pub fn varying(&self, depths: Range<usize>) -> IndexSet {
        self.scopes.borrow()[depths].iter().fold(IndexSet::EMPTY, |all, scope| all.with(scope.kind.varying))
    }

    /// The innermost loop that is open at a depth.
    pub fn loop_at(&self, depth: usize) -> Option<ScopeId> {
        self.scopes.borrow()[..depth].iter().rfind(|scope| scope.kind.is_loop).map(|scope| scope.id)
    }
}

/// A table whose entries are seen only inside the scope that they were made in.
pub struct Scoped<'a, K, V> {
    code: &'a Builder<'a>,
    by_scope: RefCell<HashMap<ScopeId, HashMap<K, V>>>,
}

impl<'a, K: Eq + Hash, V: Clone> Scoped<'a, K, V> {
    pub fn new(code: &'a Builder<'a>) -> Self {
        Self { code, by_scope: RefCell::default() }
    }

    pub fn insert(&self, key: K, value: V) {
        let innermost = self.code.scopes.borrow().last().expect("the outermost scope stays open").id;
        self.by_scope.borrow_mut().entry(innermost).or_default().insert(key, value);
    }

    /// The innermost scope's answer.
    pub fn get(&self, key: &K) -> Option<V> {
        let depth = self.depth_of(key)?;
        Some(self.by_scope.borrow()[&self.code.scopes.borrow()[depth - 1].id][key].clone())
    }

    /// The depth of the innermost scope that has the key.
    pub fn depth_of(&self, key: &K) -> Option<usize> {
        let by_scope = self.by_scope.borrow();
        let has_key = |scope: &Scope| by_scope.get(&scope.id).is_some_and(|table| table.contains_key(key));
        self.code.scopes.borrow().iter().rposition(has_key).map(|place| place + 1)
    }
}
