//! Puts most of a kernel's tensors inside `Distributed<..>`.

use crate::draw::Draw;
use sparse_core::kernel::Backend;

/// Words of the refusals that are meant.
pub const REASONS: [&str; 10] = [
    "gaps in the rows of other ranks",
    "it has no tensor",
    "which ranks to run on",
    "depends on the rows beside it",
    "each step of a `for`",
    "assigns to all of its rows",
    "may reach rows",
    "its factor has to be a literal",
    "too many cases",
    "too many indices",
];

/// The first of a few drawn spellings that compiles, or else why the last does not.
pub fn distributed(seed: u64, source: &str) -> Result<String, String> {
    let mut draw = Draw(seed ^ 0xD157);
    let mut refusal = "it has no tensor".to_owned();
    for text in (0..4).map(|_| wrapped(source, &mut draw)).filter(|text| text != source) {
        match sparse_core::text::unchecked(&text, Backend::Rust) {
            Ok(_) => return Ok(text),
            Err(error) => refusal = format!("{error}\n{text}"),
        }
        if !REASONS.iter().any(|reason| refusal.contains(reason)) {
            break;
        }
    }
    Err(refusal)
}

fn wrapped(source: &str, draw: &mut Draw) -> String {
    let (before, rest) = source.split_once("fn kernel(").unwrap();
    let (parameters, rest) = rest.split_once(") -> Result<").unwrap();
    let (results, body) = rest.split_once(", Error> {").unwrap();
    let mut wrap = |ty: &str| match ty.contains('<') && !ty.contains("Bsr") && draw.chance(85) {
        true => format!("Distributed<{ty}>"),
        false => ty.to_owned(),
    };
    let parameters = String::from_iter(listed(parameters).map(|parameter| {
        let borrow = ["&mut ", "&"].into_iter().find_map(|borrow| Some((borrow, parameter.split_once(borrow)?)));
        borrow.map_or(format!("{parameter}, "), |(borrow, (name, ty))| format!("{name}{borrow}{}, ", wrap(ty)))
    }));
    let results = match results.strip_prefix('(').and_then(|tuple| tuple.strip_suffix(')')) {
        Some(tuple) => format!("({})", String::from_iter(listed(tuple).map(|ty| wrap(ty) + ", "))),
        None => wrap(results),
    };
    format!("{before}fn kernel({parameters}) -> Result<{results}, Error> {{{body}")
}

/// The parts between the commas that are inside no brackets.
fn listed(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_comma = move |c: char| {
        depth += i32::from("<(".contains(c)) - i32::from(">)".contains(c));
        c == ',' && depth == 0
    };
    text.split(is_comma).map(str::trim).filter(|part| !part.is_empty())
}
