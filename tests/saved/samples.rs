//! The tensors in `version_1`, which release 0.1.0 saved: one group for each element type, in the order of [`each`].
//! Users hold such files, so neither they nor these values may change.

use serde::{Serialize, de::DeserializeOwned};
use sparse_runtime::prelude::*;

pub trait Saved: Element + Serialize + DeserializeOwned {}
impl<T: Element + Serialize + DeserializeOwned> Saved for T {}

pub type Group<T> = (SparseVec<T>, Csr<T>, Dcsc<T, u16>, Bsr<T, 2, 2>, Coo3<T, u64>, Filled<Csc<T>>);

pub trait Visitor {
    fn visit<T: Saved>(&mut self, group: Group<T>);
}

/// The fill is the last value.
fn group<T: Element>(values: &[T]) -> Group<T> {
    let numbered = || values.iter().copied().enumerate();
    let size = values.len();
    let vector = SparseVec::from_entries([2 * size], numbered().map(|(k, x)| ([2 * k], x))).unwrap();
    let rows = Csr::from_entries([3, size], numbered().map(|(k, x)| ([k % 3, k], x))).unwrap();
    let cube = Coo3::from_entries([2, 1 << 31, size], numbered().map(|(k, x)| ([k % 2, k << 27, k], x))).unwrap();
    let filled = Filled::new(rows.convert(), values[size - 1]);
    (vector, rows.clone(), rows.convert(), rows.convert(), cube, filled)
}

/// `unusual` follows the finite values of each 32-bit and 64-bit float type. In JSON, 0.1.0 lost those that are not.
pub fn each(visitor: &mut impl Visitor, unusual: &[f64]) {
    macro_rules! integers {
        ($($t:ty)*) => { $(visitor.visit(group(&[<$t>::MIN, 0, 1, <$t>::MAX]));)* };
    }
    macro_rules! halves {
        ($($t:ty)*) => {$({
            let finite = [<$t>::ONE, <$t>::NEG_ZERO, <$t>::from_f32(0.1), <$t>::MAX, <$t>::MIN_POSITIVE_SUBNORMAL];
            visitor.visit(group(&[&finite[..], &[<$t>::NAN, <$t>::NEG_INFINITY, <$t>::INFINITY]].concat()));
        })*};
    }
    macro_rules! floats {
        ($($t:ty)*) => {$({
            // Read as an `f64` and then rounded, 7.038531e-26 becomes the `f32` next to it.
            let mut values = vec![1.0, -0.0, 0.1, 7.038531e-26, <$t>::from_bits(1), <$t>::MAX];
            values.extend(unusual.iter().map(|&x| x as $t));
            visitor.visit(group(&values));
            visitor.visit(group(&Vec::from_iter(values.windows(2).map(|z| Complex::new(z[0], z[1])))));
        })*};
    }
    visitor.visit(group(&[false, true]));
    integers!(i8 i16 i32 i64 u8 u16 u32 u64);
    visitor.visit(group(&[0, 1, u32::MAX as usize]));
    halves!(f16 bf16);
    floats!(f32 f64);
}

pub const NOT_FINITE: [f64; 3] = [f64::NAN, f64::NEG_INFINITY, f64::INFINITY];
