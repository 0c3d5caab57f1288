//! A device's cache of compute pipelines. Each is made when its module is first used, and kernels that have the same
//! module share it.

use super::context::Context;
use super::failed;
use crate::error::Outcome;
use ash::vk;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The bytes of the push constants: the addresses of the parameters and of the faults, a count, and zero.
pub(super) const PUSH_CONSTANT_BYTES: usize = 32;

/// A module, as the macro writes it.
#[derive(Clone, Copy, Debug)]
pub struct Module {
    /// Its words, each with its low byte first.
    pub bytes: &'static [u8],
    /// By their names in Vulkan.
    pub features: &'static [&'static str],
}

pub(super) struct Pipelines {
    pub layout: vk::PipelineLayout,
    /// Kernels often have phases in common.
    made: FxHashMap<&'static [u8], vk::Pipeline>,
    context: Arc<Context>,
}

impl Pipelines {
    pub fn new(context: Arc<Context>) -> Outcome<Self> {
        let range = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(PUSH_CONSTANT_BYTES as u32)];
        // SAFETY: every device takes push constants of this size.
        let layout = unsafe {
            context
                .device
                .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&range), None)
        };
        Ok(Self { layout: layout.map_err(failed)?, made: FxHashMap::default(), context })
    }

    pub fn modules(&self) -> Vec<&'static [u8]> {
        self.made.keys().copied().collect()
    }

    /// # Safety
    /// The macro wrote the module.
    pub unsafe fn get(&mut self, module: &Module, kernel: &str) -> Outcome<vk::Pipeline> {
        if let Some(&pipeline) = self.made.get(module.bytes) {
            return Ok(pipeline);
        }
        self.context.adapter.needs(module.features, &format!("`{kernel}`"))?;
        let device = &self.context.device;
        let words = module.bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        // SAFETY: the module is valid, has this entry point and layout, and needs only what the device has.
        let made = unsafe {
            let shader =
                device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&Vec::from_iter(words)), None);
            let shader = shader.map_err(failed)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(shader)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
            let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(shader, None);
            made
        };
        Ok(*self.made.entry(module.bytes).or_insert(made.map_err(|(_, result)| failed(result))?[0]))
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
