//! One call of a kernel on a device. Generated code binds the operands and runs each step of the schedule through a
//! [`Job`], which holds the arrays and reports the first failure.
#![allow(missing_docs)]

use super::library::{CUT_SHORT, FIRST_FAILURE};
use super::pool::DeviceBuffer;
use super::queue::{Fault, Items, Queue};
use super::resident::Source;
use super::{Device, Gpu, Module, Resident, device_error};
use crate::buffer::{Buffered, Item, bytes_of, from_bytes};
use crate::error::{Outcome, too_large};
use crate::support::{FailureKind, fail};
use crate::tensor::{check_count, first_where};
use crate::{Element, IndexType};
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::sync::{Arc, MutexGuard};

/// The number of a tensor, and that of one of its arrays.
type Key = (usize, usize);

/// The arguments of [`fail`], but for the first number, which the device reports.
struct Failure {
    kind: FailureKind,
    pieces: &'static [&'static str],
    later_numbers: Vec<i128>,
}

/// What is known of a result or a local tensor before it is built.
struct Admitted {
    shape: Vec<usize>,
    largest_position: usize,
}

/// What the host knows of a parameter.
pub struct Operand<T, const N: usize> {
    pub shape: [usize; N],
    pub fill: T,
}

/// A value as a phase is given it.
pub struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    pub fn new<T: Element>(value: &'a T) -> Self {
        Self(bytes_of(std::slice::from_ref(value)))
    }
}

/// It holds the lock on its device's queue. An array that has been neither bound nor reserved counts as empty.
pub struct Job<'a> {
    kernel: &'static str,
    device: &'a Device,
    queue: RefCell<MutexGuard<'a, Queue>>,
    modules: &'static [Module],
    arrays: RefCell<FxHashMap<Key, Arc<DeviceBuffer>>>,
    /// The name of the parameter that was bound first, whose device this is.
    first: OnceCell<&'static str>,
    failures: RefCell<FxHashMap<usize, Failure>>,
    /// By the number of the tensor.
    admitted: RefCell<FxHashMap<usize, Admitted>>,
}

impl<'a> Job<'a> {
    /// A feature that the device lacks is reported here, whatever the data.
    ///
    /// # Safety
    /// The macro wrote the modules.
    pub unsafe fn new(kernel: &'static str, device: &'a Device, modules: &'static [Module]) -> Outcome<Self> {
        let mut queue = device.queue();
        modules
            .iter()
            .try_for_each(|module| queue.pool.context.adapter.needs(module.features, format_args!("`{kernel}`")))?;
        queue.clear_faults()?;
        Ok(Self {
            kernel,
            device,
            queue: queue.into(),
            modules,
            arrays: RefCell::default(),
            first: OnceCell::new(),
            failures: RefCell::default(),
            admitted: RefCell::default(),
        })
    }

    /// Gives the arrays of a parameter to the tensor with this number.
    pub fn bind<X: Resident, const N: usize>(
        &self,
        number: usize,
        name: &'static str,
        tensor: &Gpu<X>,
    ) -> Outcome<Operand<X::Element, N>> {
        let first = self.first.get_or_init(|| name);
        if tensor.device != *self.device {
            let kernel = self.kernel;
            let devices = format!("\"{}\" and \"{}\"", self.device.name(), tensor.device.name());
            return Err(device_error(format!(
                "in `{kernel}`, `{first}` and `{name}` are on different devices ({devices}); upload both with one `Device`, or its clones"
            )));
        }
        let arrays =
            tensor.arrays.iter().enumerate().filter_map(|(part, array)| Some(((number, part), array.clone()?)));
        self.arrays.borrow_mut().extend(arrays);
        Ok(Operand { shape: std::array::from_fn(|dimension| tensor.shape[dimension]), fill: tensor.fill })
    }

    /// Says what it means if a phase reports the failure with this number.
    pub fn describe(&self, number: usize, kind: FailureKind, pieces: &'static [&'static str], later: &[i128]) {
        self.failures
            .borrow_mut()
            .insert(FIRST_FAILURE + number, Failure { kind, pieces, later_numbers: later.to_vec() });
    }

    pub fn admit<X: Resident>(&self, tensor: usize, shape: &[usize]) -> Outcome {
        self.admitted.borrow_mut().insert(tensor, Admitted { shape: shape.to_vec(), largest_position: X::LIMIT });
        X::admit(shape)
    }

    pub fn fits(&self, tensor: usize, count: usize) -> Outcome {
        check_count(count, self.admitted.borrow()[&tensor].largest_position)
    }

    /// Waits, and has the host give a tensor's levels their own layouts. They have been built as compressed ones.
    pub fn repack<X: Resident>(&self, tensor: usize, fill: X::Element) -> Outcome {
        self.check()?;
        let mut arrays = self.arrays.borrow_mut();
        let mut queue = self.queue.borrow_mut();
        let mut fetch = |part: usize, item: Item| queue.fetch(arrays.remove(&(tensor, part)).as_deref(), item);
        let mut storage = X::repacked(&self.admitted.borrow()[&tensor].shape, fill, Source(&mut fetch))?;
        let values = &mut storage.values;
        let levels = storage.levels.iter_mut().flat_map(|level| level.buffers());
        for (part, host) in [values].into_iter().chain(levels).enumerate().filter(|(_, host)| !host.bytes().is_empty())
        {
            arrays.insert((tensor, part), Arc::new(queue.upload(host.bytes(), host.item().size())?));
        }
        Ok(())
    }

    fn array(&self, key: Key) -> Arc<DeviceBuffer> {
        Arc::clone(&self.arrays.borrow()[&key])
    }

    fn keep(&self, key: Key, array: DeviceBuffer) {
        self.arrays.borrow_mut().insert(key, Arc::new(array));
    }

    pub fn count(&self, key: Key) -> usize {
        self.arrays.borrow().get(&key).map_or(0, |array| array.count)
    }

    pub fn reserve(&self, key: Key, count: usize, item: usize) -> Outcome {
        self.queue.borrow_mut().reserve(count, item).map(|array| self.keep(key, array))
    }

    pub fn release(&self, key: Key) {
        self.arrays.borrow_mut().remove(&key);
    }

    /// # Safety
    /// Nothing writes to the array afterwards, under either key.
    pub unsafe fn share(&self, from: Key, to: Key) {
        let mut arrays = self.arrays.borrow_mut();
        if let Some(array) = arrays.get(&from).cloned() {
            arrays.insert(to, array);
        }
    }

    /// # Safety
    /// The array has been reserved by this job.
    pub unsafe fn zero(&self, key: Key) -> Outcome {
        self.queue.borrow_mut().zero(&self.array(key))
    }

    /// # Safety
    /// As for [`zero`](Self::zero).
    pub unsafe fn scan(&self, key: Key) -> Outcome {
        self.queue.borrow_mut().scan(&self.array(key))
    }

    pub fn locate(&self, offsets: Key, total: usize, firsts: Key) -> Outcome {
        self.queue.borrow_mut().locate(&self.array(offsets), total).map(|array| self.keep(firsts, array))
    }

    pub fn sort(&self, keys: &[(Key, usize)], order: Key) -> Outcome {
        let arrays = Vec::from_iter(keys.iter().map(|&(key, bound)| (self.array(key), bound)));
        let keys = Vec::from_iter(arrays.iter().map(|(array, bound)| (&**array, *bound)));
        self.queue.borrow_mut().sort(&keys).map(|array| self.keep(order, array))
    }

    /// # Safety
    /// This is a step of the schedule that the modules came from, and those before it have been taken.
    pub unsafe fn run(
        &self,
        module: usize,
        count: usize,
        steps: usize,
        arrays: &[Key],
        inputs: &[Input<'_>],
    ) -> Outcome {
        let address = |key: &Key| self.arrays.borrow().get(key).map_or(0, |array| array.address());
        let mut parameters = Vec::from_iter(arrays.iter().flat_map(|key| address(key).to_le_bytes()));
        for Input(bytes) in inputs {
            parameters.extend(*bytes);
            parameters.resize(parameters.len().next_multiple_of(size_of::<u64>()), 0);
        }
        // SAFETY: a schedule keeps every access inside its arrays.
        unsafe { self.queue.borrow_mut().dispatch(&self.modules[module], Items { count, steps }, &parameters) }
    }

    /// Has `make` reserve and fill an array, unless one has been kept with the first of these patterns for the same numbers.
    ///
    /// # Safety
    /// The patterns exist, and nothing writes to them or to the array again. Its items follow from them and the numbers.
    pub unsafe fn kept(
        &self,
        key: Key,
        patterns: &[Key],
        numbers: &[usize],
        make: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let identities = patterns.iter().map(|&pattern| self.array(pattern).identity);
        let from = Vec::from_iter(identities.chain(numbers.iter().map(|&number| number as u64)));
        let keeper = self.array(patterns[0]);
        if let Some(array) = keeper.recall(&from) {
            self.arrays.borrow_mut().insert(key, array);
            return Ok(());
        }
        make()?;
        keeper.keep(from, self.array(key));
        Ok(())
    }

    /// Waits, and gives one item of an array of `T`.
    pub fn read<T: Buffered>(&self, key: Key, at: usize) -> Outcome<T> {
        let array = self.array(key);
        let mut item = Vec::new();
        let keep = |bytes: &[u8]| {
            item = bytes.to_vec();
            Ok(())
        };
        self.checked(|queue| queue.download(&array, at..at + 1, keep))?;
        Ok(from_bytes(&item))
    }

    /// The first position in a range whose item is at least the target.
    pub fn seek<I: IndexType>(&self, key: Key, from: usize, to: usize, target: usize) -> Outcome<usize> {
        let failure = OnceCell::new();
        let first = first_where(from..to, |at| match self.read::<I>(key, at) {
            Ok(item) => item.widen_index() >= target,
            Err(error) => failure.set(error).is_ok(),
        });
        failure.into_inner().map_or(Ok(first), Err)
    }

    /// Fails if a phase has. It waits only if one that may fail has run since the last wait.
    pub fn check(&self) -> Outcome {
        let may_have_failed = self.queue.borrow().may_have_failed;
        if may_have_failed { self.checked(|_| Ok(())) } else { self.queue.borrow().commands.is_sound() }
    }

    fn checked(&self, read: impl FnOnce(&mut Queue) -> Outcome) -> Outcome {
        let kernel = self.kernel;
        let Fault { code, detail } = self.queue.borrow_mut().with_fault(read)?;
        match code {
            0 => Ok(()),
            CUT_SHORT => Err(too_large(format_args!(
                "the device \"{}\" stopped a long loop of `{kernel}`; simplify its body, or run it on the host",
                self.device.name()
            ))),
            _ => {
                let Failure { kind, pieces, later_numbers } = &self.failures.borrow()[&code];
                fail(*kind, pieces, &[&[detail.cast_signed() as i128], &later_numbers[..]].concat())
            }
        }
    }

    /// # Safety
    /// The schedule has ended with no failure, and has made this tensor as an `X`. It is taken only once.
    pub unsafe fn take<X: Resident>(&self, tensor: usize, fill: X::Element) -> Gpu<X> {
        let shape = self.admitted.borrow()[&tensor].shape.clone();
        let mut arrays = self.arrays.borrow_mut();
        let arrays = (0..=2 * shape.len()).map(|part| arrays.remove(&(tensor, part))).collect();
        Gpu { device: self.device.clone(), arrays, shape, fill }
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.arrays.get_mut().clear();
        // If this fails, so will the next call.
        let _ = self.queue.get_mut().rest();
    }
}
