//! Finds out whether the crate that is being built is optimised.
//!
//! Vectors, lanes and prefetches are calls and copies unless an optimiser takes them apart, so such a build gets plain loops.
//! No `cfg` tells: `debug_assertions` stays on in a `dev` profile that sets `opt-level`. But a macro runs inside rustc, whose
//! arguments say.

/// Either answer gives right results, so a command line that is not Cargo's usual one counts as optimised.
pub fn is_unoptimised() -> bool {
    let arguments = Vec::from_iter(std::env::args_os().filter_map(|argument| argument.into_string().ok()));
    std::env::var_os("SPARSE_TUNED").is_none_or(|tuned| tuned == "0") && asks_for_no_optimiser(&arguments)
}

fn asks_for_no_optimiser(arguments: &[impl AsRef<str>]) -> bool {
    let mut arguments = arguments.iter().map(AsRef::as_ref);
    let level = |argument: &str| {
        if argument == "-O" { Some(true) } else { argument.split_once("opt-level=").map(|(_, level)| level != "0") }
    };
    let is_optimised = arguments.clone().filter_map(level).next_back().unwrap_or(false);
    !is_optimised && arguments.any(|argument| argument == "--crate-name")
}

#[cfg(test)]
mod tests {
    use super::asks_for_no_optimiser;

    #[test]
    fn the_last_level_counts() {
        let asks = |line: &str| asks_for_no_optimiser(&Vec::from_iter(line.split(' ')));
        assert!(
            asks("rustc --crate-name a -C debuginfo=2") && asks("rustc --crate-name a -C opt-level=3 -Copt-level=0")
        );
        assert!(
            !asks("rustc --crate-name a -C opt-level=s")
                && !asks("rustc --crate-name a -O")
                && !asks("rustc @arguments")
        );
    }
}
