//! Turns a pattern into the condition on which it matches and the names that it binds, and checks that a `match` covers
//! every case.

use super::mentions::bound_names;
use super::{Binding, Parser, Value, peel};
use crate::diagnostic::{Result, error, spelled};
use crate::expr::{Op, Type};
use crate::ids::TermId;
use syn::{BinOp, Expr, Lit, Pat, spanned::Spanned, visit::Visit};

/// A pattern, as far as that decides whether a `match` covers everything.
#[derive(Clone)]
enum Cover {
    All,
    /// One number, or an arm with a guard.
    Part,
    Truth(bool),
    None,
    Some(Box<Cover>),
    Tuple(Vec<Cover>),
    Either(Vec<Cover>),
}

struct Matched {
    condition: TermId,
    names: Vec<(syn::Ident, Value)>,
    cover: Cover,
}

impl Parser {
    pub(super) fn local(&mut self, local: &syn::Local) -> Result<()> {
        let value = self.initialiser(local)?;
        self.bind_always(&local.pat, value)
    }

    pub(super) fn initialiser(&mut self, local: &syn::Local) -> Result<Value> {
        local.modifiers.require_empty()?;
        match &local.init {
            Some(init) if init.diverge.is_none() => self.value(&init.expr),
            _ => Err(error(
                local,
                "inside a kernel, a `let` has a value and no `else`",
                "write `let x = ..;`, with `?` to give `None`",
            )),
        }
    }

    pub(super) fn bind_always(&mut self, pattern: &Pat, value: Value) -> Result<()> {
        let (_, cover) = self.bind_pattern(pattern, value)?;
        match covers(vec![vec![cover]]) {
            true => Ok(()),
            false => Err(error(pattern, "this pattern does not always match", "use `if let` or `match`")),
        }
    }

    /// The condition of an `if`. What its `let`s bind stays in scope.
    pub(super) fn condition(&mut self, expr: &Expr) -> Result<TermId> {
        match peel(expr) {
            Expr::Let(test) => {
                let value = self.value(&test.expr)?;
                let (matches, _) = self.bind_pattern(&test.pat, value)?;
                Ok(matches)
            }
            Expr::Binary(chain) if matches!(chain.op, BinOp::And(_)) => {
                let left = self.condition(&chain.left)?;
                let right = self.lazily(left, |parser| parser.condition(&chain.right))?;
                Ok(self.logic(Op::And, &[left, right]))
            }
            _ => self.test(expr),
        }
    }

    pub(super) fn matched(&mut self, choice: &syn::ExprMatch) -> Result<Value> {
        let subject = self.value(&choice.expr)?;
        let mut seen = Vec::new();
        let value = self.arms(&choice.arms, &subject, &mut seen)?;
        value.filter(|_| covers(seen)).ok_or_else(|| {
            error(&choice.expr, "this `match` does not cover every case", "add an arm such as `_ => None`")
        })
    }

    fn arms(&mut self, arms: &[syn::Arm], subject: &Value, seen: &mut Vec<Vec<Cover>>) -> Result<Option<Value>> {
        let Some((arm, rest)) = arms.split_first() else { return Ok(None) };
        let (condition, value) = self.scoped(|parser| {
            let (condition, cover) = parser.bind_pattern(&arm.pat, subject.clone())?;
            seen.push(vec![cover]);
            Ok((condition, parser.lazily(condition, |parser| parser.value(&arm.body))?))
        })?;
        let untaken = self.logic(Op::Not, &[condition]);
        match self.lazily(untaken, |parser| parser.arms(rest, subject, seen))? {
            Some(other) => self.select(condition, value, other, &rest[0].body).map(Some),
            None => Ok(Some(value)),
        }
    }

    fn bind_pattern(&mut self, pattern: &Pat, value: Value) -> Result<(TermId, Cover)> {
        if let Pat::Guard(guarded) = pattern {
            check_guarded(&guarded.pat)?;
            let (matches, _) = self.bind_pattern(&guarded.pat, value)?;
            let holds = self.lazily(matches, |parser| parser.condition(&guarded.guard))?;
            return Ok((self.logic(Op::And, &[matches, holds]), Cover::Part));
        }
        let Matched { condition, names, cover } = self.pattern(pattern, value)?;
        for (name, value) in names {
            self.scope.bind(&name, Binding::Value(value));
        }
        Ok((condition, cover))
    }

    fn pattern(&mut self, pattern: &Pat, value: Value) -> Result<Matched> {
        let always = self.truth(true, pattern.span());
        let unnamed = |condition, cover| Matched { condition, names: Vec::new(), cover };
        let is_none = spelled(pattern) == "None";
        Ok(match (pattern, value) {
            (_, Value::Optional { some, .. }) if is_none => unnamed(self.logic(Op::Not, &[some]), Cover::None),
            (Pat::Wild(_), _) => unnamed(always, Cover::All),
            // An upper-case name would be a constant, and binding it would match everything.
            (Pat::Ident(name), value)
                if name.subpat.is_none() && !name.ident.to_string().starts_with(char::is_uppercase) =>
            {
                Matched { condition: always, names: vec![(name.ident.clone(), value)], cover: Cover::All }
            }
            (Pat::Paren(inner), value) => self.pattern(&inner.pat, value)?,
            (Pat::Reference(inner), value) => self.pattern(&inner.pat, value)?,
            (Pat::Type(typed), value) => {
                self.annotate(&value, &typed.ty)?;
                self.pattern(&typed.pat, value)?
            }
            (Pat::Lit(literal), Value::Plain(term)) => {
                let wanted = self.literal(&literal.lit, "")?;
                let cover = if let Lit::Bool(truth) = &literal.lit { Cover::Truth(truth.value) } else { Cover::Part };
                unnamed(self.apply(Op::Eq, vec![term, wanted], pattern.span())?, cover)
            }
            (Pat::TupleStruct(variant), Value::Optional { some, value })
                if variant.path.is_ident("Some") && variant.elems.len() == 1 =>
            {
                let inner = self.pattern(&variant.elems[0], Value::Plain(value))?;
                let condition = self.logic(Op::And, &[some, inner.condition]);
                Matched { condition, names: inner.names, cover: Cover::Some(Box::new(inner.cover)) }
            }
            (Pat::Tuple(unit), Value::Plain(term)) if unit.elems.is_empty() => {
                self.expect_type(term, Type::Bool)?;
                unnamed(always, Cover::All)
            }
            (Pat::Tuple(tuple), Value::Tuple(values)) if tuple.elems.len() == values.len() => {
                let mut condition = always;
                let mut names = Vec::new();
                let mut parts = Vec::new();
                for (part, value) in tuple.elems.iter().zip(values) {
                    let part = self.pattern(part, value)?;
                    condition = self.logic(Op::And, &[condition, part.condition]);
                    names.extend(part.names);
                    parts.push(part.cover);
                }
                Matched { condition, names, cover: Cover::Tuple(parts) }
            }
            (Pat::Or(either), value) => {
                let mut whole = self.pattern(&either.cases[0], value.clone())?;
                for case in either.cases.iter().skip(1) {
                    let next = self.pattern(case, value.clone())?;
                    whole = self.either(whole, next, case)?;
                }
                whole
            }
            _ => {
                let help = "match its shape with `Some(x)`, `None`, a tuple, a literal, a lower-case name or `_`; test anything else with `if`";
                return Err(error(pattern, "this pattern cannot match the value here", help));
            }
        })
    }

    fn either(&mut self, first: Matched, second: Matched, source: &Pat) -> Result<Matched> {
        let unequal =
            || error(source, "the alternatives bind different names", "bind the same names in each, or use two arms");
        if first.names.len() != second.names.len() {
            return Err(unequal());
        }
        let mut names = Vec::new();
        for (name, value) in first.names {
            let (_, other) = second.names.iter().find(|(other, _)| *other == name).ok_or_else(unequal)?;
            names.push((name, self.select(first.condition, value, other.clone(), source)?));
        }
        let condition = self.logic(Op::Or, &[first.condition, second.condition]);
        Ok(Matched { condition, names, cover: Cover::Either(vec![first.cover, second.cover]) })
    }
}

/// Where a guard fails, Rust tries it again on what the next alternative binds. Here only the first that matches binds.
fn check_guarded(pattern: &Pat) -> Result<()> {
    struct Alternatives(Result<()>);
    impl Visit<'_> for Alternatives {
        fn visit_pat_or(&mut self, either: &syn::PatOr) {
            if either.cases.iter().any(|case| !bound_names(case).is_empty()) {
                let message = "in a kernel, alternatives that bind a name cannot share a guard";
                self.0 = Err(error(either, message, "give each alternative an arm of its own, with the guard"));
            }
        }
    }
    let mut alternatives = Alternatives(Ok(()));
    alternatives.visit_pat(pattern);
    alternatives.0
}

/// Whether every list of values matches some row. It takes the first column apart by constructor.
fn covers(rows: Vec<Vec<Cover>>) -> bool {
    if rows.is_empty() || rows.iter().any(|row| row.iter().all(|cover| matches!(cover, Cover::All))) {
        return !rows.is_empty();
    }
    let with_head = |head: Vec<Cover>, row: &[Cover]| [head, row[1..].to_vec()].concat();
    let split = |parts: &dyn Fn(&Cover) -> Option<Vec<Cover>>, width: usize| {
        let head = |cover: &Cover| if let Cover::All = cover { Some(vec![Cover::All; width]) } else { parts(cover) };
        covers(rows.iter().filter_map(|row| Some(with_head(head(&row[0])?, row))).collect())
    };
    if rows.iter().any(|row| matches!(row[0], Cover::Either(_))) {
        let cases = |row: &Vec<Cover>| match &row[0] {
            Cover::Either(cases) => cases.iter().map(|case| with_head(vec![case.clone()], row)).collect(),
            _ => vec![row.clone()],
        };
        return covers(rows.iter().flat_map(cases).collect());
    }
    match rows.iter().map(|row| &row[0]).find(|cover| !matches!(cover, Cover::All | Cover::Part)) {
        Some(Cover::Tuple(parts)) => {
            split(&|cover| if let Cover::Tuple(parts) = cover { Some(parts.clone()) } else { None }, parts.len())
        }
        Some(Cover::Truth(_)) => [false, true]
            .into_iter()
            .all(|truth| split(&|cover| matches!(cover, Cover::Truth(literal) if *literal == truth).then(Vec::new), 0)),
        Some(_) => {
            split(&|cover| matches!(cover, Cover::None).then(Vec::new), 0)
                && split(&|cover| if let Cover::Some(inner) = cover { Some(vec![(**inner).clone()]) } else { None }, 1)
        }
        None => split(&|_| None, 0),
    }
}
