//! Galloping search in a level's coordinates. It takes time logarithmic in the distance moved.

use super::Array;
use crate::IndexType;

impl<I: IndexType> Array<I> {
    /// The first position in `from..to` whose coordinate is at least `target`, or else `to`.
    ///
    /// # Safety
    /// The array is still borrowed, and `from..to` is part of one segment.
    #[inline(always)]
    pub unsafe fn seek(self, from: usize, to: usize, target: usize) -> usize {
        // SAFETY: `from` is tested first, and the caller keeps `from..to` inside the array.
        unsafe {
            if from >= to || self.index(from) >= target {
                return from;
            }
            from + gallop(std::slice::from_raw_parts(self.run(from, to - from), to - from), target)
        }
    }

    /// Like [`seek`](Self::seek), in a level of a coordinate list, where coordinates repeat.
    ///
    /// # Safety
    /// As for `seek`.
    #[inline(always)]
    pub unsafe fn seek_run(self, from: usize, to: usize, target: usize) -> usize {
        /// Counting this many at once takes a few vector instructions, and no branch that is hard to predict.
        const STEP: usize = 32;
        // SAFETY: the caller keeps `from..to` inside the array.
        let coordinates = unsafe { std::slice::from_raw_parts(self.start.add(from), to - from) };
        let (Some(next), true) = (coordinates.first_chunk::<STEP>(), target <= I::LIMIT) else {
            return from + gallop_over_runs(coordinates, target);
        };
        self.prefetch(from + 8 * STEP, STEP);
        match next.iter().map(|&coordinate| u32::from(coordinate < I::narrow_index(target))).sum::<u32>() as usize {
            STEP => from + STEP + gallop_over_runs(&coordinates[STEP..], target),
            below => from + below,
        }
    }
}

/// How many of these sorted coordinates are below `target`.
#[inline(never)]
fn gallop_over_runs<I: IndexType>(coordinates: &[I], target: usize) -> usize {
    let below = |coordinate: &I| coordinate.widen_index() < target;
    let mut passed = 0;
    let mut step = 4;
    while passed + step < coordinates.len() && below(&coordinates[passed + step]) {
        passed += step;
        step *= 4;
    }
    passed + coordinates[passed..coordinates.len().min(passed + step)].partition_point(below)
}

/// How many of these increasing coordinates are below `target`, given that the first is.
#[inline(never)]
fn gallop<I: IndexType>(coordinates: &[I], target: usize) -> usize {
    let below = |coordinate: &I| coordinate.widen_index() < target;
    // Coordinates are unique, so the answer is at most this, and exactly this in a run with no gap.
    let most = (target - coordinates[0].widen_index()).min(coordinates.len());
    if below(&coordinates[most - 1]) {
        return most;
    }
    // As the diagonal does in a lower triangle.
    if coordinates[most - 1].widen_index() == target {
        return most - 1;
    }
    gallop_over_runs(&coordinates[..most], target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seek_agrees_with_a_scan() {
        let coordinates = Vec::from_iter((0..40).chain((50..900).step_by(7)).map(|c: u32| c + 2));
        for from in 0..=coordinates.len() {
            for target in 0..910 {
                let skipped = coordinates[from..].iter().take_while(|&&c| (c as usize) < target);
                // SAFETY: the range is inside the vector, which is sorted.
                let found = unsafe { Array::of(&coordinates).seek(from, coordinates.len(), target) };
                assert_eq!(found, from + skipped.count());
            }
        }
    }
}
