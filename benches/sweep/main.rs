//! Looks for cliffs: kernels, types and patterns that nothing was tuned for, against plain loops.
//!
//! Run it as `cargo bench --bench sweep [-- NAME..]`. Both sides use one thread. The second table is of
//! the portable loops alone, which are all that a processor without AVX2 has.

mod bodies;
#[path = "../common/mod.rs"]
mod common;
mod patterns;
mod types;

use common::Races;
use sparse_runtime::support::Overrides;

fn main() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    pool.expect("nothing has used rayon yet");
    for (title, general) in [("This processor's loops", false), ("The portable loops", true)] {
        println!("\n{title}");
        Overrides { general, ..Overrides::default() }.during(|| {
            let mut races = Races::against("plain loop");
            types::race_all(&mut races);
            bodies::race_all(&mut races);
            patterns::race_all(&mut races);
            races.summarise();
        });
    }
    println!("\nA thousand calls on 100 entries");
    let mut races = Races::against("plain loop");
    patterns::race_small(&mut races);
    races.summarise();
}
