//! Random kernels of `f64` that ask for their gradient, and are smooth but for a few kinks.

use crate::draw::Draw;
use crate::formats::{Data, Format, Numbers, Ty};

/// Which of the two sizes a dimension has.
type Axis = usize;

#[derive(Clone)]
pub struct Tensor {
    /// `None` for a local tensor.
    pub format: Option<Format>,
    axes: Vec<Axis>,
}

/// Its functions are `kernel` and `back`. They take the maps `p0` and `p1`, each along one axis and into the other, and then
/// the operands, which are called `t` and their number.
pub struct Differentiable {
    pub source: String,
    pub tensors: Vec<Tensor>,
    pub results: Vec<Tensor>,
    /// The numbers of the operands whose gradients it gives.
    pub named: Vec<usize>,
}

pub struct Inputs {
    pub maps: [Data; 2],
    /// One for each tensor. Those of the local ones are not used.
    pub operands: Vec<Data>,
    pub upstreams: Vec<Data>,
}

#[derive(Clone)]
struct Index {
    name: String,
    axis: Axis,
}

struct Drawer {
    draw: Draw,
    tensors: Vec<Tensor>,
    indices: usize,
    /// The scalars that a `let` has named.
    variables: Vec<String>,
}

/// `X`, `Y` and `Z` stand for terms.
const FORMS: [&str; 38] = [
    "(X + Y)",
    "(X - Y)",
    "(X * Y)",
    "(X * Y)",
    "(X * Y)",
    "(X * Y * Z)",
    "(X / (Y.powi(2) + 0.5))",
    "(X / 1.5)",
    "(X % (Y.abs() + 0.7))",
    "(-X)",
    "X.abs()",
    "X.min(Y)",
    "X.max(Y)",
    "X.max(0.0)",
    "X.clamp(-0.6, Y.abs() + 0.1)",
    "(X.floor() * Y)",
    "(X.signum() * Y.round() + Z)",
    "((X as i32) as f64 + Y)",
    "(X.powi(2) + 0.3).sqrt()",
    "X.tanh().exp()",
    "X.sin().exp_m1()",
    "(X.abs() + 0.4).ln()",
    "X.abs().ln_1p()",
    "X.sin()",
    "X.cos()",
    "X.sin().tan()",
    "X.tanh()",
    "X.powi(3)",
    "(X.abs() + 0.5).powi(-2)",
    "(X.abs() + 0.5).powf(Y.sin())",
    "(if X > 0.1 { Y } else { Z })",
    "(if X < Y { Z } else { 0.0 })",
    "{ let v = X; if v > 0.01 { v.sqrt() } else { 0.0 } }",
    "{ let v = X; if v > 0.01 { v.ln() } else { Y } }",
    "{ let v = X; v * v + v }",
    "{ let v = X; (v * Y).sin() * v }",
    "(X > 0.2).then_some(Y).unwrap_or(Z)",
    "((X > 0.0) as u8 as f64 * Y)",
];

/// `I` stands for its indices, `X` for its term, and `G` for an `Option` of an operand's entry.
const REDUCTIONS: [&str; 14] = [
    "sum(|I| X)",
    "sum(|I| X)",
    "sum(|I| X)",
    "sum(|I| X)",
    "sum(|I| X)",
    "product(|I| X.sin())",
    "max(|I| X)",
    "min(|I| X)",
    "sum(|I| G.map(|v| v * X)).unwrap_or(0.0)",
    "sum(|I| G.map(|v| v * v + 0.1)).map_or(0.0, |v| v.sqrt())",
    "max(|I| G.map(|v| v + X)).unwrap_or(-1.0)",
    "min(|I| Some(G? * X)).unwrap_or(0.5)",
    "product(|I| G).unwrap_or(1.0)",
    "(sum(|I| X) / (count(|I| G.is_some()) as f64 + 1.0))",
];

impl Differentiable {
    pub fn draw(seed: u64) -> Self {
        let mut drawer = Drawer { draw: Draw(seed ^ 0x6AAD), tensors: Vec::new(), indices: 0, variables: Vec::new() };
        let lets = String::from_iter((0..drawer.draw.pick(&[0, 0, 1, 1, 2])).map(|_| drawer.statement()));
        let (results, bodies): (Vec<_>, Vec<_>) = (0..drawer.draw.pick(&[1, 1, 1, 2])).map(|_| drawer.result()).unzip();
        let Drawer { mut draw, tensors, .. } = drawer;
        let mut body = format!("{lets}({},)", bodies.join(", "));
        // A closure is a local tensor only if something uses it as one.
        for number in (0..tensors.len()).rev() {
            if !["[", ".get"].iter().any(|after| body.contains(&format!("t{number}{after}"))) {
                let start = format!("let t{number} = ");
                body = body.split_inclusive('\n').filter(|line| !line.starts_with(&start)).collect();
            }
        }
        let operands = Vec::from_iter((0..tensors.len()).filter(|&number| tensors[number].format.is_some()));
        let always = draw.pick(&operands);
        let named = Vec::from_iter(operands.iter().copied().filter(|&number| number == always || draw.chance(60)));
        let parameters = String::from_iter(operands.iter().map(|&number| {
            let format = tensors[number].format.as_ref().unwrap();
            let borrow = if matches!(format, Format::Scalar | Format::View(_)) { "" } else { "&" };
            format!(", t{number}: {borrow}{}", format.spelled(Ty::F64))
        }));
        let types = results.iter().map(|result| result.format.as_ref().unwrap().spelled(Ty::F64) + ", ");
        let source = format!(
            "#[sparse_kernel(allow_dense, {}gradient(back({})))]\n\
             fn kernel(p0: &Vec<i32>, p1: &Vec<i32>{parameters}) -> Result<({}), Error> {{\n{body}\n}}",
            draw.pick(&["", "", "", "", "", "", "strict, ", "serial, "]),
            Vec::from_iter(named.iter().map(|number| format!("t{number}"))).join(", "),
            String::from_iter(types),
        );
        Self { source, tensors, results, named }
    }

    pub fn inputs(&self, draw: &mut Draw) -> Inputs {
        let sizes = [0, 1].map(|_| draw.pick(&[1, 2, 3, 3, 4, 5]));
        let maps = [0, 1].map(|axis| {
            let entries = (0..sizes[axis]).map(|at| (vec![at], draw.below(sizes[1 - axis]) as f64));
            Data { shape: vec![sizes[axis]], entries: entries.collect(), fill: 0.0 }
        });
        let mut data = |tensor: &Tensor| {
            let Some(format) = &tensor.format else { return Data::default() };
            let shape = Vec::from_iter(tensor.axes.iter().map(|&axis| sizes[axis]));
            let mut data = format.data(draw, Ty::F64, shape, Numbers::Rounding, &[0, 30, 50, 50, 80, 100]);
            // Those of a scalar and of a blank tensor would sit on kinks.
            let scalar = (*format == Format::Scalar).then_some(&mut data.fill);
            data.entries.values_mut().chain(scalar).for_each(|x| *x = Ty::F64.value(draw, Numbers::Rounding));
            data
        };
        let operands = self.tensors.iter().map(&mut data).collect();
        Inputs { maps, operands, upstreams: self.results.iter().map(&mut data).collect() }
    }
}

impl Drawer {
    fn indices(&mut self, count: usize) -> Vec<Index> {
        let each = (0..count).map(|_| {
            self.indices += 1;
            Index { name: format!("i{}", self.indices), axis: self.draw.below(2) }
        });
        each.collect()
    }

    fn statement(&mut self) -> String {
        if self.draw.chance(25) {
            let value = self.reduction(&[], 1);
            self.variables.push(format!("s{}", self.variables.len()));
            return format!("let {} = {value};\n", self.variables.last().unwrap());
        }
        let rank = self.draw.pick(&[1, 2, 2]);
        let (axes, closure) = self.closure(rank, true);
        self.tensors.push(Tensor { format: None, axes });
        format!("let t{} = {closure};\n", self.tensors.len() - 1)
    }

    fn result(&mut self) -> (Tensor, String) {
        let rank = self.draw.pick(&[0, 1, 1, 2, 2]);
        let format = Format::draw(&mut self.draw, rank, false);
        let (axes, body) =
            if rank == 0 { (Vec::new(), self.reduction(&[], 2)) } else { self.closure(rank, format.is_sparse()) };
        (Tensor { format: Some(format), axes }, body)
    }

    fn closure(&mut self, rank: usize, may_be_absent: bool) -> (Vec<Axis>, String) {
        let own = self.indices(rank);
        let term = self.sized(&own, &own, 2);
        let body = match self.draw.below(if may_be_absent { 10 } else { 1 }) {
            1 => format!("top(2, {}, {term})", own[rank - 1].name),
            2 | 3 => format!("{}.map(|v| v * {term})", self.entry(&own)),
            _ => term,
        };
        (own.iter().map(|index| index.axis).collect(), format!("|{}| {body}", names(&own)))
    }

    /// A term that gives each of the indices `own` its range.
    fn sized(&mut self, own: &[Index], scope: &[Index], depth: usize) -> String {
        let mut at = own.to_vec();
        if at.len() == 1 && scope.len() > 1 && self.draw.chance(70) {
            at.push(self.draw.pick(&scope[..scope.len() - 1]));
        }
        let at = if self.draw.chance(30) { self.draw.shuffled(at) } else { at };
        let read = self.read(&at);
        let form = self.draw.pick(&["(R * X)", "(R * X)", "(X * R)", "(R + X)", "(R * X).tanh()", "R.max(X)", "R"]);
        let rest = if form.contains('X') { self.term(scope, depth) } else { String::new() };
        form.replace('R', &read).replace('X', &rest)
    }

    fn reduction(&mut self, scope: &[Index], depth: usize) -> String {
        let count = self.draw.pick(&[1, 1, 1, 2]);
        let own = self.indices(count);
        let scope = [scope, &own].concat();
        let form = self.draw.pick(&REDUCTIONS);
        let term = if form.contains('X') { self.sized(&own, &scope, depth) } else { String::new() };
        let entry =
            if form.contains('G') { self.entry(&scope[scope.len().saturating_sub(2)..]) } else { String::new() };
        form.replace('I', &names(&own)).replace('G', &entry).replace('X', &term)
    }

    fn entry(&mut self, at: &[Index]) -> String {
        format!("{}.get({})", self.tensor(at), subscripts(at))
    }

    fn read(&mut self, at: &[Index]) -> String {
        format!("{}[{}]", self.tensor(at), subscripts(at))
    }

    fn term(&mut self, scope: &[Index], depth: usize) -> String {
        if depth == 0 || self.draw.chance(20) {
            return self.leaf(scope);
        }
        if scope.len() < 4 && self.draw.chance(30) {
            return self.reduction(scope, depth - 1);
        }
        let form = self.draw.pick(&FORMS);
        let parts = form.chars().map(|c| if "XYZ".contains(c) { self.term(scope, depth - 1) } else { c.to_string() });
        let term = String::from_iter(parts);
        if term.starts_with('{') { format!("({term})") } else { term }
    }

    fn leaf(&mut self, scope: &[Index]) -> String {
        let first = self.draw.pick(scope);
        let second = self.draw.pick(scope);
        let mut at = if self.draw.chance(50) { vec![first.clone()] } else { vec![first.clone(), second.clone()] };
        let place = self.draw.below(at.len());
        let Index { name, axis } = at[place].clone();
        match self.draw.below(20) {
            0 | 1 => self.tensor(&[]),
            2 if !self.variables.is_empty() => self.draw.pick(&self.variables),
            3 => format!("({} as f64 - 0.3)", first.name),
            4 | 5 => {
                at[place] = Index { name: format!("p{axis}[{name}] as usize"), axis: 1 - axis };
                self.read(&at)
            }
            6 => {
                at[place].name = format!("{name} / 2");
                self.read(&at)
            }
            7 | 8 => {
                let other = &scope[0].name;
                at[place].name =
                    self.draw.pick(&["N + 1", "N - 1", "2 * N", "N + O"]).replace('N', &name).replace('O', other);
                format!("{}.unwrap_or({:?})", self.entry(&at), self.draw.pick(&[0.0, 0.0, 0.7]))
            }
            11 => {
                at.iter_mut().for_each(|index| index.name = "0".to_owned());
                self.read(&at)
            }
            9 => format!("(if {} == {} {{ {} }} else {{ 0.0 }})", first.name, second.name, self.leaf(scope)),
            10 => format!("(if {} < {} {{ {} }} else {{ 0.0 }})", first.name, second.name, self.leaf(scope)),
            _ => self.read(&at),
        }
    }

    /// The name of an old or a new one with the axes of these indices.
    fn tensor(&mut self, at: &[Index]) -> String {
        let axes = Vec::from_iter(at.iter().map(|index| index.axis));
        let old = Vec::from_iter((0..self.tensors.len()).filter(|&number| self.tensors[number].axes == axes));
        let local = old.iter().rfind(|&&number| self.tensors[number].format.is_none());
        let number = match local {
            Some(&local) if self.draw.chance(70) => local,
            _ if !old.is_empty() && self.draw.chance(55) => self.draw.pick(&old),
            _ => {
                self.tensors.push(Tensor { format: Some(Format::draw(&mut self.draw, axes.len(), true)), axes });
                self.tensors.len() - 1
            }
        };
        format!("t{number}")
    }
}

fn names(indices: &[Index]) -> String {
    Vec::from_iter(indices.iter().map(|index| index.name.as_str())).join(", ")
}

fn subscripts(at: &[Index]) -> String {
    if at.len() == 1 { names(at) } else { format!("[{}]", names(at)) }
}
