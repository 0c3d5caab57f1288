//! Reads the raw inputs that `inputs.py` writes, and lists a result's entries.

use sparse_runtime::prelude::*;

/// The folder of operand A. The other operands' folders add a suffix to its name.
pub struct Input(pub String);

impl Input {
    fn bytes(&self, operand: &str, file: &str) -> Vec<u8> {
        let path = format!("{}{operand}/{file}", self.0);
        std::fs::read(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    fn indices(&self, operand: &str, name: &str) -> Vec<u32> {
        let bytes = self.bytes(operand, &format!("{name}.u32"));
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    pub fn values(&self, operand: &str) -> Vec<f64> {
        self.bytes(operand, "val.f64").as_chunks().0.iter().map(|&word| f64::from_le_bytes(word)).collect()
    }

    pub fn shape<const N: usize>(&self, operand: &str) -> [usize; N] {
        let text = String::from_utf8(self.bytes(operand, "shape.txt")).unwrap();
        let sizes: Vec<usize> = text.split_whitespace().map(|size| size.parse().unwrap()).collect();
        sizes.try_into().unwrap()
    }

    pub fn matrix(&self, operand: &str) -> Array2<f64> {
        Array2::from_shape_vec(self.shape::<2>(operand), self.values(operand)).unwrap()
    }

    pub fn csr(&self, operand: &str) -> Csr<f64> {
        let (positions, coordinates) = (self.indices(operand, "pos"), self.indices(operand, "crd"));
        Csr::from_parts(self.shape(operand), positions, coordinates, self.values(operand)).unwrap()
    }

    /// The entries of A, when all of its levels are compressed.
    pub fn compressed_entries<const N: usize>(&self) -> Vec<([usize; N], f64)> {
        let mut nodes = vec![[0; N]];
        for level in 0..N {
            let positions = self.indices("", &format!("pos{level}"));
            let coordinates = self.indices("", &format!("crd{level}"));
            let mut children = Vec::new();
            for (mut at, ends) in nodes.into_iter().zip(positions.windows(2)) {
                for &coordinate in &coordinates[ends[0] as usize..ends[1] as usize] {
                    at[level] = coordinate as usize;
                    children.push(at);
                }
            }
            nodes = children;
        }
        nodes.into_iter().zip(self.values("")).collect()
    }
}

pub trait Output {
    /// Each stored value with its row-major offset.
    fn entries(&self) -> impl Iterator<Item = (usize, f64)>;
}

impl Output for Vec<f64> {
    fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        self.iter().copied().enumerate()
    }
}

impl Output for Array2<f64> {
    fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        self.iter().copied().enumerate()
    }
}

macro_rules! sparse_outputs {
    ($($matrix:ty),*) => {$(
        impl Output for $matrix {
            fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
                let columns = self.shape()[1];
                self.iter().map(move |([i, j], value)| (i * columns + j, f64::from(value)))
            }
        }
    )*};
}
sparse_outputs!(Csr<f64>, Csr<bool>, Dcsr<f64>);
