//! Type inference by unification. A variable that stays open, and that something of the user's decides, is left to
//! rustc as a hidden type.

use crate::diagnostic::{Result, at, error, spelled};
use crate::expr::{Kinds, Type};
use crate::ids::{Table, TypeVar};
use crate::kernel::Kernel;
use proc_macro2::{Span, TokenStream};

/// The compiler has no arithmetic of their width, so it treats them as it does a generic number.
pub const WIDE_INTEGERS: [&str; 2] = ["i128", "u128"];

#[derive(Clone)]
enum State {
    Same(TypeVar),
    Known(Type),
    Open {
        kinds: Kinds,
        /// Whether it is the type of something that rustc can see and we cannot.
        opaque: bool,
        spelling: Option<TokenStream>,
    },
}

struct Derived {
    from: TypeVar,
    rule: fn(Type) -> Option<Type>,
    result: TypeVar,
    span: Span,
}

#[derive(Default)]
pub struct Inference {
    vars: Table<TypeVar, State>,
    /// The kinds that each use of an operator accepts, with its name.
    demands: Vec<(TypeVar, Kinds, String, Span)>,
    /// Types that follow from others which were not yet known.
    derived: Vec<Derived>,
    /// Generic parameters and aliases, by their spelling.
    pub named: Vec<(String, TypeVar)>,
}

impl Inference {
    pub fn known(&mut self, ty: Type) -> TypeVar {
        self.vars.add(State::Known(ty))
    }

    pub fn open(&mut self, kinds: Kinds) -> TypeVar {
        self.vars.add(State::Open { kinds, opaque: false, spelling: None })
    }

    pub fn opaque(&mut self, spelling: Option<TokenStream>) -> TypeVar {
        self.vars.add(State::Open { kinds: Kinds::ANY, opaque: true, spelling })
    }

    /// The type that `rule` gives for another, now or once that is known.
    pub fn derived(&mut self, from: TypeVar, rule: fn(Type) -> Option<Type>, span: Span) -> TypeVar {
        if let Some(ty) = self.peek(from).and_then(rule) {
            return self.known(ty);
        }
        let result = self.opaque(None);
        self.derived.push(Derived { from, rule, result, span });
        result
    }

    fn root(&self, mut var: TypeVar) -> TypeVar {
        while let State::Same(next) = self.vars[var] {
            var = next;
        }
        var
    }

    /// The type, if it is known by now.
    pub fn peek(&self, var: TypeVar) -> Option<Type> {
        if let State::Known(ty) = self.vars[self.root(var)] { Some(ty) } else { None }
    }

    pub fn unify(&mut self, x: TypeVar, y: TypeVar) -> bool {
        let x = self.root(x);
        let y = self.root(y);
        let merged = match (self.vars[x].clone(), self.vars[y].clone()) {
            _ if x == y => return true,
            (State::Known(first), State::Known(second)) => return first == second,
            (State::Known(ty), State::Open { kinds, .. }) | (State::Open { kinds, .. }, State::Known(ty)) => {
                ty.may_be(kinds).then_some(State::Known(ty))
            }
            (State::Open { kinds, opaque, spelling }, State::Open { kinds: also, opaque: or, spelling: other }) => {
                kinds.and(also).map(|kinds| State::Open { kinds, opaque: opaque | or, spelling: spelling.or(other) })
            }
            (State::Same(_), _) | (_, State::Same(_)) => unreachable!("a root refers to nothing"),
        };
        let Some(merged) = merged else { return false };
        self.vars[x] = State::Same(y);
        self.vars[y] = merged;
        true
    }

    pub fn is_opaque(&self, var: TypeVar) -> bool {
        matches!(self.vars[self.root(var)], State::Open { opaque: true, .. })
    }

    pub fn are_same(&self, x: TypeVar, y: TypeVar) -> bool {
        self.root(x) == self.root(y)
    }

    /// Gives `var` this type if it fits, and nothing else can decide.
    pub fn suggest(&mut self, var: TypeVar, ty: Type) {
        if let State::Open { opaque: false, .. } = self.vars[self.root(var)] {
            let suggested = self.known(ty);
            self.unify(var, suggested);
        }
    }

    /// Notes that `what` needs a type of these kinds.
    pub fn demand(&mut self, var: TypeVar, kinds: Kinds, what: &str, span: Span) {
        self.demands.push((var, kinds, what.to_owned(), span));
    }

    pub fn describe(&self, var: TypeVar, kernel: &Kernel) -> String {
        match self.vars[self.root(var)] {
            State::Known(ty) => format!("`{}`", kernel.type_name(ty)),
            State::Open { kinds: Kinds::INEXACT, .. } => "a float".to_owned(),
            _ => "a number".to_owned(),
        }
    }

    /// The final type. Like Rust's, a literal that nothing decides is `i32` or `f64`.
    pub fn resolve(&mut self, var: TypeVar, kernel: &mut Kernel) -> Type {
        let root = self.root(var);
        let ty = match &self.vars[root] {
            &State::Known(ty) => ty,
            State::Open { opaque: true, spelling, .. } => {
                let is_wide_integer = spelling.as_ref().is_some_and(|name| WIDE_INTEGERS.contains(&&*spelled(name)));
                kernel.add_hidden(spelling.clone(), !is_wide_integer, Vec::new())
            }
            &State::Open { kinds, .. } if Type::I32.is(kinds) => Type::I32,
            _ => Type::F64,
        };
        self.vars[root] = State::Known(ty);
        ty
    }

    pub fn check(&mut self, kernel: &mut Kernel) -> Result<()> {
        for Derived { from, rule, result, span } in std::mem::take(&mut self.derived) {
            let Some(ty) = rule(self.resolve(from, kernel)) else { continue };
            let found = self.known(ty);
            if !self.unify(result, found) {
                let message =
                    format!("mismatched types: expected {}, found `{}`", self.describe(result, kernel), ty.name());
                return Err(error(at(span), message, "convert it with `as`"));
            }
        }
        for (var, kinds, what, span) in std::mem::take(&mut self.demands) {
            let ty = self.resolve(var, kernel);
            if ty.may_be(kinds) {
                continue;
            }
            let example = [Type::F64, Type::I64].into_iter().find(|ty| ty.is(kinds));
            let help = match example {
                _ if ty.is(Kinds::COMPLEX) => "take `.re`, `.im` or `.norm()` first".to_owned(),
                Some(example) => format!("convert it first, as with `as {}`", example.name()),
                None => "it needs a complex number".to_owned(),
            };
            return Err(error(at(span), format!("`{what}` does not apply to `{}`", ty.name()), help));
        }
        Ok(())
    }
}
