//! Allocation that fails with [`Error::TooLarge`](crate::Error::TooLarge) instead of aborting.

use crate::buffer::{Buffer, Buffered};
use crate::error::{Outcome, too_large};

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;
/// Buffers from this size on ask for huge pages: on a fresh heap, faults cost more than the loops.
#[cfg(target_os = "linux")]
const HUGE_PAGES_FROM: usize = 4 << 20;

/// Makes the capacity at least `capacity`, without rounding up.
pub(crate) fn reserve<X>(buffer: &mut Vec<X>, capacity: usize) -> Outcome {
    if capacity <= buffer.capacity() {
        return Ok(());
    }
    let bytes = capacity.saturating_mul(size_of::<X>());
    if !fits(bytes) || buffer.try_reserve_exact(capacity - buffer.len()).is_err() {
        return Err(exhausted(capacity, size_of::<X>()));
    }
    advise_huge_pages(buffer.as_mut_ptr().cast(), bytes);
    Ok(())
}

#[cold]
pub(crate) fn exhausted(count: usize, size: usize) -> Box<crate::Error> {
    too_large(format_args!("there is not enough memory for {count} items of {size} bytes"))
}

pub(crate) fn next_capacity(capacity: usize, needed: usize) -> usize {
    needed.max(capacity.saturating_mul(2)).max(16)
}

/// Makes the capacity at least `needed`, in steps that keep repeated growth linear.
#[cold]
pub(crate) fn grow<X>(buffer: &mut Vec<X>, needed: usize) -> Outcome {
    if needed <= buffer.capacity() {
        return Ok(());
    }
    reserve(buffer, next_capacity(buffer.capacity(), needed))
}

#[inline(always)]
pub(crate) fn push<X>(buffer: &mut Vec<X>, value: X) -> Outcome {
    if buffer.len() == buffer.capacity() {
        grow(buffer, buffer.len() + 1)?;
    }
    buffer.push(value);
    Ok(())
}

pub(crate) fn filled<X: Copy>(len: usize, value: X) -> Outcome<Vec<X>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, len)?;
    buffer.resize(len, value);
    Ok(buffer)
}

/// Like `Vec::from_iter`, for items that know how many they are.
pub(crate) fn collect<X>(items: impl ExactSizeIterator<Item = X>) -> Outcome<Vec<X>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, items.len())?;
    buffer.extend(items);
    Ok(buffer)
}

pub(crate) fn copied<X: Copy>(items: &[X]) -> Outcome<Vec<X>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, items.len())?;
    buffer.extend_from_slice(items);
    Ok(buffer)
}

/// Like `Vec::shrink_to_fit`, but it keeps the room if the allocator has none to move the items to.
pub(crate) fn trim<X: Buffered>(items: &mut Vec<X>) {
    let mut buffer = Buffer::from_vec(std::mem::take(items));
    buffer.trim();
    *items = buffer.into_vec();
}

/// The number of slots in a dense block of these sizes.
pub(crate) fn volume(sizes: &[usize]) -> Outcome<usize> {
    // ndarray's rule: the sizes that are not zero must multiply to at most `isize::MAX`.
    let product = sizes.iter().try_fold(1_usize, |all, &size| all.checked_mul(size.max(1)));
    match product.filter(|&slots| isize::try_from(slots).is_ok()) {
        Some(slots) => Ok(if sizes.contains(&0) { 0 } else { slots }),
        None => Err(too_large(format_args!("dense dimensions of {sizes:?} do not fit in memory"))),
    }
}

/// Whether the machine could back `bytes` at all. Linux promises more than it has, and then kills
/// the process that takes it at its word.
#[cfg(target_os = "linux")]
pub(crate) fn fits(bytes: usize) -> bool {
    const ALWAYS_FITS: usize = 1 << 28;
    if bytes <= ALWAYS_FITS {
        return true;
    }
    // SAFETY: `sysinfo` holds only integers, so zero is a valid value, and the call only fills it.
    let (status, info) = unsafe {
        let mut info: libc::sysinfo = std::mem::zeroed();
        (libc::sysinfo(&mut info), info)
    };
    let total = (u128::from(info.totalram) + u128::from(info.totalswap)) * u128::from(info.mem_unit);
    status != 0 || bytes as u128 <= total
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn fits(_bytes: usize) -> bool {
    true
}

/// Whether this many more bytes could be mapped, which `ulimit -v` may forbid. It uses no memory.
#[cfg(target_os = "linux")]
pub(crate) fn has_address_space(bytes: usize) -> bool {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: without `MAP_FIXED` the new mapping replaces none, and only that mapping is removed, before any use.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0);
        start != libc::MAP_FAILED && libc::munmap(start, bytes) == 0
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn has_address_space(_bytes: usize) -> bool {
    true
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn advise_huge_pages(_start: *mut u8, _bytes: usize) {}

#[cfg(target_os = "linux")]
pub(crate) fn advise_huge_pages(start: *mut u8, bytes: usize) {
    if bytes < HUGE_PAGES_FROM {
        return;
    }
    // Whole pages around the buffer: advice for a part of a mapping splits it, and `realloc` can
    // then no longer move it without a copy.
    const PAGE: usize = 4096;
    let before = start.addr() % PAGE;
    // SAFETY: `MADV_HUGEPAGE` changes neither the contents nor the validity of any memory.
    unsafe { libc::madvise(start.wrapping_sub(before).cast(), before + bytes, libc::MADV_HUGEPAGE) };
}

/// Asks for a cache line. It cannot fault, whatever the address.
#[inline(always)]
pub(crate) fn prefetch(_address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch cannot fault, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) _address.addr(), options(nomem, nostack, preserves_flags));
    }
}
