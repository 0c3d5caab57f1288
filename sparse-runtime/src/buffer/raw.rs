//! One value whose type is a run-time [`Item`], and the bytes of the types that are nothing more.

use super::{Buffer, Buffered, Item};
use crate::error::Outcome;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;

/// Borrows a valid value of `item`, which need not be aligned.
#[derive(Clone, Copy)]
pub(crate) struct Raw<'a> {
    start: *const u8,
    item: Item,
    value: PhantomData<&'a u8>,
}

impl<'a> Raw<'a> {
    #[inline(always)]
    pub fn of<X: Buffered>(value: &'a X) -> Self {
        Self { start: ptr::from_ref(value).cast(), item: Item::of::<X>(), value: PhantomData }
    }

    /// # Panics
    /// Unless the type is built in, and `bytes` are exactly one value of it.
    #[inline(always)]
    pub fn from_bytes(item: Item, bytes: &'a [u8]) -> Self {
        assert!(bytes.len() == item.size() && item.are_values(bytes));
        Self { start: bytes.as_ptr(), item, value: PhantomData }
    }

    /// # Safety
    /// The address holds a value of the type, which stays as it is for `'a`.
    #[inline(always)]
    pub unsafe fn at(start: *const u8, item: Item) -> Self {
        Self { start, item, value: PhantomData }
    }

    #[inline(always)]
    pub fn item(self) -> Item {
        self.item
    }

    /// # Panics
    /// If it is of another type.
    #[inline(always)]
    pub fn get<X: Buffered>(self) -> X {
        assert!(self.item == Item::of::<X>());
        // SAFETY: it is a valid value, and of this type, as just checked.
        unsafe { self.start.cast::<X>().read_unaligned() }
    }

    /// Makes no call for the commonest sizes.
    ///
    /// # Safety
    /// A value of its type can be written at `to`, and would not overlap it.
    #[inline(always)]
    pub unsafe fn copy_to(self, to: *mut u8) {
        // SAFETY: as the caller promises. The copy is untyped, so it keeps any padding and pointers as they are.
        unsafe {
            match self.item.size() {
                4 => ptr::copy_nonoverlapping(self.start, to, 4),
                8 => ptr::copy_nonoverlapping(self.start, to, 8),
                size => ptr::copy_nonoverlapping(self.start, to, size),
            }
        }
    }
}

impl PartialEq for Raw<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: both are valid values, and of one type, as just checked.
        self.item == other.item && unsafe { self.item.are_equal(self.start, other.start) }
    }
}

/// Owns such a value. Only one that is larger than any built-in type takes an allocation.
#[derive(Clone)]
pub(crate) enum Single {
    Small { bytes: MaybeUninit<u128>, item: Item },
    Large(Buffer),
}

impl Single {
    #[inline]
    pub fn new(value: Raw<'_>) -> Outcome<Self> {
        if value.item.size() > size_of::<u128>() {
            let mut buffer = Buffer::new(value.item);
            buffer.reserve(1)?;
            return buffer.push(value).map(|()| Self::Large(buffer));
        }
        let mut bytes = MaybeUninit::<u128>::uninit();
        // SAFETY: the value fits the new variable, as just checked.
        unsafe { value.copy_to(bytes.as_mut_ptr().cast()) };
        Ok(Self::Small { bytes, item: value.item })
    }

    #[inline]
    pub fn get(&self) -> Raw<'_> {
        match self {
            // SAFETY: `new` has copied a value of the type there.
            Self::Small { bytes, item } => unsafe { Raw::at(bytes.as_ptr().cast(), *item) },
            Self::Large(buffer) => buffer.at(0),
        }
    }
}

/// Stops the build of whatever would send a type of the user's to other code or another process.
#[cfg(any(test, feature = "llvm", feature = "mpi", feature = "vulkan"))]
#[inline(always)]
pub(crate) const fn assert_built_in<X: Buffered>() {
    const { assert!(!Item::of::<X>().is_own(), "an element of your own can be used only in kernels of the Rust back end") }
}

#[cfg(any(feature = "mpi", feature = "vulkan"))]
pub(crate) fn bytes_of<X: Buffered>(items: &[X]) -> &[u8] {
    assert_built_in::<X>();
    // SAFETY: a built-in type has no padding.
    unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
}

/// The value that has these bytes, which need not be aligned.
///
/// # Panics
/// If they are not exactly one `X`.
#[cfg(any(test, feature = "llvm", feature = "mpi", feature = "vulkan"))]
#[inline(always)]
pub(crate) fn from_bytes<X: Buffered>(bytes: &[u8]) -> X {
    assert_built_in::<X>();
    Raw::from_bytes(Item::of::<X>(), bytes).get()
}
