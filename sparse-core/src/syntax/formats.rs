//! Recognises a tensor's format and element from the spelling of its type, such as `Csr<f64>`. A macro runs before
//! names are resolved, so the spelling is all that it has.

use crate::diagnostic::{Result, error, spelled};
use crate::format::{Block, Container, Format, Level, LevelKind, MAX_RANK};
use LevelKind::Dense;
use quote::{ToTokens, quote};
use syn::{GenericArgument, PathArguments, Type};

/// The levels of each alias, but for the blocks of `Bsr`.
const ALIASES: [(&str, &str); 16] = [
    ("SparseVec", "(Compressed<0>,)"),
    ("Csr", "(Dense<0>, Compressed<1>)"),
    ("Csc", "(Dense<1>, Compressed<0>)"),
    ("CsrView", "(Dense<0>, Compressed<1>)"),
    ("CscView", "(Dense<1>, Compressed<0>)"),
    ("Dcsr", "(Compressed<0>, Compressed<1>)"),
    ("Dcsc", "(Compressed<1>, Compressed<0>)"),
    ("Coo", "(NonUnique<0>, Singleton<1>)"),
    ("Coo3", "(NonUnique<0>, Singleton<1>, Singleton<2>)"),
    ("Csf3", "(Compressed<0>, Compressed<1>, Compressed<2>)"),
    ("Csf4", "(Compressed<0>, Compressed<1>, Compressed<2>, Compressed<3>)"),
    ("BitmapVec", "(Bitmap<0>,)"),
    ("Banded", "(Dense<0>, Band<1>)"),
    ("Dia", "(Dense<0>, Diagonals<1>)"),
    ("TwoOfFour", "(Dense<0>, Structured<1, 2, 4>)"),
    ("Bsr", "(Dense<0>, Compressed<1>)"),
];
const LARGEST_BLOCK: usize = 1 << 16;

pub struct Spelling<'a> {
    pub format: Format,
    pub element: &'a Type,
    /// For a view, which is passed by value: whether it can be written through.
    pub view: Option<bool>,
    pub is_on_device: bool,
    pub is_distributed: bool,
}

impl Spelling<'_> {
    fn is_plain(&self) -> bool {
        !self.is_on_device && !self.is_distributed
    }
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

/// The element type, if it is spelled by its own name.
pub fn element_type(ty: &Type) -> Option<crate::expr::Type> {
    let (name, arguments) = split(ty)?;
    match types(&arguments)[..] {
        [] => crate::expr::Type::named(&name),
        [part] => crate::expr::Type::named(&format!("{name}<{}>", element_type(part)?.name())),
        _ => None,
    }
}

pub fn is_unit(ty: &Type) -> bool {
    matches!(peel(ty), Type::Tuple(tuple) if tuple.elems.is_empty())
}

/// `None` if the type is not spelled as any tensor is.
pub fn recognise(ty: &Type) -> Result<Option<Spelling<'_>>> {
    match any_spelling(ty)? {
        Some(Spelling { format, element, is_distributed, .. })
            if is_unit(element) && (!format.is_sparse() || format.container == Container::Filled || is_distributed) =>
        {
            let message = "a pattern is a sparse tensor that is neither `Filled` nor distributed";
            Err(error(element, message, "use `bool` as the element"))
        }
        spelling => Ok(spelling),
    }
}

fn any_spelling(ty: &Type) -> Result<Option<Spelling<'_>>> {
    let dense = |container, rank, element, view| Spelling {
        format: Format::uniform(container, Dense, rank),
        element,
        view,
        is_on_device: false,
        is_distributed: false,
    };
    if let Type::Slice(slice) = peel(ty) {
        return Ok(Some(dense(Container::Slice, 1, &*slice.elem, None)));
    }
    let Some((name, written)) = split(ty) else { return Ok(None) };
    let arguments = types(&written);
    let Some(&element) = arguments.first() else { return Ok(None) };
    for (prefix, view) in [("ArrayViewMut", Some(true)), ("ArrayView", Some(false)), ("Array", None)] {
        if let Some(rank @ 1..=MAX_RANK) = name.strip_prefix(prefix).and_then(|rank| rank.parse().ok()) {
            return Ok(Some(dense(Container::Array, rank, element, view)));
        }
    }
    let ((levels, mut blocks), index_type) = match (name.as_str(), ALIASES.iter().find(|alias| alias.0 == name)) {
        ("Vec", _) => return Ok(Some(dense(Container::Vec, 1, element, None))),
        ("Gpu" | "Distributed", _) => {
            let is_owned = |inner: &Spelling<'_>| inner.view.is_none() && inner.format.container != Container::Slice;
            let inner = recognise(element)?.filter(|inner| is_owned(inner) && inner.is_plain()).ok_or_else(|| {
                let help = format!("write it as in `{name}<Csr<f32>>`, `{name}<Vec<f32>>` or `{name}<Array2<f32>>`");
                error(element, format!("`{name}` needs an owned tensor that is spelled out"), help)
            })?;
            return Ok(Some(Spelling { is_on_device: name == "Gpu", is_distributed: name == "Distributed", ..inner }));
        }
        ("Filled", _) => {
            let inner =
                recognise(element)?.filter(|inner| inner.format.container == Container::Tensor && inner.is_plain());
            let mut inner = inner.ok_or_else(|| {
                error(element, "`Filled` needs a tensor that is spelled out", "write it as in `Filled<Csr<f64>>`")
            })?;
            inner.format.container = Container::Filled;
            return Ok(Some(inner));
        }
        ("Tensor", _) if arguments.len() > 1 => (levels(arguments[1])?, written.get(2)),
        (_, Some((_, spelling))) => {
            (levels(&syn::parse_str(spelling)?)?, written.get(if name == "Bsr" { 3 } else { 1 }))
        }
        _ => return Ok(None),
    };
    for level in (0..2).filter(|_| name == "Bsr") {
        let size = written
            .get(level + 1)
            .ok_or_else(|| error(ty, "`Bsr` needs the size of its blocks", "write it as in `Bsr<f64, 4, 4>`"))?;
        blocks.push(Block { level, size: block_size(size)?, after: 1 });
    }
    let index_type =
        index_type.and_then(|&argument| types(&[argument]).pop()).map_or(quote!(u32), |ty| peel(ty).to_token_stream());
    let (container, view) =
        if name.ends_with("View") { (Container::View, Some(false)) } else { (Container::Tensor, None) };
    let format = Format { container, levels, blocks, index_type, is_pattern: is_unit(element) };
    Ok(Some(Spelling { format, element, view, is_on_device: false, is_distributed: false }))
}

fn number(argument: &GenericArgument) -> Option<usize> {
    syn::parse_str::<syn::LitInt>(spelled(argument).trim_matches(['{', '}'])).ok()?.base10_parse().ok()
}

fn block_size(argument: &GenericArgument) -> Result<usize> {
    number(argument).filter(|size| (1..=LARGEST_BLOCK).contains(size)).ok_or_else(|| {
        let help = format!("write a number from 1 to {LARGEST_BLOCK}: a macro cannot see the value of a constant");
        error(argument, format!("cannot read the size of a block from `{}`", spelled(argument)), help)
    })
}

fn levels(ty: &Type) -> Result<(Vec<Level>, Vec<Block>)> {
    const EXAMPLE: &str =
        "write a tuple of levels for one to six dimensions, such as `(Dense<0>, Compressed<1>)` or `(Compressed<0>,)`";
    let unreadable = || error(ty, format!("cannot read levels from `{}`", spelled(ty)), EXAMPLE);
    let Type::Tuple(tuple) = peel(ty) else { return Err(unreadable()) };
    let rank = tuple.elems.iter().filter(|level| split(level).is_none_or(|(name, _)| name != "Block")).count();
    if !(1..=MAX_RANK).contains(&rank) {
        return Err(unreadable());
    }
    let mut levels = Vec::<Level>::new();
    let mut blocks = Vec::<Block>::new();
    let mut above = Vec::new();
    for spelling in &tuple.elems {
        let unknown = || error(spelling, format!("unknown level `{}`", spelled(spelling)), EXAMPLE);
        let (name, arguments) = split(spelling).ok_or_else(unknown)?;
        let dimension = arguments.first().and_then(|&argument| number(argument)).ok_or_else(unknown)?;
        let owner = levels.iter().position(|level| level.dimension == dimension);
        let kind = if let ("Block", Some(size)) = (name.as_str(), arguments.get(1)) {
            let level = owner.filter(|&level| blocks.iter().all(|block| block.level != level)).ok_or_else(|| {
                let help = format!("put one `Block<{dimension}, ..>` after a level such as `Compressed<{dimension}>`");
                error(spelling, format!("this block has no level of dimension {dimension} to itself"), help)
            })?;
            blocks.push(Block { level, size: block_size(size)?, after: levels.len() - 1 });
            Dense
        } else {
            let numbers = arguments[1..].iter().map(|argument| block_size(argument)).collect::<Result<Vec<_>>>()?;
            let kind = LevelKind::named(&name, &numbers).ok_or_else(unknown)?;
            if dimension >= rank || owner.is_some() {
                let help = format!("number the dimensions from 0 to {}, each once", rank - 1);
                return Err(error(spelling, format!("this level cannot store dimension {dimension}"), help));
            }
            levels.push(Level { kind, dimension });
            kind
        };
        if let Some(rule) = kind.misfit(&above) {
            let help = match rule.contains("Singleton") {
                true => "write a coordinate list as in `(NonUnique<0>, Singleton<1>)`",
                false => "write it as in `(Dense<0>, Diagonals<1>)` or `(Compressed<0>, Structured<1, 2, 4>)`",
            };
            return Err(error(spelling, rule, help));
        }
        above.push(kind);
    }
    Ok((levels, blocks))
}
