//! One device for all tests, under the validation layers. Every module that it is given is checked.

use rspirv::binary::Assemble;
use sparse_runtime::gpu::{Device, Trial, validation_messages};
use std::collections::HashSet;
use std::io::Write;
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
    modules.into_iter().for_each(check_module);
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
