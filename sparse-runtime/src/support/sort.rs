//! Sorts coordinates, with no branch that depends on one.

use super::simd::{MOST_LANES, Simd};

/// How many slots the lists here need after their items.
pub(super) const SLACK: usize = MOST_LANES;

/// Batcher's bitonic network, in the form whose every step puts the lesser item first. The steps that would reach
/// past the last vector are then simply left out.
///
/// # Safety
/// `items` has `count` of them, and then the slack.
#[inline(always)]
pub(super) unsafe fn sort<S: Simd>(simd: S, items: *mut u32, count: usize) {
    let vectors = count.div_ceil(S::LANES);
    // SAFETY: every vector ends within the slack.
    unsafe {
        simd.store(items.add(count), simd.splat(u32::MAX));
        let at = |vector: usize| items.add(vector * S::LANES);
        for vector in 0..vectors {
            simd.store(at(vector), sort_lanes(simd, simd.load(at(vector))));
        }
        let mut run = 1;
        while run < vectors {
            // Each step visits the vectors that have a bit set, with their partners.
            let mut upper = run;
            while upper < vectors {
                let lower = upper ^ (2 * run - 1);
                let x = simd.load(at(lower));
                let y = simd.reversed(simd.load(at(upper)));
                simd.store(at(lower), simd.min(x, y));
                simd.store(at(upper), simd.reversed(simd.max(x, y)));
                upper = (upper + 1) | run;
            }
            let mut distance = run / 2;
            while distance > 0 {
                let mut upper = distance;
                while upper < vectors {
                    let x = simd.load(at(upper - distance));
                    let y = simd.load(at(upper));
                    simd.store(at(upper - distance), simd.min(x, y));
                    simd.store(at(upper), simd.max(x, y));
                    upper = (upper + 1) | distance;
                }
                distance /= 2;
            }
            for vector in 0..vectors {
                simd.store(at(vector), simd.sort_bitonic(simd.load(at(vector))));
            }
            run *= 2;
        }
    }
}

#[inline(always)]
fn sort_lanes<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let pairs = simd.exchange::<1>(x);
    let fours = simd.exchange::<1>(simd.exchange::<3>(pairs));
    let eights = simd.exchange::<1>(simd.exchange::<2>(simd.exchange::<7>(fours)));
    if S::LANES == 8 {
        eights
    } else {
        simd.exchange::<1>(simd.exchange::<2>(simd.exchange::<4>(simd.exchange::<15>(eights))))
    }
}

/// Lists the places of `marks` that are positive, as signed numbers, and gives how many.
///
/// # Safety
/// `marks` is whole vectors, and `items` has room for those places and the slack.
#[inline(always)]
pub(super) unsafe fn scan<S: Simd>(simd: S, marks: &[u32], items: *mut u32) -> usize {
    let mut places = simd.numbers();
    let mut count = 0;
    for vector in marks.chunks_exact(S::LANES) {
        // SAFETY: as the caller promises.
        unsafe {
            let marked = simd.bits(simd.above(simd.load(vector.as_ptr()), simd.splat(0)));
            simd.store(items.add(count), simd.compress(places, marked));
            count += marked.count_ones() as usize;
        }
        places = simd.add(places, simd.splat(S::LANES as u32));
    }
    count
}
