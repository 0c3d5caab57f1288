//! Reads a tensor's format from the spelling of its type.

use crate::diagnostic::{Result, error, spelled};
use crate::kernel::{Container, Format, Level, LevelKind};
use LevelKind::{Compressed, Dense};
use quote::{ToTokens, quote};
use syn::{GenericArgument, PathArguments, Type};

const MAX_RANK: usize = 6;

const ALIASES: [(&str, &[(LevelKind, usize)]); 7] = [
    ("SparseVec", &[(Compressed, 0)]),
    ("Csr", &[(Dense, 0), (Compressed, 1)]),
    ("Csc", &[(Dense, 1), (Compressed, 0)]),
    ("Dcsr", &[(Compressed, 0), (Compressed, 1)]),
    ("Dcsc", &[(Compressed, 1), (Compressed, 0)]),
    ("Csf3", &[(Compressed, 0), (Compressed, 1), (Compressed, 2)]),
    ("Csf4", &[(Compressed, 0), (Compressed, 1), (Compressed, 2), (Compressed, 3)]),
];

pub struct Spelling<'a> {
    pub format: Format,
    pub element: &'a Type,
    /// For a view, which is passed by value: whether it can be written through.
    pub view: Option<bool>,
}

pub fn peel(mut ty: &Type) -> &Type {
    loop {
        ty = match ty {
            Type::Paren(inner) => &inner.elem,
            Type::Group(inner) => &inner.elem,
            _ => return ty,
        }
    }
}

/// The last name of a path, and its arguments other than lifetimes.
pub fn split(ty: &Type) -> Option<(String, Vec<&GenericArgument>)> {
    let Type::Path(path) = peel(ty) else { return None };
    let last = path.path.segments.last()?;
    let mut arguments = Vec::new();
    if let PathArguments::AngleBracketed(list) = &last.arguments {
        arguments.extend(list.args.iter().filter(|x| !matches!(x, GenericArgument::Lifetime(_))));
    }
    Some((last.ident.to_string(), arguments))
}

pub fn types<'a>(arguments: &[&'a GenericArgument]) -> Vec<&'a Type> {
    arguments.iter().filter_map(|x| if let GenericArgument::Type(ty) = x { Some(ty) } else { None }).collect()
}

/// `None` if the type is not spelled as any tensor is.
pub fn recognise(ty: &Type) -> Result<Option<Spelling<'_>>> {
    let dense =
        |container, rank, element, view| Spelling { format: Format::uniform(container, Dense, rank), element, view };
    if let Type::Slice(slice) = peel(ty) {
        return Ok(Some(dense(Container::Slice, 1, &*slice.elem, None)));
    }
    let Some((name, arguments)) = split(ty) else { return Ok(None) };
    let arguments = types(&arguments);
    let Some(&element) = arguments.first() else { return Ok(None) };
    for (prefix, view) in [("ArrayViewMut", Some(true)), ("ArrayView", Some(false)), ("Array", None)] {
        if let Some(rank @ 1..=MAX_RANK) = name.strip_prefix(prefix).and_then(|rank| rank.parse().ok()) {
            return Ok(Some(dense(Container::Array, rank, element, view)));
        }
    }
    let (levels, index_type) = match (name.as_str(), ALIASES.iter().find(|alias| alias.0 == name)) {
        ("Vec", _) => return Ok(Some(dense(Container::Vec, 1, element, None))),
        ("Filled", _) => {
            let inner = recognise(element)?.filter(|inner| inner.format.container == Container::Tensor);
            let mut inner = inner.ok_or_else(|| {
                error(element, "`Filled` needs a tensor that is spelled out", "write it as in `Filled<Csr<f64>>`")
            })?;
            inner.format.container = Container::Filled;
            return Ok(Some(inner));
        }
        ("Tensor", _) if arguments.len() > 1 => (levels(arguments[1])?, arguments.get(2)),
        (_, Some((_, levels))) => {
            (levels.iter().map(|&(kind, dimension)| Level { kind, dimension }).collect(), arguments.get(1))
        }
        _ => return Ok(None),
    };
    let index_type = index_type.map_or(quote!(u32), |ty| peel(ty).to_token_stream());
    Ok(Some(Spelling { format: Format { container: Container::Tensor, levels, index_type }, element, view: None }))
}

fn levels(ty: &Type) -> Result<Vec<Level>> {
    const EXAMPLE: &str =
        "write a tuple of one to six levels, such as `(Dense<0>, Compressed<1>)` or `(Compressed<0>,)`";
    let tuple = match peel(ty) {
        Type::Tuple(tuple) if (1..=MAX_RANK).contains(&tuple.elems.len()) => tuple,
        _ => return Err(error(ty, format!("cannot read levels from `{}`", spelled(ty)), EXAMPLE)),
    };
    let mut levels = Vec::<Level>::new();
    for spelling in &tuple.elems {
        let level = split(spelling).and_then(|(name, arguments)| {
            let kind = [("Dense", Dense), ("Compressed", Compressed)].into_iter().find(|row| row.0 == name)?.1;
            let number: syn::LitInt = syn::parse2(arguments.first()?.to_token_stream()).ok()?;
            Some(Level { kind, dimension: number.base10_parse().ok()? })
        });
        let level = level.ok_or_else(|| error(spelling, format!("unknown level `{}`", spelled(spelling)), EXAMPLE))?;
        if level.dimension >= tuple.elems.len() || levels.iter().any(|other| other.dimension == level.dimension) {
            let help = format!("number the dimensions from 0 to {}, each once", tuple.elems.len() - 1);
            return Err(error(spelling, format!("this level cannot store dimension {}", level.dimension), help));
        }
        levels.push(level);
    }
    Ok(levels)
}
