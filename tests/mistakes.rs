//! Each mistake gets one error, at the user's token and with a fix. `TRYBUILD=overwrite` repins them.

#[test]
fn each_mistake_gets_one_error() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
