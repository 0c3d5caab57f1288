//! Float functions that are right for every input. Vulkan defines its own only on part of their domains, and loosely
//! near zero.

use super::term::Term;
use crate::expr::Type;
use rspirv::spirv::GlslStd450Op;
use std::f64::consts::FRAC_PI_2;

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

#[derive(Clone, Copy)]
struct RightAngles<'m> {
    count: Term<'m>,
    angle: Term<'m>,
}

impl<'m> RightAngles<'m> {
    /// The sine of the whole, with so many right angles more.
    fn sine(self, more: i64) -> Term<'m> {
        let Self { count, angle } = self;
        let square = angle * angle;
        let sine = angle * square.series([-6.0, -20.0, -42.0, -72.0].into_iter());
        let cosine = square.series([-2.0, -12.0, -30.0, -56.0, -90.0].into_iter());
        let size = sine.unless(((count + more) & 1).ne(0), cosine);
        size.unless(((count + more) & 2).ne(0), size.negated())
    }
}

impl<'m> Term<'m> {
    fn glsl(self, function: GlslStd450Op) -> Self {
        self.module.call(function, &[self])
    }

    fn sign_bit(self) -> Self {
        self.module.bits(1 << (self.ty.bits() - 1), self.bits().ty)
    }

    pub fn negated(self) -> Self {
        (self.bits() ^ self.sign_bit()).with_bits_as(self.ty)
    }

    pub fn abs(self) -> Self {
        (self.bits() & !self.sign_bit()).with_bits_as(self.ty)
    }

    pub fn with_sign_of(self, other: Self) -> Self {
        (self.abs().bits() | (other.bits() & self.sign_bit())).with_bits_as(self.ty)
    }

    /// With AVX-512, lavapipe 22 can get the bits wrong if a sign is put on a constant.
    pub fn signum(self) -> Self {
        self.is_negative().select(self.like(-1.0), 1.0).unless(self.is_nan(), self)
    }

    /// By its sign, even if it is zero.
    pub fn is_negative(self) -> Self {
        (self.bits() & self.sign_bit()).ne(0)
    }

    pub fn is_finite(self) -> Self {
        self.abs().lt(INFINITY)
    }

    /// The other roundings are built on this one, since drivers get them wrong.
    pub fn floor(self) -> Self {
        let floor = self.glsl(GlslStd450Op::Floor).with_sign_of(self);
        floor.unless(self.is_subnormal() & self.is_negative(), -1.0)
    }

    pub fn round(self) -> Self {
        let below = self.abs().floor();
        below.unless((self.abs() - below).ge(0.5), below + 1.0).with_sign_of(self)
    }

    pub fn sqrt(self) -> Self {
        self.glsl(GlslStd450Op::Sqrt).unless(self.eq(0.0) | !self.is_finite(), self).unless(self.lt(0.0), NAN)
    }

    /// Exact, by long division of the significands.
    pub fn remainder(self, divisor: Self) -> Self {
        let module = self.module;
        let fraction = if self.ty == Type::F64 { 52 } else { 23 };
        let split = |x: Self| {
            let bits = x.abs().bits().cast(Type::U64);
            let exponent = (bits >> fraction).max(1);
            (bits - ((exponent - 1) << fraction), exponent)
        };
        let (digits, exponent) = split(self);
        let (modulus, least) = split(divisor);
        let is_undefined = !self.is_finite() | divisor.is_nan() | modulus.eq(0);
        let is_small = exponent.lt(least);
        let reduced = |x: Self| x - x / modulus.max(1) * modulus;
        let rest = module.variable(reduced(digits));
        let left = module.variable((exponent - least).unless(is_small, 0));
        module.repeat(
            || left.get().gt(0),
            || {
                let shift = left.get().min(63 - fraction);
                rest.set(reduced(rest.get() << shift));
                left.set(left.get() - shift);
            },
        );
        // The rest is in units of the divisor's last bit. It is scaled as an integer, since the result may be subnormal.
        let whole = rest.get().cast(self.ty).bits().cast(Type::U64);
        let bias = if self.ty == Type::F64 { 1023 } else { 127 };
        let is_normal = ((whole >> fraction) + least).gt(bias + fraction) & rest.get().ne(0);
        let normal = whole + ((least - (bias + fraction)) << fraction);
        let size =
            is_normal.select(normal, rest.get() << (least - 1).min(63)).cast(self.bits().ty).with_bits_as(self.ty);
        size.with_sign_of(self).unless(is_small, self).unless(is_undefined, NAN)
    }

    /// By squaring, in the order that the CPU takes.
    pub fn powi(self, exponent: Self) -> Self {
        let module = self.module;
        let is_negative = exponent.lt(0);
        let size = exponent.unless(is_negative, exponent.like(0) - exponent).as_type(Type::U32);
        let [power, total, left] = [self, self.like(1.0), size].map(|start| module.variable(start));
        module.repeat(
            || left.get().gt(0),
            || {
                total.set(total.get().unless((left.get() & 1).eq(1), total.get() * power.get()));
                power.set(power.get() * power.get());
                left.set(left.get() >> 1);
            },
        );
        total.get().unless(is_negative, self.like(1.0) / total.get())
    }

    pub fn powf(self, exponent: Self) -> Self {
        let size = self.abs();
        let is_whole = exponent.floor().eq(exponent);
        let is_odd = is_whole & (exponent * 0.5).floor().ne(exponent * 0.5);
        let extreme = (size.gt(1.0) ^ exponent.gt(0.0)).select(self.like(0.0), INFINITY);
        let is_extreme = size.eq(0.0) | !size.is_finite() | !exponent.is_finite();
        let power = self
            .module
            .call(GlslStd450Op::Pow, &[size, exponent])
            .unless(is_extreme, extreme)
            .unless(size.eq(1.0), 1.0);
        let is_undefined = self.is_nan() | exponent.is_nan() | (self.lt(0.0) & self.is_finite() & !is_whole);
        power
            .unless(is_odd, power.with_sign_of(self))
            .unless(is_undefined, NAN)
            .unless(self.eq(1.0) | exponent.eq(0.0), 1.0)
    }

    pub fn exp(self) -> Self {
        let highest = f64::from(f32::MAX).ln();
        let lowest = -104.0;
        self.glsl(GlslStd450Op::Exp)
            .unless(self.gt(highest), INFINITY)
            .unless(self.lt(lowest), 0.0)
            .unless(self.is_nan(), self)
    }

    /// `1 + x / first * (1 + x / second * ..)`
    fn series(self, divisors: impl DoubleEndedIterator<Item = f64>) -> Self {
        divisors.rfold(self.like(1.0), |rest, divisor| self * (1.0 / divisor) * rest + 1.0)
    }

    pub fn exp_m1(self) -> Self {
        (self.exp() - 1.0).unless(self.abs().lt(0.5), self * self.series((2..=8).map(f64::from)))
    }

    pub fn ln(self) -> Self {
        let ln = self.glsl(GlslStd450Op::Log).unless(!self.is_finite(), self);
        let near_one = ln.unless((self - 1.0).abs().lt(0.25), (self - 1.0).ln_1p_near_zero());
        near_one.unless(self.eq(0.0), -INFINITY).unless(self.lt(0.0), NAN)
    }

    /// Twice the series of `atanh(x / (2 + x))`.
    fn ln_1p_near_zero(self) -> Self {
        let ratio = self / (self + 2.0);
        ratio * (ratio * ratio).series([3.0, 5.0 / 3.0, 7.0 / 5.0, 9.0 / 7.0].into_iter()) * 2.0
    }

    pub fn ln_1p(self) -> Self {
        (self + 1.0).ln().unless(self.abs().lt(0.25), self.ln_1p_near_zero())
    }

    /// An `f32` as a number of right angles, and an angle of at most half of one. Vulkan bounds its own functions only
    /// within a turn, and there only to 11 bits.
    ///
    /// This is Payne and Hanek's reduction. Only 96 bits of `2 / π` matter, and the exponent says which.
    fn right_angles(self) -> RightAngles<'m> {
        const TWO_OVER_PI: [u64; 5] =
            [0xA2F9_836E, 0x4E44_1529_FC27_57D1, 0xF534_DDC0_DB62_9599, 0x3C43_9041_FE51_63AB, 0];
        let bits = self.abs().bits().cast(Type::U64);
        let digits = (bits & 0x7F_FFFF) | 0x80_0000;
        let start = (bits >> 23).max(120) - 120;
        let word = |later: usize| {
            let [first, second, third] = [0, 1, 2].map(|at| self.module.bits(TWO_OVER_PI[at + later], Type::U64));
            first.unless(start.ge(64), second).unless(start.ge(128), third)
        };
        let shift = start & 63;
        let window = |at: usize| (word(at) << shift) | ((word(at + 1) >> 1) >> (shift ^ 63));
        // Two bits before the point, and 62 after it.
        let turned = digits * window(0) + ((digits * (window(1) >> 32)) >> 32);
        let count = (turned + (1 << 61)) >> 62;
        let angle = (turned - (count << 62)).as_type(Type::I64).cast(Type::F32) * (FRAC_PI_2 * 0.5_f64.powi(62));
        let is_small = self.abs().lt(FRAC_PI_2 / 2.0);
        RightAngles { count: count.cast(Type::U32).unless(is_small, 0), angle: angle.unless(is_small, self.abs()) }
    }

    pub fn sin(self) -> Self {
        let size = self.right_angles().sine(0);
        size.unless(self.is_negative(), size.negated()).unless(!self.is_finite(), NAN)
    }

    pub fn cos(self) -> Self {
        self.right_angles().sine(1).unless(!self.is_finite(), NAN)
    }

    pub fn tan(self) -> Self {
        let reduced = self.right_angles();
        let size = reduced.sine(0) / reduced.sine(1);
        size.unless(self.is_negative(), size.negated()).unless(!self.is_finite(), NAN)
    }

    pub fn tanh(self) -> Self {
        let grown = (self.abs() * 2.0).exp_m1();
        (grown / (grown + 2.0)).unless(self.abs().gt(10.0), 1.0).with_sign_of(self)
    }

    pub fn sinh(self) -> Self {
        let grown = self.abs().exp_m1();
        ((grown + grown / (grown + 1.0)) * 0.5).unless(!grown.is_finite(), grown).with_sign_of(self)
    }

    pub fn cosh(self) -> Self {
        (self.exp() + self.negated().exp()) * 0.5
    }

    /// Scaled by a power of two, so that the squares stay in range.
    pub fn hypot(self, other: Self) -> Self {
        let (far, step) = if self.ty == Type::F64 { (400, 700) } else { (50, 80) };
        let largest = self.abs().max(other.abs());
        let power = |exponent: i32| 2_f64.powi(exponent);
        let scale = |step: i32| {
            self.like(1.0).unless(largest.gt(power(far)), power(-step)).unless(largest.lt(power(-far)), power(step))
        };
        let [x, y] = [self, other].map(|side| side * scale(step));
        ((x * x + y * y).sqrt() * scale(-step)).unless(largest.eq(INFINITY), largest)
    }

    pub fn atan2(self, x: Self) -> Self {
        self.module.call(GlslStd450Op::Atan2, &[self, x]).unless(self.eq(0.0) & x.ge(0.0), self)
    }
}
