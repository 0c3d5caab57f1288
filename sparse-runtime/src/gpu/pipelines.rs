//! A device's cache of compute pipelines. Each is made when its module is first used, and kernels that have the same
//! module share it.

use super::context::Context;
use super::failed;
use super::library::PUSHED_WORDS;
use crate::error::Outcome;
use ash::vk;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A module, as the macro writes it.
#[derive(Clone, Copy, Debug)]
pub struct Module {
    /// Its words, each with its low byte first.
    pub bytes: &'static [u8],
    /// By their names in Vulkan.
    pub features: &'static [&'static str],
    /// Whether the host has to look for a failure after it.
    pub may_fail: bool,
}

/// The first word of an instruction has its length above its opcode.
const CAPABILITY: u32 = 2 << 16 | 17;
const EXECUTION_MODE: u32 = 4 << 16 | 16;
const DENORM_PRESERVE_CAPABILITY: u32 = 4464;
const DENORM_PRESERVE_MODE: u32 = 4459;
const ROUNDING_MODE: u32 = 4462;
const HEADER: usize = 5;

/// The module again, asking to keep subnormals at each width for which it sets the rounding. `None` if it has no floats, or if the
/// device cannot keep them at one of those. The module then uses integers where subnormals matter.
fn keeping_subnormals(words: &[u32], can_keep: impl Fn(u32) -> bool) -> Option<Vec<u32>> {
    let (header, mut rest) = words.split_at(HEADER);
    let mut keeping = [header, &[CAPABILITY, DENORM_PRESERVE_CAPABILITY]].concat();
    let mut has_floats = false;
    while let Some(instruction) = rest.first().and_then(|first| rest.split_off(..(first >> 16) as usize)) {
        keeping.extend(instruction);
        if let [EXECUTION_MODE, entry, ROUNDING_MODE, width] = *instruction {
            has_floats = can_keep(width).then_some(true)?;
            keeping.extend([EXECUTION_MODE, entry, DENORM_PRESERVE_MODE, width]);
        }
    }
    has_floats.then_some(keeping)
}

pub(super) struct Pipelines {
    pub layout: vk::PipelineLayout,
    /// Kernels often have phases in common.
    made: FxHashMap<&'static [u8], vk::Pipeline>,
    /// The same by address, which spares a call from hashing its modules.
    met: FxHashMap<usize, vk::Pipeline>,
    context: Arc<Context>,
}

impl Pipelines {
    pub fn new(context: Arc<Context>) -> Outcome<Self> {
        let range = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size((PUSHED_WORDS * size_of::<u64>()) as u32)];
        // SAFETY: every device takes push constants of this size.
        let layout = unsafe {
            context
                .device
                .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&range), None)
        };
        Ok(Self { layout: layout.map_err(failed)?, made: FxHashMap::default(), met: FxHashMap::default(), context })
    }

    pub fn modules(&self) -> Vec<&'static [u8]> {
        self.made.keys().copied().collect()
    }

    /// # Safety
    /// The compiler wrote the module, and the device has the features that it needs.
    pub unsafe fn get(&mut self, bytes: &'static [u8]) -> Outcome<vk::Pipeline> {
        if let Some(&pipeline) = self.met.get(&bytes.as_ptr().addr()) {
            return Ok(pipeline);
        }
        let pipeline = match self.made.get(bytes) {
            Some(&pipeline) => pipeline,
            // SAFETY: as the caller promises.
            None => unsafe { self.make(bytes)? },
        };
        self.made.insert(bytes, pipeline);
        self.met.insert(bytes.as_ptr().addr(), pipeline);
        Ok(pipeline)
    }

    /// # Safety
    /// As for [`get`](Self::get).
    unsafe fn make(&self, bytes: &[u8]) -> Outcome<vk::Pipeline> {
        let Context { device, adapter, .. } = &*self.context;
        let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        let can_keep = |width: u32| adapter.features.contains(&format!("shaderDenormPreserveFloat{width}").as_str());
        let keeping = keeping_subnormals(&words, can_keep);
        let keeps = vk::Bool32::from(keeping.is_some()).to_ne_bytes();
        let entries = [vk::SpecializationMapEntry { constant_id: 0, offset: 0, size: keeps.len() }];
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&keeps);
        // SAFETY: the module is valid, has this entry point and layout, and needs only what the device has.
        let made = unsafe {
            let shader = device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&keeping.unwrap_or(words)), None);
            let shader = shader.map_err(failed)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS)
                .specialization_info(&constants)
                .module(shader)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
            let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(shader, None);
            made
        };
        Ok(made.map_err(|(_, result)| failed(result))?[0])
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        // SAFETY: the queue that owns them has waited for its commands.
        unsafe {
            self.made.values().for_each(|&pipeline| self.context.device.destroy_pipeline(pipeline, None));
            self.context.device.destroy_pipeline_layout(self.layout, None);
        }
    }
}
