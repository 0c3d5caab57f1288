//! Prints an entry as a line of text that reads back as exactly the same value.

use crate::Element;
use crate::element::Exact;
use crate::io::Sink;
use std::io::{Result, Write};

/// Numbers with spaces between them.
pub(super) fn sizes(sink: &mut Sink<'_>, sizes: impl IntoIterator<Item = usize>) -> Result<()> {
    writeln!(sink, "{}", Vec::from_iter(sizes.into_iter().map(|size| size.to_string())).join(" "))
}

/// Indices count from 1, and a float has the fewest digits that read back as the same value.
pub(super) fn entry<T: Element>(sink: &mut Sink<'_>, at: &[usize], value: Option<T>) -> Result<()> {
    let mut gap = "";
    let mut field = |text: &str| {
        sink.write_all(std::mem::replace(&mut gap, " ").as_bytes())?;
        sink.write_all(text.as_bytes())
    };
    at.iter().try_for_each(|index| field(itoa::Buffer::new().format(index + 1)))?;
    match value.map(T::to_file) {
        None => {}
        Some(Exact::Integer(x)) => field(itoa::Buffer::new().format(x))?,
        Some(Exact::Large(x)) => field(itoa::Buffer::new().format(x))?,
        Some(Exact::Float(re, im)) => {
            for &part in &[re, im][..1 + usize::from(T::IS_COMPLEX)] {
                let mut digits = zmij::Buffer::new();
                field(if T::IS_DOUBLE { digits.format(part) } else { digits.format(part as f32) })?;
            }
        }
    }
    sink.write_all(b"\n")
}
