//! Random kernels with a few tokens changed. Each is refused, or gives loops that stay in bounds.

use crate::check::inputs;
use crate::draw::{self, Draw};
use crate::kernels::{Kernel, Style};
use sparse_core::expr::Constant;
use sparse_core::kernel::Backend;
use sparse_core::loops::interpreter::{self, Data, Host};
use sparse_core::text::{self, Source};

/// A word is mostly swapped for another of its row, so that much of the text is still a kernel.
const ALIKE: [&str; 14] = [
    "i0 i1 i2 i3 size0 size1 0 1 (i0+i1) (1-i0) (2*i1+size0) (i0/2) (i1%size0) (t1.len()) usize::MAX",
    "t0 t1 t2 t3 t4",
    "+ - * / % & | ^ << >> < <= == != && ||",
    "= += -= *= /= <<=",
    "0 1 2 3 255 -1 1.0 0.0 -0.0 1e400 f64::NAN i32::MIN 9223372036854775807 170141183460469231731687303715884105728 true 'é' \"a\"",
    "sum product min max argmin argmax any all count reduce",
    "abs sqrt signum is_nan re conj norm is_some is_none unwrap powi clamp min max",
    "map filter and_then or xor zip unwrap_or map_or is_some_and or_else",
    "f64 f32 f16 bf16 i8 i32 i64 u8 u16 u32 u64 usize bool i128 Complex<f32>",
    "Csr Csc Dcsr Dcsc Coo Csf3 SparseVec Vec Array1 Array2 CsrView Filled Tensor Bsr",
    "Dense Compressed Loose NonUnique Singleton Block",
    "strict serial drop_zeros allow_dense explain llvm extent returns",
    "Some None _ let if else match as mut ref return",
    "( ) [ ] { } , ; . .. ? ! # :: => | r#fn 'a",
];

fn words(text: &str) -> Vec<String> {
    let class = |c: char| {
        if c.is_alphanumeric() || c == '_' {
            0
        } else if "+-*/%&^<>=!:".contains(c) {
            1
        } else {
            2
        }
    };
    let characters = Vec::from_iter(text.chars());
    characters.chunk_by(|&x, &y| class(x) == class(y) && class(x) != 2).map(String::from_iter).collect()
}

fn mangle(source: &str, donor: &str, draw: &mut Draw) -> String {
    let donor = words(donor);
    let mut words = words(source);
    let row = |word: &str| ALIKE.iter().find(|row| row.split(' ').any(|other| other == word));
    let body = words.iter().position(|word| word == "{").unwrap();
    for _ in 0..1 + draw.below(3) {
        let first = if draw.chance(75) { body.min(words.len() - 1) } else { 0 };
        let swappable =
            Vec::from_iter((first..words.len()).filter(|&at| row(&words[at]).is_some_and(|row| !row.starts_with('('))));
        let at = first + draw.below(words.len() - first);
        match draw.below(10) {
            0 => _ = words.remove(at),
            1 => words
                .insert(at, format!(" {} ", draw.pick(&Vec::from_iter(ALIKE.iter().flat_map(|row| row.split(' ')))))),
            2 => {
                let from = draw.below(donor.len());
                words[at] = donor[from..donor.len().min(from + 1 + draw.below(20))].concat();
            }
            _ if !swappable.is_empty() => {
                let at = draw.pick(&swappable);
                words[at] = draw.pick(&Vec::from_iter(row(&words[at]).unwrap().split(' '))).to_owned();
            }
            _ => {}
        }
    }
    words.concat()
}

/// Gives whether the interpreter ran. It panics at an access out of bounds.
fn interpret(text: &str, original: &Kernel, draw: &mut Draw) -> Result<bool, sparse_core::Error> {
    let (compiled, interface) = text::compile(Source { text, supplied: None }, Backend::Llvm)?;
    let signature = |text: &str| {
        text.split_once("fn kernel").and_then(|(_, rest)| rest.split_once("->")).map(|parts| parts.0.to_owned())
    };
    if signature(text) != signature(&original.source) {
        return Ok(false);
    }
    let (inputs, sizes) = inputs(original, draw);
    let leaf = |place: usize, dimension: Option<usize>| match (inputs.get(place), dimension) {
        (Some(tensor), Some(dimension)) => tensor.shape[dimension] as i128,
        (Some(scalar), None) => scalar.fill as i128,
        (None, _) => sizes[place - inputs.len()] as i128,
    };
    let scalars = interface.scalars.iter().map(|scalar| Some((&scalar.source, scalar.formula.evaluate(&leaf).ok()?)));
    let Some(scalars) = Option::<Vec<_>>::from_iter(scalars) else { return Ok(false) };
    let input = |name: &str| match scalars.iter().find(|scalar| scalar.0 == name) {
        Some(&(_, whole)) => Data { shape: Vec::new(), entries: Vec::new(), fill: Constant::Int(whole) },
        None => crate::interpreted(original, &inputs, name[1..].parse().unwrap()),
    };
    let host = Host { most_steps: 100_000, lanes: 4, input: &input, call: &|_, _| unreachable!() };
    Ok(interpreter::run(compiled.kernel(), &compiled.program, &host).is_ok())
}

#[test]
fn mangled_text_is_refused_or_stays_in_bounds() {
    let seeds = draw::seeds("SPARSE_MANGLED", 3000);
    let mut ran = 0;
    let mut faults = Vec::new();
    for seed in seeds.clone() {
        let mut draw = Draw(!seed);
        let [original, donor] = [seed, seed + 1].map(|seed| Kernel::draw(seed, Style::Listed));
        let text = mangle(&original.source, &donor.source, &mut draw);
        let outcome = sparse_core::llvm::ir(&text)
            .and_then(|_| text::guarded(&text, || interpret(&text, &Kernel::draw(seed, Style::Listed), &mut draw)));
        match outcome {
            Ok(has_run) => ran += usize::from(has_run),
            Err(error) if error.message.contains("help: ") && !error.message.contains("made a mistake") => {}
            Err(error) => faults.push(format!("seed {seed}: {error}\n{text}\n\n")),
        }
    }
    assert!(faults.is_empty() && 20 * ran >= seeds.count(), "{ran} ran:\n{}", faults.concat());
}
