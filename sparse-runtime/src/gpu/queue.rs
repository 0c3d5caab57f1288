//! What the host can ask of a device: copies and dispatches. It waits only when it needs an answer.

use super::commands::Commands;
use super::context::Context;
use super::library::{GROUP, HEADER_WORDS, PUSHED_WORDS};
use super::pipelines::{Module, Pipelines};
use super::pool::{DeviceBuffer, Pool};
use crate::Error;
use crate::buffer::{Buffer, Item};
use crate::error::{Outcome, too_large};
use ash::vk;
use gpu_allocator::MemoryLocation;
use std::ops::Range;
use std::sync::Arc;

/// The bytes that go to or from the device at a time. Every item's size divides it.
const STAGED: usize = 8 << 20;
const WORD: usize = size_of::<u64>();
/// A report has a word for the code of a failure, one for its number, and one that says that the device has given up.
const FAULT: usize = 2 * WORD;
const REPORT: usize = FAULT + WORD;
/// Every device takes this many workgroups along an axis.
const AXIS: usize = 65_535;
/// Watchdogs reset a device that spends about two seconds on one dispatch, or on one submission. So these bound their steps.
const DISPATCH_STEPS: usize = 1 << 30;
const SUBMISSION_STEPS: usize = 1 << 26;
/// A phase of more steps would take hours.
const MOST_STEPS: usize = 1 << 39;

/// Those of a phase.
#[derive(Clone, Copy)]
pub(super) struct Items {
    pub count: usize,
    /// About how many each takes.
    pub steps: usize,
}

pub(super) struct Queue {
    /// First, so that it waits for the device before the rest is dropped.
    pub commands: Commands,
    pub pipelines: Pipelines,
    /// A report comes after the staged bytes.
    staging: DeviceBuffer,
    faults: DeviceBuffer,
    /// Whether a failure may have been reported since the host last saw that there was none.
    pub may_have_failed: bool,
    unsubmitted_steps: usize,
    pub pool: Arc<Pool>,
}

impl Queue {
    pub fn new(context: Context, memory: Option<u64>) -> Outcome<Self> {
        let context = Arc::new(context);
        let pool = Arc::new(Pool::new(Arc::clone(&context), memory)?);
        let mut queue = Self {
            commands: Commands::new(&pool)?,
            pipelines: Pipelines::new(context)?,
            staging: pool.take(STAGED + REPORT, 1, MemoryLocation::GpuToCpu)?,
            faults: pool.take(REPORT, 1, MemoryLocation::GpuOnly)?,
            may_have_failed: false,
            unsubmitted_steps: 0,
            pool,
        };
        queue.fill(queue.faults.handle(), vk::WHOLE_SIZE)?;
        Ok(queue)
    }

    /// Runs every command so far.
    pub fn wait(&mut self) -> Outcome {
        self.with_fault(|_| Ok(())).map(drop)
    }

    /// Waits, and gives the driver back all idle memory but this much.
    fn settle(&mut self, kept: u64) -> Outcome {
        self.commands.wait()?;
        // SAFETY: every command has just finished.
        unsafe { self.pool.trim(kept) };
        Ok(())
    }

    /// Ends a call, whose commands then run while the host goes on.
    pub fn rest(&mut self) -> Outcome {
        let kept = self.pool.context.adapter.memory / 2;
        self.unsubmitted_steps = 0;
        if self.pool.has_more_than(kept) { self.settle(kept) } else { self.commands.submit() }
    }

    /// Starts a call, which must not be told of the failure of an earlier one.
    pub fn clear_faults(&mut self) -> Outcome {
        match std::mem::take(&mut self.may_have_failed) {
            true => self.fill(self.faults.handle(), FAULT as u64),
            false => self.commands.is_sound(),
        }
    }

    /// Its items are whatever the memory last held.
    pub fn reserve(&mut self, count: usize, item: usize) -> Outcome<DeviceBuffer> {
        match self.pool.take(count, item, MemoryLocation::GpuOnly) {
            Err(error) if matches!(*error, Error::TooLarge { .. }) => {
                self.settle(0)?;
                self.pool.take(count, item, MemoryLocation::GpuOnly)
            }
            other => other,
        }
    }

    pub fn zero(&mut self, buffer: &DeviceBuffer) -> Outcome {
        self.fill(buffer.handle(), vk::WHOLE_SIZE)
    }

    fn fill(&mut self, buffer: vk::Buffer, bytes: u64) -> Outcome {
        let (device, commands) = self.commands.next()?;
        // SAFETY: the commands are being recorded, and the buffer is of this device and has that many bytes.
        unsafe { device.cmd_fill_buffer(commands, buffer, 0, bytes, 0) };
        Ok(())
    }

    /// # Safety
    /// Both are different buffers of this device that hold these bytes, of which there are some.
    unsafe fn copy(&mut self, from: (vk::Buffer, usize), to: (vk::Buffer, usize), bytes: usize) -> Outcome {
        let (device, commands) = self.commands.next()?;
        let region = vk::BufferCopy { src_offset: from.1 as u64, dst_offset: to.1 as u64, size: bytes as u64 };
        // SAFETY: as the caller promises.
        unsafe { device.cmd_copy_buffer(commands, from.0, to.0, &[region]) };
        Ok(())
    }

    pub fn upload(&mut self, bytes: &[u8], item: usize) -> Outcome<DeviceBuffer> {
        let buffer = self.reserve(bytes.len() / item, item)?;
        for (number, chunk) in bytes.chunks(STAGED).enumerate() {
            self.commands.wait()?;
            // SAFETY: nothing is running, and the chunk fits both buffers.
            unsafe {
                self.staging.mapped()[..chunk.len()].copy_from_slice(chunk);
                self.copy((self.staging.handle(), 0), (buffer.handle(), number * STAGED), chunk.len())?;
            }
        }
        Ok(buffer)
    }

    /// All of an array, which is empty if there is none.
    pub fn fetch(&mut self, array: Option<&DeviceBuffer>, item: Item) -> Outcome<Buffer> {
        let mut host = Buffer::new(item);
        if let Some(array) = array {
            host.reserve(array.count)?;
            self.download(array, 0..array.count, |bytes| host.extend_from_bytes(bytes))?;
        }
        Ok(host)
    }

    /// Gives the bytes of these items to `take`, a chunk at a time.
    pub fn download(
        &mut self,
        buffer: &DeviceBuffer,
        items: Range<usize>,
        mut take: impl FnMut(&[u8]) -> Outcome,
    ) -> Outcome {
        assert!(items.end <= buffer.count, "a read is inside its array");
        let end = items.end * buffer.item;
        for start in (items.start * buffer.item..end).step_by(STAGED) {
            let bytes = STAGED.min(end - start);
            // SAFETY: the chunk fits both buffers, and nothing is running after the wait.
            take(unsafe {
                self.copy((buffer.handle(), start), (self.staging.handle(), 0), bytes)?;
                self.commands.wait()?;
                &self.staging.mapped()[..bytes]
            })?;
        }
        Ok(())
    }

    /// Runs `read`, and waits. Also gives the first failure that a phase has reported.
    pub fn with_fault(&mut self, read: impl FnOnce(&mut Self) -> Outcome) -> Outcome<Fault> {
        // SAFETY: both have room for a report.
        unsafe { self.copy((self.faults.handle(), 0), (self.staging.handle(), STAGED), REPORT)? };
        read(self).and_then(|()| self.commands.wait())?;
        // SAFETY: nothing is running.
        let words = unsafe { self.staging.mapped() }[STAGED..].as_chunks().0;
        let [code, detail, has_given_up] = std::array::from_fn(|word| usize::from_le_bytes(words[word]));
        if has_given_up != 0 {
            let name = self.pool.context.adapter.name();
            self.commands.failure = Some(format!(
                "the device \"{name}\" stopped a long loop of a kernel that had returned, so its tensors may be wrong; \
                 open it again, and run that kernel on smaller rows or on the host"
            ));
        }
        self.may_have_failed = code != 0;
        self.commands.is_sound().map(|()| Fault { code, detail })
    }

    /// # Safety
    /// The compiler wrote the module, and the device has the features that it needs. With these parameters, these items touch
    /// only buffers of this queue's pool.
    pub unsafe fn dispatch(&mut self, module: &Module, Items { count, steps }: Items, parameters: &[u8]) -> Outcome {
        let all_steps = count.saturating_mul(steps);
        if all_steps > MOST_STEPS {
            return Err(too_large(format_args!("a loop of {all_steps} or more steps is too long for a device")));
        }
        if count == 0 {
            return Ok(());
        }
        // SAFETY: as the caller promises.
        let pipeline = unsafe { self.pipelines.get(module.bytes)? };
        self.may_have_failed |= module.may_fail;
        let (pushed, rest) = parameters.split_at(parameters.len().min((PUSHED_WORDS - HEADER_WORDS) * WORD));
        let most_items = (DISPATCH_STEPS / GROUP / steps).clamp(1, AXIS) * GROUP;
        for first in (0..count).step_by(most_items) {
            let items = most_items.min(count - first);
            if self.unsubmitted_steps + items * steps > SUBMISSION_STEPS && self.unsubmitted_steps > 0 {
                self.unsubmitted_steps = 0;
                self.commands.submit()?;
            }
            self.unsubmitted_steps += items * steps;
            let header: [u64; HEADER_WORDS] =
                [self.commands.lend(rest)?, self.faults.address(), count as u64, first as u64];
            let mut constants = [header.map(u64::to_le_bytes).as_flattened(), pushed].concat();
            constants.resize(PUSHED_WORDS * WORD, 0);
            self.commands.tally.dispatches += 1;
            let (device, commands) = self.commands.next()?;
            // SAFETY: commands are being recorded, and the pipeline has this layout. The caller vouches for the rest.
            unsafe {
                device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                device.cmd_push_constants(
                    commands,
                    self.pipelines.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    &constants,
                );
                device.cmd_dispatch(commands, items.div_ceil(GROUP) as u32, 1, 1);
            }
        }
        Ok(())
    }
}

pub(super) struct Fault {
    /// Zero if no phase has failed.
    pub code: usize,
    /// The first number of the failure's message.
    pub detail: usize,
}
