//! Choosing devices, keeping tensors on them, and how they fail.

use crate::audit::{VALIDATED, audited, audited_on, passes, with_driver};
use sparse_runtime::gpu::{Device, Gpu, Trial};
use sparse_runtime::prelude::*;

#[sparse_kernel]
fn add(a: &Gpu<Csr<f32>>, b: &Gpu<Csr<f32>>) -> Result<Gpu<Csr<f32>>, Error> {
    |i, j| a[[i, j]] + b[[i, j]]
}

#[sparse_kernel]
fn spmv(y: &mut Gpu<Vec<f32>>, a: &Gpu<Csr<f32>>, x: &Gpu<Vec<f32>>) -> Result<(), Error> {
    |i| y[i] = sum(|j| a[[i, j]] * x[j])
}

#[sparse_kernel]
fn total(x: &Gpu<Vec<f32>>) -> f32 {
    sum(|i| x[i])
}

fn matrix() -> Csr<f32> {
    Csr::from_dense(&array![[0.0, 2.0], [0.5, 0.0]])
}

#[test]
fn what_is_uploaded_comes_back() -> Result<(), Error> {
    audited(|device| {
        let dense = array![[1_i16, 0, 3], [0, 0, -6]];
        macro_rules! round_trips {
            ($($host:expr;)*) => {$(
                let host = $host;
                assert_eq!(device.upload(&host)?.download()?, host);
            )*};
        }
        round_trips! {
            Dcsc::<i16, u16>::from_dense(&dense);
            Coo::<i16, u64>::from_dense(&dense);
            Bsr::<i16, 2, 2>::from_dense(&dense);
            Tensor::<i16, (Dense<0>, Loose<1>)>::from_dense(&dense);
            Filled::new(Csr::<i16>::from_dense(&dense), 7);
            Csr::<bool>::from_entries([0, 5], [])?;
            dense.clone().reversed_axes();
            Array3::<f64>::zeros((2, 0, 3));
            Vec::<Complex<f64>>::new();
            vec![true, false, true];
        }
        let filled = device.upload(&Filled::new(matrix(), 9.0))?;
        assert_eq!((filled.shape(), filled.fill(), filled.device()), ([2, 2], 9.0, device));
        assert_eq!((device.upload(&dense)?.shape(), device.upload(&vec![1, 2])?.len()), (&[2, 3][..], 2));
        Ok(())
    })
}

#[test]
fn devices_are_listed_by_preference_and_can_be_picked() -> Result<(), Error> {
    let adapters = Device::list()?;
    assert_eq!(Device::new()?.name(), adapters[0].name());
    let picked = adapters[0].open()?;
    assert_eq!(picked.kind(), adapters[0].kind());
    assert_eq!(total(&picked.upload(&vec![1.0, 2.0])?), 3.0);
    Ok(())
}

#[test]
fn a_solver_reuses_its_pipelines_and_buffers() -> Result<(), Error> {
    audited_on(&Device::on_trial(VALIDATED)?, |device| {
        let a = device.upload(&matrix())?;
        let mut x = device.upload(&vec![1.0, 2.0])?;
        let mut y = device.upload(&vec![0.0; 2])?;
        let mut made = Vec::new();
        for _ in 0..20 {
            spmv(&mut y, &add(&a, &a)?, &x)?;
            std::mem::swap(&mut x, &mut y);
            made.push((total(&x) > 0.0, device.buffers_created(), device.modules().len()));
        }
        assert!(made[1..].iter().all(|&counts| counts == made[1]), "{made:?}");
        assert_eq!(x.download()?, [1.0, 2.0].map(|x| x * 4_f32.powi(10)));
        Ok(())
    })
}

#[test]
fn a_tensor_keeps_its_device_open_and_threads_share_one() -> Result<(), Error> {
    let a = Device::on_trial(VALIDATED)?.upload(&matrix())?;
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..5).for_each(|_| assert_eq!(add(&a, &a).unwrap().download().unwrap().values(), [4.0, 1.0]))
            });
        }
    });
    audited_on(a.device(), |_| Ok(()))
}

#[test]
fn no_driver_is_an_error() {
    const HIDDEN: &str = "/no/such/driver.json";
    if std::env::var("VK_ICD_FILENAMES").as_deref() == Ok(HIDDEN) {
        let error = Device::new().unwrap_err();
        return assert!(
            matches!(error, Error::Device { .. }) && error.to_string().contains("no Vulkan device"),
            "{error}"
        );
    }
    passes(&mut with_driver("no_driver_is_an_error", HIDDEN));
}

/// The loader hides such a driver, as it does MoltenVK, from a program that does not ask for it.
#[test]
fn a_portability_driver_is_found() -> Result<(), Error> {
    const NAME: &str = "portability.json";
    if std::env::var("VK_ICD_FILENAMES").is_ok_and(|driver| driver.ends_with(NAME)) {
        assert_eq!(total(&Device::new()?.upload(&vec![1.0, 2.0])?), 3.0);
        return Ok(());
    }
    let manifest = r#"{"file_format_version": "1.0.1",
        "ICD": {"api_version": "1.2.0", "library_path": "libvulkan_lvp.so", "is_portability_driver": true}}"#;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(NAME), manifest).unwrap();
    passes(&mut with_driver("a_portability_driver_is_found", folder.path().join(NAME)));
    Ok(())
}

#[test]
fn long_work_is_cut_into_several_submissions() -> Result<(), Error> {
    #[sparse_kernel(extent(i = length))]
    fn eighths(length: usize, x: &Gpu<Vec<u32>>) -> usize {
        count(|i| i as u32 & 7 == x[0])
    }
    #[sparse_kernel(extent(i = length))]
    fn ramp(length: usize, x: &Gpu<Vec<u32>>) -> Gpu<Vec<u8>> {
        |i| (i as u32 / 1000 + x[0]) as u8
    }
    audited_on(&Device::on_trial(VALIDATED)?, |device| {
        let x = device.upload(&vec![3])?;
        let cost = |length: usize| {
            let before = device.tally();
            assert_eq!(eighths(length, &x), length / 8);
            let after = device.tally();
            (after.dispatches - before.dispatches, after.submissions - before.submissions)
        };
        let short = cost(1 << 10);
        let long = cost(5 << 28);
        assert!(long.0 > short.0 && long.1 > short.1, "{short:?} and {long:?}");
        let found = ramp(1 << 24, &x).download()?;
        assert!(found.iter().enumerate().all(|(i, &found)| found == (i / 1000 + 3) as u8));
        Ok(())
    })
}

#[test]
fn a_failure_belongs_to_its_own_call() -> Result<(), Error> {
    #[sparse_kernel]
    fn gather(x: &Gpu<Vec<f32>>, at: &Gpu<Vec<u32>>) -> Result<Gpu<Vec<f32>>, Error> {
        |i| x[at[i] as usize]
    }
    audited_on(&Device::on_trial(VALIDATED)?, |device| {
        let a = device.upload(&matrix())?;
        let x = device.upload(&vec![1.0, 2.0])?;
        let outside = device.upload(&vec![0, 2])?;
        let inside = device.upload(&vec![1, 0])?;
        let mut y = device.upload(&vec![0.0; 2])?;
        for _ in 0..12 {
            spmv(&mut y, &a, &x)?;
            assert!(gather(&y, &outside).is_err());
            spmv(&mut y, &a, &x)?;
            assert_eq!(gather(&y, &inside)?.download()?, [0.5, 4.0]);
        }
        Ok(())
    })
}

#[test]
fn a_missing_capability_is_named() -> Result<(), Error> {
    #[sparse_kernel]
    fn double(x: &mut Gpu<Vec<f64>>) -> Result<(), Error> {
        |i| x[i] *= 2.0
    }
    audited_on(&Device::on_trial(Trial { lacks: &["shaderFloat64"], ..VALIDATED })?, |device| {
        let error = double(&mut device.upload(&Vec::new())?).unwrap_err();
        let message = format!("`double` needs shaderFloat64 for `f64`, which the device \"{}\" lacks", device.name());
        assert!(matches!(error, Error::Unsupported { .. }) && error.to_string() == message, "{error}");
        assert_eq!(total(&device.upload(&vec![4.0])?), 4.0);
        Ok::<_, Error>(())
    })?;
    let error = Device::on_trial(Trial { lacks: &["shaderInt64"], ..VALIDATED }).unwrap_err();
    assert!(matches!(error, Error::Unsupported { .. }) && error.to_string().contains("shaderInt64"), "{error}");
    Ok(())
}

#[test]
fn exhausted_memory_is_too_large_and_the_device_goes_on() -> Result<(), Error> {
    #[sparse_kernel(extent(j = columns))]
    fn broadcast(x: &Gpu<Vec<f32>>, columns: usize) -> Result<Gpu<Array2<f32>>, Error> {
        |i, j| x[i]
    }
    audited_on(&Device::on_trial(Trial { memory: Some(32 << 20), ..VALIDATED })?, |device| {
        let x = device.upload(&vec![1.0; 1024])?;
        for columns in [8 << 10, 1 << 40, usize::MAX] {
            assert!(matches!(broadcast(&x, columns), Err(Error::TooLarge { .. })));
        }
        let error = device.upload(&vec![0_u8; 32 << 20]).unwrap_err();
        assert!(
            matches!(error, Error::TooLarge { .. }) && error.to_string().contains("has no memory for 33554432 items"),
            "{error}"
        );
        // Each fits only if the spare buffer of the one before is given back.
        for columns in [3 << 10, 4 << 10] {
            assert_eq!(broadcast(&x, columns)?.shape(), [1024, columns]);
        }
        Ok(())
    })
}

#[test]
fn operands_on_different_devices_are_refused() -> Result<(), Error> {
    let other = Device::on_trial(VALIDATED)?;
    audited(|device| {
        let error = add(&device.upload(&matrix())?, &other.upload(&matrix())?).unwrap_err();
        assert!(
            matches!(error, Error::Device { .. }) && error.to_string().contains("`a` and `b` are on different devices"),
            "{error}"
        );
        assert_eq!(add(&other.clone().upload(&matrix())?, &other.upload(&matrix())?)?.shape(), [2, 2]);
        Ok(())
    })
}

#[test]
fn a_lost_device_fails_every_call() -> Result<(), Error> {
    audited_on(&Device::on_trial(VALIDATED)?, |device| {
        let a = device.upload(&matrix())?;
        device.lose();
        for error in [add(&a, &a).err(), a.download().err(), device.upload(&matrix()).err()].map(Option::unwrap) {
            assert!(matches!(error, Error::Device { .. }) && error.to_string().contains("has been lost"), "{error}");
        }
        Ok(())
    })
}
