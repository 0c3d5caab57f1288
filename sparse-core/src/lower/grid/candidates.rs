//! Numbers the coordinates that a loop may have to visit, so that a step can find its own.
//!
//! Each iterator offers a list of *candidates*: coordinates that never decrease, among which are all of its own. An
//! intersection takes the lists of its smallest part, and a union those of all its parts.

use crate::expr::Op;
use crate::loops::Value;
use crate::lower::loops::Loop;
use crate::plan::{Source, Support};

/// No device takes this many steps, and no sum of such counts wraps.
const TOO_MANY: usize = 1 << 56;

#[derive(Clone)]
pub struct Candidates {
    pub count: Value,
    origin: Origin,
    /// The iterator whose positions these are, whatever happens at run time.
    pub follows: Option<usize>,
}

#[derive(Clone)]
enum Origin {
    /// Every coordinate.
    Range,
    Stored {
        iterator: usize,
    },
    /// This many sliding windows for each position.
    Windows {
        iterator: usize,
        width: Value,
    },
    Either {
        condition: Value,
        then: Box<Origin>,
        otherwise: Box<Origin>,
    },
}

impl Candidates {
    /// A side that is missing has no candidates.
    fn either(condition: &Value, then: Option<&Self>, otherwise: Option<&Self>) -> Self {
        let count = |side: Option<&Self>| side.map_or(0.into(), |side| side.count.clone());
        let origin = match (then, otherwise) {
            (Some(then), Some(otherwise)) => Origin::Either {
                condition: condition.clone(),
                then: then.origin.clone().into(),
                otherwise: otherwise.origin.clone().into(),
            },
            _ => then.or(otherwise).expect("one side has candidates").origin.clone(),
        };
        Self { count: condition.clone().select(count(then), count(otherwise)), origin, follows: None }
    }

    /// The candidate with this number, which exists `when` that holds.
    pub fn at(&self, active: &Loop<'_>, number: &Value, when: Value) -> Value {
        self.origin.at(active, number, when)
    }

    /// The candidate with this number, or a coordinate past all if there is none.
    pub fn head(&self, active: &Loop<'_>, number: &Value) -> Value {
        let exists = number.below(&self.count);
        exists.clone().select(self.at(active, number, exists), Value::past())
    }
}

impl Origin {
    fn at(&self, active: &Loop<'_>, number: &Value, when: Value) -> Value {
        let coordinate = |iterator: usize, entry: Value, when: Value| {
            active.iters[iterator].advanced(entry, when.clone()).coordinate(when)
        };
        match *self {
            Self::Range => number.clone(),
            Self::Stored { iterator } => coordinate(iterator, number.clone(), when),
            Self::Windows { iterator, ref width } => {
                let entry = number.clone() / width.clone();
                let place = number.clone() % width.clone();
                // The windows of neighbouring entries overlap, and candidates must not go back.
                let follows = when.clone() & Value::from(0).below(&entry);
                let covered = coordinate(iterator, entry.clone() - 1, follows.clone()) + width.clone() - 1;
                (coordinate(iterator, entry, when) + place).max(follows.select(covered, 0.into()))
            }
            Self::Either { ref condition, ref then, ref otherwise } => condition.clone().select(
                then.at(active, number, when.clone() & condition.clone()),
                otherwise.at(active, number, when & !condition.clone()),
            ),
        }
    }
}

pub fn count(lists: &[Candidates]) -> Value {
    Value::sum(lists.iter().map(|list| list.count.clone()))
}

/// Lists that between them have every coordinate of the support.
pub fn of(active: &Loop<'_>, support: &Support<Source>) -> Vec<Candidates> {
    let range =
        Candidates { count: active.range.end.clone().min(TOO_MANY.into()), origin: Origin::Range, follows: None };
    let lists = match *support {
        Support::Never => unreachable!("an empty support has no loop"),
        Support::All => vec![range],
        Support::Leaf(Source::Condition(number)) => {
            vec![Candidates::either(&active.conditions[number], Some(&range), None)]
        }
        Support::Leaf(Source::Iterator(number)) => vec![offered(active, number, &range)],
        Support::Or(ref parts) => parts.iter().flat_map(|part| of(active, part)).collect(),
        Support::And(ref parts) => {
            let mut conditions = Value::from(true);
            let mut fewest = Vec::new();
            for part in parts {
                if let Support::Leaf(Source::Condition(number)) = *part {
                    conditions = conditions & active.conditions[number].clone();
                    continue;
                }
                let lists = of(active, part);
                fewest = if fewest.is_empty() { lists } else { fewer(active, &fewest, &lists) };
            }
            if fewest.is_empty() {
                fewest.push(range);
            }
            fewest.iter().map(|list| Candidates::either(&conditions, Some(list), None)).collect()
        }
    };
    lists.into_iter().map(|list| Candidates { count: active.values.code.name("count", list.count), ..list }).collect()
}

fn fewer(active: &Loop<'_>, first: &[Candidates], second: &[Candidates]) -> Vec<Candidates> {
    let is_first = active.values.code.name("is_fewer", count(first).compare(Op::Le, &count(second)));
    (0..first.len().max(second.len()))
        .map(|list| Candidates::either(&is_first, first.get(list), second.get(list)))
        .collect()
}

/// Where sliding windows would offer more candidates than the range has, it offers the range.
fn offered(active: &Loop<'_>, iterator: usize, range: &Candidates) -> Candidates {
    let code = active.values.code;
    let iter = &active.iters[iterator];
    let Some(overlap) = iter.overlap.clone() else {
        return Candidates { count: iter.remaining(), origin: Origin::Stored { iterator }, follows: Some(iterator) };
    };
    let width = code.name("windows", overlap.min(range.count.clone().max(1.into())));
    let origin = Origin::Windows { iterator, width: width.clone() };
    let windows = Candidates { count: iter.remaining() * width.clone(), origin, follows: None };
    let is_crowded = code.name("is_crowded", (range.count.clone() / width).below(&iter.remaining()));
    Candidates::either(&is_crowded, Some(range), Some(&windows))
}
