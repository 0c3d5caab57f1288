//! The Vulkan instance. It is made once and kept, since unloading drivers is slow and not safe among threads.

use super::{device_error, lock};
use crate::error::Outcome;
use ash::vk;
use std::ffi::c_void;
use std::sync::{Mutex, OnceLock};

static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// What the validation layers have said so far, about the devices that were opened with them.
pub fn validation_messages() -> Vec<String> {
    lock(&MESSAGES).clone()
}

/// Whether to run under Khronos's validation layers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Validation {
    Off,
    On,
}

pub(super) fn instance(validation: Validation) -> Outcome<&'static ash::Instance> {
    static INSTANCES: [OnceLock<Result<(ash::Entry, ash::Instance), String>>; 2] = [const { OnceLock::new() }; 2];
    let made = INSTANCES[validation as usize].get_or_init(|| create(validation)).as_ref();
    made.map(|(_, instance)| instance).map_err(|cause| no_device(cause))
}

pub(super) fn no_device(cause: &str) -> Box<crate::Error> {
    device_error(format!("there is no Vulkan device: {cause}; install your GPU's driver, or Mesa's software one"))
}

fn create(validation: Validation) -> Result<(ash::Entry, ash::Instance), String> {
    // SAFETY: this is the system's Vulkan loader, and it stays loaded as long as the instance.
    let entry = unsafe { ash::Entry::load() }.map_err(|cause| format!("the loader is missing ({cause})"))?;
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
    let layers = [c"VK_LAYER_KHRONOS_validation".as_ptr()];
    let mut extensions = Vec::new();
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    if validation == Validation::On {
        info = info.enabled_layer_names(&layers);
        extensions.push(ash::ext::debug_utils::NAME.as_ptr());
    }
    // Without this, the loader hides drivers that translate to another interface, which are all that a Mac has.
    let portability = ash::khr::portability_enumeration::NAME;
    // SAFETY: the loader is loaded.
    let listed = unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
    if listed.iter().any(|extension| extension.extension_name_as_c_str() == Ok(portability)) {
        info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        extensions.push(portability.as_ptr());
    }
    info = info.enabled_extension_names(&extensions);
    let refused = |result: vk::Result| format!("the loader finds no driver that will do ({result:?})");
    // SAFETY: every name outlives the call.
    let instance = unsafe { entry.create_instance(&info, None) }.map_err(refused)?;
    if validation == Validation::On {
        type Severity = vk::DebugUtilsMessageSeverityFlagsEXT;
        type Type = vk::DebugUtilsMessageTypeFlagsEXT;
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Type::VALIDATION | Type::PERFORMANCE)
            .pfn_user_callback(Some(record));
        // SAFETY: the extension is enabled, and the callback is a plain function.
        unsafe { ash::ext::debug_utils::Instance::new(&entry, &instance).create_debug_utils_messenger(&info, None) }
            .map_err(refused)?;
    }
    Ok((entry, instance))
}

unsafe extern "system" fn record(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layers pass a message that lasts for the call.
    let message = unsafe { (*data).message_as_c_str() };
    lock(&MESSAGES).push(message.unwrap_or_default().to_string_lossy().into_owned());
    vk::FALSE
}
