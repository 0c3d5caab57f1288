//! Gives each term a value, and the conditions under which that value is present and is stored.
//!
//! For sparse `a` and `b`, `a[i] * b[i]` is present where both have an entry, and `a[i] + b[i]` where either has.

use super::gathers::Need;
use super::{Stoppable, Surroundings, absent};
use crate::conditions;
use crate::diagnostic::Result;
use crate::expr::{Absent, Arena, Kinds, Node, Op, Subscript, Type};
use crate::format::Container;
use crate::ids::{ExprId, TensorId, TermId};
use crate::kernel::{Head, Kernel, Place, Warning};
use crate::syntax::{Assigned, Body, Carried, Gathered, TermKind, Terms};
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

/// Something for each term of one action.
pub struct ByTerm<V>(HashMap<TermId, V>);

impl<V> std::ops::Index<TermId> for ByTerm<V> {
    type Output = V;

    fn index(&self, term: TermId) -> &V {
        &self.0[&term]
    }
}

pub struct Analysis<'a> {
    pub kernel: &'a mut Kernel,
    pub terms: &'a Terms,
    pub(super) surroundings: &'a Surroundings<'a>,
    pub head: &'a Head,
    pub assigned: &'a Assigned,
    pub entries: ByTerm<Entry>,
    /// For each reduction of `Option`s, whether it is `Some`.
    pub non_empty: HashMap<TermId, ExprId>,
    /// Whether each term reads a sparse operand outside a reduction.
    pub reads_sparse: ByTerm<bool>,
    /// Whether each term may be evaluated in a gap, which one that reads only by `get` never is.
    reads_gaps: ByTerm<bool>,
    /// What the computed subscripts of sparse tensors need, and nothing has checked yet.
    pub(super) needs: Vec<Need>,
    pub notes: Vec<String>,
    /// What has been taken for granted, and has to be tested on entry. `None` if nothing may be.
    pub assumptions: Option<Vec<ExprId>>,
    /// The terms that can visit rows times columns.
    pub cliffs: Vec<Warning>,
    /// The term that is being analysed.
    pub blamed: TermId,
    /// Whether its outcome tests on entry that a sparse output would not fill up.
    pub checks_gaps: bool,
}

impl<'a> Analysis<'a> {
    pub(super) fn new(
        kernel: &'a mut Kernel,
        surroundings: &'a Surroundings<'a>,
        head: &'a Head,
        assigned: &'a Assigned,
        assumptions: Option<Vec<ExprId>>,
    ) -> Stoppable<Self> {
        let terms = surroundings.terms;
        let mut analysis = Self {
            kernel,
            terms,
            surroundings,
            head,
            assigned,
            entries: ByTerm(HashMap::new()),
            non_empty: HashMap::new(),
            reads_sparse: ByTerm(HashMap::new()),
            reads_gaps: ByTerm(HashMap::new()),
            needs: Vec::new(),
            notes: Vec::new(),
            assumptions,
            cliffs: Vec::new(),
            checks_gaps: false,
            blamed: assigned.body.value,
        };
        let counted = analysis.counted_zeros();
        for id in terms.under(assigned.roots(), |_| true) {
            analysis.kernel.exprs.budget.check()?;
            analysis.blamed = id;
            analysis.note_reads(id);
            let mut entry = analysis.entry(id)?;
            if counted.contains(&id) && analysis.leaves_zeros_out(id) {
                entry = everywhere(&mut analysis.kernel.exprs, entry.value);
            }
            if analysis.kernel.exprs.ty(entry.value) == Type::Bool {
                let value = conditions::recognised(analysis.kernel, entry.value);
                let arena = &mut analysis.kernel.exprs;
                if value != entry.value {
                    let reach = sparse_if_zero(arena, value).present;
                    entry = Entry { value, present: arena.and(entry.present, reach), ..entry };
                }
                entry.stored = arena.and(entry.present, entry.value);
            }
            analysis.entries.0.insert(id, entry);
        }
        analysis.blamed = assigned.body.value;
        Ok(analysis)
    }

    fn note_reads(&mut self, id: TermId) {
        let kind = &self.terms.terms[id].kind;
        let is_sparse = |tensor: TensorId| self.kernel.tensors[tensor].format.is_sparse();
        let reads_gaps = match kind {
            TermKind::Read(Place { tensor, .. }) | TermKind::Gather(Gathered { tensor, .. }) if is_sparse(*tensor) => {
                true
            }
            TermKind::Reduce(reduction) => reduction.body.some.is_none(),
            other => other.operands().into_iter().any(|operand| self.reads_gaps[operand]),
        };
        // To the closure in `for i in .. { |j| a[[i, j]] /= a[[i, i]] }`, one place is a scalar.
        let is_scalar = self.head.is_in_loop
            && !self.head.indices.is_empty()
            && kind.place().is_some_and(|place| place.subscripts.iter().all(Subscript::is_shift));
        let reads_sparse = match (kind, kind.tensor()) {
            _ if is_scalar => false,
            (_, Some(tensor)) if let Some(local) = self.surroundings.locals.get(&tensor) => local.reads_sparse,
            (_, Some(tensor)) if is_sparse(tensor) => true,
            (TermKind::Reduce(_), _) => false,
            (TermKind::Carried(carried), _) => carried.reads_sparse,
            _ if kind.is_diagonal(self.terms) => true,
            _ => kind.operands().into_iter().any(|operand| self.reads_sparse[operand]),
        };
        self.reads_gaps.0.insert(id, reads_gaps);
        self.reads_sparse.0.insert(id, reads_sparse);
    }

    fn entry(&mut self, id: TermId) -> Result<Entry> {
        let term = &self.terms.terms[id];
        let operands = Vec::from_iter(term.kind.operands().into_iter().map(|x| self.entries[x]));
        let values = || operands.iter().map(|x| x.value).collect();
        let arena = &mut self.kernel.exprs;
        let mut plain = |node: Node| {
            let value = arena.add(node, term.ty);
            everywhere(arena, value)
        };
        Ok(match &term.kind {
            TermKind::Number(_) => unreachable!("the parser gives every literal its value"),
            TermKind::Top(_) => unreachable!("each has become a local tensor"),
            &TermKind::Literal(value) => {
                let value = arena.constant(value, term.ty);
                Entry { stored: arena.truth(!arena.is_zero(value)), ..everywhere(arena, value) }
            }
            &TermKind::Scalar(scalar) => plain(Node::Scalar(scalar)),
            &TermKind::Index(index) => plain(Node::Index(index)),
            &TermKind::Extent(index) => plain(Node::Extent(index)),
            &TermKind::Argument(number) => plain(Node::Argument(number)),
            &TermKind::Call(call, _) => plain(Node::Call(call, values())),
            &TermKind::Within(tensor, _) => plain(Node::Within(tensor, values())),
            &TermKind::Size(tensor, dimension) => plain(Node::Size(tensor, dimension)),
            TermKind::Stored(place) => self.stored(place),
            TermKind::Read(place) => {
                let entry = self.stored(place);
                self.or_fill(place.tensor, entry)
            }
            TermKind::Gather(place) => {
                let entry = self.gathered(id, place)?;
                self.or_fill(place.tensor, entry)
            }
            TermKind::Has(place) => whether(self.stored(place)),
            TermKind::HasAt(place) => whether(self.gathered(id, place)?),
            &TermKind::Entry(body) => self.as_stored(body),
            TermKind::IsStored(_) => whether(operands[0]),
            TermKind::IsKept(_) => whether(Entry { present: operands[0].stored, ..operands[0] }),
            &TermKind::Carried(Carried { present, stored, .. }) => Entry {
                value: operands[0].value,
                present: self.entries[present].value,
                stored: self.entries[stored].value,
            },
            TermKind::Apply(op, terms) => {
                let absent = match op.law().absent {
                    _ if op.law().divides && self.reads_sparse[terms[1]] => Absent::IsZero,
                    _ if terms.iter().any(|&term| self.reads_gaps[term]) && self.assume_conjunction(*op, &operands) => {
                        Absent::Annihilates
                    }
                    usual => usual,
                };
                apply(&mut self.kernel.exprs, *op, absent, &operands, term.ty)
            }
            &TermKind::If(parts) => self.branch(parts),
            TermKind::Reduce(reduction) => self.reduce(id, reduction),
            TermKind::NonEmpty(reduction) => sparse_if_zero(arena, self.non_empty[reduction]),
        })
    }

    /// In its gaps, a `Filled` operand reads as its fill.
    fn or_fill(&mut self, tensor: TensorId, entry: Entry) -> Entry {
        if self.kernel.tensors[tensor].format.container != Container::Filled {
            return entry;
        }
        let arena = &mut self.kernel.exprs;
        let fill = arena.add(Node::Fill(tensor), arena.ty(entry.value));
        let value = arena.choose(entry.present, entry.value, fill);
        everywhere(arena, value)
    }

    /// What a sparse result with this body would read as.
    pub(super) fn as_stored(&mut self, body: Body) -> Entry {
        let entry = self.entries[body.value];
        let stored = self.where_stored(body);
        let arena = &mut self.kernel.exprs;
        if body.some.is_none() {
            return Entry { present: stored, stored, ..entry };
        }
        let value = arena.gate(stored, entry.value);
        let reach = sparse_if_zero(arena, stored).present;
        let stored = absent::narrowed(arena, stored, reach, arena.free(stored));
        Entry { value, present: stored, stored }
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

    pub(super) fn stored(&mut self, place: &Place) -> Entry {
        let access = self.kernel.access(place);
        let value = self.kernel.exprs.read(access);
        let mut present = self.kernel.exprs.has(access);
        let tensor = &self.kernel.tensors[place.tensor];
        // An update of a target is recognised by its read.
        if tensor.format.is_pattern && !tensor.is_target() {
            return Entry { value: present, present, stored: present };
        }
        if let Some(held) = self.held(place.tensor) {
            let is_there = held.at(self.kernel, value, |kernel, tensor, dimensions| {
                let subscripts = dimensions.iter().map(|&dimension| place.subscripts[dimension].clone()).collect();
                let access = kernel.access(&Place { tensor, subscripts, ..*place });
                kernel.exprs.read(access)
            });
            present = self.kernel.exprs.and(present, is_there);
        }
        Entry { value, present, stored: present }
    }
}

/// Whether it is there, as an entry of its own.
fn whether(Entry { present, .. }: Entry) -> Entry {
    Entry { value: present, present, stored: present }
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
    // A square is zero by itself where its factor is absent.
    if arena.ty(value) == Type::Bool || matches!(factors, [x, y] if x.value == y.value && stored == present) {
        return Entry { value, present, stored };
    }
    if stored != present {
        // A zero that is only left out, not absent, still makes NaN of an infinity.
        let is_nan = arena.is_nan(value);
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
