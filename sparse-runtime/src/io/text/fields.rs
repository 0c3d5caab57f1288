//! A cursor over the lines of a block and the fields of each line, with fast paths for plain integers and floats.

use super::number;

/// Lines end in a line feed, a carriage return, or both.
#[inline(always)]
pub(super) fn ends_line(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    pub rest: &'a [u8],
}

impl<'a> Fields<'a> {
    /// Moves to the next field of this line, if there is one before its end or a comment.
    #[inline(always)]
    pub fn has_more(&mut self) -> bool {
        while let [b' ' | b'\t' | b'\x0c', rest @ ..] = self.rest {
            self.rest = rest;
        }
        !matches!(self.rest, [] | [b'\n' | b'\r' | b'%' | b'#', ..])
    }

    /// Moves to the start of the next line, and gives what was left of this one.
    #[inline(always)]
    pub fn finish_line(&mut self) -> &'a [u8] {
        let (line, rest) = self.rest.split_at(self.rest.iter().take_while(|&&byte| !ends_line(byte)).count());
        self.rest = match rest {
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest @ [] => rest,
        };
        line
    }

    /// Takes the next field if it is just a few digits, as most indices are.
    #[inline(always)]
    pub fn plain_digits(&mut self) -> Option<u64> {
        let (value, length) = number::leading_digits(self.rest);
        self.take_whole(length).then_some(value)
    }

    /// Takes the next field if it is a finite float, spelled as C would.
    #[inline(always)]
    pub fn plain_float<F: fast_float2::FastFloat + Into<f64>>(&mut self) -> Option<f64> {
        let (value, length) = fast_float2::parse_partial::<F, _>(self.rest).ok()?;
        Some(value.into()).filter(|value| value.is_finite() && self.take_whole(length))
    }

    #[inline(always)]
    fn take_whole(&mut self, length: usize) -> bool {
        let is_whole = length > 0 && self.rest.get(length).is_none_or(u8::is_ascii_whitespace);
        if is_whole {
            self.rest = &self.rest[length..];
        }
        is_whole
    }
}

/// The remaining fields of this line.
impl<'a> Iterator for Fields<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        self.has_more().then(|| {
            let field;
            (field, self.rest) = self.rest.split_at(self.rest.iter().take_while(|b| !b.is_ascii_whitespace()).count());
            field
        })
    }
}
