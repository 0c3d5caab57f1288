//! What compiled code and the runtime agree on: the layouts that both read, and the calls between them.
//!
//! The runtime asserts that its own types have these layouts.

use crate::expr::{Op, Type};
use crate::ids::{FailureId, Table, TensorId};
use crate::loops::{self, Effect, Part, Weight};
use std::ffi::{CStr, c_void};

/// Holds any one value, at its start.
pub type Word = [u64; 2];
pub const WORD: usize = size_of::<Word>();
/// How many values a chunk may leave for the merge of partial results.
pub const LEFT: usize = 2;
/// Slots past a reservation that may be overwritten.
pub const SPARE: usize = 32;

/// The runtime's state for one call of a [`Function`].
pub type Frame = *mut c_void;
/// A boxed error of the runtime's, or null.
pub type Failure = *mut c_void;
/// The kernel, or one of its workers with the variables that it captures.
pub type Function = unsafe extern "C" fn(Frame, *const Word) -> Failure;

/// What the code may ask of the runtime, by number.
#[derive(Default)]
pub struct Requests {
    pub effects: Vec<Request>,
    /// What a check asks for once it has failed, with the numbers of its message as `i128`.
    pub failures: Table<FailureId, loops::Failure>,
    /// Operators of one operand, with its type.
    pub functions: Vec<(Op, Type)>,
    pub regions: Vec<Region>,
}

/// An effect, each of whose operands is the number of a word among those that the code passes.
pub struct Request {
    pub effect: Effect<usize>,
    pub words: usize,
}

pub struct Region {
    pub combining: Combining,
    /// As in [`Work`](crate::loops::Work).
    pub weights: Vec<Weight>,
}

/// A [`loops::Combining`], without its code.
#[derive(Clone, Copy)]
pub enum Combining {
    Nothing,
    Append,
    Sums(TensorId),
    Partials,
}

macro_rules! services {
    ($($(#[$doc:meta])* $name:ident($($parameter:ident: $ty:ty),*) -> $result:ty;)*) => {
        /// The functions that compiled code calls.
        pub struct Services {
            $($(#[$doc])* pub $name: unsafe extern "C" fn($($parameter: $ty),*) -> $result,)*
        }

        /// Each one's name, symbol and parameters.
        const SERVICES: &[(&str, &str, &[&str])] =
            &[$((stringify!($name), concat!("sparse_", stringify!($name), "\0"), &[$(stringify!($parameter)),*])),*];

        impl Services {
            pub(super) fn addresses(&self) -> impl Iterator<Item = (&'static CStr, usize)> {
                let symbols = SERVICES.iter().map(|row| CStr::from_bytes_with_nul(row.1.as_bytes()).expect("it ends in one"));
                symbols.zip([$(self.$name as usize),*])
            }
        }
    };
}

services! {
    /// The address of a parameter's or a temporary's fields.
    operand(frame: Frame, tensor: usize) -> *const c_void;
    scalar(frame: Frame, scalar: usize, answer: *mut Word) -> Failure;
    /// Allocating, draining or sealing a tensor answers with its fields, a workspace with a [`Workspace`], and
    /// one to be built with the address of its builder. Draining takes the number of slots listed, in word 0.
    effect(frame: Frame, number: usize, operands: *const Word, answer: *mut c_void) -> Failure;
    function(frame: Frame, number: usize, operand: *const Word, answer: *mut Word) -> Failure;
    /// Makes room for more entries in the output's last level.
    reserve(frame: Frame, level: usize, count: usize) -> Failure;
    /// Finds a running value in a workspace that has no sparse accumulator.
    slot(frame: Frame, tensor: usize, at: *const usize, answer: *mut Slot) -> Failure;
    /// How many of these coordinates, of `size` bytes each, are below `target`.
    seek(start: *const c_void, size: usize, count: usize, target: usize) -> usize;
    /// As for `seek`, where coordinates repeat.
    seek_run(start: *const c_void, size: usize, count: usize, target: usize) -> usize;
    /// Splits a region into chunks, and runs `worker` on each thread.
    region(frame: Frame, number: usize, worker: Function, captured: *const Word, extent: usize, scale: usize, per_coordinate: usize, slots: usize) -> Failure;
    /// Ends a worker's chunk and gives it the next. `exchange` gives what the one left, and takes the
    /// other's builder, or the fields of its private sums.
    take(frame: Frame, chunk: *mut Chunk, exchange: *mut c_void) -> Failure;
    /// What the next chunk of the last region left. Zero if there is no more.
    partial(frame: Frame, answer: *mut [Word; LEFT]) -> usize;
}

pub(super) fn symbol(service: &str, arguments: usize) -> &'static str {
    let row = SERVICES.iter().find(|row| row.0 == service && row.2.len() == arguments);
    row.expect("there is such a service").1.trim_end_matches('\0')
}

#[repr(C)]
pub struct Chunk {
    pub exists: usize,
    pub from: usize,
    pub to: usize,
}

/// The arrays of the runtime's sparse accumulator, which explains them. They are null for a hash table.
#[repr(C)]
pub struct Workspace {
    pub slots: *mut u32,
    pub coordinates: *mut u32,
    pub values: *mut u8,
    /// How many slots have been taken in turn.
    pub listed: usize,
}

#[repr(C)]
pub struct Slot {
    /// The address of the running value. Null if a sparse accumulator has just taken over, and has the value.
    pub place: *mut u8,
    /// That accumulator.
    pub workspace: Workspace,
}

/// A field of an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Field {
    Start(Part),
    Count(Part),
    Base,
    /// Only the runtime reads this.
    Levels,
    Size(usize),
    Stride(usize),
    Fill,
}

impl Field {
    pub const fn offset(self, rank: usize) -> usize {
        const FIXED: usize = 7;
        8 * match self {
            Self::Count(part) => Self::Start(part).offset(rank) / 8 + 1,
            Self::Start(Part::Values) => 0,
            Self::Start(Part::Flags) => 2,
            Self::Base => 4,
            Self::Levels => 5,
            Self::Size(dimension) => FIXED + dimension,
            Self::Stride(dimension) => FIXED + rank + dimension,
            Self::Start(Part::Positions(level)) => FIXED + 2 * rank + 2 * level,
            Self::Start(Part::Coordinates(level)) => FIXED + 4 * rank + 2 * level,
            Self::Fill => FIXED + 6 * rank,
        }
    }
}

pub const fn operand_size(rank: usize) -> usize {
    Field::Fill.offset(rank) + WORD
}

pub const BUFFER_START: usize = 0;
pub const BUFFER_LEN: usize = 8;
pub const BUFFER_CAPACITY: usize = 16;
const BUFFER_SIZE: usize = 40;
const LEVEL_SIZE: usize = 2 * BUFFER_SIZE + 8;
pub const BUILDER_ORIGIN: usize = 0;

/// Where a builder has the buffer of one of the output's arrays.
pub const fn builder_buffer(part: Part) -> usize {
    let levels = 8 + BUFFER_SIZE;
    match part {
        Part::Values | Part::Flags => 8,
        Part::Positions(level) => levels + level * LEVEL_SIZE,
        Part::Coordinates(level) => levels + level * LEVEL_SIZE + BUFFER_SIZE,
    }
}
