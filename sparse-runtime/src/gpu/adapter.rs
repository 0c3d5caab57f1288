//! Asks Vulkan for its devices, and gives each with what it can do, the most preferred first.

use super::context::Trial;
use super::instance::{Validation, instance};
use super::{Device, failed};
use crate::Error;
use crate::error::Outcome;
use ash::vk;
use std::ffi::CStr;
use std::fmt;

/// What a device is, from the most preferred to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the processor's memory.
    Integrated,
    /// A virtual GPU, or one that its driver does not describe.
    Other,
    /// A driver that runs on the processor, such as Mesa's lavapipe.
    Software,
}

/// A device that has not been opened. [`Device::list`] gives them.
#[derive(Clone)]
pub struct Adapter {
    pub(super) instance: &'static ash::Instance,
    pub(super) physical: vk::PhysicalDevice,
    name: String,
    kind: Kind,
    /// The features and properties that kernels may need and that it has, by their names in Vulkan.
    pub(super) features: Vec<&'static str>,
    pub(super) largest_buffer: u64,
    /// Those that have to be enabled if it has them.
    pub(super) extensions: Vec<&'static CStr>,
    /// The size of the largest heap that is its own.
    pub(super) memory: u64,
}

/// A driver that translates to another interface, as MoltenVK does to Metal, may be used only with this.
const PORTABILITY_SUBSET: &CStr = ash::khr::portability_subset::NAME;
const SUBGROUP_CONTROL: &CStr = ash::ext::subgroup_size_control::NAME;

/// What every kernel needs.
pub(super) const REQUIRED: [&str; 5] =
    ["Vulkan 1.2", "bufferDeviceAddress", "shaderInt64", "relative shuffles in subgroups", "computeFullSubgroups"];

impl Adapter {
    /// The name that its driver gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a real GPU, and of what kind.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Opens it. Each call gives a device of its own, whose tensors no other can use.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if it lacks something that every kernel needs, and [`Error::Device`] if its driver fails.
    pub fn open(&self) -> Result<Device, Error> {
        Ok(Device::open(self.clone(), Trial::default())?)
    }

    /// The most preferred first.
    pub(super) fn all(validation: Validation) -> Outcome<Vec<Self>> {
        let instance = instance(validation)?;
        // SAFETY: the instance is alive.
        let physical = match unsafe { instance.enumerate_physical_devices() } {
            // That is how the loader says that no driver has found its hardware.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
            other => other.map_err(failed)?,
        };
        let mut all = Vec::from_iter(physical.into_iter().map(|physical| Self::describe(instance, physical)));
        all.sort_by_key(|adapter| (adapter.needs(&REQUIRED, "").is_err(), adapter.kind));
        Ok(all)
    }

    fn describe(instance: &'static ash::Instance, physical: vk::PhysicalDevice) -> Self {
        // SAFETY: the instance listed this device.
        let (basic, memory) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_memory_properties(physical),
            )
        };
        let mut sizes = vk::PhysicalDeviceVulkan11Properties::default();
        let mut floats = vk::PhysicalDeviceVulkan12Properties::default();
        let mut first = vk::PhysicalDeviceVulkan11Features::default();
        let mut second = vk::PhysicalDeviceVulkan12Features::default();
        let mut subgroups = vk::PhysicalDeviceSubgroupSizeControlFeatures::default();
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut first).push_next(&mut second);
        // SAFETY: as above.
        let listed = unsafe { instance.enumerate_device_extension_properties(physical) }.unwrap_or_default();
        let is_listed = |name: &&CStr| listed.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
        let extensions = Vec::from_iter([PORTABILITY_SUBSET, SUBGROUP_CONTROL].into_iter().filter(is_listed));
        if extensions.contains(&SUBGROUP_CONTROL) {
            all = all.push_next(&mut subgroups);
        }
        let is_recent = basic.api_version >= vk::API_VERSION_1_2;
        if is_recent {
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes).push_next(&mut floats);
            // SAFETY: as above, and it has the version that these structures come from.
            unsafe {
                instance.get_physical_device_properties2(physical, &mut properties);
                instance.get_physical_device_features2(physical, &mut all);
            }
        }
        let core = all.features;
        let shuffles = sizes.subgroup_supported_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && sizes.subgroup_supported_operations.contains(vk::SubgroupFeatureFlags::SHUFFLE_RELATIVE);
        let features = [
            ("Vulkan 1.2", is_recent.into()),
            ("bufferDeviceAddress", second.buffer_device_address),
            ("shaderInt64", core.shader_int64),
            ("relative shuffles in subgroups", shuffles.into()),
            ("computeFullSubgroups", subgroups.compute_full_subgroups),
            ("shaderDenormPreserveFloat32", floats.shader_denorm_preserve_float32),
            ("shaderDenormPreserveFloat64", floats.shader_denorm_preserve_float64),
            ("shaderInt16", core.shader_int16),
            ("shaderInt8", second.shader_int8),
            ("shaderFloat64", core.shader_float64),
            ("storageBuffer16BitAccess", first.storage_buffer16_bit_access),
            ("storageBuffer8BitAccess", second.storage_buffer8_bit_access),
            ("shaderSignedZeroInfNanPreserveFloat32", floats.shader_signed_zero_inf_nan_preserve_float32),
            ("shaderSignedZeroInfNanPreserveFloat64", floats.shader_signed_zero_inf_nan_preserve_float64),
            ("shaderRoundingModeRTEFloat32", floats.shader_rounding_mode_rte_float32),
            ("shaderRoundingModeRTEFloat64", floats.shader_rounding_mode_rte_float64),
        ];
        Self {
            instance,
            physical,
            name: basic.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(),
            kind: match basic.device_type {
                vk::PhysicalDeviceType::DISCRETE_GPU => Kind::Discrete,
                vk::PhysicalDeviceType::INTEGRATED_GPU => Kind::Integrated,
                vk::PhysicalDeviceType::CPU => Kind::Software,
                _ => Kind::Other,
            },
            features: features.into_iter().filter(|feature| feature.1 == vk::TRUE).map(|feature| feature.0).collect(),
            largest_buffer: sizes.max_memory_allocation_size,
            extensions,
            memory: own_memory(memory.memory_heaps_as_slice()),
        }
    }

    pub(super) fn needs(&self, features: &[&str], who: impl fmt::Display) -> Outcome {
        let Some(feature) = features.iter().find(|feature| !self.features.contains(feature)) else { return Ok(()) };
        let types = match *feature {
            "shaderInt8" => " for `i8` and `u8`",
            "shaderInt16" => " for `i16` and `u16`",
            "storageBuffer8BitAccess" => " for tensors of `bool` or of bytes",
            "storageBuffer16BitAccess" => " for tensors of 16-bit elements or indices",
            _ if feature.ends_with("Float32") => " for `f32`",
            _ if feature.ends_with("Float64") => " for `f64`",
            _ => "",
        };
        let message = format!("{who} needs {feature}{types}, which the device \"{}\" lacks", self.name);
        Err(Box::new(Error::Unsupported { message }))
    }
}

/// A discrete GPU also lists the host's memory, which is often the larger.
fn own_memory(heaps: &[vk::MemoryHeap]) -> u64 {
    let own = heaps.iter().filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    own.map(|heap| heap.size).max().unwrap_or(0)
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Adapter").field("name", &self.name).field("kind", &self.kind).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_heap_is_not_the_devices_memory() {
        let heap = |gigabytes: u64, flags| vk::MemoryHeap { size: gigabytes << 30, flags };
        let local = vk::MemoryHeapFlags::DEVICE_LOCAL;
        assert_eq!(own_memory(&[heap(1, local), heap(64, Default::default()), heap(8, local)]), 8 << 30);
    }
}
