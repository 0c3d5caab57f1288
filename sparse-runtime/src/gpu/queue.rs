//! Commands for a device. Each runs after the one before, and they are sent only when the host needs an answer.

use super::context::Context;
use super::failed;
use super::library::GROUP;
use super::pipelines::{PUSH_CONSTANT_BYTES, Pipelines};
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
/// The bytes of parameters that commands can have waiting. The work limit keeps a phase's far below it.
const PARAMETERS: usize = 1 << 20;
/// A phase may read an item at the start of its parameters, though it has none.
const LARGEST_ITEM: usize = 16;
/// The bytes of a report of a failure.
const FAULT: usize = 16;
/// Every device takes this many workgroups along an axis.
const AXIS: usize = 65_535;

pub(super) struct Queue {
    queue: vk::Queue,
    command_pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    is_recording: bool,
    /// After a submission has failed, nothing is known of the device.
    pub failure: Option<vk::Result>,
    pub pipelines: Pipelines,
    /// A report of a failure comes after the staged bytes.
    staging: DeviceBuffer,
    parameters: DeviceBuffer,
    parameters_used: usize,
    pub faults: Arc<DeviceBuffer>,
    pub pool: Arc<Pool>,
}

impl Queue {
    pub fn new(context: Context, memory: Option<u64>) -> Outcome<Self> {
        let context = Arc::new(context);
        let device = &context.device;
        let pool = Arc::new(Pool::new(Arc::clone(&context), memory)?);
        let mut queue = Self {
            // SAFETY: the device was opened with this queue.
            queue: unsafe { device.get_device_queue(context.family, 0) },
            command_pool: vk::CommandPool::null(),
            commands: vk::CommandBuffer::null(),
            is_recording: false,
            failure: None,
            pipelines: Pipelines::new(Arc::clone(&context))?,
            staging: pool.take(STAGED + FAULT, 1, MemoryLocation::GpuToCpu)?,
            parameters: pool.take(PARAMETERS + LARGEST_ITEM, 1, MemoryLocation::CpuToGpu)?,
            parameters_used: 0,
            faults: pool.take(FAULT, 1, MemoryLocation::GpuOnly)?.into(),
            pool,
        };
        // SAFETY: these have no needs but a live device and its queue family.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(context.family);
            queue.command_pool = device.create_command_pool(&info, None).map_err(failed)?;
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(queue.command_pool).command_buffer_count(1);
            queue.commands = device.allocate_command_buffers(&info).map_err(failed)?[0];
        }
        Ok(queue)
    }

    fn device(&self) -> &ash::Device {
        &self.pool.context.device
    }

    /// Readies the commands for one more, which will see all that those before it wrote.
    fn next(&mut self) -> Outcome<(&ash::Device, vk::CommandBuffer)> {
        type Access = vk::AccessFlags;
        type Stage = vk::PipelineStageFlags;
        self.failure.map_or(Ok(()), Err).map_err(failed)?;
        if !self.is_recording {
            let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: the last submission has finished.
            unsafe {
                self.device()
                    .reset_command_pool(self.command_pool, vk::CommandPoolResetFlags::empty())
                    .map_err(failed)?;
                self.device().begin_command_buffer(self.commands, &info).map_err(failed)?;
            }
            self.is_recording = true;
        }
        let writes = Access::SHADER_WRITE | Access::TRANSFER_WRITE;
        let stages = Stage::COMPUTE_SHADER | Stage::TRANSFER;
        let reads = Access::SHADER_READ | Access::TRANSFER_READ | Access::HOST_READ;
        let barrier = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(writes | reads)];
        // SAFETY: the commands are being recorded.
        unsafe {
            self.device().cmd_pipeline_barrier(
                self.commands,
                stages,
                stages | Stage::HOST,
                Default::default(),
                &barrier,
                &[],
                &[],
            )
        };
        Ok((self.device(), self.commands))
    }

    /// Runs every command so far.
    pub fn wait(&mut self) -> Outcome {
        if self.is_recording && self.failure.is_none() {
            let queue = self.queue;
            let (device, commands) = self.next()?;
            // SAFETY: what the commands use is destroyed only after this wait, and `&mut self` has the queue to itself.
            let outcome = unsafe {
                device
                    .end_command_buffer(commands)
                    .and_then(|()| {
                        device.queue_submit(
                            queue,
                            &[vk::SubmitInfo::default().command_buffers(&[commands])],
                            vk::Fence::null(),
                        )
                    })
                    .and_then(|()| device.queue_wait_idle(queue))
            };
            self.is_recording = false;
            self.parameters_used = 0;
            self.failure = outcome.err();
        }
        self.failure.map_or(Ok(()), Err).map_err(failed)
    }

    /// Waits, and gives the driver back all idle memory but this much.
    pub fn settle(&mut self, kept: u64) -> Outcome {
        self.wait()?;
        // SAFETY: every command has just finished.
        unsafe { self.pool.trim(kept) };
        Ok(())
    }

    /// Ends a call.
    pub fn rest(&mut self) -> Outcome {
        self.settle(self.pool.context.adapter.memory / 2)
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
        let (device, commands) = self.next()?;
        // SAFETY: the commands are being recorded, and the buffer is of this device.
        unsafe { device.cmd_fill_buffer(commands, buffer.handle(), 0, vk::WHOLE_SIZE, 0) };
        Ok(())
    }

    /// # Safety
    /// Both are different buffers of this device that hold these bytes, of which there are some.
    unsafe fn copy(&mut self, from: (vk::Buffer, usize), to: (vk::Buffer, usize), bytes: usize) -> Outcome {
        let (device, commands) = self.next()?;
        let region = vk::BufferCopy { src_offset: from.1 as u64, dst_offset: to.1 as u64, size: bytes as u64 };
        // SAFETY: as the caller promises.
        unsafe { device.cmd_copy_buffer(commands, from.0, to.0, &[region]) };
        Ok(())
    }

    pub fn upload(&mut self, bytes: &[u8], item: usize) -> Outcome<DeviceBuffer> {
        let buffer = self.reserve(bytes.len() / item, item)?;
        for (number, chunk) in bytes.chunks(STAGED).enumerate() {
            self.wait()?;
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
                self.wait()?;
                &self.staging.mapped()[..bytes]
            })?;
        }
        Ok(())
    }

    /// Runs `read`, and waits. Also gives the first failure that a phase has reported.
    pub fn with_fault(&mut self, read: impl FnOnce(&mut Self) -> Outcome) -> Outcome<Fault> {
        // SAFETY: both have room for a report.
        unsafe { self.copy((self.faults.handle(), 0), (self.staging.handle(), STAGED), FAULT)? };
        read(self).and_then(|()| self.wait())?;
        // SAFETY: nothing is running.
        let words = unsafe { self.staging.mapped() }[STAGED..].as_chunks().0;
        Ok(Fault { code: usize::from_le_bytes(words[0]), detail: usize::from_le_bytes(words[1]) })
    }

    /// # Safety
    /// The pipeline is of this queue. With these parameters, this many items touch only buffers of its pool.
    pub unsafe fn dispatch(&mut self, pipeline: vk::Pipeline, count: usize, parameters: &[u8]) -> Outcome {
        let groups = count.div_ceil(GROUP);
        let rows = groups.div_ceil(AXIS);
        if rows > AXIS {
            return Err(too_large(format_args!("a loop of {count} or more steps is too long for a device")));
        }
        if count == 0 {
            return Ok(());
        }
        if self.parameters_used + parameters.len() > PARAMETERS {
            self.wait()?;
        }
        self.next()?;
        let start = self.parameters_used;
        let layout = self.pipelines.layout;
        self.parameters_used += parameters.len();
        let constants =
            [self.parameters.address() + start as u64, self.faults.address(), count as u64, 0].map(u64::to_le_bytes);
        // SAFETY: commands are being recorded, so none is running. The caller vouches for the rest.
        unsafe {
            self.parameters.mapped()[start..][..parameters.len()].copy_from_slice(parameters);
            let device = self.device();
            let commands = self.commands;
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            device.cmd_push_constants(
                commands,
                layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                &constants.as_flattened()[..PUSH_CONSTANT_BYTES],
            );
            device.cmd_dispatch(commands, groups.div_ceil(rows) as u32, rows as u32, 1);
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

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: after the wait, or if the device is lost, no command is running. A null pool is ignored.
        unsafe {
            let _ = self.device().device_wait_idle();
            self.device().destroy_command_pool(self.command_pool, None);
        }
    }
}
