//! What kernels have found out about a pattern. Each thing is worked out when it is first asked for, and kept with the index
//! arrays, which other tensors may share. All of it is forgotten if those change.

use super::{Layout, LevelArrays, Pattern};
use crate::buffer::Item;
use crate::error::Outcome;
use crate::{Element, IndexType, Levels, Tensor, memory};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

/// Only the first level of a pattern has any.
#[derive(Default)]
pub(crate) struct Findings {
    /// Zero until it has been counted.
    crowding: AtomicUsize,
    /// How often a loop has asked whether it is a stencil, until that is known.
    stencil: AtomicU8,
    rest: OnceLock<Box<Rest>>,
}

/// Looking for a stencil takes about as long as half a product with a vector, so it is left to the loop with this number.
const STENCIL_PAID_AFTER: u8 = 3;
const NO_STENCIL: u8 = u8::MAX - 1;
const STENCIL: u8 = u8::MAX;

struct Rest {
    identity: u64,
    /// What the pattern follows from.
    key: Mutex<Vec<u64>>,
    diagonal: OnceLock<Vec<usize>>,
    /// What ranks send for it, by key, with the latest last.
    #[cfg(feature = "mpi")]
    plans: Mutex<Vec<(String, Plan)>>,
}

#[cfg(feature = "mpi")]
type Plan = std::sync::Arc<dyn std::any::Any + Send + Sync>;

/// A copy of the arrays may be changed, so it starts afresh.
impl Clone for Findings {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// They follow from the arrays, so they cannot tell two patterns apart.
impl PartialEq for Findings {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Findings {
    fn rest(&self) -> &Rest {
        // An address could be that of a pattern that has been freed. No process counts this far.
        static NEXT: AtomicU64 = AtomicU64::new(0);
        self.rest.get_or_init(|| {
            Box::new(Rest {
                identity: NEXT.fetch_add(1, Ordering::Relaxed),
                key: Mutex::default(),
                diagonal: OnceLock::new(),
                #[cfg(feature = "mpi")]
                plans: Mutex::default(),
            })
        })
    }

    pub fn identity(&self) -> u64 {
        self.rest().identity
    }

    pub fn recalls(&self, key: &[u64]) -> bool {
        self.rest.get().is_some_and(|rest| *rest.key.lock().unwrap_or_else(PoisonError::into_inner) == key)
    }

    pub fn remember(&self, key: &[u64]) {
        key.clone_into(&mut self.rest().key.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

#[cfg(feature = "mpi")]
impl Findings {
    /// Each may be about as large as the pattern, and those that involve other patterns would otherwise pile up.
    const MOST_PLANS: usize = 6;

    pub fn plan(&self, key: &str) -> Option<Plan> {
        let mut plans = self.rest().plans.lock().unwrap_or_else(PoisonError::into_inner);
        let place = plans.iter().position(|(other, _)| other == key)?;
        plans[place..].rotate_left(1);
        plans.last().map(|(_, plan)| plan.clone())
    }

    pub fn keep_plan(&self, key: String, plan: Plan) {
        let mut plans = self.rest().plans.lock().unwrap_or_else(PoisonError::into_inner);
        plans.retain(|(other, _)| *other != key);
        if plans.len() == Self::MOST_PLANS {
            plans.remove(0);
        }
        plans.push((key, plan));
    }
}

/// A number that no other pattern ever has.
pub fn identity<T, L: Levels, I>(tensor: &Tensor<T, L, I>) -> u64 {
    tensor.pattern[0].findings.identity()
}

/// Whether this is the last key that was [remembered](remember) with the pattern.
pub fn recalls<T, L: Levels, I>(tensor: &Tensor<T, L, I>, key: &[u64]) -> bool {
    tensor.pattern[0].findings.recalls(key)
}

/// Notes what the pattern follows from.
pub fn remember<T, L: Levels, I>(tensor: &Tensor<T, L, I>, key: &[u64]) {
    tensor.pattern[0].findings.remember(key);
}

/// Whether a matrix of a dense level and a compressed one is known to be [a stencil](sparse_levels::is_stencil).
pub fn is_stencil<T, L: Levels, I>(tensor: &Tensor<T, L, I>) -> bool {
    is_stencil_pattern(&tensor.pattern)
}

pub(crate) fn is_stencil_pattern(pattern: &Pattern) -> bool {
    fn look<I: IndexType>(LevelArrays { positions, coordinates, .. }: &LevelArrays) -> bool {
        sparse_levels::is_stencil(positions.view::<I>(), coordinates.view::<I>(), I::widen_index)
    }
    // Threads that race here may miscount, or both look. Whatever one of them learns is true.
    let known = &pattern[0].findings.stencil;
    let asked = known.load(Ordering::Relaxed);
    if asked >= NO_STENCIL {
        return asked == STENCIL;
    }
    if asked + 1 < STENCIL_PAID_AFTER {
        known.store(asked + 1, Ordering::Relaxed);
        return false;
    }
    let rows = &pattern[1];
    let is_stencil = match rows.positions.item() {
        index if index == Item::of::<u16>() => look::<u16>(rows),
        index if index == Item::of::<u32>() => look::<u32>(rows),
        index if index == Item::of::<u64>() => look::<u64>(rows),
        _ => look::<usize>(rows),
    };
    known.store(if is_stencil { STENCIL } else { NO_STENCIL }, Ordering::Relaxed);
    is_stencil
}

/// Where the value of each place on the diagonal of a matrix is, or `usize::MAX`.
pub fn diagonal<T: Element, L: Levels, I: IndexType>(tensor: &Tensor<T, L, I>) -> Outcome<&[usize]> {
    diagonal_of(&tensor.layout(), &tensor.pattern)
}

/// It is empty if it would take more than twice the memory of the pattern.
pub(crate) fn diagonal_of<'a>(layout: &Layout, pattern: &'a Pattern) -> Outcome<&'a [usize]> {
    let known = &pattern[0].findings.rest().diagonal;
    if let Some(positions) = known.get() {
        return Ok(positions);
    }
    let indices: usize = pattern.iter().map(|level| level.positions.len() + level.coordinates.len()).sum();
    let room = 2 * indices * pattern[0].positions.item().size() / size_of::<usize>();
    let length = Some(layout.shape[0].min(layout.shape[1])).filter(|&length| length <= room).unwrap_or(0);
    let positions = memory::collect((0..length).map(|row| layout.locate(pattern, &[row, row]).unwrap_or(usize::MAX)))?;
    Ok(known.get_or_init(|| positions))
}

/// An upper bound on how many entries share a coordinate in the last level, which must be sparse and have no blocks.
///
/// That bounds the terms that a scatter adds to one slot, and so tells a kernel whether single precision will do.
pub fn crowding<T: Element, L: Levels, I: IndexType>(tensor: &Tensor<T, L, I>) -> Outcome<usize> {
    let level = L::LEVELS.len() - 1;
    let known = &tensor.pattern[0].findings.crowding;
    if let known @ 1.. = known.load(Ordering::Relaxed) {
        return Ok(known);
    }
    let mut counts = memory::filled(tensor.layout().shape[L::LEVELS[level].dimension], 0_u16)?;
    for coordinate in tensor.coordinates(level) {
        let count = &mut counts[coordinate.widen_index()];
        *count = count.saturating_add(1);
    }
    let most = match counts.into_iter().max() {
        Some(u16::MAX) => tensor.nnz(),
        most => most.unwrap_or(0).max(1).into(),
    };
    known.store(most, Ordering::Relaxed);
    Ok(most)
}
