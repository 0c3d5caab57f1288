//! The Fortran format of a section, such as `(16I5)` or `(1P,4E20.12)`, and the fields that it gives a line.

use crate::io::quoted;
use crate::io::text::number;

/// One edit descriptor, which is repeated across each line.
#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    per_line: usize,
    width: usize,
    /// Whether Fortran would put a decimal point into a number that has none.
    has_decimals: bool,
    /// Whether Fortran would scale a number that has no exponent, as it does after `1P`.
    is_scaled: bool,
}

impl Descriptor {
    /// The formats on a line. Each is in brackets, so their columns do not matter.
    pub fn all_in(line: &[u8]) -> impl Iterator<Item = Result<Self, String>> {
        let mut depth = 0_isize;
        let formats = line.split_inclusive(move |&byte| {
            depth += isize::from(byte == b'(') - isize::from(byte == b')');
            byte == b')' && depth == 0
        });
        formats.map(<[u8]>::trim_ascii).map(|format| {
            Self::parse(format).ok_or_else(|| {
                format!(
                    "{} is not a Fortran format for one kind of number, such as `(16I5)` or `(4E20.12)`",
                    quoted(format)
                )
            })
        })
    }

    fn parse(format: &[u8]) -> Option<Self> {
        let text = Vec::from_iter(format.iter().filter(|byte| !byte.is_ascii_whitespace()).map(u8::to_ascii_uppercase));
        let mut rest = text.strip_prefix(b"(")?.strip_suffix(b")")?;
        let mut groups = 1_usize;
        let mut is_scaled = false;
        let mut found = None;
        while !rest.is_empty() {
            let count = take_number(&mut rest);
            match rest.split_off_first()? {
                b'(' if found.is_none() => groups = groups.checked_mul(count.unwrap_or(1))?,
                b'P' => is_scaled = count? != 0,
                // Fields that `X` parts cannot touch, so their columns are not needed.
                b'X' | b',' | b')' | b'-' => {}
                &letter @ (b'I' | b'E' | b'D' | b'F' | b'G') if found.is_none() => {
                    if let [b'S' | b'N', after @ ..] = rest {
                        rest = after;
                    }
                    let width = take_number(&mut rest)?;
                    let decimals = take_marked(&mut rest, b'.');
                    let _exponent_digits = take_marked(&mut rest, b'E');
                    found = Some(Self {
                        per_line: groups.checked_mul(count.unwrap_or(1)).filter(|&fields| fields > 0)?,
                        width,
                        has_decimals: letter != b'I' && decimals.is_some_and(|decimals| decimals > 0),
                        is_scaled: letter != b'I' && is_scaled,
                    });
                }
                _ => return None,
            }
        }
        found
    }

    /// The fields of a line that is not blank, when the section has `left` more.
    ///
    /// Many programs that are not Fortran write other widths than they declare, so blanks part the fields where they
    /// can. A line on which fields touch must fill its columns exactly. If `is_loose`, a line may have
    /// another count than the format gives.
    pub fn split(self, line: &[u8], left: usize, is_loose: bool) -> Result<Vec<&[u8]>, String> {
        let count = self.per_line.min(left);
        let mut words = Vec::with_capacity(count.min(line.len()));
        words.extend(line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()));
        if words.len() == count {
            return self.checked(words, line);
        }
        let is_touching = words.iter().any(|word| word.len() > self.width);
        let has_blank_exponent = words.iter().any(|word| matches!(word, [.., b'E' | b'D']));
        // SciPy writes floats one column narrower than it declares.
        let widths = [self.width, self.width.saturating_sub(self.has_decimals.into())];
        let line = line.trim_ascii_end();
        let width = widths.into_iter().find(|width| width.checked_mul(count) == Some(line.len()));
        let cut = width.map(|width| Vec::from_iter(line.chunks(width).map(<[u8]>::trim_ascii)));
        match cut {
            Some(fields)
                if has_blank_exponent || (is_touching && !fields.iter().any(|field| field.contains(&b' '))) =>
            {
                self.checked(fields, line)
            }
            // Floats that touch are no number, but integers that touch would pass for one.
            _ if is_loose && words.len() <= left && (self.has_decimals || !is_touching) => Ok(words),
            _ => Err(format!(
                "the header calls for {count} fields of {} columns here, but the line has {}{}",
                self.width,
                words.len(),
                number::advice(line)
            )),
        }
    }

    /// A line that does not keep to its columns was not meant for Fortran, so its numbers are what they seem.
    fn checked<'a>(self, fields: Vec<&'a [u8]>, line: &[u8]) -> Result<Vec<&'a [u8]>, String> {
        if self.width.checked_mul(fields.len()) == Some(line.trim_ascii_end().len()) {
            fields.iter().try_for_each(|field| self.check(field))?;
        }
        Ok(fields)
    }

    /// Refuses a number that Fortran would read as another value than it seems to be, since other programs do not.
    #[inline]
    fn check(self, field: &[u8]) -> Result<(), String> {
        let has_exponent = || field.iter().skip(1).any(|byte| b"EeDdQq+-".contains(byte));
        let lack = match self {
            Self { has_decimals: true, .. } if !field.contains(&b'.') => "decimal point",
            Self { is_scaled: true, .. } if !has_exponent() => "exponent",
            _ => return Ok(()),
        };
        match number::float::<f64>(field)? {
            Some(value) if value == 0.0 || !value.is_finite() => Ok(()),
            _ => Err(format!(
                "{} has no {lack}, so with this format Fortran would scale it and other programs would not; write it \
                 as in `1.5E+00`",
                quoted(field)
            )),
        }
    }
}

fn take_number(rest: &mut &[u8]) -> Option<usize> {
    let (value, length) = number::leading_digits(rest);
    *rest = &rest[length..];
    value.try_into().ok().filter(|_| length > 0)
}

/// The number after `mark`, if that comes next.
fn take_marked(rest: &mut &[u8], mark: u8) -> Option<usize> {
    *rest = rest.strip_prefix(&[mark])?;
    take_number(rest)
}
