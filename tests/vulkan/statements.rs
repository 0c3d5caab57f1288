//! What is a device's own in programs: the spelling of `let`s, memory, and failures that do not stop a loop.

use crate::audit::{VALIDATED, audited, audited_on};
use sparse_runtime::gpu::{Device, Gpu, Trial};
use sparse_runtime::prelude::*;

fn small() -> Csr<f32> {
    Csr::from_dense(&array![[2.0, 0.0, 4.0], [1.0, 4.0, 0.0], [0.0, 2.0, 8.0]])
}

#[test]
fn a_let_names_an_operand_or_a_local_tensor() -> Result<(), Error> {
    struct Operator {
        matrix: Gpu<Csr<f32>>,
    }
    impl Operator {
        #[sparse_kernel]
        fn apply(&self, x: &Gpu<Vec<f32>>) -> Result<Gpu<Vec<f32>>, Error> {
            let a: &Gpu<Csr<f32>> = &self.matrix;
            let shift: Gpu<Vec<f32>> = x.device().upload(&vec![10.0; x.len()])?;
            let doubled: Gpu<Csc<f32>> = |i, j| 2.0 * a[[i, j]];
            |i| sum(|j| doubled[[i, j]] * x[j]) + shift[i]
        }

        #[sparse_kernel]
        fn total(&self) -> f32 {
            let a: &Gpu<Csr<f32>> = &self.matrix;
            sum(|i, j| a[[i, j]])
        }
    }
    audited(|device| {
        let operator = Operator { matrix: device.upload(&small())? };
        assert_eq!(operator.apply(&device.upload(&vec![1.0; 3])?)?.download()?, [22.0, 20.0, 30.0]);
        assert_eq!(operator.total(), 21.0);
        let elsewhere = Device::on_trial(VALIDATED)?.upload(&vec![1.0; 3])?;
        assert!(operator.apply(&elsewhere).unwrap_err().to_string().contains("`x` and `a` are on different devices"));
        Ok(())
    })
}

#[test]
fn results_keep_the_pattern_of_a_local_tensor_that_is_gone() -> Result<(), Error> {
    type Three = (Gpu<Csr<f32>>, Gpu<Filled<Csr<f32>>>, f32);
    #[sparse_kernel(returns = (Gpu<Csr<f32>>, Gpu<Filled<Csr<f32>>>, f32))]
    fn three(a: &Gpu<Csr<f32>>) -> Three {
        let both: Gpu<Csr<f32>> = |i, j| a[[i, j]] + a[[j, i]];
        (|i, j| both[[i, j]] / 2.0, |i, j| both[[i, j]] + 1.0, max(|i, j| both[[i, j]]))
    }
    audited(|device| {
        let a = Csr::from_dense(&array![[0.0, 2.0], [4.0, 0.0]]);
        let (mean, raised, largest) = three(&device.upload(&a)?);
        // It would take the memory of any array that had been given back.
        three(&device.upload(&Csr::from_dense(&array![[1.0, 0.0], [0.0, 1.0]]))?);
        assert_eq!(mean.download()?.to_dense(), array![[0.0, 3.0], [3.0, 0.0]]);
        assert_eq!((raised.fill(), raised.download()?.stored().values(), largest), (1.0, &[7.0, 7.0][..], 6.0));
        Ok(())
    })
}

#[test]
fn a_local_tensor_gives_its_memory_back() -> Result<(), Error> {
    #[sparse_kernel]
    fn chain(x: &Gpu<Vec<f32>>) -> Result<f32, Error> {
        let a: Gpu<Vec<f32>> = |i| x[i] + 1.0;
        let b: Gpu<Vec<f32>> = |i| a[i] + 1.0;
        let c: Gpu<Vec<f32>> = |i| b[i] + 1.0;
        let d: Gpu<Vec<f32>> = |i| c[i] + 1.0;
        let e: Gpu<Vec<f32>> = |i| d[i] + 1.0;
        let f: Gpu<Vec<f32>> = |i| e[i] + 1.0;
        let g: Gpu<Vec<f32>> = |i| f[i] + 1.0;
        max(|i| g[i])
    }
    audited_on(&Device::on_trial(Trial { memory: Some(32 << 20), ..VALIDATED })?, |device| {
        assert_eq!(chain(&device.upload(&vec![0.0; 1 << 20])?)?, 7.0);
        Ok(())
    })
}

#[test]
fn single_places_and_branches() -> Result<(), Error> {
    #[sparse_kernel]
    fn note(y: &mut Gpu<Vec<f32>>, x: &Gpu<Vec<f32>>, to: &Gpu<Vec<u32>>, k: usize) -> Result<(), Error> {
        let total = sum(|i| x[i]);
        if total > y[k] {
            y[k] = total;
        } else {
            |j| y[j] -= total;
        }
        y[to[0] as usize] += 1.0;
    }
    audited(|device| {
        let mut y = device.upload(&vec![0.0, 9.0, 0.0])?;
        let x = device.upload(&vec![1.0, 2.0])?;
        let to = device.upload(&vec![2])?;
        note(&mut y, &x, &to, 0)?;
        assert_eq!(y.download()?, [3.0, 9.0, 1.0]);
        note(&mut y, &x, &to, 1)?;
        assert_eq!(y.download()?, [0.0, 6.0, -1.0]);
        assert!(note(&mut y, &x, &to, 1 << 40).is_err());
        assert!(matches!(note(&mut y, &x, &device.upload(&vec![u32::MAX])?, 0), Err(Error::OutOfBounds { .. })));
        Ok(())
    })
}

#[test]
fn the_kernel_takes_the_subscripts_that_plain_rust_would_on_the_host() -> Result<(), Error> {
    #[sparse_kernel]
    fn relative(y: &mut Gpu<Vec<f32>>, x: &Gpu<Vec<f32>>) {
        let first = x[0];
        y[1] = 10.0;
        |i| y[i] += x[i] - first
    }
    audited(|device| {
        let mut y = device.upload(&vec![0.0; 2])?;
        relative(&mut y, &device.upload(&vec![1.0, 3.0])?);
        assert_eq!(y.download()?, [0.0, 12.0]);
        Ok(())
    })
}

#[test]
fn a_subscript_may_use_what_a_statement_computed() -> Result<(), Error> {
    #[sparse_kernel]
    fn heaviest(y: &mut Gpu<Vec<f32>>, a: &Gpu<Csr<f32>>, w: &Gpu<Vec<f32>>) -> Result<f32, Error> {
        let row = argmax(|i| w[i]);
        |j| y[j] = a[[row, j]] + w.get(j + row).unwrap_or(0.0);
        a[[row + 1, row + 1]]
    }
    audited(|device| {
        let mut y = device.upload(&vec![0.0; 3])?;
        let a = device.upload(&small())?;
        assert_eq!(heaviest(&mut y, &a, &device.upload(&vec![1.0, 30.0, 20.0])?)?, 8.0);
        assert_eq!(y.download()?, [31.0, 24.0, 0.0]);
        let error = heaviest(&mut y, &a, &device.upload(&vec![1.0, 2.0, 3.0])?).unwrap_err();
        assert!(matches!(error, Error::OutOfBounds { .. }), "{error}");
        Ok(())
    })
}

#[test]
fn no_statement_writes_after_one_has_failed() -> Result<(), Error> {
    #[sparse_kernel]
    fn scatter(y: &mut Gpu<Vec<f32>>, z: &mut Gpu<Vec<f32>>, to: &Gpu<Vec<usize>>) -> Result<(), Error> {
        |e| y[to[e]] += 1.0;
        |i| z[i] = 5.0;
    }
    #[sparse_kernel]
    fn from_local(z: &mut Gpu<Vec<f32>>, a: &Gpu<Csr<f32>>, from: &Gpu<Vec<usize>>) -> Result<(), Error> {
        let rows: Gpu<Vec<f32>> = |i| sum(|j| a[[i, j]]);
        let picked: Gpu<Vec<f32>> = |e| rows[from[e]];
        |e| z[e] = picked[e];
    }
    #[sparse_kernel]
    fn from_sparse(z: &mut Gpu<Vec<f32>>, a: &Gpu<Csr<f32>>, from: &Gpu<Vec<usize>>) -> Result<(), Error> {
        |e| z[e] = sum(|j| a[[from[e], j]]);
    }
    audited(|device| {
        let mut y = device.upload(&vec![0.0; 3])?;
        let mut z = device.upload(&vec![7.0; 2])?;
        let a = device.upload(&small())?;
        for far in [3, 1 << 44] {
            let at = device.upload(&vec![0, far])?;
            for outcome in [scatter(&mut y, &mut z, &at), from_local(&mut z, &a, &at), from_sparse(&mut z, &a, &at)] {
                let error = outcome.unwrap_err();
                let words = format!("the subscript {far} lies outside 3 ");
                assert!(matches!(error, Error::OutOfBounds { .. }) && error.to_string().contains(&words), "{error}");
            }
            assert_eq!(z.download()?, [7.0; 2]);
        }
        Ok(())
    })
}

#[test]
fn a_divisor_of_zero_in_a_subscript_is_an_error() -> Result<(), Error> {
    #[sparse_kernel(extent(i = 4))]
    fn repeated(a: &Gpu<Csr<f32>>, m: usize) -> Result<Gpu<Csr<f32>>, Error> {
        |i, j| a[[i / m, j]]
    }
    audited(|device| {
        let a = device.upload(&small())?;
        assert_eq!(repeated(&a, 2)?.download()?.values(), [2.0, 4.0, 2.0, 4.0, 1.0, 4.0, 1.0, 4.0]);
        assert!(matches!(repeated(&a, 0), Err(Error::DivisionByZero { .. })));
        assert!(matches!(repeated(&a, 1), Err(Error::OutOfBounds { .. })));
        Ok(())
    })
}
