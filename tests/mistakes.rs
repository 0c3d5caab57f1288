//! Each mistake gets one error, at the user's token and with a fix. `TRYBUILD=overwrite` repins them.

#[test]
fn each_mistake_gets_one_error() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/*.rs");
    #[cfg(not(feature = "llvm"))]
    cases.compile_fail("tests/ui/without_llvm/*.rs");
    #[cfg(not(feature = "vulkan"))]
    cases.compile_fail("tests/ui/without_vulkan/*.rs");
}
