//! Runs several rows abreast where their segments are equally long, as those of diagonals and of `N` of `M` mostly are.
//!
//! One loop then serves them all, so a short row does not pay for a loop of its own. Each row has one lane, so there are none
//! to fold at the end, and along a diagonal the lanes read neighbours in a dense operand. Where each row has a tile already,
//! the statements are repeated instead, and the rows share what they bring into the cache.

use super::jams::{copies, count, repeated};
use super::varying::Varying;
use super::{Vars, declared, new_var, renamed, retain, stored, substitute, tiles};
use crate::expr::{Op, Type};
use crate::ids::VarId;
use crate::loops::{Block, Effect, Part, Query, Shape, Stmt, Value, ValueKind, each_stmt, each_value};
use crate::tuning::{ABREAST_AHEAD, ROWS_ABREAST, TILES_ABREAST};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// The one segment that a step scans.
struct Segment {
    start: VarId,
    end: VarId,
    length: VarId,
    /// Its ends, in terms of the loop's variable. They are safe to compute for any value of that.
    ends: Range<Value>,
    /// The variables that the step assigns to.
    changing: HashSet<VarId>,
}

/// `widen` is what any other loop's body gets.
pub fn abreast(
    var: VarId,
    range: &Range<Value>,
    body: &Block,
    vars: &mut Vars,
    widen: &dyn Fn(&mut Block, &mut Vars),
) -> Option<Block> {
    let segment = segment(body)?;
    let Measures { measuring, each, start, length } = measures(&segment.ends, vars);
    let mut head = with_length(body, &segment, &start, &length);
    let last_loop = head.iter_mut().rposition(has_loop)?;
    let tail = head.split_off(last_loop + 1);
    let has_tiles = count(&mut head, |stmt| matches!(stmt, Stmt::For { shape: Shape::Independent, .. })) > 0;
    if !is_separable(&head, &tail) {
        return None;
    }
    let (base_var, base) = new_var(vars, "base", Type::Usize);
    let rows = if has_tiles { TILES_ABREAST } else { ROWS_ABREAST };
    let together = if has_tiles {
        widen(&mut head, vars);
        let varying = Varying::through_branches(var, &mut head);
        repeated(var, &base, rows, &varying, head, &tail, vars)
    } else {
        read_ahead(&mut head);
        tiles::one_tile(var, &base, rows, &head, &tail, vars)?
    };
    let mut alone = body.clone();
    widen(&mut alone, vars);

    let measured = Vec::from_iter(each.iter().map(|measure| measure.own).chain([var]));
    let copies = copies(&measured, rows, vars);
    let (next_var, next) = new_var(vars, "next", Type::Usize);
    let mut group = vec![Stmt::Let(next_var, base.clone() + (range.end.clone() - base.clone()).min(rows.into()))];
    for (row, names) in copies.iter().enumerate() {
        group.push(Stmt::Let(names[&var], base.clone() + row));
        group.extend(renamed(&measuring, names));
    }
    let mut are_equal = next.compare(Op::Eq, &(base.clone() + rows));
    for Measure { own, shared } in each {
        let found = Vec::from_iter(copies.iter().map(|names| Value::var(names[&own], Type::Usize)));
        group.push(Stmt::Let(shared, found[0].clone()));
        are_equal = are_equal & Value::all(found[1..].iter().map(|other| other.compare(Op::Eq, &found[0])));
    }
    group.push(Stmt::If(are_equal, together, vec![Stmt::counted(var, base.clone()..next.clone(), alone)]));
    group.push(Stmt::Set(base.clone(), next));
    Some(vec![Stmt::Let(base_var, range.start.clone()), Stmt::While(base.below(&range.end), group)])
}

/// What rows have to agree in.
struct Measures {
    /// Gives each its value for one row.
    measuring: Block,
    each: Vec<Measure>,
    /// Those of a row's segment, once they agree.
    start: Value,
    length: Value,
}

struct Measure {
    own: VarId,
    shared: VarId,
}

/// The length, and each search for the start. Rows that agree in those load the same coordinates, and only once.
fn measures(ends: &Range<Value>, vars: &mut Vars) -> Measures {
    let mut measuring = Block::new();
    let mut each = Vec::new();
    let mut measure = |name: &str, value: Value| {
        let [(own, own_value), (shared, shared_value)] = [(); 2].map(|()| new_var(vars, name, Type::Usize));
        measuring.push(Stmt::Let(own, value));
        each.push(Measure { own, shared });
        [own_value, shared_value]
    };
    let mut starts = [ends.start.clone(), ends.start.clone()];
    if let ValueKind::Apply(Op::Add) = ends.start.kind
        && let skipped @ Value { kind: ValueKind::Seek { .. }, .. } = &ends.start.operands[1]
    {
        starts = measure("skipped", skipped.clone()).map(|skipped| ends.start.operands[0].clone() + skipped);
    }
    let [own_start, start] = starts;
    let [_, length] = measure("length", ends.end.clone() - own_start);
    Measures { measuring, each, start, length }
}

/// Rows that are read side by side look like no stream to the processor, so each step asks for its share of later ones.
fn read_ahead(block: &mut Block) {
    each_stmt(block, &mut |stmt| {
        let Stmt::For { var, body, .. } = stmt else { return };
        let step = Value::var(*var, Type::Usize);
        let first_stream = body.iter().find_map(|stmt| match stmt {
            Stmt::Let(_, Value { kind: ValueKind::Load(array), operands, .. }) if array.part == Part::Values => {
                let is_stream = operands[0].kind == ValueKind::Apply(Op::Add) && operands[0].operands[1] == step;
                is_stream.then(|| (*array, operands[0].operands[0].clone()))
            }
            _ => None,
        });
        if let Some((array, start)) = first_stream {
            let at = start + step * ROWS_ABREAST + ABREAST_AHEAD;
            body.insert(0, Stmt::Do(Effect::Prefetch { array, at, count: 1.into() }));
        }
    });
}

fn has_loop(stmt: &mut Stmt) -> bool {
    count(std::slice::from_mut(stmt), |stmt| matches!(stmt, Stmt::For { .. } | Stmt::While(..))) > 0
}

/// `None` unless a step has just one, which lists its coordinates and needs no array of positions to be found.
fn segment(body: &Block) -> Option<Segment> {
    let mut body = body.clone();
    let mut lengths = Vec::new();
    let mut local = HashSet::<VarId>::from_iter(declared(&mut body));
    let mut changing = HashSet::new();
    each_stmt(&mut body, &mut |stmt| match stmt {
        Stmt::Let(length, Value { kind: ValueKind::Apply(Op::Sub), ty: Type::Usize, operands }) => {
            if let [ValueKind::Var(end), ValueKind::Var(start)] = [operands[0].kind, operands[1].kind] {
                lengths.push([start, end, *length]);
            }
        }
        Stmt::Set(place, _) => changing.extend(place.variable()),
        Stmt::For { var, .. } => local.extend([*var]),
        _ => {}
    });
    let [[start, end, length]] = lengths[..] else { return None };
    let mut lists_coordinates = false;
    each_value(&mut body, &mut |value| {
        lists_coordinates |= matches!(value.kind, ValueKind::Load(array) if matches!(array.part, Part::Coordinates(_)));
    });
    let mut definitions = HashMap::new();
    define(&body, &changing, &mut definitions);
    let is_unsuitable = |value: &Value| match value.kind {
        ValueKind::Var(var) => local.contains(&var) || changing.contains(&var),
        ValueKind::Load(_) => value.operands.len() > 1 || value.operands[0].known().is_none(),
        ValueKind::Const(_) | ValueKind::Apply(_) | ValueKind::Seek { .. } => false,
        other => !matches!(other, ValueKind::Ask(Query::Size(..) | Query::Count(_))),
    };
    let ends = definitions.remove(&start)?..definitions.remove(&end)?;
    let suits = lists_coordinates
        && !changing.contains(&length)
        && !ends.start.any(&is_unsuitable)
        && !ends.end.any(&is_unsuitable);
    suits.then_some(Segment { start, end, length, ends, changing })
}

/// Notes the value of each small constant that no branch guards, with the others written out in it.
fn define(block: &Block, changing: &HashSet<VarId>, definitions: &mut HashMap<VarId, Value>) {
    const LARGEST: usize = 200;
    for stmt in block {
        match stmt {
            Stmt::Let(var, value) if !changing.contains(var) => {
                let mut value = value.clone();
                value.each(&mut |part| {
                    if let Some(known) = part.variable().and_then(|var| definitions.get(&var)) {
                        *part = known.clone();
                    }
                });
                definitions.extend((value.size() <= LARGEST).then_some((*var, value)));
            }
            Stmt::For { body, shape: Shape::Independent, .. } => define(body, changing, definitions),
            _ => {}
        }
    }
}

/// The body, for a segment that is known to have this start and this length.
fn with_length(body: &Block, segment: &Segment, start: &Value, length: &Value) -> Block {
    let mut body = body.clone();
    let is_not_empty = Value::var(segment.start, Type::Usize).below(&Value::var(segment.end, Type::Usize));
    each_value(&mut body, &mut |value| {
        if *value == is_not_empty {
            *value = Value::from(0).below(length);
        }
    });
    substitute(&mut body, segment.length, length);
    substitute(&mut body, segment.end, &(start.clone() + length.clone()));
    substitute(&mut body, segment.start, start);
    // A position that is counted from where its row starts is then the same for all rows.
    let mut bases = Vec::new();
    each_stmt(&mut body, &mut |stmt| match stmt {
        Stmt::Let(var, value) if without(start, value).is_some() && !segment.changing.contains(var) => {
            bases.push((*var, value.clone()))
        }
        _ => {}
    });
    bases.iter().for_each(|(var, base)| substitute(&mut body, *var, base));
    let gone = Vec::from_iter(bases.iter().map(|base| base.0).chain([segment.start, segment.end, segment.length]));
    retain(&mut body, &|stmt| !matches!(stmt, Stmt::Let(var, _) if gone.contains(var)));
    each_value(&mut body, &mut |value| {
        if let (ValueKind::Apply(Op::Sub), Type::Usize, [sum, part]) = (value.kind, value.ty, &value.operands[..])
            && let Some(rest) = without(sum, part)
        {
            *value = rest;
        }
    });
    body
}

/// The rest of a sum of counts that has this part.
fn without(sum: &Value, part: &Value) -> Option<Value> {
    match (sum.kind, &sum.operands[..]) {
        (ValueKind::Apply(Op::Add), [first, rest]) if first == part => Some(rest.clone()),
        (ValueKind::Apply(Op::Add), [first, rest]) => Some(without(first, part)? + rest.clone()),
        _ => None,
    }
}

/// Whether the heads of several steps can be mixed, and run before any of their tails.
pub(super) fn is_separable(head: &Block, tail: &Block) -> bool {
    let mut head = head.clone();
    let mut tail = tail.clone();
    let local = declared(&mut head);
    let mut suits = true;
    each_stmt(&mut head, &mut |stmt| {
        suits &= match stmt {
            Stmt::Set(place, _) => place.variable().is_some_and(|var| local.contains(&var)),
            Stmt::For { shape: Shape::Sum { is_fixed, .. }, .. } => !*is_fixed,
            Stmt::For { shape, .. } => matches!(shape, Shape::Plain | Shape::Independent | Shape::Extreme { .. }),
            Stmt::Let(..) | Stmt::If(..) | Stmt::While(..) => true,
            other => matches!(other, Stmt::Do(Effect::Store { .. } | Effect::Prefetch { .. })),
        };
    });
    let mut assigned = HashSet::new();
    each_stmt(&mut tail, &mut |stmt| match stmt {
        Stmt::Set(place, _) => assigned.extend(place.variable()),
        Stmt::Let(..) | Stmt::If(..) | Stmt::Do(Effect::Store { .. } | Effect::Push { .. } | Effect::Put { .. }) => {}
        _ => suits = false,
    });
    let [early, late] = [&mut head, &mut tail].map(stored);
    each_value(&mut head, &mut |value| {
        suits &= match value.kind {
            ValueKind::Var(var) => !assigned.contains(&var),
            ValueKind::Load(array) => !early.contains(&array.tensor) && !late.contains(&array.tensor),
            ValueKind::Ask(query) => !matches!(query, Query::Appended(..) | Query::Stored(_)),
            other => !matches!(other, ValueKind::Call(_)),
        };
    });
    // What a head stores is then a part of the output that is its own.
    suits && (early.is_empty() || tail.is_empty()) && !local.iter().any(|var| assigned.contains(var))
}
