//! Draws expressions that make and take apart `Option`s.

use crate::formats::{Format, Ty};
use crate::kernels::{Author, Parameter};
use crate::oracle::Value;
use crate::subscripts::{Subscript, listed};
use crate::terms::{Term, term};

impl Author {
    /// The whole body of a closure, where `?` may stand.
    pub fn optional_closure(&mut self, ty: Ty, depth: usize) -> Term {
        if self.draw.chance(50) {
            return self.optional(ty, depth);
        }
        let less = depth.saturating_sub(1);
        let first = self.optional(ty, less);
        let second = self.optional(ty, less);
        let (names, body) = self.naming(&[ty, ty], |author| author.term(ty, less.max(1)));
        let text = format!("{{ let ({}, {}) = ({first}?, {second}?); Some({body}) }}", names[0], names[1]);
        term(text, move |world| match first.at(world).option().and_then(|x| Some([x, second.at(world).option()?])) {
            Some(both) => body.given(&both, world),
            None => Value::NONE,
        })
    }

    fn optional(&mut self, ty: Ty, depth: usize) -> Term {
        let Some(less) = depth.checked_sub(1) else { return self.get(ty) };
        match self.draw.below(100) {
            ..15 => {
                let test = self.term(Ty::Bool, less);
                let value = self.term(ty, less);
                term(format!("{test}.then_some({value})"), move |world| {
                    let value = value.at(world);
                    if test.at(world).holds() { value } else { Value::NONE }
                })
            }
            15..45 => {
                let source = self.optional(ty, less);
                let is_filter = self.draw.chance(50);
                let (name, body) =
                    self.naming(&[ty], |author| author.term(if is_filter { Ty::Bool } else { ty }, less.max(1)));
                let method = if is_filter { "filter(|&" } else { "map(|" };
                term(format!("{source}.{method}{}| {body})", name[0]), move |world| {
                    let Some(value) = source.at(world).option() else { return Value::NONE };
                    match body.given(&[value], world) {
                        test if is_filter => Some(value).filter(|_| test.holds()).unwrap_or(Value::NONE),
                        mapped => mapped,
                    }
                })
            }
            45..55 => {
                let a = self.optional(ty, less);
                let b = self.optional(ty, less);
                term(format!("{a}.or({b})"), move |world| a.at(world).option().unwrap_or(b.at(world)))
            }
            55..75 => {
                let a = self.optional(ty, less);
                let b = self.optional(ty, less);
                let keeps_second = self.draw.chance(50);
                let (pair, both) = self.naming(&[ty, ty], |author| author.term(ty, less.max(1)));
                let (one, first) = self.naming(&[ty], |author| author.term(ty, less));
                let second = if keeps_second { "(None, Some(y)) => Some(y), " } else { "" };
                let arms = format!(
                    "(Some({}), Some({})) => Some({both}), (Some({}), None) => Some({first})",
                    pair[0], pair[1], one[0]
                );
                term(format!("(match ({a}, {b}) {{ {arms}, {second}_ => None }})"), move |world| {
                    match (a.at(world).option(), b.at(world).option()) {
                        (Some(x), Some(y)) => both.given(&[x, y], world),
                        (Some(x), None) => first.given(&[x], world),
                        (None, Some(y)) if keeps_second => y,
                        _ => Value::NONE,
                    }
                })
            }
            75..90 if self.may_reduce() => self.reduction(ty, less, true),
            90..96 if self.style != crate::kernels::Style::Hypersparse => {
                let at = self.term(Ty::I32, less);
                let table = self.parameters.len();
                self.parameters.push(Parameter { ty, format: Format::Vec, subscripts: vec![Subscript::constant(2)] });
                self.is_elementwise = false;
                term(format!("({{ let at = {at}; t{table}.get(at) }})"), move |world| {
                    let at = [at.at(world).x as i64 as usize];
                    world.inputs[table].entries.get(&at[..]).map_or(Value::NONE, |&x| Value::of(x))
                })
            }
            _ => self.get(ty),
        }
    }

    /// A plain value that comes from an `Option`.
    pub fn unwrapped(&mut self, ty: Ty, less: usize) -> Term {
        let source = self.optional(ty, less);
        if ty == Ty::Bool && self.draw.chance(60) {
            let wants_none = self.draw.chance(40);
            let text = format!("{source}.{}()", if wants_none { "is_none" } else { "is_some" });
            return term(text, move |world| Value::of(source.at(world).is_none == wants_none));
        }
        let default = self.term(ty, less.min(1));
        if self.draw.chance(40) {
            let text = format!("{source}.unwrap_or({default})");
            return term(text, move |world| source.at(world).option().unwrap_or(default.at(world)));
        }
        let (name, body) = self.naming(&[ty], |author| author.term(ty, less.max(1)));
        let text = match self.draw.chance(50) {
            true => format!("{source}.map_or({default}, |{}| {body})", name[0]),
            false => format!("(if let Some({}) = {source} {{ {body} }} else {{ {default} }})", name[0]),
        };
        term(text, move |world| match source.at(world).option() {
            Some(value) => body.given(&[value], world),
            None => default.at(world),
        })
    }

    fn get(&mut self, ty: Ty) -> Term {
        let (parameter, subscripts) = self.access(ty, true);
        if subscripts.is_empty() {
            let scalar = self.reading(parameter, subscripts);
            return Term { text: format!("Some({scalar})"), ..scalar };
        }
        let is_sparse = self.parameters[parameter].format.is_sparse();
        term(format!("t{parameter}.get({})", listed(&subscripts)), move |world| {
            let at = Vec::from_iter(subscripts.iter().map(|subscript| subscript.at(&world.at, world.sizes)));
            let entry = world.inputs[parameter].entries.get(&at).filter(|_| !(world.is_blank && is_sparse));
            entry.map_or(Value::NONE, |&x| Value::of(x))
        })
    }
}
