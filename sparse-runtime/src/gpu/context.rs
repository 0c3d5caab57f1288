//! An open Vulkan device. Everything that is made on it shares ownership of it, so it is destroyed last.

use super::adapter::{Adapter, REQUIRED};
use super::{device_error, failed};
use crate::error::Outcome;
use ash::vk;

/// Lets tests open a device that checks more, or has less, than it would.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trial {
    /// Run under Khronos's validation layers.
    pub validates: bool,
    /// Features to do without, by their names in Vulkan.
    pub lacks: &'static [&'static str],
    /// The most bytes to hold.
    pub memory: Option<u64>,
}

pub(super) struct Context {
    pub adapter: Adapter,
    pub device: ash::Device,
    pub family: u32,
}

impl Context {
    pub fn new(adapter: Adapter) -> Outcome<Self> {
        adapter.needs(&REQUIRED, "every kernel")?;
        let instance = adapter.instance;
        let has = |feature: &str| adapter.features.contains(&feature);
        // SAFETY: the instance listed this device.
        let families = unsafe { instance.get_physical_device_queue_family_properties(adapter.physical) };
        let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let family =
            family.ok_or_else(|| device_error(format!("the device \"{}\" cannot compute", adapter.name())))? as u32;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let core = vk::PhysicalDeviceFeatures::default()
            .shader_int64(true)
            .shader_int16(has("shaderInt16"))
            .shader_float64(has("shaderFloat64"));
        let mut first =
            vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(has("storageBuffer16BitAccess"));
        let mut second = vk::PhysicalDeviceVulkan12Features::default()
            .buffer_device_address(true)
            .shader_int8(has("shaderInt8"))
            .storage_buffer8_bit_access(has("storageBuffer8BitAccess"));
        let mut subgroups = vk::PhysicalDeviceSubgroupSizeControlFeatures::default().compute_full_subgroups(true);
        let extensions = Vec::from_iter(adapter.extensions.iter().map(|name| name.as_ptr()));
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&core)
            .enabled_extension_names(&extensions)
            .push_next(&mut subgroups);
        // SAFETY: the device has this queue family, and each feature and extension that is asked for.
        let device = unsafe {
            instance.create_device(adapter.physical, &info.push_next(&mut first).push_next(&mut second), None)
        };
        Ok(Self { device: device.map_err(failed)?, adapter, family })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: whatever was made on the device held a share of this context, and has been destroyed.
        unsafe { self.device.destroy_device(None) }
    }
}
