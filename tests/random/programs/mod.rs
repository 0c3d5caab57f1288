//! Random programs: several statements, local tensors, scatters, gathers and loops.
//!
//! Each part is drawn as text for the compiler and, beside it, as a closure that does the same in plain sequential Rust.
//! All values are small whole numbers, so that every order of a sum gives the same one.

mod statements;
mod terms;
mod world;

use crate::draw::Draw;
use crate::formats::{Data, Ty, places};
use statements::Statement;
pub use world::World;

/// Which of the two sizes a dimension has.
type Axis = usize;

const VECTORS: [&str; 6] = ["Vec", "Vec", "Vec", "SparseVec", "SparseVec", "BitmapVec"];
const MATRICES: [&str; 10] = ["Csr", "Csr", "Csr", "Csr", "Csc", "Dcsr", "Dcsc", "Coo", "Array2", "Array2"];
/// Only operands have blocks, whose every place is an entry.
const BLOCKED: &str = "Bsr";
/// The value of the parameter `m`, which divides and strides.
pub const PERIOD: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Operand,
    Target,
    Local,
    /// A vector of coordinates along this axis.
    Map(Axis),
}

#[derive(Clone)]
pub struct Tensor {
    pub role: Role,
    /// Empty for a local tensor with no type.
    format: &'static str,
    axes: Vec<Axis>,
    /// Whether the oracle knows just which entries it stores.
    is_exact: bool,
}

impl Tensor {
    fn is_dense(&self) -> bool {
        matches!(self.format, "Vec" | "Array2")
    }

    fn spelled(&self, ty: Ty) -> String {
        let ty = if matches!(self.role, Role::Map(_)) { Ty::I32 } else { ty }.name();
        if self.format == BLOCKED { format!("Bsr<{ty}, 2, 2>") } else { format!("{}<{ty}>", self.format) }
    }
}

pub struct Program {
    pub source: String,
    pub ty: Ty,
    /// Each is called `t` and its number.
    pub tensors: Vec<Tensor>,
    pub results: Vec<Returned>,
    statements: Vec<Statement>,
}

#[derive(Clone, Copy)]
pub enum Returned {
    Tensor(usize),
    Scalar(usize),
}

/// A closure's parameter or a loop's variable, which is called `i` and its number.
#[derive(Clone, Copy, PartialEq)]
struct Index {
    number: usize,
    axis: Axis,
}

struct Drawer {
    draw: Draw,
    ty: Ty,
    /// Whether it keeps to what a GPU can run.
    is_for_device: bool,
    tensors: Vec<Tensor>,
    /// The numbers that indices and scalars have taken.
    names: usize,
    /// The variables of the loops around, and the scalars in scope.
    counters: Vec<Index>,
    scalars: Vec<usize>,
    /// The target that the present closure writes.
    unreadable: Option<usize>,
    /// The results that have no name.
    hidden: Vec<usize>,
    /// The targets whose patterns the oracle has to know, so that nothing may rebuild them.
    pinned: Vec<usize>,
    /// Whether this is inside a loop that has no variable.
    is_repeated: bool,
}

impl Program {
    pub fn draw(seed: u64, is_for_device: bool) -> Self {
        let mut draw = Draw(seed ^ 0x5EED);
        let ty = draw.pick(&[Ty::F64, Ty::F64, Ty::F32, Ty::I32]);
        let mut drawer = Drawer {
            draw,
            ty,
            is_for_device,
            tensors: Vec::new(),
            names: 0,
            counters: Vec::new(),
            scalars: Vec::new(),
            unreadable: None,
            hidden: Vec::new(),
            pinned: Vec::new(),
            is_repeated: false,
        };
        // Their lengths are those of the axes.
        drawer.tensors.extend([0, 1].map(|axis| Tensor {
            role: Role::Map(1 - axis),
            format: "Vec",
            axes: vec![axis],
            is_exact: true,
        }));
        let mut statements = Vec::from_iter((0..2 + drawer.draw.below(3)).map(|_| drawer.statement()));
        if statements.last().is_some_and(|last| last.text.starts_with("let")) && drawer.draw.chance(30) {
            statements.push(drawer.assignment());
        }
        let ends_with_let = statements.last().is_some_and(|last| last.text.starts_with("let"));
        let mut results = Vec::new();
        let mut closures = Vec::new();
        let mut types = Vec::new();
        for _ in 0..drawer.draw.below(3).max(usize::from(ends_with_let)) {
            let (result, statement) = drawer.result();
            types.push(match result {
                Returned::Tensor(number) => drawer.result_type(number),
                Returned::Scalar(_) => ty.name(),
            });
            closures.push(statement.text.clone());
            statements.push(Statement { text: String::new(), ..statement });
            results.push(result);
        }

        let parameters = drawer.tensors.iter().enumerate().filter(|(_, tensor)| tensor.role != Role::Local).map(
            |(number, tensor)| {
                format!("t{number}: &{}{}, ", if tensor.role == Role::Target { "mut " } else { "" }, tensor.spelled(ty))
            },
        );
        let tuple =
            |parts: Vec<String>| format!("({})", String::from_iter(parts.iter().map(|part| format!("{part}, "))));
        let last = if results.is_empty() { String::new() } else { tuple(closures) };
        let serial = if drawer.draw.chance(10) { ", serial" } else { "" };
        let mut body = String::from_iter(statements.iter().map(|statement| statement.text.as_str())) + &last;
        // A closure is a local tensor only if something uses it as one.
        let is_used = |number: usize, body: &str| {
            ["[", ".get", ", "].iter().any(|after| body.contains(&format!("t{number}{after}")))
        };
        for number in (0..drawer.tensors.len()).rev() {
            if !is_used(number, &body) {
                body =
                    body.split_inclusive('\n').filter(|line| !line.starts_with(&format!("let t{number} = "))).collect();
            }
        }
        let source = format!(
            "#[sparse_kernel(allow_dense{serial})]\nfn kernel({}m: usize) -> Result<{}, Error> {{\n{body}\n}}",
            String::from_iter(parameters),
            tuple(types),
        );
        Self { source, ty, tensors: drawer.tensors, results, statements }
    }

    /// The numbers of the tensors that are parameters.
    pub fn parameters(&self) -> impl Iterator<Item = usize> {
        (0..self.tensors.len()).filter(|&number| self.tensors[number].role != Role::Local)
    }

    /// One for each tensor. Those of the local ones are not used.
    pub fn inputs(&self, draw: &mut Draw) -> Vec<Data> {
        let sizes = [0, 1].map(|_| draw.pick(&[1, 2, 3, 4, 5, 6, 7, 9, 12]));
        let each = self.tensors.iter().map(|tensor| {
            let shape = Vec::from_iter(tensor.axes.iter().map(|&axis| sizes[axis]));
            let density = if tensor.is_dense() { 100 } else { draw.pick(&[0, 15, 30, 30, 60, 100]) };
            let block = if tensor.format == BLOCKED { 2 } else { 1 };
            let mut stored = places(&shape);
            stored.retain(|_| draw.chance(density));
            let is_stored =
                |at: &Vec<usize>| stored.iter().any(|other| other.iter().zip(at).all(|(x, y)| x / block == y / block));
            let entries = places(&shape).into_iter().filter(is_stored).map(|at| match tensor.role {
                Role::Map(axis) => (at, draw.below(sizes[axis]) as f64),
                _ => (at, draw.below(5) as f64 - 2.0),
            });
            Data { entries: entries.collect(), shape, fill: 0.0 }
        });
        each.collect()
    }

    /// The targets and then the results, after so many calls. `None` if a number grew too large to be exact.
    pub fn oracle(&self, inputs: &[Data], calls: usize) -> Option<Vec<Data>> {
        let mut world = World::of(inputs);
        (0..calls).for_each(|_| self.statements.iter().for_each(|statement| (statement.run)(&mut world)));
        let targets =
            self.parameters().filter(|&number| self.tensors[number].role == Role::Target).map(Returned::Tensor);
        let outputs = targets.chain(self.results.iter().copied()).map(|output| match output {
            Returned::Tensor(number) => world.tensors[number].clone(),
            Returned::Scalar(number) => Data { fill: world.scalars[&number], ..Data::default() },
        });
        let limit = if self.ty == Ty::F64 { 2_f64.powi(45) } else { 2_f64.powi(20) };
        (world.largest < limit).then(|| outputs.collect())
    }
}

impl Drawer {
    fn name(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn index(&mut self, axis: Axis) -> Index {
        Index { number: self.name(), axis }
    }

    /// For a new closure. Most share their first axis, so that their loops can share a pass.
    fn indices(&mut self) -> Vec<Index> {
        let first = usize::from(self.draw.chance(25));
        let second = self.draw.chance(50).then(|| self.draw.below(2));
        [first].into_iter().chain(second).map(|axis| self.index(axis)).collect()
    }

    fn format(&mut self, rank: usize) -> &'static str {
        if rank == 1 { self.draw.pick(&VECTORS) } else { self.draw.pick(&MATRICES) }
    }

    fn add(&mut self, role: Role, format: &'static str, axes: Vec<Axis>) -> usize {
        self.tensors.push(Tensor { role, format, axes, is_exact: role == Role::Operand });
        self.tensors.len() - 1
    }

    /// One of the tensors that `suits`, if there is any, and the draw does not ask for a new one.
    fn existing(&mut self, percent: usize, suits: impl Fn(usize, &Tensor) -> bool) -> Option<usize> {
        let is_candidate = |&number: &usize| {
            suits(number, &self.tensors[number]) && self.unreadable != Some(number) && !self.hidden.contains(&number)
        };
        let candidates = Vec::from_iter((0..self.tensors.len()).filter(is_candidate));
        // The latest are likeliest, so that one statement reads what the one before made.
        let latest = &candidates[candidates.len().saturating_sub(2 + self.draw.below(3))..];
        (!latest.is_empty() && self.draw.chance(percent)).then(|| self.draw.pick(latest))
    }

    fn result_type(&mut self, number: usize) -> String {
        let format = self.format(self.tensors[number].axes.len());
        Tensor { format, ..self.tensors[number].clone() }.spelled(self.ty)
    }
}
