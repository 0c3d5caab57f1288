//! The device's memory. A buffer that is dropped waits here for the next request of its size.
//!
//! Recorded commands may still use a buffer that has been dropped. That is safe because later commands
//! run after them, and because buffers are destroyed only by [`Pool::trim`].

use super::adapter::Kind;
use super::context::Context;
use super::{device_error, failed, lock};
use crate::error::{Outcome, too_large};
use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

const SMALLEST: u64 = 256;
/// Sizes are rounded up to this many significant bits, so that similar requests share buffers.
const SIZE_BITS: u32 = 4;
/// Smaller buffers are cut from blocks of this size.
const BLOCK: u64 = 16 << 20;
const MOST_IDLE: usize = 256;
/// Arrays that follow from other patterns too would otherwise pile up.
const MOST_KEPT: usize = 8;

pub(super) struct Pool {
    state: Mutex<State>,
    limit: u64,
    /// Last, so that the allocator is dropped before the device.
    pub context: Arc<Context>,
}

struct State {
    allocator: Allocator,
    /// The longest idle first.
    idle: VecDeque<Block>,
    held: u64,
    created: usize,
    taken: u64,
}

#[derive(Default)]
struct Block {
    handle: vk::Buffer,
    address: u64,
    size: u64,
    is_mapped: bool,
    allocation: Allocation,
}

/// Items on the device.
pub struct DeviceBuffer {
    block: Block,
    pub(super) count: usize,
    pub(super) item: usize,
    /// No other buffer of its pool ever has this number, though one may have its memory.
    pub(super) identity: u64,
    /// If it holds a pattern, the arrays that follow from it, with the latest last.
    kept: Mutex<Vec<Kept>>,
    pool: Arc<Pool>,
}

struct Kept {
    from: Vec<u64>,
    array: Arc<DeviceBuffer>,
}

impl DeviceBuffer {
    pub(super) fn recall(&self, from: &[u64]) -> Option<Arc<Self>> {
        let mut kept = lock(&self.kept);
        let place = kept.iter().position(|kept| kept.from == from)?;
        kept[place..].rotate_left(1);
        kept.last().map(|kept| Arc::clone(&kept.array))
    }

    pub(super) fn keep(&self, from: Vec<u64>, array: Arc<Self>) {
        let mut kept = lock(&self.kept);
        if kept.len() == MOST_KEPT {
            kept.remove(0);
        }
        kept.push(Kept { from, array });
    }

    pub(super) fn handle(&self) -> vk::Buffer {
        self.block.handle
    }

    pub(super) fn address(&self) -> u64 {
        self.block.address
    }

    /// # Safety
    /// No command that is running uses the buffer.
    pub(super) unsafe fn mapped(&mut self) -> &mut [u8] {
        self.block.allocation.mapped_slice_mut().expect("the host can see it")
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        lock(&self.pool.state).idle.push_back(std::mem::take(&mut self.block));
    }
}

fn refused(error: AllocationError) -> Box<crate::Error> {
    match error {
        AllocationError::OutOfMemory => failed(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY),
        other => device_error(format!("the device's memory cannot be used: {other}")),
    }
}

impl Pool {
    pub fn new(context: Arc<Context>, limit: Option<u64>) -> Outcome<Self> {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: context.adapter.instance.clone(),
            device: context.device.clone(),
            physical_device: context.adapter.physical,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(BLOCK, BLOCK),
        });
        let state =
            State { allocator: allocator.map_err(refused)?, idle: VecDeque::new(), held: 0, created: 0, taken: 0 };
        Ok(Self { state: state.into(), limit: limit.unwrap_or(u64::MAX), context })
    }

    /// How many buffers the driver has been asked for.
    pub fn created(&self) -> usize {
        lock(&self.state).created
    }

    pub fn take(self: &Arc<Self>, count: usize, item: usize, location: MemoryLocation) -> Outcome<DeviceBuffer> {
        let adapter = &self.context.adapter;
        let bytes = (count as u64).saturating_mul(item as u64).max(SMALLEST);
        let name = adapter.name();
        let exhausted =
            || too_large(format_args!("the device \"{name}\" has no memory for {count} items of {item} bytes"));
        if bytes > adapter.largest_buffer.min(1 << 60) {
            return Err(exhausted());
        }
        let size = bytes.next_multiple_of(1 << (bytes.ilog2() + 1 - SIZE_BITS)).min(adapter.largest_buffer);
        let mut state = lock(&self.state);
        let is_mapped = location != MemoryLocation::GpuOnly;
        let block = match state.idle.iter().rposition(|block| block.size == size && !block.is_mapped && !is_mapped) {
            Some(place) => state.idle.remove(place).expect("it was just found"),
            None => {
                // A software driver promises memory that the system may not have.
                let total = state.held + size;
                if total > self.limit || (adapter.kind() == Kind::Software && !crate::memory::fits(total as usize)) {
                    return Err(exhausted());
                }
                let created = self.create(&mut state, size, location);
                created.map_err(
                    |error| if matches!(*error, crate::Error::TooLarge { .. }) { exhausted() } else { error },
                )?
            }
        };
        state.taken += 1;
        Ok(DeviceBuffer { block, count, item, identity: state.taken, kept: Mutex::default(), pool: Arc::clone(self) })
    }

    fn create(&self, state: &mut State, size: u64, location: MemoryLocation) -> Outcome<Block> {
        type Usage = vk::BufferUsageFlags;
        let device = &self.context.device;
        let is_mapped = location != MemoryLocation::GpuOnly;
        let usage = Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        // SAFETY: the size is neither zero nor past the device's limit.
        let handle = unsafe { device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None) };
        let mut block = Block { handle: handle.map_err(failed)?, size, is_mapped, ..Block::default() };
        state.held += size;
        state.created += 1;
        let mut bind = || {
            // SAFETY: the buffer is new.
            let mut requirements = unsafe { device.get_buffer_memory_requirements(block.handle) };
            requirements.alignment = requirements.alignment.max(SMALLEST);
            let scheme = AllocationScheme::GpuAllocatorManaged;
            let request =
                AllocationCreateDesc { name: "", requirements, location, linear: true, allocation_scheme: scheme };
            block.allocation = state.allocator.allocate(&request).map_err(refused)?;
            // SAFETY: the allocation is the buffer's alone, meets its requirements, and allows addresses.
            unsafe {
                device
                    .bind_buffer_memory(block.handle, block.allocation.memory(), block.allocation.offset())
                    .map_err(failed)?;
                block.address =
                    device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(block.handle));
            }
            // Rust must not see bytes that were never written.
            if let Some(start) = block.allocation.mapped_ptr().filter(|_| is_mapped) {
                // SAFETY: the whole allocation is mapped, and nothing else uses it yet.
                unsafe { start.cast::<u8>().write_bytes(0, block.allocation.size() as usize) };
            }
            Ok(())
        };
        match bind() {
            Ok(()) => Ok(block),
            Err(error) => {
                // SAFETY: no command has seen it.
                unsafe { self.destroy(state, block) };
                Err(error)
            }
        }
    }

    /// # Safety
    /// No command that has yet to finish uses it.
    unsafe fn destroy(&self, state: &mut State, block: Block) {
        // SAFETY: as the caller promises.
        unsafe { self.context.device.destroy_buffer(block.handle, None) };
        state.held -= block.size;
        state.allocator.free(block.allocation).expect("it came from this allocator");
    }

    /// Whether [`trim`](Self::trim) would destroy any.
    pub fn has_more_than(&self, kept: u64) -> bool {
        let idle = &lock(&self.state).idle;
        idle.len() > MOST_IDLE || idle.iter().map(|block| block.size).sum::<u64>() > kept
    }

    /// Destroys the longest idle buffers, until the rest hold at most this many bytes.
    ///
    /// # Safety
    /// Every command has finished.
    pub unsafe fn trim(&self, kept: u64) {
        let mut state = lock(&self.state);
        let mut idle: u64 = state.idle.iter().map(|block| block.size).sum();
        while idle > kept || state.idle.len() > MOST_IDLE {
            let block = state.idle.pop_front().expect("some are idle");
            idle -= block.size;
            // SAFETY: as the caller promises.
            unsafe { self.destroy(&mut state, block) };
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: the queue held buffers of this pool, and waited for its commands before it let go of them.
        unsafe { self.trim(0) }
    }
}
