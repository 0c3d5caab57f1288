//! Parses one field of a text file as a number. The whole field must be the number, or it is refused.

use crate::element::Exact;
use crate::io::quoted;

/// The value of the digits at the start, up to as many as surely fit, and how many that is.
#[inline(always)]
pub(super) fn leading_digits(text: &[u8]) -> (u64, usize) {
    let digits =
        text.iter().take(u64::MAX.ilog10() as usize).map_while(|byte| byte.is_ascii_digit().then(|| byte - b'0'));
    digits.fold((0, 0), |(value, length), digit| (10 * value + u64::from(digit), length + 1))
}

#[inline]
pub(super) fn size(field: &[u8]) -> Result<usize, String> {
    let size = integer(field).and_then(|size| size.try_into().ok());
    size.ok_or_else(|| format!("{} is not a size{}", quoted(field), advice(field)))
}

/// An integer, exactly, even if it is written as a float, as in `3.0` or `1.5e3`.
#[inline]
pub(super) fn integer(field: &[u8]) -> Option<i128> {
    match leading_digits(field) {
        (value, length @ 1..) if length == field.len() => Some(value.into()),
        _ => match any_integer(field)? {
            Exact::Integer(value) => Some(value),
            _ => None,
        },
    }
}

/// The same, slowly, and up to the largest `u128`.
pub(super) fn any_integer(field: &[u8]) -> Option<Exact> {
    let text = String::from_utf8(respelled(field)).ok()?;
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{}{fraction}", whole.strip_prefix(['+', '-']).unwrap_or(whole));
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let significant = digits.trim_end_matches('0');
    let exponent = exponent.parse::<i32>().ok()?;
    if significant.is_empty() {
        return Some(Exact::Integer(0));
    }
    let zeros = i64::from(exponent) + (digits.len() - significant.len()) as i64 - fraction.len() as i64;
    let magnitude = significant.parse::<u128>().ok()?.checked_mul(10_u128.checked_pow(zeros.try_into().ok()?)?)?;
    match whole.starts_with('-') {
        true => 0_i128.checked_sub_unsigned(magnitude).map(Exact::Integer),
        false => Some(magnitude.try_into().map_or(Exact::Large(magnitude), Exact::Integer)),
    }
}

/// The nearest `F`. One that is too large for it is `None`.
pub(super) fn float<F: fast_float2::FastFloat + Into<f64>>(field: &[u8]) -> Result<Option<f64>, String> {
    let parsed = fast_float2::parse::<F, _>(respelled(field));
    let value: f64 = parsed.map_err(|_| format!("{} is not a number{}", quoted(field), advice(field)))?.into();
    Ok(Some(value).filter(|value| !value.is_infinite() || !field.iter().any(u8::is_ascii_digit)))
}

/// With an `e` before the exponent. Fortran writes `D` or `Q`, and nothing if the exponent has three digits.
fn respelled(field: &[u8]) -> Vec<u8> {
    let mut text = Vec::from_iter(field.iter().map(|byte| if b"EDdQq".contains(byte) { b'e' } else { *byte }));
    if let [.., b'0'..=b'9', b'+' | b'-', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] = field
        && field.contains(&b'.')
    {
        text.insert(field.len() - 4, b'e');
    }
    text
}

pub(super) fn advice(field: &[u8]) -> &'static str {
    match field {
        _ if field.iter().any(|byte| b",;".contains(byte)) => {
            "; write decimals with a point, leave thousands unmarked, and part fields with spaces"
        }
        _ if !field.is_ascii() || field.contains(&0) => {
            "; the file must be plain text, with its numbers and spaces in ASCII"
        }
        _ => "",
    }
}
