//! Random kernels and programs on 2 and 3 ranks, against the oracle and against one process.
//!
//! Every rank draws the same inputs and gets all of each result, so they all judge alike and stay in step.

use crate::formats::Data;
use crate::kernels::{Kernel, Style};
#[allow(unused_imports)]
use crate::oracle::halve;
use crate::programs::{PERIOD, Program};
use crate::stored::Stored;
use crate::{Compiled, Sizes, check, check_each, draw, failure, mpirun, programmed, wrapping};
use sparse_runtime::mpi::support::Job;
use sparse_runtime::mpi::{Distributed, Ranks, Rows, Split};
use sparse_runtime::prelude::*;
use std::cell::RefCell;
use std::mem::discriminant;

/// Each table has the kernels as they were drawn, and then with distributed tensors.
#[allow(clippy::too_many_arguments, clippy::type_complexity, unused_variables, unused_comparisons, deprecated)]
static KERNELS: [&[(u64, Compiled)]; 2] = include!(concat!(env!("OUT_DIR"), "/mpi_kernels.rs"));
#[allow(clippy::all, unused_variables, unused_parens, unused_mut, deprecated)]
static PROGRAMS: [&[(u64, programmed::Compiled)]; 2] = include!(concat!(env!("OUT_DIR"), "/mpi_programs.rs"));

thread_local! {
    static RANKS: RefCell<Option<Ranks>> = const { RefCell::new(None) };
}

impl<B: Rows + Stored> Stored for Distributed<B> {
    /// The data picks the split: even, or with all the rows but one on some rank.
    fn load(data: &Data) -> Self {
        let ranks = RANKS.with_borrow(|ranks| ranks.clone().unwrap());
        let rows = data.shape[0];
        let split = match data.entries.len() % 5 {
            choice @ 3.. if rows > 0 => {
                let heavy = [([(rows - 1) * (choice - 3), 0], true)];
                Distributed::<Csr<bool>>::from_entries(&ranks, [rows, 1], heavy).unwrap().split().clone()
            }
            _ => Split::even(&ranks, rows).unwrap(),
        };
        Self::from_local(&split, |rows| {
            let own = data.entries.iter().filter(|(at, _)| rows.contains(&at[0]));
            let entries = own.map(|(at, &x)| ([&[at[0] - rows.start], &at[1..]].concat(), x)).collect();
            Ok(B::load(&Data { shape: [&[rows.len()], &data.shape[1..]].concat(), entries, fill: data.fill }))
        })
    }

    fn save(&self) -> Data {
        Job::start("save", &[self], &[]).unwrap().all_gather(self.local().1, self.split()).unwrap().save()
    }
}

/// The oracle judges the values, which may round in other ways. Where they do not, the same entries have to be stored.
fn assert_same_pattern(together: &Data, alone: &Data) {
    let is_same = |x: f64, y: f64| x == y || x.is_nan() && y.is_nan();
    if together.entries.keys().chain(alone.entries.keys()).all(|at| is_same(together.at(at), alone.at(at))) {
        let agree = differs_only_in_fibres(together, alone) && differs_only_in_fibres(alone, together);
        assert!(agree, "{together:?}\nbut in one process\n{alone:?}");
    }
}

/// Whether each entry that only `this` has is in a full row or column. A zero that is broadcast may be left out.
fn differs_only_in_fibres(this: &Data, other: &Data) -> bool {
    let is_full = |at: &Vec<usize>, dimension: usize| {
        let moved = |coordinate| [&at[..dimension], &[coordinate], &at[dimension + 1..]].concat();
        (0..this.shape[dimension]).all(|coordinate| this.entries.contains_key(&moved(coordinate)))
    };
    let mut own = this.entries.keys().filter(|at| !other.entries.contains_key(*at));
    own.all(|at| (0..at.len()).any(|dimension| is_full(at, dimension)))
}

fn pair<F: Copy>(tables: [&[(u64, F)]; 2], seed: u64) -> [F; 2] {
    tables.map(|table| table.iter().find(|row| row.0 == seed).unwrap().1)
}

fn on_each_rank() {
    RANKS.set(Some(Ranks::start().unwrap()));
    let kernels = std::panic::catch_unwind(|| {
        check_each(&Vec::from_iter(KERNELS[0].iter().map(|row| row.0)), Style::Any, |seed, kernel| {
            check(seed, kernel, &|inputs, sizes| {
                let [alone, together] = pair(KERNELS, seed).map(|run| run(inputs, sizes));
                match (&together, &alone) {
                    (Ok(together), Ok(alone)) => assert_same_pattern(together, alone),
                    (Err(together), Err(alone)) if discriminant(together) == discriminant(alone) => {}
                    // A value that is not used need not be computed.
                    (Err(Error::DivisionByZero { .. }), _) | (_, Err(Error::DivisionByZero { .. })) => {}
                    _ => panic!("{together:?}\nbut in one process\n{alone:?}\n{inputs:?}"),
                }
                together.map_err(failure)
            })
        });
    });
    programmed::check_each(PROGRAMS[0].iter().map(|row| row.0), false, |seed, program| {
        programmed::check(seed, program, &[1, 2], |inputs, calls| {
            let [alone, together] = pair(PROGRAMS, seed).map(|run| run(inputs, calls).unwrap());
            together.iter().zip(&alone).for_each(|(together, alone)| assert_same_pattern(together, alone));
            together
        })
    });
    RANKS.set(None);
    assert!(kernels.is_ok());
}

#[test]
fn two_ranks_give_what_one_process_does() {
    mpirun::launch(2, "distributed::two_ranks_give_what_one_process_does", on_each_rank);
}

#[test]
fn three_ranks_give_what_one_process_does() {
    mpirun::launch(3, "distributed::three_ranks_give_what_one_process_does", on_each_rank);
}

#[test]
fn what_one_process_takes_is_refused_only_for_a_stated_reason() {
    let sources = draw::seeds("SPARSE_INTERPRETED", 1500).flat_map(|seed| {
        [Kernel::draw(seed, Style::Any).source, Program::draw(seed, false).source].map(|it| (seed, it))
    });
    let mut taken = 0;
    let mut wrong = String::new();
    for (seed, source) in sources.filter(|(_, source)| sparse_core::explain(source).is_ok()) {
        match wrapping::distributed(seed, &source) {
            Ok(_) => taken += 1,
            Err(message) if wrapping::REASONS.iter().any(|reason| message.contains(reason)) => {}
            Err(message) => wrong += &format!("seed {seed}: {message}\n\n"),
        }
    }
    assert!(wrong.is_empty() && taken > 0, "{wrong}");
}
