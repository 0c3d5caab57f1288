//! The types that a buffer can hold, described by a value so that code which is not generic can check them.

/// An element or an index. Other crates cannot name this trait.
///
/// # Safety
/// `BUFFER_ITEM` has the size and the alignment of `Self`, and a tag that no other type has. The size is not zero.
/// Unless `Self` is `bool`, any bytes are a value of it.
pub unsafe trait Plain: bytemuck::NoUninit {
    const BUFFER_ITEM: Item;
}

/// Identifies a [`Plain`] type.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    size: usize,
    align: u32,
    tag: Tag,
}

macro_rules! plain {
    ($($tag:ident: $t:ty),*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(u32)]
        enum Tag {
            $($tag),*
        }

        // SAFETY: each type gets a variant of its own, and all but `bool` are numbers with no invalid bits.
        $(unsafe impl Plain for $t {
            const BUFFER_ITEM: Item = Item { size: size_of::<$t>(), align: align_of::<$t>() as u32, tag: Tag::$tag };
        })*
    };
}

plain! {
    Bool: bool, I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64, Usize: usize,
    F16: half::f16, Bf16: half::bf16, F32: f32, F64: f64,
    Complex32: num_complex::Complex32, Complex64: num_complex::Complex64
}

impl PartialEq for Item {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.tag == other.tag
    }
}

impl Item {
    #[inline(always)]
    pub(crate) const fn of<X: Plain>() -> Self {
        X::BUFFER_ITEM
    }

    /// In bytes, and never zero.
    #[inline(always)]
    pub(crate) fn size(self) -> usize {
        self.size
    }

    #[inline(always)]
    pub(super) fn align(self) -> usize {
        self.align as usize
    }

    pub(super) fn is_index(self) -> bool {
        matches!(self.tag, Tag::U16 | Tag::U32 | Tag::U64 | Tag::Usize)
    }

    /// Whether `bytes` are exactly one value of the type.
    #[inline(always)]
    pub fn is_value(self, bytes: &[u8]) -> bool {
        bytes.len() == self.size && !matches!(bytes, [2..=u8::MAX] if self.tag == Tag::Bool)
    }

    /// Whether `bytes` are a whole number of values of the type. Only `bool`s have to be read.
    #[cfg(any(test, feature = "vulkan"))]
    pub(super) fn are_values(self, bytes: &[u8]) -> bool {
        bytes.len().is_multiple_of(self.size)
            && (self.tag != Tag::Bool || bytes.iter().fold(0, |bits, byte| bits | byte) <= 1)
    }
}

/// The value that has these bytes, which need not be aligned.
///
/// # Panics
/// If they are not exactly one `X`.
#[inline(always)]
pub(crate) fn from_bytes<X: Plain>(bytes: &[u8]) -> X {
    assert!(Item::of::<X>().is_value(bytes));
    // SAFETY: the assertion checked the length, and the bits if `X` is `bool`. `Plain` allows any bits otherwise.
    unsafe { bytes.as_ptr().cast::<X>().read_unaligned() }
}
