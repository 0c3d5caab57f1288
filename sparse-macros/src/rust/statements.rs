//! Prints the statements of the loop IR as Rust, in forms that are quick for rustc to compile.

use crate::Emitter;
use crate::names::{code, local};
use proc_macro2::{Span, TokenStream};
use sparse_core::ids::{Id, LabelId, TensorId};
use sparse_core::loops::{Effect, Shape, Stmt};

impl Emitter<'_> {
    pub fn block(&self, block: &[Stmt]) -> TokenStream {
        block.iter().map(|stmt| self.stmt(stmt)).collect()
    }

    fn stmt(&self, stmt: &Stmt) -> TokenStream {
        match stmt {
            Stmt::Let(var, value) => {
                let var = local("var", *var);
                let value = self.value(value);
                code!(let mut #var = #value;)
            }
            Stmt::Lanes(var, count, value) => {
                let var = local("var", *var);
                let value = self.value(value);
                code!(let mut #var = [#value; #count];)
            }
            Stmt::Set(place, value) => {
                let place = self.value(place);
                let value = self.value(value);
                code!(let __next = #value; #place = __next;)
            }
            // A `while` gives the same machine code as a range, and compiles sooner.
            Stmt::For { var, range, body, shape } => {
                let var = local("var", *var);
                let from = self.value(&range.start);
                let to = self.value(&range.end);
                let updated = updated_vector(body).filter(|_| is_straight(body));
                let body = self.block(body);
                let vectors = match shape {
                    Shape::Vector(lanes) => Some(local("var", *lanes)),
                    _ => None,
                };
                let vectors = vectors.map(|lanes| code!(__rt::in_vectors(__tuning, &mut #lanes, __end);));
                let mut steps = code!(while #var < __end { #body #var += 1; });
                if let Some(tensor) = updated {
                    let workspace = local("storage", tensor);
                    let mode = local("mode", tensor);
                    steps = code!(match #workspace.mode() {
                        __rt::Mode::InTurn => { let #mode = __rt::Mode::InTurn; #steps }
                        __rt::Mode::Direct => { let #mode = __rt::Mode::Direct; #steps }
                        __rt::Mode::Any => #steps
                    });
                }
                code!({
                    let (mut #var, __end) = (#from, #to);
                    #steps
                    #vectors
                })
            }
            Stmt::While(condition, body) => {
                let condition = self.value(condition);
                let body = self.block(body);
                code!(while #condition { #body })
            }
            Stmt::If(condition, then, otherwise) => {
                let condition = self.value(condition);
                let then = self.block(then);
                let otherwise = self.block(otherwise);
                let otherwise = (!otherwise.is_empty()).then(|| code!(else { #otherwise }));
                code!(if #condition { #then } #otherwise)
            }
            Stmt::Escape(id, body) => {
                let label = label(*id);
                let body = self.block(body);
                code!(#label: { #body })
            }
            Stmt::Leave(id) => {
                let label = label(*id);
                // The test keeps rustc from warning that what follows cannot be reached.
                code!(if true { break #label; })
            }
            Stmt::Do(effect) => self.effect(effect),
            Stmt::Append { tensor, level, room, body } => {
                let builder = local("builder", *tensor);
                let writer = local("writer", *tensor);
                let room = self.value(room);
                let body = self.block(body);
                code!({
                    let mut #writer = #builder.reserve(#level, #room)?;
                    #body
                    #builder.commit(#level, #writer);
                })
            }
            Stmt::Update { tensor, at, slot, body } => {
                let workspace = local("storage", *tensor);
                let mode = local("mode", *tensor);
                let at = self.values(at);
                let slot = local("var", *slot);
                let body = self.block(body);
                code!({
                    let __place = #workspace.slot(#mode, [#(#at),*])?;
                    let mut #slot = __place.read_unaligned();
                    #body
                    __place.write_unaligned(#slot);
                })
            }
            Stmt::Region(region) => self.region(region),
            Stmt::Simd(body) => self.simd(body),
            Stmt::Vector(instruction) => self.instruction(instruction),
            Stmt::Grid(_) => unreachable!("only a grid has them"),
        }
    }
}

/// The workspace over one index that a block gives a term to.
fn updated_vector(block: &[Stmt]) -> Option<TensorId> {
    block.iter().find_map(|stmt| match stmt {
        Stmt::Update { tensor, at, .. } if at.len() == 1 => Some(*tensor),
        Stmt::If(_, then, _) => updated_vector(then),
        _ => None,
    })
}

/// Such a block is short, and drains nothing.
fn is_straight(block: &[Stmt]) -> bool {
    block.iter().all(|stmt| match stmt {
        Stmt::Let(..) | Stmt::Set(..) | Stmt::Do(Effect::Check { .. } | Effect::Prefetch { .. }) => true,
        Stmt::If(_, then, otherwise) => is_straight(then) && is_straight(otherwise),
        Stmt::Update { body, .. } => is_straight(body),
        _ => false,
    })
}

fn label(id: LabelId) -> syn::Lifetime {
    syn::Lifetime::new(&format!("'block{}", id.number()), Span::mixed_site())
}
