//! The types of a compiled kernel as values, so that a call can be checked against them.

use super::Argument;
use super::host::descriptions;
use crate::support::Outcome;
use crate::tensor::{Description, Listed, spelling};
use crate::{Dense, Error};
use sparse_core::format::Container;
use sparse_core::text::{Interface, Spelling};
use std::{borrow::Cow, fmt, slice};

/// A kernel's name, and the types that it takes and gives. It displays as Rust would have it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    name: String,
    parameters: Vec<(String, Type)>,
    result: Type,
}

/// The type of a parameter or a result. It displays as Rust would have it, as in `&Csr<f64>`.
#[derive(Clone, PartialEq, Eq)]
pub struct Type {
    /// `None` for a scalar, for `()` and for a tuple.
    container: Option<Container>,
    element: &'static str,
    index: &'static str,
    levels: Cow<'static, [Description]>,
    /// `&`, `&mut ` or nothing.
    borrow: &'static str,
    /// Empty unless it is a tuple.
    parts: Cow<'static, [Type]>,
}

pub(super) const SHARED: &str = "&";
pub(super) const MUTABLE: &str = "&mut ";
pub(super) const OWNED: &str = "";

/// The levels of a dense array of this rank.
pub(super) const fn row_major(rank: usize) -> &'static [Description] {
    <(Dense<0>, Dense<1>, Dense<2>, Dense<3>, Dense<4>, Dense<5>)>::LEVELS.split_at(rank).0
}

impl Type {
    pub(super) const fn scalar(element: &'static str) -> Self {
        Self {
            container: None,
            element,
            index: "",
            levels: Cow::Borrowed(&[]),
            borrow: OWNED,
            parts: Cow::Borrowed(&[]),
        }
    }

    pub(super) const fn tuple(parts: &'static [Self]) -> Self {
        Self::with_parts(Cow::Borrowed(parts))
    }

    const fn with_parts(parts: Cow<'static, [Self]>) -> Self {
        Self { container: None, element: "(..)", index: "", levels: Cow::Borrowed(&[]), borrow: OWNED, parts }
    }

    pub(super) const fn tensor(
        borrow: &'static str,
        container: Container,
        [element, index]: [&'static str; 2],
        levels: &'static [Description],
    ) -> Self {
        Self {
            container: Some(container),
            element,
            index,
            levels: Cow::Borrowed(levels),
            borrow,
            parts: Cow::Borrowed(&[]),
        }
    }

    fn of(Spelling { element, format }: &Spelling, borrow: &'static str) -> Self {
        let Some(format) = format else { return Self::scalar(element.name()) };
        let borrow = if format.container == Container::View { OWNED } else { borrow };
        let container = Some(format.container);
        let levels = Cow::Owned(descriptions(format));
        Self {
            container,
            element: if format.is_pattern { "()" } else { element.name() },
            index: format.index.name(),
            levels,
            borrow,
            parts: Cow::Borrowed(&[]),
        }
    }

    /// The name of its element type, such as `f64` or `Complex<f32>`; `()` for no result, and `(..)` for a tuple.
    pub fn element(&self) -> &str {
        self.element
    }

    /// Its number of dimensions, which is 0 for a scalar and for a tuple.
    pub fn rank(&self) -> usize {
        self.levels.iter().filter(|level| !level.is_block).count()
    }

    /// The types in a tuple, in order. Any other type has none.
    pub fn parts(&self) -> &[Self] {
        &self.parts
    }

    /// Whether it is a parameter that the kernel writes to.
    pub fn is_target(&self) -> bool {
        self.borrow == MUTABLE
    }

    /// The names of its element type and its index type.
    pub(super) fn labels(&self) -> [&'static str; 2] {
        [self.element, self.index]
    }

    fn is_nothing(&self) -> bool {
        self.container.is_none() && self.element == "()"
    }

    /// The results of a kernel that gives this.
    pub(super) fn results(&self) -> &[Self] {
        if self.is_nothing() || !self.parts.is_empty() { &self.parts } else { slice::from_ref(self) }
    }

    /// A `Vec` and a slice may stand for each other.
    fn matches(&self, other: &Self) -> bool {
        let key = |ty: &Self| {
            (
                ty.container.map(|container| if container == Container::Vec { Container::Slice } else { container }),
                ty.element,
                ty.index,
                ty.borrow,
            )
        };
        key(self) == key(other)
            && self.levels == other.levels
            && self.parts.len() == other.parts.len()
            && self.parts.iter().zip(other.parts()).all(|(own, other)| own.matches(other))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { element, borrow, levels, index, .. } = self;
        let tensor = spelling::tensor(element, levels, index);
        match self.container {
            None => match self.parts() {
                [] => write!(f, "{element}"),
                [only] => write!(f, "({only},)"),
                parts => write!(f, "({})", Vec::from_iter(parts.iter().map(Self::to_string)).join(", ")),
            },
            Some(Container::Tensor) => write!(f, "{borrow}{tensor}"),
            Some(Container::Filled) => write!(f, "{borrow}Filled<{tensor}>"),
            Some(Container::View) => f.write_str(&spelling::view(element, levels, index)),
            Some(Container::Slice) => write!(f, "{borrow}[{element}]"),
            Some(Container::Vec) => write!(f, "{borrow}Vec<{element}>"),
            Some(Container::Array) => write!(f, "{borrow}Array{}<{element}>", self.rank()),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Signature {
    pub(super) fn of(interface: &Interface) -> Self {
        let parameters = interface.parameters.iter().map(|parameter| {
            (parameter.name.clone(), Type::of(&parameter.spelling, if parameter.is_target { MUTABLE } else { SHARED }))
        });
        let mut results = interface.results.iter().map(|(spelling, _)| Type::of(spelling, OWNED));
        let result = match interface.returns_tuple {
            true => Type::with_parts(results.collect()),
            false => results.next().unwrap_or(Type::scalar("()")),
        };
        Self { name: interface.name.clone(), parameters: parameters.collect(), result }
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each parameter's name and type, in order.
    pub fn parameters(&self) -> &[(String, Type)] {
        &self.parameters
    }

    /// What a call gives if it succeeds.
    pub fn result(&self) -> &Type {
        &self.result
    }

    fn first_misfit<'a>(&'a self, arguments: &'a [Argument<'_>]) -> Option<(&'a (String, Type), &'a Type)> {
        self.parameters
            .iter()
            .zip(arguments.iter().map(|argument| &argument.ty))
            .find(|((_, wanted), given)| !wanted.matches(given))
    }

    pub(super) fn accepts(&self, arguments: &[Argument<'_>], result: &Type) -> bool {
        arguments.len() == self.parameters.len()
            && self.first_misfit(arguments).is_none()
            && self.result.matches(result)
    }

    pub(super) fn check(&self, arguments: &[Argument<'_>], result: &Type) -> Outcome {
        let name = &self.name;
        let message = match self.first_misfit(arguments) {
            _ if self.accepts(arguments, result) => return Ok(()),
            _ if arguments.len() != self.parameters.len() => {
                let given = Vec::from_iter(arguments.iter().map(|argument| argument.ty.to_string())).join(", ");
                format!("`{self}` is called with the wrong number of arguments: `({given})`")
            }
            Some(((parameter, wanted), given)) => {
                format!("`{name}` takes `{parameter}: {wanted}`, but is given `{given}`")
            }
            None => format!("`{name}` gives `{}`, but is asked for `{result}`", self.result),
        };
        Err(Box::new(Error::Type { message }))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = Vec::from_iter(self.parameters.iter().map(|(name, ty)| format!("{name}: {ty}")));
        write!(f, "fn {}({})", self.name, parameters.join(", "))?;
        if self.result.is_nothing() { Ok(()) } else { write!(f, " -> {}", self.result) }
    }
}
