//! From a module to machine code for this processor, loaded into this process.

use super::abi::{Function, Services};
use super::emit::ENTRY;
use inkwell::OptimizationLevel;
use inkwell::llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use inkwell::llvm_sys::error::{LLVMConsumeError, LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use inkwell::llvm_sys::orc2::{self, lljit};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine};
use std::ffi::CStr;
use std::ptr;
use std::sync::LazyLock;

pub struct Machine {
    target: TargetMachine,
    /// Kept here, since inkwell's `get_feature_string` leaks a copy with each call.
    features: String,
}

impl Machine {
    pub fn host() -> Result<Self, String> {
        static READY: LazyLock<Result<(), String>> =
            LazyLock::new(|| Target::initialize_native(&InitializationConfig::default()));
        READY.clone()?;
        let triple = TargetMachine::get_default_triple();
        let cpu = TargetMachine::get_host_cpu_name().to_string();
        let features = TargetMachine::get_host_cpu_features().to_string();
        let target = Target::from_triple(&triple).map_err(|error| error.to_string())?;
        let machine = target.create_target_machine(
            &triple,
            &cpu,
            &features,
            OptimizationLevel::Aggressive,
            RelocMode::PIC,
            CodeModel::Small,
        );
        machine
            .map(|target| Self { target, features })
            .ok_or_else(|| format!("LLVM does not know the processor `{cpu}`"))
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.split(',').any(|listed| listed.strip_prefix('+') == Some(feature))
    }

    /// Makes the module one for this machine, and verifies it.
    pub fn adopt(&self, module: &Module<'_>) -> Result<(), String> {
        module.set_triple(&self.target.get_triple());
        module.set_data_layout(&self.target.get_target_data().get_data_layout());
        module.verify().map_err(|fault| format!("the compiler made a mistake: {}", fault.to_string()))
    }

    pub fn load(&self, module: &Module<'_>, services: &Services) -> Result<Code, String> {
        let options = PassBuilderOptions::create();
        options.set_loop_slp_vectorization(true);
        module.run_passes("default<O3>", &self.target, options).map_err(|error| error.to_string())?;
        let object = self.target.write_to_memory_buffer(module, FileType::Object).map_err(|error| error.to_string())?;
        let jit = Jit::new()?;
        jit.define(services)?;
        let entry = jit.link(object.as_slice())?;
        Ok(Code { _jit: jit, entry })
    }
}

/// A kernel in memory. Dropping it frees that.
pub struct Code {
    _jit: Jit,
    entry: Function,
}

impl Code {
    /// It is valid as long as `self`.
    pub fn entry(&self) -> Function {
        self.entry
    }
}

struct Jit(lljit::LLVMOrcLLJITRef);

// SAFETY: ORC locks its own state, and belongs to no thread.
unsafe impl Send for Jit {}
// SAFETY: as for `Send`.
unsafe impl Sync for Jit {}

impl Jit {
    fn new() -> Result<Self, String> {
        let mut jit = ptr::null_mut();
        // SAFETY: a null builder asks for the defaults, and the native target has been initialised.
        unsafe { check(lljit::LLVMOrcCreateLLJIT(&mut jit, ptr::null_mut()))? };
        Ok(Self(jit))
    }

    fn define(&self, services: &Services) -> Result<(), String> {
        const EXPORTED_AND_CALLABLE: u8 = 0b101;
        // SAFETY: the names end in zeros. The unit takes over the interned names, and the library the unit.
        unsafe {
            let mut symbols = Vec::from_iter(services.addresses().map(|(name, address)| orc2::LLVMOrcCSymbolMapPair {
                Name: lljit::LLVMOrcLLJITMangleAndIntern(self.0, name.as_ptr()),
                Sym: orc2::LLVMJITEvaluatedSymbol {
                    Address: address as u64,
                    Flags: orc2::LLVMJITSymbolFlags { GenericFlags: EXPORTED_AND_CALLABLE, TargetFlags: 0 },
                },
            }));
            let unit = orc2::LLVMOrcAbsoluteSymbols(symbols.as_mut_ptr(), symbols.len());
            check(orc2::LLVMOrcJITDylibDefine(lljit::LLVMOrcLLJITGetMainJITDylib(self.0), unit))
        }
    }

    fn link(&self, object: &[u8]) -> Result<Function, String> {
        let mut address = 0;
        // SAFETY: the buffer is a copy, which the library takes over. The emitter gave the entry this type.
        unsafe {
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(object.as_ptr().cast(), object.len(), ENTRY.as_ptr());
            check(lljit::LLVMOrcLLJITAddObjectFile(self.0, lljit::LLVMOrcLLJITGetMainJITDylib(self.0), buffer))?;
            check(lljit::LLVMOrcLLJITLookup(self.0, &mut address, ENTRY.as_ptr()))?;
            Ok(std::mem::transmute::<usize, Function>(address as usize))
        }
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // SAFETY: it was created by `new`, and nothing borrows its code any more. An error may be null.
        unsafe { LLVMConsumeError(lljit::LLVMOrcDisposeLLJIT(self.0)) };
    }
}

/// # Safety
/// `error` is null, or an error that nothing else consumes.
unsafe fn check(error: LLVMErrorRef) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: taking the message consumes the error, and the message is copied before it is freed.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(text)
    }
}
