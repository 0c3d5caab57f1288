//! Draws whole kernels: their signatures, options and indices.

use crate::draw::Draw;
use crate::formats::{Format, Ty};
use crate::subscripts::Subscript;
use crate::terms::{Term, combined};

pub struct Parameter {
    pub ty: Ty,
    pub format: Format,
    /// Those that size it.
    pub subscripts: Vec<Subscript>,
}

pub struct Kernel {
    pub source: String,
    pub parameters: Vec<Parameter>,
    pub output: Parameter,
    pub body: Term,
    pub is_optional: bool,
    pub options: Vec<&'static str>,
    pub index_count: usize,
    /// Whether all indices have one range, so that any may subscript any operand.
    pub is_square: bool,
    /// Whether it has no reduction, and every tensor that it reads has all its indices.
    pub is_elementwise: bool,
    /// Whether it computes a float sum twice, and compares the two.
    pub has_repeats: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Any,
    /// Nothing is dense, and no option makes the kernel walk its gaps.
    Hypersparse,
    /// For text: formats come from a list, there are no calls, and each size is a parameter.
    Listed,
}

impl Style {
    fn format(self, draw: &mut Draw, rank: usize, is_operand: bool) -> Format {
        let format = Format::draw(draw, rank, is_operand);
        match (self, &format) {
            (Self::Hypersparse, _) => format.hypersparse(rank),
            (Self::Listed, Format::Tensor { .. }) => draw.pick(&Format::listed(rank, format.is_filled())),
            _ => format,
        }
    }
}

pub struct Author {
    pub draw: Draw,
    pub parameters: Vec<Parameter>,
    /// The indices and the names that the present expression may use.
    pub scope: Vec<usize>,
    pub names: Vec<(Ty, String)>,
    /// Each index that has been a whole subscript, once for each time.
    pub whole: Vec<usize>,
    /// The indices that are bound again, where nothing may size them.
    pub rebound: Vec<usize>,
    pub has_repeats: bool,
    index_count: usize,
    has_target: bool,
    pub style: Style,
    is_square: bool,
    pub is_elementwise: bool,
    /// How often an access takes every index in scope.
    fullness: usize,
    /// How often a subscript is more than one whole index.
    affinity: usize,
}

const MOST_NESTED: usize = 4;
const MOST_INDICES: usize = 7;

impl Author {
    /// Comparing a sum with its own extreme is true in the gaps, so it has no place where those must cost nothing.
    pub fn may_repeat(&self) -> bool {
        self.may_reduce() && !self.scope.is_empty() && !self.has_repeats && self.style != Style::Hypersparse
    }

    pub fn may_reduce(&self) -> bool {
        self.fullness < 100 && self.scope.len() + 2 <= MOST_NESTED && self.index_count + 2 <= MOST_INDICES
    }

    pub fn naming(&mut self, types: &[Ty], write: impl FnOnce(&mut Self) -> Term) -> (Vec<String>, Term) {
        let before = self.names.len();
        // Only the latest name of a type is ever used, so it may shadow any other.
        for (number, &ty) in types.iter().enumerate() {
            let shadows = number + 1 == types.len() && self.draw.chance(60);
            self.names.push((ty, if shadows { format!("x_{}", ty.name()) } else { format!("x{}", before + number) }));
        }
        let term = write(self);
        (self.names.drain(before..).map(|(_, name)| name).collect(), term)
    }

    /// A float sum whose operands mostly have every index, so that it varies with those around it.
    pub fn varying_sum(&mut self, ty: Ty, depth: usize) -> Term {
        let fullness = std::mem::replace(&mut self.fullness, 90);
        self.has_repeats = true;
        let sum = self.named_reduction("sum", ty, depth, false);
        self.fullness = fullness;
        sum
    }

    /// The type for a binding, or nothing.
    pub fn annotation(&mut self, ty: &str) -> String {
        if self.draw.chance(25) { format!(": {ty}") } else { String::new() }
    }

    pub fn ranging(&mut self, count: usize, write: impl FnOnce(&mut Self) -> Term) -> (Vec<usize>, Term) {
        let indices = Vec::from_iter(self.index_count..self.index_count + count);
        (self.index_count, self.is_elementwise) = (self.index_count + count, false);
        self.scope.extend(&indices);
        let term = write(self);
        self.scope.truncate(self.scope.len() - count);
        (indices, term)
    }

    /// A parameter, old or new, and subscripts for it.
    pub fn access(&mut self, ty: Ty, is_padded: bool) -> (usize, Vec<Subscript>) {
        let mut subscripts = self.scope.clone();
        while subscripts.len() > 3 || (!subscripts.is_empty() && !self.draw.chance(self.fullness)) {
            // The innermost index is the last to go, so that reductions have something to reduce.
            let droppable = (subscripts.len() - usize::from(self.draw.chance(70))).max(1);
            subscripts.remove(self.draw.below(droppable));
        }
        if self.draw.chance(15) {
            subscripts = self.draw.shuffled(subscripts);
        }
        if self.is_square && subscripts.len() > 1 && self.draw.chance(4) {
            subscripts[0] = subscripts[1];
        }
        let mut indices = subscripts;
        let mut subscripts = Vec::new();
        while !indices.is_empty() {
            let first = indices.remove(0);
            subscripts.push(if self.draw.chance(self.affinity) {
                // The innermost index is the likeliest to join in, as in a convolution.
                let joined = self.scope.last().filter(|&&last| last != first && self.draw.chance(60)).copied();
                indices.retain(|&index| Some(index) != joined || self.draw.chance(20));
                let terms = Vec::from_iter([first].into_iter().chain(joined).filter(|_| !self.draw.chance(8)));
                Subscript::draw(&mut self.draw, &terms, is_padded)
            } else {
                Subscript::of(first)
            });
        }
        self.whole.extend(subscripts.iter().filter_map(Subscript::whole));
        let are_whole = |subscripts: &[Subscript]| subscripts.iter().all(|subscript| subscript.whole().is_some());
        let has_all = self.scope.iter().all(|&index| subscripts.contains(&Subscript::of(index)));
        self.is_elementwise &= subscripts.is_empty() || (has_all && are_whole(&subscripts));
        let fits = |old: &Parameter| {
            let is_alike = (self.is_square && are_whole(&old.subscripts) && are_whole(&subscripts))
                || (is_padded && subscripts.iter().all(|subscript| subscript.whole().is_none()));
            let is_same = old.subscripts == subscripts && are_whole(&subscripts);
            old.ty == ty && old.subscripts.len() == subscripts.len() && (is_alike || is_same)
        };
        let old = Vec::from_iter(
            (usize::from(self.has_target)..self.parameters.len()).filter(|&k| fits(&self.parameters[k])),
        );
        if !old.is_empty() && (self.draw.chance(30) || self.parameters.len() > 5) {
            return (self.draw.pick(&old), subscripts);
        }
        let format = self.style.format(&mut self.draw, subscripts.len(), true);
        self.parameters.push(Parameter { ty, format, subscripts: subscripts.clone() });
        (self.parameters.len() - 1, subscripts)
    }
}

impl Kernel {
    pub fn draw(seed: u64, style: Style) -> Self {
        let is_hypersparse = style == Style::Hypersparse;
        let mut draw = Draw(seed);
        let rank = draw.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 2, 3]);
        let is_square = draw.chance(40);
        let has_target = rank > 0 && draw.chance(25);
        let fullness = if rank > 0 && draw.chance(30) { 100 } else { 60 };
        let ty = if draw.chance(20) { Ty::Bool } else { draw.pick(&Ty::NUMBERS) };
        let scope = Vec::from_iter(0..rank);
        let depth = draw.pick(&[1, 1, 2, 2, 2, 3, 3]);
        let mut format = style.format(&mut draw, rank, false);
        let is_optional = format.is_sparse() && draw.chance(20);
        if let Format::Tensor { is_filled, .. } = &mut format {
            *is_filled = !has_target && !is_optional && draw.chance(20);
        }
        let output = || Parameter { ty, format: format.clone(), subscripts: (0..rank).map(Subscript::of).collect() };
        let chances =
            [("drop_zeros", 10), ("allow_dense", if is_hypersparse { 0 } else { 25 }), ("strict", 10), ("serial", 10)];
        let options = Vec::from_iter(chances.into_iter().filter(|option| draw.chance(option.1)).map(|option| option.0));

        let parameters = Vec::from_iter(has_target.then(output));
        let names = Vec::new();
        let affinity = if is_hypersparse { 0 } else { draw.pick(&[0, 0, 30, 70]) };
        let mut author = Author {
            draw,
            parameters,
            scope: scope.clone(),
            names,
            whole: Vec::new(),
            rebound: Vec::new(),
            has_repeats: false,
            index_count: rank,
            has_target,
            is_square,
            is_elementwise: true,
            style,
            affinity,
            fullness,
        };
        let mut body = match is_optional {
            true => author.optional_closure(ty, depth),
            false if ty == Ty::Bool && author.may_repeat() && author.draw.chance(50) => author.is_extreme(depth - 1),
            false if author.may_reduce() && (rank == 0 || author.draw.chance(35)) => {
                author.reduction(ty, depth - 1, false)
            }
            false => author.term(ty, depth),
        };
        let mut text = body.text.clone();
        if has_target {
            let old = author.reading(0, output().subscripts);
            let op = author.draw.pick(if ty == Ty::Bool { &["", "|", "&"] } else { &["", "+", "+", "-", "*"] });
            let op = if is_optional { "" } else { op };
            text = format!("{old} {op}= {text}");
            body = if op.is_empty() { body } else { combined(op, ty, old, body) };
        }
        let source = author.source(&options, &output(), &text);
        let Author { parameters, index_count, is_elementwise, has_repeats, .. } = author;
        Self {
            source,
            parameters,
            output: output(),
            body,
            is_optional,
            options,
            index_count,
            is_square,
            is_elementwise,
            has_repeats,
        }
    }
}

impl Author {
    fn source(&mut self, options: &[&str], output: &Parameter, body: &str) -> String {
        let mut declared = Vec::from_iter(self.parameters.iter().enumerate().map(|(number, parameter)| {
            let borrow = if number == 0 && self.has_target {
                "&mut "
            } else if matches!(parameter.format, Format::Scalar | Format::View(_)) {
                ""
            } else {
                "&"
            };
            format!("t{number}: {borrow}{}", parameter.format.spelled(parameter.ty))
        }));
        // An index that subscripts nothing needs `extent`, and now and then another gets one too.
        let is_used =
            |index: usize| self.parameters.iter().any(|parameter| parameter.subscripts.contains(&Subscript::of(index)));
        let sized = Vec::from_iter(
            (0..self.index_count)
                .filter(|&index| !is_used(index) || self.rebound.contains(&index) || self.draw.chance(3)),
        );
        let extents = String::from_iter(sized.iter().map(|index| format!("extent(i{index} = sizes[{index}]), ")));
        let size_parameters = 0..if self.style == Style::Listed { self.index_count } else { 0 };
        declared.extend(size_parameters.clone().map(|index| format!("sizes[{index}]: usize")));
        declared.extend((self.style != Style::Listed).then(|| "sizes: &Sizes".to_owned()));
        let result = if self.has_target { "()".to_owned() } else { output.format.spelled(output.ty) };
        let indices = String::from_iter((0..output.subscripts.len()).map(|index| format!("i{index}, ")));
        let closure = if indices.is_empty() { String::new() } else { format!("|{indices}| ") };
        let options = options.join(", ");
        let declared = declared.join(", ");
        let source = format!(
            "#[sparse_kernel({extents}{options})]\nfn kernel({declared}) -> Result<{result}, Error> {{\n    {closure}{body}\n}}"
        );
        size_parameters
            .fold(source, |source, index| source.replace(&format!("sizes[{index}]"), &format!("size{index}")))
    }
}
