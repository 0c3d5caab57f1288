//! One device for all tests, under the validation layers. Every module that it is given is checked.

use rspirv::binary::Assemble;
use sparse_runtime::gpu::{Device, Trial, validation_messages};
use std::collections::HashSet;
use std::io::{Seek, Write};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};

pub const VALIDATED: Trial = Trial { validates: true, lacks: &[], memory: None };

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::on_trial(VALIDATED).unwrap());
static SEEN: LazyLock<Mutex<HashSet<usize>>> = LazyLock::new(Mutex::default);

pub fn audited<R>(work: impl FnOnce(&Device) -> R) -> R {
    audited_on(&DEVICE, work)
}

pub fn audited_on<R>(device: &Device, work: impl FnOnce(&Device) -> R) -> R {
    let result = work(device);
    let mut modules = device.modules();
    let mut seen = SEEN.lock().unwrap();
    modules.retain(|module| seen.insert(module.as_ptr().addr()));
    drop(seen);
    modules.iter().for_each(|module| check_module(module));
    if !modules.is_empty() {
        // With no statistics, since Mesa 22 crashes when it gathers those of some modules.
        compile_for_amd(&modules, "nocache");
    }
    assert_eq!(validation_messages(), [""; 0]);
    result
}

pub fn check_module(bytes: &[u8]) {
    let mut validator = Command::new("spirv-val")
        .args(["--target-env", "vulkan1.2", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("spirv-val should be installed");
    validator.stdin.take().unwrap().write_all(bytes).unwrap();
    let verdict = validator.wait_with_output().unwrap();
    assert!(verdict.status.success(), "{}", String::from_utf8_lossy(&verdict.stderr));

    let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    assert!(rspirv::dr::load_words(&words).unwrap().assemble() == words, "a round trip changes the module");
}

/// Runs one test again, in a process that finds only this Vulkan driver.
pub fn with_driver(test: &str, driver: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut again = Command::new(std::env::current_exe().unwrap());
    again
        .args([test, "--include-ignored", "--nocapture"])
        .env("VK_ICD_FILENAMES", driver)
        .env_remove("VK_DRIVER_FILES");
    again
}

/// Gives all that it printed.
pub fn passes(test: &mut Command) -> String {
    let output = test.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(printed.contains("ok. 1 passed"), "{printed}");
    printed
}

/// Mesa's driver for AMD compiles for a GPU that is not there. Gives what it prints with these options.
pub fn compile_for_amd(modules: &[&[u8]], options: &str) -> String {
    let mut file = tempfile::tempfile().unwrap();
    bincode::serialize_into(&file, modules).unwrap();
    file.rewind().unwrap();
    let driver = format!("/usr/share/vulkan/icd.d/radeon_icd.{}.json", std::env::consts::ARCH);
    let settings = [("RADV_FORCE_FAMILY", "navi21"), ("RADV_DEBUG", options)];
    passes(with_driver("amd_compiles_its_input", driver).envs(settings).stdin(file))
}

#[test]
#[ignore = "`compile_for_amd` runs it"]
fn amd_compiles_its_input() {
    let modules: Vec<Vec<u8>> = bincode::deserialize_from(std::io::stdin()).unwrap();
    let modules = Vec::from_iter(modules.into_iter().map(|module| &*module.leak()));
    // SAFETY: the compiler wrote them, and that GPU has every feature that a kernel can need.
    let name = unsafe { Device::compile(&modules) }.unwrap();
    assert!(name.to_uppercase().contains("NAVI21"), "{name}");
}
