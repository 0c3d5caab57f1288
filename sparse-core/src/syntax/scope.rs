//! What each name stands for at a point of the text.
//!
//! A macro can compare names only by their spelling. Rust also asks which `macro_rules!` wrote them, and whether a name
//! in a pattern is a constant. So the scope keeps an outline of what it decided, which the expansion has rustc check.

use super::{Value, element_type};
use crate::ids::{IndexId, TensorId};
use crate::kernel::Name;
use proc_macro2::Ident;
use syn::ext::IdentExt;

#[derive(Clone)]
pub enum Binding {
    Index(IndexId),
    /// Something that the loops compute, which plain Rust cannot see.
    Value(Value),
    Tensor(TensorId),
    Host(Host),
}

/// A parameter that is not a tensor, or a plain `let` before the closure.
#[derive(Clone, Default)]
pub struct Host {
    /// Its type, if that was written.
    pub ty: Option<Box<syn::Type>>,
    /// Whether it could be a function, and so hide a reduction of the same name.
    pub may_be_called: bool,
}

impl Host {
    pub fn of_type(ty: &syn::Type) -> Self {
        Self { ty: Some(Box::new(ty.clone())), may_be_called: element_type(ty).is_none() }
    }
}

struct Entry {
    name: Ident,
    number: usize,
    binding: Binding,
}

#[derive(Default)]
pub struct Scope {
    /// Later entries shadow earlier ones.
    entries: Vec<Entry>,
    bound: usize,
    /// The outline of the innermost block so far.
    outline: Vec<Name>,
    /// The spellings that rustc has to check.
    doubtful: Vec<Ident>,
}

/// What to restore at the end of a block.
pub struct Outside {
    entries: usize,
    outline: Vec<Name>,
}

impl Scope {
    /// The entries with this spelling, from the innermost.
    fn spelled_as(&self, name: &Ident) -> impl Iterator<Item = &Entry> {
        let name = name.unraw();
        self.entries.iter().rev().filter(move |entry| entry.name == name)
    }

    pub fn lookup(&self, name: &Ident) -> Option<&Binding> {
        self.spelled_as(name).next().map(|entry| &entry.binding)
    }

    /// Like [`lookup`](Self::lookup), for a use whose meaning rests on the answer.
    pub fn resolve(&mut self, name: &Ident) -> Option<Binding> {
        let found = self.spelled_as(name).next()?;
        let binding = found.binding.clone();
        let number = found.number;
        if self.spelled_as(name).nth(1).is_some() {
            self.outline.push(Name::Used { name: name.clone(), number });
            self.doubtful.push(name.unraw());
        }
        Some(binding)
    }

    /// Whether the loops compute anything of this spelling, shadowed or not.
    pub fn has_value_called(&self, name: &Ident) -> bool {
        self.spelled_as(name).any(|entry| matches!(entry.binding, Binding::Value(_)))
    }

    /// Whether plain Rust has anything of this spelling, shadowed or not.
    pub fn has_host_called(&self, name: &Ident) -> bool {
        self.spelled_as(name).any(|entry| matches!(entry.binding, Binding::Host(_)))
    }

    /// The indices of all the closures around this point, from the outermost.
    pub fn indices(&self) -> Vec<IndexId> {
        let index = |entry: &Entry| if let Binding::Index(index) = entry.binding { Some(index) } else { None };
        self.entries.iter().filter_map(index).collect()
    }

    pub fn bind(&mut self, name: &Ident, binding: Binding) {
        if matches!(binding, Binding::Value(_)) {
            self.doubtful.push(name.unraw());
        }
        self.bound += 1;
        self.outline.push(Name::Bound { name: name.clone(), number: self.bound });
        self.entries.push(Entry { name: name.unraw(), number: self.bound, binding });
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// The name and the meaning of a binding, by its place among those in scope.
    pub fn at(&self, place: usize) -> (Ident, Binding) {
        (self.entries[place].name.clone(), self.entries[place].binding.clone())
    }

    pub fn set_at(&mut self, place: usize, binding: Binding) {
        self.entries[place].binding = binding;
    }

    /// Gives the innermost binding of a name another meaning.
    pub fn rebind(&mut self, name: &Ident, binding: Binding) {
        let place = self.entries.iter().rposition(|entry| entry.name == name.unraw());
        self.set_at(place.expect("it is bound"), binding);
    }

    pub fn enter(&mut self) -> Outside {
        Outside { entries: self.entries.len(), outline: std::mem::take(&mut self.outline) }
    }

    pub fn leave(&mut self, outside: Outside) {
        self.entries.truncate(outside.entries);
        let inside = std::mem::replace(&mut self.outline, outside.outline);
        self.outline.push(Name::Block(inside));
    }

    /// The outline, without the names that can only mean one thing.
    pub fn into_outline(self) -> Vec<Name> {
        pruned(self.outline, &self.doubtful)
    }
}

fn pruned(outline: Vec<Name>, doubtful: &[Ident]) -> Vec<Name> {
    let kept = |item: Name| match item {
        Name::Bound { ref name, .. } => doubtful.contains(&name.unraw()).then_some(item),
        Name::Used { .. } => Some(item),
        Name::Block(inside) => Some(pruned(inside, doubtful)).filter(|inside| !inside.is_empty()).map(Name::Block),
    };
    outline.into_iter().filter_map(kept).collect()
}
