//! The header of a Boeing file: a title, the counts of lines, the type and sizes, the formats, and perhaps a line about
//! right-hand sides.
//!
//! The standard gives each item its columns. Editors and other programs move them, so blanks part the items here.

use super::descriptor::Descriptor;
use crate::Error;
use crate::io::text::entry::Symmetry;
use crate::io::text::{Lines, number};
use crate::io::{ElementKind, quoted};

pub(super) struct Header {
    pub shape: [usize; 2],
    pub count: usize,
    pub element: ElementKind,
    pub symmetry: Symmetry,
    /// Of the pointers, the row indices and, unless it is a pattern, the values.
    pub descriptors: Vec<Descriptor>,
    /// How many lines of right-hand sides may follow the matrix.
    pub trailing_lines: usize,
}

impl Header {
    /// Leaves the cursor on the header's last line.
    pub fn read(lines: &mut Lines<'_>) -> Result<Self, Error> {
        skip_title(lines)?;
        let trailing_lines = match sizes(lines.fields()).as_deref() {
            Ok([_, _, _] | [_, _, _, _]) => 0,
            Ok(&[_, _, _, _, right_hand_sides]) => right_hand_sides,
            _ => {
                let found = quoted(lines.text());
                return Err(lines.error(format!(
                    "a Harwell-Boeing or Rutherford-Boeing file has four or five counts after its title, not {found}"
                )));
            }
        };
        advance(lines)?;
        let mut header = Self::of_type(lines, trailing_lines).map_err(|message| lines.error(message))?;
        advance(lines)?;
        let needed = if header.element == ElementKind::Pattern { 2 } else { 3 };
        let descriptors = Descriptor::all_in(lines.text()).take(needed).collect::<Result<_, _>>();
        header.descriptors = descriptors.map_err(|message| lines.error(message))?;
        if header.descriptors.len() < needed {
            return Err(lines.error(format!("{needed} Fortran formats expected, {} found", header.descriptors.len())));
        }
        // The counts do not always tell whether the line about right-hand sides is there. It starts with `F` or `M`.
        let formats = lines.cursor.clone();
        if !(lines.advance()? && matches!(lines.text(), [b'F' | b'f' | b'M' | b'm', ..])) {
            lines.cursor = formats;
        }
        Ok(header)
    }

    fn of_type(lines: &Lines<'_>, trailing_lines: usize) -> Result<Self, String> {
        let mut fields = lines.fields();
        let code = fields.next().unwrap_or_default();
        let Some(Code { element, symmetry, is_assembled }) = Code::parse(code) else {
            return Err(format!("{} is not the type of a matrix, such as `RUA` or `psa`", quoted(code)));
        };
        if !is_assembled {
            return Err(format!(
                "the type {} is elemental, a list of finite elements; only assembled matrices are read, whose type \
                 ends in `A`",
                quoted(code)
            ));
        }
        let ([rows, columns, count] | [rows, columns, count, _]) = sizes(fields)?[..] else {
            return Err("the counts of rows, columns and entries must follow the type".into());
        };
        symmetry.check_shape(rows, columns)?;
        Ok(Self { shape: [rows, columns], count, element, symmetry, descriptors: Vec::new(), trailing_lines })
    }
}

/// The three letters of a type, which are also a file's extension.
struct Code {
    element: ElementKind,
    symmetry: Symmetry,
    is_assembled: bool,
}

impl Code {
    fn parse(code: &[u8]) -> Option<Self> {
        let [element, symmetry, storage] = <[u8; 3]>::try_from(code).ok()?.map(|letter| letter.to_ascii_lowercase());
        let element = match element {
            b'r' => ElementKind::Real,
            b'c' => ElementKind::Complex,
            b'i' => ElementKind::Integer,
            b'p' | b'q' => ElementKind::Pattern,
            _ => return None,
        };
        let symmetry = match symmetry {
            b'u' | b'r' => Symmetry::General,
            b's' => Symmetry::Symmetric,
            b'z' => Symmetry::Skew,
            b'h' => Symmetry::Hermitian,
            _ => return None,
        };
        matches!(storage, b'a' | b'e').then_some(Self { element, symmetry, is_assembled: storage == b'a' })
    }
}

pub fn is_type(code: &[u8]) -> bool {
    Code::parse(code).is_some()
}

/// Moves to the counts. A title may be anything, even numbers, so a blank one shows only in the type coming early.
fn skip_title(lines: &mut Lines<'_>) -> Result<(), Error> {
    advance(lines)?;
    let first = lines.cursor.clone();
    advance(lines)?;
    if lines.fields().next().is_some_and(is_type) {
        lines.cursor = first;
    }
    Ok(())
}

fn advance(lines: &mut Lines<'_>) -> Result<(), Error> {
    match lines.advance()? {
        true => Ok(()),
        false => Err(lines.error("the file ends inside its Harwell-Boeing or Rutherford-Boeing header".into())),
    }
}

fn sizes<'a>(fields: impl Iterator<Item = &'a [u8]>) -> Result<Vec<usize>, String> {
    fields.map(number::size).collect()
}
