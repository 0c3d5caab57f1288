//! The statements of a kernel, which take effect one after another.
//!
//! Each stage gives the actions a body of its own kind, and leaves the branches and loops around them as they are. Those
//! depend only on *variables*: scalars that an earlier action has computed.

use super::{Bound, Kernel};
use crate::expr::{Op, Subscript};
use crate::ids::{IndexId, ScalarId, TensorId};

#[derive(Clone)]
pub enum Statement<Body> {
    Action(Head, Body),
    If { condition: ScalarId, then: Vec<Self>, otherwise: Vec<Self> },
    For(Counter, Vec<Self>),
}

/// What an action assigns to.
#[derive(Clone)]
pub struct Head {
    pub assignee: Assignee,
    /// The parameters of its closure.
    pub indices: Vec<IndexId>,
    /// The subscripts that depend on variables, and so are checked here and not on entry.
    pub bounds: Vec<Bound>,
    pub is_in_loop: bool,
}

#[derive(Clone)]
pub enum Assignee {
    Variable(ScalarId),
    /// Each subscript is one of the action's indices, or has none.
    Place(Place),
    /// Each subscript is an index. One that is not the action's takes a computed value for each term. A tensor that is
    /// not a target starts with no entries.
    Scatter(Place, Op),
}

#[derive(Clone, PartialEq)]
pub struct Place {
    pub tensor: TensorId,
    pub subscripts: Vec<Subscript>,
    pub is_padded: bool,
}

/// The variable of a `for`, and those that hold its range. They have one integer type.
#[derive(Clone, Copy)]
pub struct Counter {
    pub variable: ScalarId,
    pub start: ScalarId,
    pub end: ScalarId,
    /// Whether the range has its end, as `a..=b` does.
    pub is_closed: bool,
    pub is_reversed: bool,
}

impl Place {
    /// All of a tensor.
    pub fn whole(tensor: TensorId, indices: &[IndexId]) -> Self {
        Self { tensor, subscripts: Subscript::all_of(indices), is_padded: false }
    }
}

impl Head {
    /// For all of a tensor that the kernel makes, beside this action.
    pub fn making(&self, tensor: TensorId, indices: &[IndexId]) -> Self {
        let assignee = Assignee::Place(Place::whole(tensor, indices));
        Self { assignee, indices: indices.to_vec(), bounds: Vec::new(), is_in_loop: self.is_in_loop }
    }

    pub fn place(&self) -> Option<&Place> {
        match &self.assignee {
            Assignee::Variable(_) => None,
            Assignee::Place(place) | Assignee::Scatter(place, _) => Some(place),
        }
    }

    pub fn tensor(&self) -> Option<TensorId> {
        self.place().map(|place| place.tensor)
    }

    /// Whether it assigns to a target that would have to keep its pattern. One is rebuilt only as a whole, and never in a loop.
    pub fn is_in_place(&self, kernel: &Kernel) -> bool {
        self.place().is_some_and(|place| {
            kernel.tensors[place.tensor].is_target()
                && (self.is_in_loop || place.subscripts.iter().any(|it| it.whole().is_none()))
        })
    }
}

impl<Body> Statement<Body> {
    /// Its actions, in the order that they are written in.
    pub fn actions(&self) -> Vec<(&Head, &Body)> {
        match self {
            Self::Action(head, body) => vec![(head, body)],
            Self::If { then, otherwise, .. } => then.iter().chain(otherwise).flat_map(Self::actions).collect(),
            Self::For(_, body) => body.iter().flat_map(Self::actions).collect(),
        }
    }

    /// The same statements, with each action replaced by any number of statements.
    pub fn flat_map<New, Fault>(
        statements: Vec<Self>,
        replace: &mut impl FnMut(Head, Body) -> Result<Vec<Statement<New>>, Fault>,
    ) -> Result<Vec<Statement<New>>, Fault> {
        let mut replaced = Vec::new();
        for statement in statements {
            match statement {
                Self::Action(head, body) => replaced.extend(replace(head, body)?),
                Self::If { condition, then, otherwise } => replaced.push(Statement::If {
                    condition,
                    then: Self::flat_map(then, replace)?,
                    otherwise: Self::flat_map(otherwise, replace)?,
                }),
                Self::For(counter, body) => replaced.push(Statement::For(counter, Self::flat_map(body, replace)?)),
            }
        }
        Ok(replaced)
    }

    pub fn bodies_mut(&mut self) -> Vec<(&Head, &mut Body)> {
        match self {
            Self::Action(head, body) => vec![(head, body)],
            Self::If { then, otherwise, .. } => then.iter_mut().chain(otherwise).flat_map(Self::bodies_mut).collect(),
            Self::For(_, body) => body.iter_mut().flat_map(Self::bodies_mut).collect(),
        }
    }

    /// The lists of statements directly inside it.
    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<Self>> {
        match self {
            Self::Action(..) => Vec::new(),
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::For(_, body) => vec![body],
        }
    }

    pub fn has_loop(&self) -> bool {
        match self {
            Self::Action(..) => false,
            Self::If { then, otherwise, .. } => then.iter().chain(otherwise).any(Self::has_loop),
            Self::For(..) => true,
        }
    }

    pub fn written(&self) -> Vec<TensorId> {
        self.actions().into_iter().filter_map(|(head, _)| head.tensor()).collect()
    }
}
