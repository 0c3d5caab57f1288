//! Gives [`Simd`] in eight lanes, from two NEON registers. Every shuffle is a look-up of bytes in both.

use super::Simd;
use super::orders::{COMPRESS, COMPRESS_PAIRS, COMPRESS_REVERSED, LANES, PADDING};
use std::arch::aarch64::*;
use std::mem::transmute;

type Vector = [uint32x4_t; 2];

/// The targets that have this module all have NEON.
#[derive(Clone, Copy)]
pub struct Neon;

/// Evaluates an expression on the low halves of its vectors, and on their high halves.
macro_rules! halves {
    (|$($vector:ident),*| $half:expr) => {
        [{ $(let $vector = $vector[0];)* $half }, { $(let $vector = $vector[1];)* $half }]
    };
}

#[inline(always)]
fn vector(lanes: [u32; LANES]) -> Vector {
    // SAFETY: a vector is eight integers.
    unsafe { transmute(lanes) }
}

/// The numbers of the four bytes of each lane that `order` names, in a table of so many lanes.
#[inline]
#[target_feature(enable = "neon")]
fn bytes_of(order: uint32x4_t, lanes: u32) -> uint8x16_t {
    let lane = vandq_u32(order, vdupq_n_u32(lanes - 1));
    vreinterpretq_u8_u32(vmlaq_n_u32(vdupq_n_u32(0x0302_0100), lane, 0x0404_0404))
}

#[inline]
#[target_feature(enable = "neon")]
fn look_up(x: Vector, bytes: uint8x16_t) -> uint32x4_t {
    vreinterpretq_u32_u8(vqtbl2q_u8(uint8x16x2_t(vreinterpretq_u8_u32(x[0]), vreinterpretq_u8_u32(x[1])), bytes))
}

/// Looks four numbers up in eight that are sorted. Gives the numbers of the bytes of the lane where each search ends.
#[inline]
#[target_feature(enable = "neon")]
fn bisect(wanted: uint32x4_t, sorted: Vector) -> uint32x4_t {
    const LANE: u32 = 0x0404_0404;
    let mut bytes = vdupq_n_u32(0x0302_0100);
    bytes = vaddq_u32(bytes, vandq_u32(vcgtq_u32(wanted, vdupq_laneq_u32::<3>(sorted[0])), vdupq_n_u32(4 * LANE)));
    let second = look_up(sorted, vreinterpretq_u8_u32(vaddq_u32(bytes, vdupq_n_u32(LANE))));
    bytes = vaddq_u32(bytes, vandq_u32(vcgtq_u32(wanted, second), vdupq_n_u32(2 * LANE)));
    let first = look_up(sorted, vreinterpretq_u8_u32(bytes));
    vaddq_u32(bytes, vandq_u32(vcgtq_u32(wanted, first), vdupq_n_u32(LANE)))
}

impl Simd for Neon {
    type Vector = Vector;
    type Each<X: Copy> = [X; LANES];
    const LANES: usize = LANES;

    #[inline(always)]
    fn filled<X: Copy>(self, item: X) -> [X; LANES] {
        [item; LANES]
    }

    instructions! {
        fn hide(self, x: Vector) -> Vector {
            let [mut low, mut high] = x;
            std::arch::asm!("/* {0:v} {1:v} */", inout(vreg) low, inout(vreg) high, options(pure, nomem, nostack, preserves_flags));
            [low, high]
        }
        fn splat(self, lane: u32) -> Vector { [vdupq_n_u32(lane); 2] }
        fn add(self, x: Vector, y: Vector) -> Vector { halves!(|x, y| vaddq_u32(x, y)) }
        fn and(self, x: Vector, y: Vector) -> Vector { halves!(|x, y| vandq_u32(x, y)) }
        fn shift_left(self, x: Vector, by: Vector) -> Vector { halves!(|x, by| vshlq_u32(x, vreinterpretq_s32_u32(by))) }
        fn shift_right(self, x: Vector, by: Vector) -> Vector {
            halves!(|x, by| vshlq_u32(x, vnegq_s32(vreinterpretq_s32_u32(by))))
        }
        fn min(self, x: Vector, y: Vector) -> Vector { halves!(|x, y| vminq_u32(x, y)) }
        fn max(self, x: Vector, y: Vector) -> Vector { halves!(|x, y| vmaxq_u32(x, y)) }
        fn above(self, x: Vector, y: Vector) -> Vector {
            halves!(|x, y| vcgtq_s32(vreinterpretq_s32_u32(x), vreinterpretq_s32_u32(y)))
        }
        fn bits(self, x: Vector) -> u32 {
            let tops = vuzp2q_s16(vreinterpretq_s16_u32(x[0]), vreinterpretq_s16_u32(x[1]));
            let weights = transmute::<[u16; LANES], uint16x8_t>([1, 2, 4, 8, 16, 32, 64, 128]);
            vaddvq_u16(vandq_u16(vcltzq_s16(tops), weights)).into()
        }
        fn bits_of_pairs(self, x: [Vector; 2]) -> u32 {
            self.bits([vuzp2q_u32(x[0][0], x[0][1]), vuzp2q_u32(x[1][0], x[1][1])])
        }
        fn union(self, x: Vector) -> u32 {
            let four = vorrq_u32(x[0], x[1]);
            let two = vget_lane_u64::<0>(vreinterpret_u64_u32(vorr_u32(vget_low_u32(four), vget_high_u32(four))));
            (two | two >> 32) as u32
        }
        fn swap<const DISTANCE: u32>(self, x: Vector) -> Vector {
            let x = if DISTANCE & 1 == 0 { x } else { halves!(|x| vrev64q_u32(x)) };
            let x = if DISTANCE & 2 == 0 { x } else { halves!(|x| vextq_u32::<2>(x, x)) };
            if DISTANCE & 4 == 0 { x } else { [x[1], x[0]] }
        }
        fn blend<const DISTANCE: u32>(self, lower: Vector, upper: Vector) -> Vector {
            let is_upper = vector(if DISTANCE == 1 { [0, !0, 0, !0, 0, 0, 0, 0] } else { [0, 0, !0, !0, 0, 0, 0, 0] })[0];
            if DISTANCE < 4 { halves!(|lower, upper| vbslq_u32(is_upper, upper, lower)) } else { [lower[0], upper[1]] }
        }
        fn pad(self, x: Vector, count: usize) -> Vector {
            let padding = PADDING.as_flattened()[LANES - count..][..LANES].as_ptr().cast::<Vector>().read_unaligned();
            halves!(|x, padding| vorrq_u32(x, padding))
        }
        fn permute(self, x: Vector, order: Vector) -> Vector { halves!(|order| look_up(x, bytes_of(order, 8))) }
        fn permute_two(self, x: [Vector; 2], order: Vector) -> Vector {
            let table = transmute::<[Vector; 2], uint8x16x4_t>(x);
            halves!(|order| vreinterpretq_u32_u8(vqtbl4q_u8(table, bytes_of(order, 16))))
        }
        fn compress(self, x: Vector, bits: u32) -> Vector { self.permute(x, transmute::<[u32; LANES], Vector>(COMPRESS.of(bits))) }
        fn compress_pairs(self, x: Vector, bits: u32) -> Vector {
            self.permute(x, transmute::<[u32; LANES], Vector>(COMPRESS_PAIRS.of(bits)))
        }
        fn compress_padded(self, x: Vector, bits: u32, is_reversed: bool) -> Vector {
            let order = vector(if is_reversed { COMPRESS_REVERSED.of(bits) } else { COMPRESS.of(bits) });
            let packed = self.permute(x, order);
            halves!(|packed, order| vorrq_u32(packed, vcltzq_s32(vreinterpretq_s32_u32(order))))
        }
        fn unzip(self, x: [Vector; 2]) -> [Vector; 2] {
            [halves!(|x| vuzp1q_u32(x[0], x[1])), halves!(|x| vuzp2q_u32(x[0], x[1]))]
        }
        fn zip(self, x: [Vector; 2]) -> [Vector; 2] {
            let [even, odd] = x;
            halves!(|even, odd| [vzip1q_u32(even, odd), vzip2q_u32(even, odd)])
        }
        fn find(self, wanted: Vector, sorted: Vector) -> [Vector; 2] {
            let bytes = halves!(|wanted| bisect(wanted, sorted));
            let found = halves!(|wanted, bytes| vceqq_u32(wanted, look_up(sorted, vreinterpretq_u8_u32(bytes))));
            [halves!(|bytes| vshrq_n_u32::<26>(bytes)), found]
        }
    }

    #[inline(always)]
    unsafe fn load<X>(self, from: *const X) -> Vector {
        // SAFETY: each arm reads eight items, for which the caller vouches, as the target does for NEON.
        unsafe {
            let short = match size_of::<X>() {
                1 => vmovl_u8(from.cast::<uint8x8_t>().read_unaligned()),
                2 => from.cast::<uint16x8_t>().read_unaligned(),
                4 => return from.cast::<Vector>().read_unaligned(),
                _ => return self.unzip(from.cast::<[Vector; 2]>().read_unaligned())[0],
            };
            [vmovl_u16(vget_low_u16(short)), vmovl_high_u16(short)]
        }
    }

    #[inline(always)]
    unsafe fn store<X>(self, to: *mut X, x: Vector) {
        // SAFETY: each arm writes eight items, for which the caller vouches, as the target does for NEON.
        unsafe {
            let short = vuzp1q_u16(vreinterpretq_u16_u32(x[0]), vreinterpretq_u16_u32(x[1]));
            match size_of::<X>() {
                1 => to.cast::<uint8x8_t>().write_unaligned(vmovn_u16(short)),
                2 => to.cast::<uint16x8_t>().write_unaligned(short),
                4 => to.cast::<Vector>().write_unaligned(x),
                _ => to.cast::<[Vector; 2]>().write_unaligned(self.zip([x, self.splat(0)])),
            }
        }
    }
}
