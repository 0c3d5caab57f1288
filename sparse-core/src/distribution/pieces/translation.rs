//! Writes a task as a statement of its piece, in which the owner and the indices with halos count from 0.
//!
//! Where one of those subscripts a block or a halo's rows, it stays as it is. Anywhere else it is given its true value.

use super::super::draft::Draft;
use super::super::schedule::Uses;
use super::super::sites::Site;
use super::super::steps::Share;
use super::super::tasks::Task;
use super::Local;
use crate::diagnostic::{Result, at, error};
use crate::expr::{Constant, Op, Stride, Subscript, Type};
use crate::ids::{IndexId, ScalarId, TensorId, TermId};
use crate::kernel::{Assignee, Bound, Head, Index, Place, Role, Statement};
use crate::syntax::{Assigned, Body, Carried, Gathered, ReduceKind, ReduceTerm, Term, TermKind};
use proc_macro2::Span;
use std::collections::HashMap;

pub struct Translation<'a, 'b> {
    draft: &'a mut Draft<'b>,
    local: &'a mut Local,
    task: &'a Task,
    /// That of the owner.
    share: Option<Share>,
    indices: HashMap<IndexId, IndexId>,
    terms: HashMap<TermId, TermId>,
    /// For `argmin` and `argmax`, the reduction itself, whose place may not be the true one yet.
    places: HashMap<TermId, TermId>,
    /// The subscripts that have variables.
    bounds: Vec<Bound>,
    span: Span,
}

impl<'a, 'b> Translation<'a, 'b> {
    pub fn action(
        draft: &'a mut Draft<'b>,
        local: &'a mut Local,
        task: &'a Task,
        share: Option<Share>,
    ) -> Result<(Head, Assigned)> {
        let indices = Uses::of(draft, task).indices.iter().map(|index| {
            let Index { name, span, .. } = draft.kernel.indices[index].clone();
            let offset = share.filter(|_| task.owner == Some(index)).map(|share| share.first);
            (index, local.kernel.indices.add(Index { offset, ..Index::new(name, span) }))
        });
        let indices = indices.collect();
        let span = draft.terms.span(task.assigned.body.value);
        let (terms, places) = Default::default();
        let mut translation = Self { draft, local, task, share, indices, terms, places, bounds: Vec::new(), span };
        let assignee = translation.assignee()?;
        for id in translation.draft.terms.under(task.assigned.roots(), |_| true) {
            translation.span = translation.draft.terms.span(id);
            let term = translation.term(id)?;
            translation.terms.insert(id, term);
        }
        translation.size_indices();

        let Self { indices, terms, bounds, .. } = translation;
        let own = task.head.indices.iter().map(|index| indices[index]).collect();
        let mut assigned = task.assigned.clone();
        assigned.body = assigned.body.map(&mut |term| terms[&term]);
        assigned.at.iter_mut().chain(&mut assigned.top).for_each(|term| *term = terms[term]);
        Ok((Head { assignee, indices: own, bounds, is_in_loop: false }, assigned))
    }

    fn assignee(&mut self) -> Result<Assignee> {
        let Some(old) = self.task.head.place() else { return Ok(self.task.head.assignee.clone()) };
        let place = self.place(old)?;
        for (dimension, subscript) in place.subscripts.iter().enumerate() {
            if let Some(index) = subscript.whole() {
                self.local.kernel.indices[index].writes = Some((place.tensor, dimension));
                let written = &mut self.local.kernel.tensors[place.tensor];
                if written.role == Role::Result {
                    // Its shape follows from the indices, and not the other way round.
                    written.indices.push(index);
                    self.local.kernel.indices[index].dimensions.clear();
                }
            }
        }
        Ok(match self.task.head.assignee {
            Assignee::Scatter(_, op) => Assignee::Scatter(place, op),
            _ => Assignee::Place(place),
        })
    }

    /// Gives each index that no dimension sizes the range that the checks on entry found.
    fn size_indices(&mut self) {
        let mut indices = Vec::from_iter(self.indices.clone());
        indices.sort_unstable();
        for (old, new) in indices {
            let is_sized = !self.local.kernel.indices[new].dimensions.is_empty();
            self.local.kernel.indices[new].extent = match self.share.filter(|_| self.task.owner == Some(old)) {
                Some(share) => (!is_sized).then_some(share.count),
                None => (!is_sized || self.draft.kernel.indices[old].has_own_range()).then(|| self.draft.extent(old)),
            };
        }
    }

    fn add(&mut self, kind: TermKind, ty: Type) -> TermId {
        self.local.terms.terms.add(Term { kind, ty, span: self.span })
    }

    fn term(&mut self, id: TermId) -> Result<TermId> {
        let Term { kind: old, ty, .. } = self.draft.terms.terms[id].clone();
        let site = Site::of(&self.draft.terms, &old);
        let kind = match (old.map(&mut |child| self.terms[&child]), site) {
            (TermKind::Index(index), _) => {
                let own = self.add(TermKind::Index(self.indices[&index]), ty);
                return Ok(self.true_value(index, own, true));
            }
            (TermKind::Size(tensor, dimension), _) => TermKind::Scalar(self.draft.size(tensor, dimension)),
            (TermKind::Read(place), _) => TermKind::Read(self.place(&place)?),
            (TermKind::Stored(place), _) => TermKind::Stored(self.place(&place)?),
            (TermKind::Has(place), _) => TermKind::Has(self.place(&place)?),
            (TermKind::Gather(place), Some(site)) => TermKind::Gather(self.gathered(place, &site)?),
            (TermKind::HasAt(place), Some(site)) => TermKind::HasAt(self.gathered(place, &site)?),
            (TermKind::Within(_, at), Some(site)) => TermKind::Within(self.tensor(&site), self.computed(at, &site)),
            (TermKind::Reduce(reduction), _) => return Ok(self.reduction(id, reduction, ty)),
            (TermKind::NonEmpty(reduction), _) => {
                TermKind::NonEmpty(*self.places.get(&old.children()[0]).unwrap_or(&reduction))
            }
            // `i == j` counts as a sparse operand, however its sides are computed.
            (kind, _) if old.is_diagonal(&self.draft.terms) => {
                let value = self.add(kind, ty);
                return Ok(self.as_present_as(value, value, true));
            }
            (kind, _) => kind,
        };
        Ok(self.add(kind, ty))
    }

    fn reduction(&mut self, id: TermId, reduction: ReduceTerm, ty: Type) -> TermId {
        let first = reduction.indices[0];
        let gives_place = matches!(reduction.kind, ReduceKind::Place(_));
        let indices = reduction.indices.iter().map(|index| self.indices[index]).collect();
        let own = self.add(TermKind::Reduce(ReduceTerm { indices, ..reduction }), ty);
        let value = if gives_place { self.true_value(first, own, false) } else { own };
        if value == own {
            return own;
        }
        self.places.insert(id, own);
        self.as_present_as(value, own, false)
    }

    /// `value`, which is absent where `model` is.
    fn as_present_as(&mut self, value: TermId, model: TermId, is_operand: bool) -> TermId {
        let present = self.add(TermKind::IsStored(model), Type::Bool);
        let stored = self.add(TermKind::IsKept(model), Type::Bool);
        let carried = Carried { value, present, stored, reads_sparse: is_operand, has_true_gaps: is_operand };
        self.add(TermKind::Carried(carried), self.local.terms.terms[value].ty)
    }

    /// What `own` stands for, as a value of the index. It is that index itself, or else the result of a reduction over it.
    fn true_value(&mut self, index: IndexId, own: TermId, is_index: bool) -> TermId {
        if let Some(share) = self.share.filter(|_| self.task.owner == Some(index)) {
            let first = self.add(TermKind::Scalar(share.first), Type::Usize);
            return self.add(TermKind::Apply(Op::Add, vec![own, first]), Type::Usize);
        }
        let Some(halo) = self.local.tensors.halo(self.task, Some(index)) else { return own };
        let tensor = self.local.tensors.columns(self.draft, &mut self.local.kernel, halo);
        if is_index {
            let index = self.indices[&index];
            self.local.kernel.indices[index].dimensions.push((tensor, 0));
            return self.add(TermKind::Read(Place::whole(tensor, &[index])), Type::Usize);
        }
        // With no columns at all, the place is 0.
        let size = self.add(TermKind::Size(tensor, 0), Type::Usize);
        let is_inside = self.add(TermKind::Apply(Op::Lt, vec![own, size]), Type::Bool);
        let column = Gathered { tensor, at: vec![own], affine: vec![None], is_tested: true };
        let column = self.add(TermKind::Gather(column), Type::Usize);
        let zero = self.add(TermKind::Literal(Constant::Int(0)), Type::Usize);
        self.add(TermKind::If([is_inside, column, zero]), Type::Usize)
    }

    fn tensor(&mut self, site: &Site) -> TensorId {
        self.local.tensors.at(self.draft, &mut self.local.kernel, self.task, site)
    }

    fn place(&mut self, place: &Place) -> Result<Place> {
        let site = Site::at(place);
        let tensor = self.tensor(&site);
        let subscripts = self.subscripts(&site, tensor, place.is_padded)?;
        Ok(Place { tensor, subscripts: subscripts.into_iter().flatten().collect(), is_padded: place.is_padded })
    }

    fn gathered(&mut self, place: Gathered, site: &Site) -> Result<Gathered> {
        let tensor = self.tensor(site);
        let affine = self.subscripts(site, tensor, true)?;
        Ok(Gathered { tensor, at: self.computed(place.at, site), affine, is_tested: place.is_tested })
    }

    fn computed(&mut self, mut at: Vec<TermId>, site: &Site) -> Vec<TermId> {
        if let Some(row) = site.whole(0).filter(|_| site.is_distributed(&self.draft.kernel)) {
            at[0] = self.add(TermKind::Index(self.indices[&row]), Type::Usize);
        }
        at
    }

    /// Also notes what each says of its index's range, or else that it has to be checked, as the parser does.
    fn subscripts(&mut self, site: &Site, tensor: TensorId, is_padded: bool) -> Result<Vec<Option<Subscript>>> {
        let mut all = Vec::new();
        for (dimension, old) in site.subscripts.iter().enumerate() {
            let Some(old) = old else {
                all.push(None);
                continue;
            };
            let is_block = dimension == 0 && site.is_distributed(&self.draft.kernel);
            let subscript = self.subscript(old, is_block)?;
            let may_leave = |index: IndexId| is_padded && !is_block && self.draft.kernel.indices[index].has_own_range();
            match subscript.whole().filter(|_| old.whole().is_some_and(|index| !may_leave(index))) {
                Some(index) => {
                    let dimensions = &mut self.local.kernel.indices[index].dimensions;
                    dimensions.extend((!dimensions.contains(&(tensor, dimension))).then_some((tensor, dimension)));
                }
                None => {
                    let has_variable = self.draft.kernel.has_variable(old);
                    let is_padded = is_padded && !(has_variable && self.is_checked(site, dimension, old));
                    let bound = Bound { tensor, dimension, subscript: subscript.clone(), is_padded };
                    let bounds = if has_variable { &mut self.bounds } else { &mut self.local.kernel.bounds };
                    bounds.extend((!bounds.contains(&bound)).then_some(bound));
                }
            }
            all.push(Some(subscript));
        }
        Ok(all)
    }

    /// Whether the statement fails if a subscript with a variable leaves its dimension.
    fn is_checked(&mut self, site: &Site, dimension: usize, subscript: &Subscript) -> bool {
        let size = self.draft.size(site.tensor, dimension);
        let mut same = self.task.head.bounds.iter().filter(|bound| !bound.is_padded && bound.subscript == *subscript);
        same.any(|bound| self.draft.size(bound.tensor, bound.dimension) == size)
    }

    fn subscript(&mut self, old: &Subscript, is_block: bool) -> Result<Subscript> {
        let mut new = old.renamed(|index| self.indices[&index]);
        new.shift.scalars.iter_mut().for_each(|(scalar, _)| *scalar = self.in_subscript(*scalar));
        for (_, stride) in &mut new.strides {
            if let Stride::Scalar(scalar) = stride {
                *scalar = self.in_subscript(*scalar);
            }
        }
        if let Some((owner, share)) =
            self.task.owner.zip(self.share).filter(|&(it, _)| !is_block && old.indices().has(it))
        {
            if old.stride(owner).is_some() {
                let name = &self.draft.kernel.indices[owner].name;
                let message =
                    format!("the ranks share `{name}` out, so in a sparse subscript its factor has to be a literal");
                let help = format!("compute the subscript first: `let at: Vec<usize> = |{name}| ..;`");
                return Err(error(at(self.span), message, help));
            }
            new.shift.scalars.push((share.first, old.coefficient(owner)));
        }
        new.shift.scalars.sort_unstable();
        Ok(new)
    }

    fn in_subscript(&mut self, scalar: ScalarId) -> ScalarId {
        let old = self.draft.kernel.scalars[scalar].clone();
        if !old.is_variable || self.local.variables.contains(&scalar) {
            return scalar;
        }
        if let Some(&copy) = self.local.copies.get(&scalar) {
            return copy;
        }
        let value = self.add(TermKind::Scalar(scalar), old.ty);
        let copy = self.draft.kernel.scalars.add(old);
        let head =
            Head { assignee: Assignee::Variable(copy), indices: Vec::new(), bounds: Vec::new(), is_in_loop: false };
        self.local.terms.statements.push(Statement::Action(head, Assigned::of(Body::plain(value))));
        self.local.variables.push(copy);
        *self.local.copies.entry(scalar).or_insert(copy)
    }
}
