//! Gives each term a value, and the conditions under which that value is present and is stored.
//!
//! For sparse `a` and `b`, `a[i] * b[i]` is present where both have an entry, and `a[i] + b[i]` where either has.

use super::{absent, repeats};
use crate::budget::Bounded;
use crate::conditions;
use crate::expr::{Absent, Access, Arena, Kinds, Node, Op, Presence, Type};
use crate::format::Container;
use crate::ids::{ExprId, Table, TermId};
use crate::kernel::{Kernel, Warning};
use crate::strategy::Strategy;
use crate::syntax::{Place, TermKind, Terms};
use std::collections::HashMap;

/// A value, which is zero wherever either of its conditions is false.
#[derive(Clone, Copy)]
pub struct Entry {
    pub value: ExprId,
    /// False where the value is absent, and so cancels even a NaN that it multiplies.
    pub present: ExprId,
    /// False where a sparse result leaves it out: also for `false`, and for a literal zero.
    pub stored: ExprId,
}

pub struct Analysis<'a> {
    pub kernel: &'a mut Kernel,
    pub terms: &'a Terms,
    pub strategy: Strategy,
    pub entries: Table<TermId, Entry>,
    /// For each reduction of `Option`s, whether it is `Some`.
    pub non_empty: HashMap<TermId, ExprId>,
    /// The reductions that are computed more than once, each with the number of those that it must agree with.
    pub repeated: HashMap<TermId, usize>,
    /// Whether each term reads a sparse operand outside a reduction.
    reads_sparse: Table<TermId, bool>,
    /// Whether each term may be evaluated in a gap, which one that reads only by `get` never is.
    reads_gaps: Table<TermId, bool>,
    pub notes: Vec<String>,
    /// What has been taken for granted, and has to be tested on entry. `None` if nothing may be.
    pub assumptions: Option<Vec<ExprId>>,
    /// The terms that can visit rows times columns.
    pub cliffs: Vec<Warning>,
    /// The term that is being analysed.
    pub blamed: TermId,
}

impl<'a> Analysis<'a> {
    pub fn new(
        kernel: &'a mut Kernel,
        terms: &'a Terms,
        strategy: Strategy,
        assumptions: Option<Vec<ExprId>>,
    ) -> Bounded<Self> {
        let mut reads_sparse = Table::<TermId, bool>::default();
        let mut reads_gaps = Table::<TermId, bool>::default();
        for (_, term) in terms.terms.iter() {
            reads_gaps.add(match &term.kind {
                TermKind::Read(place) => kernel.tensors[place.tensor].format.is_sparse(),
                TermKind::Reduce(reduction) => reduction.body.some.is_none(),
                other => other.operands().into_iter().any(|operand| reads_gaps[operand]),
            });
            reads_sparse.add(match &term.kind {
                TermKind::Read(place) | TermKind::Stored(place) | TermKind::Has(place) => {
                    kernel.tensors[place.tensor].format.is_sparse()
                }
                TermKind::Reduce(_) => false,
                TermKind::Apply(Op::Eq, sides) if is_diagonal(terms, sides) => true,
                other => other.operands().into_iter().any(|operand| reads_sparse[operand]),
            });
        }
        let repeated = repeats::repeated(kernel, terms)?;
        let mut analysis = Self {
            kernel,
            terms,
            strategy,
            repeated,
            entries: Table::default(),
            non_empty: HashMap::new(),
            reads_sparse,
            reads_gaps,
            notes: Vec::new(),
            assumptions,
            cliffs: Vec::new(),
            blamed: terms.body.value,
        };
        for id in terms.terms.ids() {
            analysis.kernel.exprs.budget.check()?;
            analysis.blamed = id;
            let mut entry = analysis.entry(id);
            if analysis.kernel.exprs.ty(entry.value) == Type::Bool {
                let value = conditions::recognised(analysis.kernel, entry.value);
                let arena = &mut analysis.kernel.exprs;
                if value != entry.value {
                    let reach = sparse_if_zero(arena, value).present;
                    entry = Entry { value, present: arena.and(entry.present, reach), ..entry };
                }
                entry.stored = arena.and(entry.present, entry.value);
            }
            analysis.entries.add(entry);
        }
        analysis.blamed = terms.body.value;
        Ok(analysis)
    }

    fn entry(&mut self, id: TermId) -> Entry {
        let term = &self.terms.terms[id];
        let operands = Vec::from_iter(term.kind.operands().into_iter().map(|x| self.entries[x]));
        let arena = &mut self.kernel.exprs;
        let node = match &term.kind {
            TermKind::Number(_) => unreachable!("the parser gives every literal its value"),
            &TermKind::Literal(value) => {
                let value = arena.constant(value, term.ty);
                return Entry { stored: arena.truth(!arena.is_zero(value)), ..everywhere(arena, value) };
            }
            &TermKind::Scalar(scalar) => Node::Scalar(scalar),
            &TermKind::Index(index) => Node::Index(index),
            &TermKind::Argument(number) => Node::Argument(number),
            &TermKind::Call(call, _) => Node::Call(call, operands.iter().map(|x| x.value).collect()),
            &TermKind::Gather(tensor, _) => Node::Gather(tensor, operands.iter().map(|x| x.value).collect()),
            &TermKind::Size(tensor, dimension) => Node::Size(tensor, dimension),
            TermKind::Stored(place) => return self.stored(place),
            TermKind::Read(place) => {
                let entry = self.stored(place);
                if self.kernel.tensors[place.tensor].format.container != Container::Filled {
                    return entry;
                }
                let arena = &mut self.kernel.exprs;
                let fill = arena.add(Node::Fill(place.tensor), term.ty);
                let value = arena.choose(entry.present, entry.value, fill);
                return everywhere(arena, value);
            }
            TermKind::Has(place) => {
                let has = self.stored(place).present;
                return Entry { value: has, present: has, stored: has };
            }
            TermKind::Apply(op, terms) => {
                let absent = match op.law().absent {
                    _ if op.law().divides && self.reads_sparse[terms[1]] => Absent::IsZero,
                    _ if terms.iter().any(|&term| self.reads_gaps[term]) && self.assume_conjunction(*op, &operands) => {
                        Absent::Annihilates
                    }
                    usual => usual,
                };
                return apply(&mut self.kernel.exprs, *op, absent, &operands, term.ty);
            }
            &TermKind::If(parts) => return self.branch(parts),
            TermKind::Reduce(reduction) => return self.reduce(id, reduction),
            TermKind::NonEmpty(reduction) => return sparse_if_zero(arena, self.non_empty[reduction]),
        };
        let value = arena.add(node, term.ty);
        everywhere(arena, value)
    }

    /// Two nested branches on indices may leave a band between them, as `if i < j { .. } else if i > j { .. } else { 1.0 }`
    /// does. That is then tested first.
    fn branch(&mut self, [condition, then, otherwise]: [TermId; 3]) -> Entry {
        let outer = self.entries[condition].value;
        let sides = [then, otherwise];
        for (side, inner_side) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let TermKind::If([inner, inner_then, inner_otherwise]) = self.terms.terms[sides[side]].kind else {
                continue;
            };
            let path = [(outer, side == 0), (self.entries[inner].value, inner_side == 0)];
            let Some(band) = conditions::band(self.kernel, path) else { continue };
            let inner_sides = [inner_then, inner_otherwise].map(|term| self.entries[term]);
            let mut rest = sides.map(|term| self.entries[term]);
            rest[side] = inner_sides[1 - inner_side];
            let arena = &mut self.kernel.exprs;
            let outside = choose(arena, outer, rest[0], rest[1]);
            return choose(arena, band, inner_sides[inner_side], outside);
        }
        choose(&mut self.kernel.exprs, outer, self.entries[then], self.entries[otherwise])
    }

    fn stored(&mut self, place: &Place) -> Entry {
        let tensor = &self.kernel.tensors[place.tensor];
        let arena = &mut self.kernel.exprs;
        let presence = match (tensor.format.is_sparse(), place.is_padded) {
            (true, _) => Presence::Iterated,
            (false, true) => Presence::Inside,
            (false, false) => Presence::Always,
        };
        let plain = Access::plain(place.tensor, &[], presence, tensor.element);
        let access =
            arena.add_access(Access { subscripts: place.subscripts.clone(), is_padded: place.is_padded, ..plain });
        let has = arena.has(access);
        Entry { value: arena.read(access), present: has, stored: has }
    }
}

/// Whether these are two different indices, as in `i == j`.
fn is_diagonal(terms: &Terms, sides: &[TermId]) -> bool {
    matches!([0, 1].map(|side| &terms.terms[sides[side]].kind), [TermKind::Index(i), TermKind::Index(j)] if i != j)
}

pub fn everywhere(arena: &mut Arena, value: ExprId) -> Entry {
    let always = arena.truth(true);
    Entry { value, present: always, stored: always }
}

/// A value that is absent where its sparse operands are, if it is zero there.
pub fn sparse_if_zero(arena: &mut Arena, value: ExprId) -> Entry {
    let split = absent::along(arena, value, arena.free(value));
    match arena.is_zero(split.absent) && arena.known(value).is_none() {
        true => Entry { value, present: split.differs, stored: split.differs },
        false => everywhere(arena, value),
    }
}

fn choose(arena: &mut Arena, condition: ExprId, then: Entry, otherwise: Entry) -> Entry {
    let value = arena.choose(condition, then.value, otherwise.value);
    let reach = sparse_if_zero(arena, value).present;
    let [present, stored] = [(then.present, otherwise.present), (then.stored, otherwise.stored)].map(|(x, y)| {
        let taken = arena.choose(condition, x, y);
        absent::narrowed(arena, taken, reach, arena.free(value))
    });
    Entry { value, present, stored }
}

/// An operator on entries. A product is present where all its factors are. An operator that gives zero for zeros, as
/// `+` and `sin` do, is present where any operand is. Any other, such as `cos`, is present everywhere.
fn apply(arena: &mut Arena, op: Op, absent: Absent, operands: &[Entry], ty: Type) -> Entry {
    let values = Vec::from_iter(operands.iter().map(|x| x.value));
    let value = compute(arena, op, &values, ty);
    let mut operands = operands.to_vec();
    if ty == Type::Bool && matches!(op, Op::And | Op::Or) && arena.facts(operands[1].present).effects {
        // The right side is lazy, so finding out whether it is present must not evaluate it.
        operands[1] = sparse_if_zero(arena, values[1]);
    }
    let variable = Vec::from_iter(
        operands.iter().copied().filter(|x| arena.known(x.value).is_none() || !arena.is_true(x.present)),
    );
    if variable.is_empty() {
        return Entry { stored: arena.truth(!arena.is_zero(value)), ..everywhere(arena, value) };
    }
    match absent {
        Absent::Annihilates => product(arena, value, &variable),
        Absent::AnnihilatesFromLeft => {
            let present = operands[0].present;
            Entry { value: arena.gate(present, value), present, stored: present }
        }
        Absent::IsZero => {
            let zeros = values.iter().map(|&x| if arena.known(x).is_some() { x } else { arena.zero(arena.ty(x)) });
            let zeros = Vec::from_iter(zeros);
            let at_zero = compute(arena, op, &zeros, ty);
            if !arena.is_zero(at_zero) {
                return everywhere(arena, value);
            }
            let present = arena.or_all(variable.iter().map(|x| x.present));
            Entry { value, present, stored: arena.or_all(variable.iter().map(|x| x.stored)) }
        }
    }
}

fn product(arena: &mut Arena, value: ExprId, factors: &[Entry]) -> Entry {
    let always = arena.truth(true);
    let present = factors.iter().fold(always, |all, factor| arena.and(all, factor.present));
    let mut stored = factors.iter().fold(always, |all, factor| arena.and(all, factor.stored));
    if arena.ty(value) == Type::Bool {
        return Entry { value, present, stored };
    }
    if stored != present {
        // A zero that is only left out, not absent, still makes NaN of an infinity.
        let is_nan = arena.apply(Op::IsNan, &[value]);
        let kept = arena.or(stored, is_nan);
        stored = arena.and(present, kept);
    }
    Entry { value: arena.gate(present, value), present, stored }
}

/// The operator on plain values. A real operand acts on a complex one as it does in `num_complex`.
fn compute(arena: &mut Arena, op: Op, values: &[ExprId], ty: Type) -> ExprId {
    let real = values.iter().position(|&x| arena.ty(x).is(Kinds::FLOAT));
    let (Some(side), Some(part)) = (real, ty.part()) else { return arena.apply_as(op, values, ty) };
    let x = values[side];
    let z = values[1 - side];
    let [re, im] = [Op::Re, Op::Im].map(|op| arena.apply_as(op, &[z], part));
    let zero = arena.zero(part);
    let parts = match (op, side) {
        (Op::Mul, _) | (Op::Div, 1) => [re, im].map(|y| arena.apply(op, &[y, x])),
        (Op::Add, _) | (Op::Sub, 1) => [arena.apply(op, &[re, x]), im],
        (Op::Sub, _) => [arena.apply(op, &[x, re]), arena.apply(op, &[zero, im])],
        _ => {
            let promoted = arena.apply_as(Op::Join, &[x, zero], ty);
            return arena.apply(op, &[promoted, z]);
        }
    };
    arena.apply_as(Op::Join, &parts, ty)
}
