//! The types that a buffer can hold, described by a value so that code which is not generic can check them.

use crate::OwnElement;
use std::any::TypeId;

/// An element or an index. Other crates cannot name this trait.
///
/// # Safety
/// `BUFFER_ITEM` has the size, the alignment and the identity of `Self`. Unless its tag is `Own`, `Self` has no padding,
/// and any bytes are a value of it, or for `bool` any below 2.
pub unsafe trait Buffered: Copy + PartialEq + Send + Sync + 'static {
    const BUFFER_ITEM: Item;
}

/// Identifies a [`Buffered`] type.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    size: u32,
    align: Alignment,
    tag: Tag,
    class: &'static Class,
}

/// The logarithm of one.
#[derive(Clone, Copy, Debug)]
struct Alignment(u8);

#[derive(Debug)]
struct Class {
    id: TypeId,
    /// Both addresses have to hold a value of the type, which need not be aligned.
    are_equal: unsafe fn(*const u8, *const u8) -> bool,
}

/// # Safety
/// As for [`Class::are_equal`].
unsafe fn are_equal<X: Copy + PartialEq>(x: *const u8, y: *const u8) -> bool {
    // SAFETY: as the caller promises.
    unsafe { x.cast::<X>().read_unaligned() == y.cast::<X>().read_unaligned() }
}

macro_rules! built_in {
    ($($tag:ident: $t:ty),*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        enum Tag {
            $($tag,)*
            /// Any of the user's.
            Own,
        }

        // SAFETY: each type gets a variant of its own, and all but `bool` have no padding and no invalid bits.
        $(unsafe impl Buffered for $t {
            const BUFFER_ITEM: Item = Item::tagged::<$t>(Tag::$tag);
        })*
    };
}

built_in! {
    Unit: (), Bool: bool, I8: i8, I16: i16, I32: i32, I64: i64, I128: i128, Isize: isize,
    U8: u8, U16: u16, U32: u32, U64: u64, U128: u128, Usize: usize,
    F16: half::f16, Bf16: half::bf16, F32: f32, F64: f64,
    Complex32: num_complex::Complex32, Complex64: num_complex::Complex64
}

// SAFETY: the tag promises nothing of its bytes.
unsafe impl<T: OwnElement> Buffered for T {
    const BUFFER_ITEM: Item = Item::tagged::<T>(Tag::Own);
}

impl PartialEq for Item {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.tag == other.tag && (self.tag != Tag::Own || self.class.id == other.class.id)
    }
}

impl Item {
    const fn tagged<X: Copy + PartialEq + 'static>(tag: Tag) -> Self {
        assert!(size_of::<X>() <= u32::MAX as usize, "an element has to be smaller than 4 GiB");
        let class = const { &Class { id: TypeId::of::<X>(), are_equal: are_equal::<X> } };
        Self { size: size_of::<X>() as u32, align: Alignment(align_of::<X>().ilog2() as u8), tag, class }
    }

    #[inline(always)]
    pub(crate) const fn of<X: Buffered>() -> Self {
        X::BUFFER_ITEM
    }

    /// In bytes. It may be zero.
    #[inline(always)]
    pub(crate) fn size(self) -> usize {
        self.size as usize
    }

    #[inline(always)]
    pub(super) fn align(self) -> usize {
        1 << self.align.0
    }

    pub(super) fn is_index(self) -> bool {
        matches!(self.tag, Tag::U16 | Tag::U32 | Tag::U64 | Tag::Usize)
    }

    /// Whether it is a type of the user's. That may have padding and pointers, so its values are never taken for bytes.
    #[inline(always)]
    pub(crate) const fn is_own(self) -> bool {
        matches!(self.tag, Tag::Own)
    }

    /// Whether `bytes` are a whole number of values of the type. Only `bool`s have to be read.
    #[inline(always)]
    pub(super) fn are_values(self, bytes: &[u8]) -> bool {
        !self.is_own()
            && (bytes.len() == self.size() || bytes.len().is_multiple_of(self.size()))
            && (self.tag != Tag::Bool || bytes.iter().fold(0, |bits, byte| bits | byte) <= 1)
    }

    /// # Safety
    /// Both addresses hold a value of the type, which need not be aligned.
    pub(super) unsafe fn are_equal(self, x: *const u8, y: *const u8) -> bool {
        // SAFETY: as the caller promises.
        unsafe { (self.class.are_equal)(x, y) }
    }
}
