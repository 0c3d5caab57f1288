//! Draws a sum of products, and then any number of ways to spell it.

use crate::draw::Draw;

#[derive(Clone, Copy, PartialEq)]
pub enum Semiring {
    PlusTimes,
    MinPlus,
    MaxPlus,
    MaxMin,
    OrAnd,
}

pub struct Operand {
    pub indices: Vec<usize>,
    pub is_sparse: bool,
}

pub struct Formula {
    pub semiring: Semiring,
    pub element: &'static str,
    pub operands: Vec<Operand>,
    /// The tensor that each operand reads. Several may read one.
    pub tensors: Vec<usize>,
    pub kept: Vec<usize>,
    index_count: usize,
}

/// Part of a product, with the indices that it has.
struct Factor {
    text: String,
    indices: Vec<usize>,
}

impl Formula {
    /// Matrices join the indices into a tree, mostly a path, and now and then one more closes a cycle.
    pub fn draw(draw: &mut Draw) -> Self {
        use Semiring::*;
        let semiring = draw.pick(&[PlusTimes, PlusTimes, PlusTimes, MinPlus, MaxPlus, MaxMin, OrAnd]);
        let element = if semiring == OrAnd { "bool" } else { draw.pick(&["f64", "f64", "i64"]) };
        let index_count = draw.pick(&[3, 3, 3, 4, 4, 5]);
        let parent = |draw: &mut Draw, index: usize| if draw.chance(85) { index - 1 } else { draw.below(index) };
        let mut edges = Vec::from_iter((1..index_count).map(|index| vec![parent(draw, index), index]));
        edges.extend((index_count == 3 && draw.chance(30)).then(|| vec![0, 2]));
        let mut operands = Vec::new();
        for edge in edges {
            operands.push(Operand {
                indices: if draw.chance(20) { vec![edge[1], edge[0]] } else { edge },
                is_sparse: true,
            });
        }
        for index in 0..index_count {
            if draw.chance(if index + 1 == index_count { 50 } else { 12 }) {
                operands.push(Operand { indices: vec![index], is_sparse: draw.chance(25) });
            }
        }
        let tensor = |(number, operand): (usize, &Operand)| {
            if operand.indices.len() == 2 && draw.chance(30) { 0 } else { number }
        };
        let tensors = operands.iter().enumerate().map(tensor).collect();
        let kept = match draw.below(10) {
            ..2 => Vec::new(),
            2..7 => vec![draw.pick(&[0, 0, 0, 1, index_count - 1])],
            _ => vec![0, index_count.min(4) - 1],
        };
        Self { semiring, element, operands, tensors, kept, index_count }
    }

    /// With `is_huge`, nothing in it is dense.
    pub fn spelling(&self, draw: &mut Draw, is_huge: bool) -> String {
        let uses_get = self.semiring != Semiring::OrAnd && (self.semiring != Semiring::PlusTimes || draw.chance(35));
        let read = |(operand, tensor): (&Operand, &usize)| {
            let place = format!("[{}]", names(&operand.indices));
            let text = if uses_get { format!("t{tensor}.get({place})?") } else { format!("t{tensor}[{place}]") };
            Factor { text, indices: operand.indices.clone() }
        };
        let factors = self.operands.iter().zip(&self.tensors).map(read).collect();
        let reduced = (0..self.index_count).filter(|index| !self.kept.contains(index)).collect();
        let body = self.nested(draw, reduced, factors, uses_get);

        let is_dense =
            self.kept.is_empty() || (self.kept.len() == 1 && !is_huge && self.operands.len().is_multiple_of(2));
        let nothing = if self.element == "bool" { "false".to_owned() } else { format!("0{}", self.element) };
        let (body, nothing) = match (uses_get, is_dense) {
            (true, true) => (format!("{body}.unwrap_or({nothing})"), nothing),
            (true, false) => (body, "None".to_owned()),
            (false, _) => (body, nothing),
        };
        let body = if draw.chance(25) { format!("if wanted {{ {body} }} else {{ {nothing} }}") } else { body };
        let closure = if self.kept.is_empty() { String::new() } else { format!("|{}| ", names(&self.kept)) };
        let element = self.element;
        let result = match self.kept.len() {
            0 => element.to_owned(),
            1 if is_dense => format!("Vec<{element}>"),
            1 => format!("SparseVec<{element}, u64>"),
            _ => format!("{}<{element}, u64>", if is_huge { "Dcsr" } else { "Csr" }),
        };
        format!("fn f({}wanted: bool) -> {result} {{ {closure}{body} }}", self.parameters(draw, is_huge))
    }

    fn parameters(&self, draw: &mut Draw, is_huge: bool) -> String {
        let formats: &[_] = if is_huge {
            &["Dcsr", "Dcsr", "Dcsc", "Coo"]
        } else {
            &["Csr", "Csr", "Csr", "Csr", "Csc", "Dcsr", "Coo"]
        };
        let element = self.element;
        let declared = self.operands.iter().enumerate().filter(|(number, _)| self.tensors.contains(number));
        let parameter = |(number, operand): (usize, &Operand)| match operand.indices.len() {
            2 => format!("t{number}: &{}<{element}, u64>, ", draw.pick(formats)),
            _ if operand.is_sparse || is_huge => format!("t{number}: &SparseVec<{element}, u64>, "),
            _ => format!("t{number}: &[{element}], "),
        };
        declared.map(parameter).collect()
    }

    /// The reduction over `reduced`, perhaps with some of those in inner ones.
    fn nested(&self, draw: &mut Draw, mut reduced: Vec<usize>, mut factors: Vec<Factor>, uses_get: bool) -> String {
        reduced = draw.shuffled(reduced);
        while reduced.len() > 1 && draw.chance(60) {
            let inner = reduced.split_off(1 + draw.below(reduced.len() - 1));
            // A factor that does not need to be inside may be there all the same.
            let is_inside =
                |factor: &Factor| factor.indices.iter().any(|index| inner.contains(index)) || draw.chance(15);
            let inside: Vec<_>;
            (inside, factors) = factors.into_iter().partition(is_inside);
            let indices = inside.iter().flat_map(|factor| factor.indices.clone()).collect();
            let text = self.nested(draw, inner, inside, uses_get) + if uses_get { "?" } else { "" };
            factors.push(Factor { text, indices });
        }
        let mut texts = Vec::from_iter(draw.shuffled(factors).into_iter().map(|factor| factor.text));
        while texts.len() > 1 {
            let place = draw.below(texts.len() - 1);
            let right = texts.remove(place + 1);
            let left = &texts[place];
            texts[place] = match self.semiring {
                Semiring::PlusTimes => format!("({left} * {right})"),
                Semiring::MinPlus | Semiring::MaxPlus => format!("({left} + {right})"),
                Semiring::MaxMin => format!("{left}.min({right})"),
                Semiring::OrAnd => format!("({left} && {right})"),
            };
        }
        let name = match self.semiring {
            Semiring::PlusTimes => "sum",
            Semiring::MinPlus => "min",
            Semiring::MaxPlus | Semiring::MaxMin => "max",
            Semiring::OrAnd => "any",
        };
        let term = if uses_get { format!("Some({})", texts[0]) } else { texts.remove(0) };
        format!("{name}(|{}| {term})", names(&reduced))
    }
}

fn names(indices: &[usize]) -> String {
    Vec::from_iter(indices.iter().map(|&index| ["i", "j", "k", "l", "m"][index])).join(", ")
}
