//! Records commands, and submits them in batches. Each command runs after the one before, and the host goes on meanwhile.

use super::pool::{DeviceBuffer, Pool};
use super::{device_error, failed};
use crate::error::Outcome;
use ash::vk;
use gpu_allocator::MemoryLocation;
use std::sync::Arc;

/// The host may be this many batches ahead of the device.
const BATCHES: usize = 8;
/// The bytes of a batch's parameters that push constants have no room for. The work limit keeps a phase's far below it.
const PARAMETERS: usize = 1 << 18;

/// What a device has been asked for so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Tally {
    pub dispatches: usize,
    pub submissions: usize,
    pub waits: usize,
}

struct Batch {
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    is_submitted: bool,
    parameters: DeviceBuffer,
}

pub(super) struct Commands {
    queue: vk::Queue,
    /// The first is being recorded, or will be next. The rest follow from the oldest.
    batches: Vec<Batch>,
    is_recording: bool,
    parameters_used: usize,
    /// Once something has gone wrong with a submission, nothing is known of the device.
    pub failure: Option<String>,
    pub tally: Tally,
    pool: Arc<Pool>,
}

impl Commands {
    pub fn new(pool: &Arc<Pool>) -> Outcome<Self> {
        let device = &pool.context.device;
        let family = pool.context.family;
        let mut commands = Self {
            // SAFETY: the device was opened with this queue.
            queue: unsafe { device.get_device_queue(family, 0) },
            batches: Vec::new(),
            is_recording: false,
            parameters_used: 0,
            failure: None,
            tally: Tally::default(),
            pool: Arc::clone(pool),
        };
        for _ in 0..BATCHES {
            // It is listed first, so that whatever it has been given is destroyed after a failure.
            let batch = commands.batches.push_mut(Batch {
                pool: vk::CommandPool::null(),
                commands: vk::CommandBuffer::null(),
                fence: vk::Fence::null(),
                is_submitted: false,
                parameters: pool.take(PARAMETERS, 1, MemoryLocation::CpuToGpu)?,
            });
            // SAFETY: these have no needs but a live device and its queue family.
            unsafe {
                batch.fence = device.create_fence(&Default::default(), None).map_err(failed)?;
                let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
                batch.pool = device.create_command_pool(&info, None).map_err(failed)?;
                let info = vk::CommandBufferAllocateInfo::default().command_pool(batch.pool).command_buffer_count(1);
                batch.commands = device.allocate_command_buffers(&info).map_err(failed)?[0];
            }
        }
        Ok(commands)
    }

    pub fn is_sound(&self) -> Outcome {
        self.failure.clone().map_or(Ok(()), |message| Err(device_error(message)))
    }

    fn unless_failed(&mut self, outcome: Result<(), vk::Result>) -> Outcome {
        self.failure = self.failure.take().or(outcome.err().map(|result| failed(result).to_string()));
        self.is_sound()
    }

    /// Waits for the batch with this number, if it has been submitted.
    fn finish(&mut self, number: usize) -> Outcome {
        let device = &self.pool.context.device;
        let batch = &mut self.batches[number];
        if self.failure.is_some() || !std::mem::take(&mut batch.is_submitted) {
            return self.is_sound();
        }
        let fences = [batch.fence];
        // SAFETY: the fence has been submitted, and is not in use once it has been waited for.
        let outcome =
            unsafe { device.wait_for_fences(&fences, true, u64::MAX).and_then(|()| device.reset_fences(&fences)) };
        self.unless_failed(outcome)
    }

    /// Readies the commands for one more, which will see all that those before it wrote.
    pub fn next(&mut self) -> Outcome<(&ash::Device, vk::CommandBuffer)> {
        type Access = vk::AccessFlags;
        type Stage = vk::PipelineStageFlags;
        self.finish(0)?;
        let device = &self.pool.context.device;
        let Batch { pool, commands, .. } = self.batches[0];
        if !self.is_recording {
            let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: the batch's last submission has finished.
            unsafe {
                device.reset_command_pool(pool, vk::CommandPoolResetFlags::empty()).map_err(failed)?;
                device.begin_command_buffer(commands, &info).map_err(failed)?;
            }
            self.is_recording = true;
        }
        let writes = Access::SHADER_WRITE | Access::TRANSFER_WRITE;
        let reads = Access::SHADER_READ | Access::TRANSFER_READ | Access::HOST_READ;
        let stages = Stage::COMPUTE_SHADER | Stage::TRANSFER;
        let barrier = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(writes | reads)];
        // SAFETY: the commands are being recorded.
        unsafe {
            device.cmd_pipeline_barrier(commands, stages, stages | Stage::HOST, Default::default(), &barrier, &[], &[])
        };
        Ok((device, commands))
    }

    /// Gives the address of a copy of these bytes, which the next command can read.
    pub fn lend(&mut self, bytes: &[u8]) -> Outcome<u64> {
        if self.parameters_used + bytes.len() > PARAMETERS {
            self.submit()?;
        }
        self.finish(0)?;
        let start = self.parameters_used;
        self.parameters_used += bytes.len();
        let parameters = &mut self.batches[0].parameters;
        // SAFETY: only this batch reads the buffer, and it is not running.
        unsafe { parameters.mapped()[start..][..bytes.len()].copy_from_slice(bytes) };
        Ok(parameters.address() + start as u64)
    }

    /// Starts the commands so far.
    pub fn submit(&mut self) -> Outcome {
        if !self.is_recording {
            return self.is_sound();
        }
        let queue = self.queue;
        let fence = self.batches[0].fence;
        let (device, commands) = self.next()?;
        let all = [commands];
        let info = [vk::SubmitInfo::default().command_buffers(&all)];
        // SAFETY: what the commands use is destroyed only after a wait, and `&mut self` has the queue to itself.
        let outcome =
            unsafe { device.end_command_buffer(commands).and_then(|()| device.queue_submit(queue, &info, fence)) };
        self.batches[0].is_submitted = true;
        self.batches.rotate_left(1);
        self.is_recording = false;
        self.parameters_used = 0;
        self.tally.submissions += 1;
        self.unless_failed(outcome)
    }

    /// Runs every command so far.
    pub fn wait(&mut self) -> Outcome {
        self.submit()?;
        self.tally.waits += usize::from(self.batches.iter().any(|batch| batch.is_submitted));
        (0..BATCHES).try_for_each(|number| self.finish(number))
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        let device = &self.pool.context.device;
        // SAFETY: after the wait, or if the device is lost, no command is running. Null handles are ignored.
        unsafe {
            let _ = device.device_wait_idle();
            for batch in &self.batches {
                device.destroy_command_pool(batch.pool, None);
                device.destroy_fence(batch.fence, None);
            }
        }
    }
}
