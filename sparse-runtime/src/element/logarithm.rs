//! `ln_1p` with no branch and no call, so that a loop over it becomes vector instructions. It fuses nothing, and so gives
//! the same bits in every loop and on every processor.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// `ln 2` in two parts. The first ends in zeros, so that its product with any exponent is exact.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() >> 16 << 16);
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + LN_2_ROUNDING;
/// What [`LN_2`] is short of `ln 2`.
const LN_2_ROUNDING: f64 = 2.319_046_813_846_299_6e-17;
/// The last bits of this number count in ones.
const UNITS: f64 = (1_u64 << FRACTION_BITS) as f64;

/// Within one unit in the last place.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    let rounded_away = if sum < 2.0 { x - (sum - 1.0) } else { 1.0 - (sum - x) };

    // `sum` is `2^exponent * (1 + fraction)`, where `1 + fraction` lies between the roots of a half and of two.
    let shifted = sum.to_bits().wrapping_add(1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(UNITS.to_bits() | (shifted >> FRACTION_BITS)) - (UNITS + f64::from(f64::MAX_EXP - 1));
    let fraction = f64::from_bits((shifted & ((1 << FRACTION_BITS) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;

    // `ln(1 + f)` is `2 atanh(s)` for `s = f / (2 + f)`. Its series is rearranged to start with `f`, which is exact.
    let ratio = fraction / (2.0 + fraction);
    let half_square = 0.5 * fraction * fraction;
    let small = ratio * (half_square + series(ratio * ratio)) + (exponent * LN_2_LOW + rounded_away / sum);
    let logarithm = exponent * LN_2_HIGH + (fraction - (half_square - small));

    let at_edge = if x == -1.0 { f64::NEG_INFINITY } else { x };
    let special = if x < -1.0 { f64::NAN } else { at_edge };
    if (x > -1.0) & (x < f64::INFINITY) & (x != 0.0) { logarithm } else { special }
}

/// `2 z / 3 + 2 z^2 / 5 + ..`, to the last term that counts for `z` below 0.03. Its two halves do not wait for each other.
#[inline(always)]
fn series(z: f64) -> f64 {
    let w = z * z;
    let odd = 2.0 / 3.0 + w * (2.0 / 7.0 + w * (2.0 / 11.0 + w * (2.0 / 15.0 + w * (2.0 / 19.0))));
    let even = 2.0 / 5.0 + w * (2.0 / 9.0 + w * (2.0 / 13.0 + w * (2.0 / 17.0 + w * (2.0 / 21.0))));
    z * odd + w * even
}

#[cfg(test)]
mod tests {
    use super::ln_1p;

    #[test]
    fn special_values_are_those_of_the_standard_library() {
        let tiny = f64::from_bits(1);
        for x in [0.0, -0.0, -1.0, -1.5, tiny, -tiny, f64::MAX, f64::MIN, f64::INFINITY, f64::NEG_INFINITY, f64::NAN] {
            let [found, expected] = [ln_1p(x), x.ln_1p()];
            assert!(found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()), "{x}: {found}");
        }
    }

    #[test]
    fn it_is_within_one_place_of_the_standard_library() {
        let spread = (0..1_000_000_u64).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let any_size = spread.clone().map(f64::from_bits);
        let fractions = spread.map(|bits| bits as f64 / u64::MAX as f64);
        let moderate = fractions.flat_map(|t| [-t, t, 1e-6 * t, 1e-9 * t - 1.0, 100.0 * t]);
        for x in any_size.chain(moderate).filter(|&x| x > -1.0) {
            assert!(ln_1p(x).to_bits().abs_diff(x.ln_1p().to_bits()) <= 1, "{x}");
        }
    }
}
