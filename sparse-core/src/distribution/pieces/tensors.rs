//! The tensors of a piece, and what each is to the steps around it.

use super::super::draft::{Draft, dense};
use super::super::sites::{Site, is_array};
use super::super::steps::{Combined, Form, Halo, Input, Output, Prepared, Size};
use super::super::tasks::{Gives, Task};
use crate::expr::{Op, Type};
use crate::format::Container;
use crate::ids::{IndexId, TensorId};
use crate::kernel::{Assignee, Kernel, Returned, Role, Tensor};

pub struct Tensors {
    pub halos: Vec<Halo>,
    pub prepared: Vec<Prepared>,
    pub inputs: Vec<Input>,
    pub combined: Vec<Combined>,
    /// Each that the piece makes for itself, with its id in the piece.
    made: Vec<(TensorId, TensorId)>,
    /// Those that it assigns to.
    written: Vec<TensorId>,
    overlaps: bool,
}

impl Tensors {
    pub fn new(tasks: &[Task], overlaps: bool) -> Self {
        let mut halos = Vec::new();
        for (_, halo) in tasks.iter().flat_map(|task| &task.halos) {
            halos.extend((!halos.contains(halo)).then(|| halo.clone()));
        }
        let written = tasks.iter().filter_map(|task| task.head.tensor()).collect();
        Self {
            halos,
            prepared: Vec::new(),
            inputs: Vec::new(),
            combined: Vec::new(),
            made: Vec::new(),
            written,
            overlaps,
        }
    }

    /// The place of the halo that an index of the task runs over.
    pub fn halo(&self, task: &Task, index: Option<IndexId>) -> Option<usize> {
        let halo = task.halo_of(index?)?;
        self.halos.iter().position(|other| other == halo)
    }

    /// Says how the tensor that a task makes comes to be. Gives the piece's result for it, if it has one.
    pub fn declare_written(
        &mut self,
        draft: &mut Draft<'_>,
        kernel: &mut Kernel,
        task: &Task,
        is_wanted: bool,
    ) -> Option<(Returned, Output)> {
        let site = Site::at(task.head.place()?);
        let id = site.tensor;
        let tensor = Some(draft.kernel.tensors[id].clone()).filter(|tensor| tensor.role == Role::Result)?;
        let halo = self.halo(task, site.whole(0));
        let mut sizes = || Vec::from_iter((0..site.subscripts.len()).map(|dimension| draft.size(id, dimension)));
        if let Gives::Tensor { into, op } = task.gives {
            self.combined.push(Combined { partial: id, into, rows: sizes()[0], halo, op });
        }
        let op = match task.head.assignee {
            Assignee::Scatter(_, op) => Some(op),
            // Each run of rows is written into its part of one array.
            _ => (self.overlaps && is_wanted).then_some(Op::Add),
        };
        if let Some(op) = op {
            let sizes = sizes();
            let rows = if tensor.is_distributed { Size::Share(sizes[0]) } else { Size::Whole(sizes[0]) };
            let shape = [halo.map_or(rows, Size::Halo)].into_iter().chain(sizes[1..].iter().copied().map(Size::Whole));
            self.prepared.push(Prepared { tensor: id, shape: shape.collect(), op });
            return None;
        }
        let local = kernel.tensors.add(Tensor::new(tensor.name, Role::Result, tensor.format, tensor.element));
        self.made.push((id, local));
        let output = self.halo(task, site.whole(1)).map_or(Output::Tensor(id), |halo| Output::Renumbered(id, halo));
        (is_wanted || task.gives != Gives::All).then_some((Returned::Tensor(local), output))
    }

    /// The piece's own tensor for a site of the task.
    pub fn at(&mut self, draft: &Draft<'_>, kernel: &mut Kernel, task: &Task, site: &Site) -> TensorId {
        if let Some(&(_, local)) = self.made.iter().find(|(id, _)| *id == site.tensor) {
            return local;
        }
        let form = match (self.halo(task, site.whole(0)), self.halo(task, site.whole(1))) {
            _ if self.written.contains(&site.tensor) => Form::Held(site.tensor),
            (Some(halo), _) => Form::Rows(site.tensor, halo),
            (_, Some(halo)) => Form::Renumbered(site.tensor, halo),
            _ => Form::Held(site.tensor),
        };
        self.input(kernel, form, |tensors| {
            let Tensor { name, mut format, element, is_distributed, .. } = draft.kernel.tensors[site.tensor].clone();
            format.container = match form {
                _ if is_array(&format) => Container::Array,
                Form::Renumbered(..) => Container::View,
                Form::Held(_) if tensors.overlaps && is_distributed => Container::View,
                _ => format.container,
            };
            let role = if tensors.written.contains(&site.tensor) { Role::Target } else { Role::Operand };
            Tensor::new(name, role(draft.name.clone()), format, element)
        })
    }

    /// The vector with the true number of each column of a halo.
    pub fn columns(&mut self, draft: &Draft<'_>, kernel: &mut Kernel, halo: usize) -> TensorId {
        self.input(kernel, Form::Columns(halo), |_| {
            Tensor::new("columns".to_owned(), Role::Operand(draft.name.clone()), dense(1), Type::Usize)
        })
    }

    fn input(&mut self, kernel: &mut Kernel, form: Form, tensor: impl FnOnce(&Self) -> Tensor) -> TensorId {
        if let Some(known) = self.inputs.iter().find(|input| input.form == form) {
            return known.parameter;
        }
        let parameter = kernel.tensors.add(tensor(self));
        self.inputs.push(Input { parameter, form });
        parameter
    }
}
