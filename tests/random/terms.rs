//! Draws expressions. Each form gives its text and its meaning side by side.

use crate::formats::{Numbers, Ty, places};
use crate::kernels::Author;
use crate::oracle::{self, Meaning, Presence, Site, Value, World};
use crate::subscripts::{Subscript, listed};
use std::rc::Rc;

pub struct Term {
    pub text: String,
    pub meaning: Meaning,
}

pub fn term(text: String, meaning: impl Fn(&mut World<'_>) -> Value + 'static) -> Term {
    Term { text, meaning: Rc::new(meaning) }
}

impl Term {
    pub fn at(&self, world: &mut World<'_>) -> Value {
        (self.meaning)(world)
    }

    /// Its value where these are the latest names.
    pub fn given(&self, names: &[Value], world: &mut World<'_>) -> Value {
        world.names.extend(names);
        let value = self.at(world);
        world.names.truncate(world.names.len() - names.len());
        value
    }
}

impl std::fmt::Display for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

pub fn combined(op: &'static str, ty: Ty, a: Term, b: Term) -> Term {
    let text = if op.len() > 1 { format!("{a}.{op}({b})") } else { format!("({a} {op} {b})") };
    term(text, move |world| oracle::arithmetic(op, ty, a.at(world), b.at(world), world))
}

impl Author {
    pub fn term(&mut self, ty: Ty, depth: usize) -> Term {
        let Some(less) = depth.checked_sub(1).filter(|_| !self.draw.chance(8)) else { return self.leaf(ty) };
        match self.draw.below(100) {
            ..8 => {
                let test = self.term(Ty::Bool, less);
                let a = self.term(ty, less);
                let b = self.term_or_zero(ty, less);
                let text = format!("(if {test} {{ {a} }} else {{ {b} }})");
                term(text, move |world| if test.at(world).holds() { a.at(world) } else { b.at(world) })
            }
            8..12 => {
                let value = self.term(ty, less);
                let (name, body) = self.naming(&[ty], |author| author.term(ty, less));
                let annotation = self.annotation(&ty.name());
                term(format!("({{ let {}{annotation} = {value}; {body} }})", name[0]), move |world| {
                    body.given(&[value.at(world)], world)
                })
            }
            12..20 => self.unwrapped(ty, less),
            20..38 if self.may_reduce() => self.reduction(ty, less, false),
            38..60 if ty == Ty::Bool && self.may_repeat() => self.is_extreme(less),
            _ if ty == Ty::Bool => self.test(less),
            _ => self.number(ty, less),
        }
    }

    fn term_or_zero(&mut self, ty: Ty, depth: usize) -> Term {
        if self.draw.chance(50) { literal(ty, 0.0) } else { self.term(ty, depth) }
    }

    fn leaf(&mut self, ty: Ty) -> Term {
        let named = self.names.iter().rposition(|(named, _)| *named == ty);
        match (self.draw.below(100), named) {
            (..40, Some(name)) => term(self.names[name].1.clone(), move |world| world.names[name]),
            (40..50, _) => literal(ty, ty.value(&mut self.draw, Numbers::Halves)),
            (50..54, _) if ty != Ty::Bool && !self.scope.is_empty() => {
                let index = self.draw.pick(&self.scope);
                term(format!("(i{index} as {})", ty.name()), move |world| Value::of(ty.wrapped(world.at[index] as i64)))
            }
            _ => self.read(ty).0,
        }
    }

    fn number(&mut self, ty: Ty, less: usize) -> Term {
        let a = self.term(ty, less);
        match self.draw.below(100) {
            ..12 => {
                let ops: &[_] = match ty {
                    Ty::U8 => &["!"],
                    Ty::I32 => &["abs", "-", "!", "signum"],
                    _ => &["abs", "abs", "-", "-", "floor", "ceil", "round", "trunc", "sqrt"],
                };
                let op = self.draw.pick(ops);
                let text = if op.len() > 1 { format!("{a}.{op}()") } else { format!("({op}{a})") };
                term(text, move |world| oracle::unary(op, ty, a.at(world)))
            }
            12..19 => {
                let from = self.draw.pick(&[Ty::Bool, Ty::Bool, Ty::U8, Ty::I32, Ty::F32, Ty::F64]);
                let other = self.term(from, less);
                let cast = term(format!("({other} as {})", ty.name()), move |world| {
                    let value = other.at(world);
                    let x = if from.is_float() { ty.rounded(value.x) } else { ty.wrapped(value.x as i64) };
                    if from == Ty::Bool { Value::of(x) } else { Value { x, ..value } }
                });
                combined(self.draw.pick(&["+", "*"]), ty, cast, a)
            }
            19..24 => {
                let op = self.draw.pick(&["/", "/", "%"]);
                let (b, is_sparse) = self.read(ty);
                if ty.is_float() || self.draw.chance(20) {
                    let text = format!("({a} {op} {b})");
                    return term(text, move |world| {
                        oracle::division(op, ty, a.at(world), b.at(world), !is_sparse, world)
                    });
                }
                term(format!("(if {b} != 0 {{ {a} {op} {b} }} else {{ 0 }})"), move |world| match b.at(world) {
                    divisor if divisor.holds() => oracle::division(op, ty, a.at(world), divisor, !is_sparse, world),
                    _ => Value::of(0),
                })
            }
            24..29 if ty == Ty::F64 && self.style != crate::kernels::Style::Listed => {
                let text = format!("({{ let given = {a}; let called: f64 = halve(given); called }})");
                term(text, move |world| Value::of(oracle::halve(a.at(world).x)))
            }
            24..29 if ty == Ty::I32 => {
                let op = self.draw.pick(&["<<", ">>"]);
                let by = self.term(ty, less);
                term(format!("({a} {op} {by})"), move |world| {
                    let x = a.at(world).x as i32;
                    let by = by.at(world).x as i32 as u32;
                    Value::of(if op == "<<" { x.wrapping_shl(by) } else { x.wrapping_shr(by) })
                })
            }
            29..36 if !ty.is_float() => combined(self.draw.pick(&["&", "|", "^"]), ty, a, self.term(ty, less)),
            _ => combined(
                self.draw.pick(&["+", "+", "-", "-", "*", "*", "*", "*", "min", "max"]),
                ty,
                a,
                self.term(ty, less),
            ),
        }
    }

    fn test(&mut self, less: usize) -> Term {
        const COMPARISONS: [&str; 9] = ["<", "<", ">", ">", "!=", "!=", "<=", ">=", "=="];
        const PREDICATES: [&str; 14] =
            ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno"];
        match self.draw.below(100) {
            ..25 => {
                let op = self.draw.pick(&["&&", "&&", "||", "&", "|", "^"]);
                let a = self.term(Ty::Bool, less);
                let b = self.term(Ty::Bool, less);
                term(format!("({a} {op} {b})"), move |world| {
                    Value::of(match (op, a.at(world).holds()) {
                        ("&&" | "&", x) => x && b.at(world).holds(),
                        ("^", x) => x ^ b.at(world).holds(),
                        (_, x) => x || b.at(world).holds(),
                    })
                })
            }
            25..30 => {
                let a = self.term(Ty::Bool, less);
                term(format!("(!{a})"), move |world| oracle::unary("!", Ty::Bool, a.at(world)))
            }
            30..40 if self.scope.len() > 1 => {
                let op = self.draw.pick(&["==", "==", "<", "!="]);
                let pair = self.draw.shuffled(self.scope.clone());
                let i = pair[0];
                let j = pair[1];
                self.is_elementwise &= pair.len() == 2;
                term(format!("(i{i} {op} i{j})"), move |world| {
                    Value::of(
                        oracle::comparison(op, world.at[i] as f64, world.at[j] as f64)
                            && !(world.is_blank && op == "=="),
                    )
                })
            }
            40..52 if !self.scope.is_empty() => self.condition_on_indices(),
            _ => {
                let ty = self.draw.pick(&Ty::NUMBERS);
                let op = if ty.is_float() && self.draw.chance(25) {
                    self.draw.pick(&PREDICATES)
                } else {
                    self.draw.pick(&COMPARISONS)
                };
                let a = self.term(ty, less);
                let b = self.term(ty, less);
                let text = if op.len() == 3 { format!("cmp::{op}({a}, {b})") } else { format!("({a} {op} {b})") };
                term(text, move |world| Value::of(oracle::comparison(op, a.at(world).x, b.at(world).x)))
            }
        }
    }

    /// An equation, a band or a bound, in arithmetic that may wrap.
    fn condition_on_indices(&mut self) -> Term {
        let order = self.draw.shuffled(self.scope.clone());
        let i = order[0];
        let j = order[order.len() - 1];
        let c = self.draw.pick(&[0_usize, 1, 1, 2, 3, 70]);
        let op = self.draw.pick(&["==", "==", "==", "!=", "<", "<=", ">", ">="]);
        self.is_elementwise = false;
        let holds = move |x: usize, y: usize| oracle::comparison(op, x.cmp(&y) as i8 as f64, 0.0);
        let of = |text: String, holds: Box<dyn Fn(usize, usize) -> bool>| {
            term(text, move |world| Value::of(holds(world.at[i], world.at[j])))
        };
        match self.draw.below(8) {
            0 => of(format!("(i{j} {op} i{i} + {c})"), Box::new(move |i, j| holds(j, i + c))),
            1 => of(format!("(i{i} - {c} {op} i{j})"), Box::new(move |i, j| holds(i.wrapping_sub(c), j))),
            2 => of(format!("(i{i} {op} {c})"), Box::new(move |i, _| holds(i, c))),
            3 => of(format!("({c} - i{j} {op} i{i})"), Box::new(move |i, j| holds(c.wrapping_sub(j), i))),
            4 => of(format!("(i{i} <= i{j} + 1 && i{j} < i{i} + {c})"), Box::new(move |i, j| i <= j + 1 && j < i + c)),
            5 => of(
                format!("(i{j} < i{i} || i{j} - i{i} > {c} || i{j} > i{i} + {c})"),
                Box::new(move |i, j| j < i || j > i + c),
            ),
            6 => of(
                format!("((i{i} as i32 - i{j} as i32).abs() {op} {c})"),
                Box::new(move |i, j| holds(i.abs_diff(j), c)),
            ),
            _ => {
                let (label, _) = self.read(Ty::I32);
                term(format!("(({label} as usize) {op} i{j})"), move |world| {
                    Value::of(holds(label.at(world).x as i32 as usize, world.at[j]))
                })
            }
        }
    }

    /// Whether a float sum equals the extreme of itself along an index, which is bound again under its own name.
    pub fn is_extreme(&mut self, less: usize) -> Term {
        let ty = self.draw.pick(&[Ty::F32, Ty::F64]);
        let index = self.draw.pick(&self.scope);
        let name = self.draw.pick(&["min", "max"]);
        let before = self.whole.len();
        let sum = self.varying_sum(ty, less.min(1));
        if !self.whole[before..].contains(&index) {
            self.rebound.push(index);
        }
        term(format!("({sum} == {name}(|i{index}| {sum}))"), move |world| {
            let here = world.at[index];
            let sum_here = sum.at(world).x;
            let all = (0..world.sizes[index]).map(|coordinate| {
                world.at[index] = coordinate;
                sum.at(world).x
            });
            let extreme = all.fold(f64::NAN, if name == "min" { f64::min } else { f64::max });
            world.at[index] = here;
            Value::of(sum_here == extreme)
        })
    }

    pub fn reduction(&mut self, ty: Ty, less: usize, is_optional: bool) -> Term {
        let name = match ty {
            Ty::Bool => self.draw.pick(&["any", "all"]),
            Ty::I32 if !is_optional && self.draw.chance(60) => {
                self.draw.pick(&["argmin", "argmax", "argmin", "argmax", "count", "xor"])
            }
            _ => self.draw.pick(&["sum", "sum", "sum", "sum", "sum", "min", "max", "product"]),
        };
        self.named_reduction(name, ty, less, is_optional)
    }

    pub fn named_reduction(&mut self, name: &'static str, ty: Ty, less: usize, is_optional: bool) -> Term {
        let of = match name {
            "argmin" | "argmax" => self.draw.pick(&Ty::NUMBERS),
            "count" => Ty::Bool,
            _ => ty,
        };
        let count = if name.starts_with("arg") || self.draw.chance(80) { 1 } else { 2 };
        let (indices, body) = self.ranging(count, |author| match is_optional {
            true => author.optional_closure(of, less),
            false if name == "sum" && author.draw.chance(50) => {
                combined("*", of, author.read(of).0, author.term(of, less))
            }
            false if name.starts_with("arg") && of.is_float() && author.may_repeat() && author.draw.chance(70) => {
                author.varying_sum(of, less)
            }
            false => author.term(of, less),
        });
        let parameters =
            String::from_iter(indices.iter().map(|index| format!("i{index}{}, ", self.annotation("usize"))));
        let result = if is_optional { format!("Option<{}>", of.name()) } else { of.name() };
        let closure = match self.draw.chance(15) {
            true => format!("|{parameters}| -> {result} {{ {body} }}"),
            false => format!("|{parameters}| {body}"),
        };
        let text = match name {
            "xor" => format!("reduce(0, |total, x| total ^ x, {closure})"),
            "argmin" | "argmax" | "count" => format!("({name}({closure}) as i32)"),
            _ => format!("{name}({closure})"),
        };
        let uses = |index: &usize| text.split(|c: char| !c.is_alphanumeric()).any(|word| word == format!("i{index}"));
        let site = Site { text: text.clone(), indices: self.scope.iter().copied().filter(uses).collect() };
        term(text, move |world| {
            let mut terms = Vec::new();
            for at in places(&Vec::from_iter(indices.iter().map(|&index| world.sizes[index]))) {
                indices.iter().zip(&at).for_each(|(&index, &coordinate)| world.at[index] = coordinate);
                terms.push((at[0], body.at(world)));
            }
            oracle::reduction(name, of, &terms, is_optional, &site, world)
        })
    }

    /// Also gives whether the operand is sparse.
    pub fn read(&mut self, ty: Ty) -> (Term, bool) {
        let (parameter, subscripts) = self.access(ty, false);
        (self.reading(parameter, subscripts), self.parameters[parameter].format.is_sparse())
    }

    pub fn reading(&self, parameter: usize, subscripts: Vec<Subscript>) -> Term {
        let format = self.parameters[parameter].format.clone();
        let text = if subscripts.is_empty() { String::new() } else { format!("[{}]", listed(&subscripts)) };
        term(format!("t{parameter}{text}"), move |world| {
            let input = &world.inputs[parameter];
            let at = Vec::from_iter(subscripts.iter().map(|subscript| subscript.at(&world.at, world.sizes)));
            match input.entries.get(&at).filter(|_| !(world.is_blank && format.is_sparse())) {
                Some(&x) if format.is_sparse() && !format.is_filled() => {
                    Value { presence: Presence::Stored, ..Value::of(x) }
                }
                None if format.is_sparse() && !format.is_filled() => Value::GAP,
                entry => Value::of(entry.copied().unwrap_or(input.fill)),
            }
        })
    }
}

fn literal(ty: Ty, x: f64) -> Term {
    term(if ty == Ty::Bool { (x != 0.0).to_string() } else { format!("({x}{})", ty.name()) }, move |_| Value::of(x))
}
