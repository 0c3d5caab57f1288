//! What compiled code and the runtime agree on: the layouts that both read, and the calls between them.
//!
//! The runtime asserts that its own types have these layouts.

use crate::expr::{Op, Type};
use crate::ids::{FailureId, Table, TensorId};
use crate::loops::{self, Effect, Part, Weight};
pub use crate::tuning::BATCH_GROUP;
use std::ffi::{CStr, c_void};

/// Holds any one value, at its start.
pub type Word = [u64; 2];
pub const WORD: usize = size_of::<Word>();
/// Slots past a reservation that may be overwritten.
pub const SPARE: usize = 32;

/// The runtime's state for one call of a [`Function`].
pub type Frame = *mut c_void;
/// A sparse tensor of the runtime's, while entries are appended to it.
pub type Builder = *mut c_void;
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
    /// The number of the request that allocated its tensor, if one has. An allocation has its own.
    ///
    /// What a site allocates lasts until it is freed or finished, or the site is reached again.
    pub site: Option<usize>,
}

/// A [`loops::Region`], without its code.
pub struct Region {
    /// As in [`Work`](crate::loops::Work).
    pub weights: Vec<Weight>,
    /// The dense tensors that any chunk may add to.
    pub sums: Vec<TensorId>,
    /// How many words each chunk leaves.
    pub left: usize,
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
    /// Answers with the fields of a parameter, or of a tensor that has been finished, as they are now.
    operand(frame: Frame, tensor: usize, answer: *mut c_void) -> Failure;
    scalar(frame: Frame, scalar: usize, answer: *mut Word) -> Failure;
    /// `builder` is that of the effect's tensor, and `source` the fields of the other one that it names. Each is null if
    /// there is none.
    ///
    /// Allocating, draining or sealing a tensor and finding a diagonal answer with fields, but a workspace with a
    /// [`Workspace`], and one to be built with the address of its builder. Draining a workspace takes the number of slots
    /// listed, in word 0. Offering an entry to the best ones answers with the least value that can still be among them.
    effect(frame: Frame, number: usize, operands: *const Word, builder: Builder, source: *mut c_void, answer: *mut c_void) -> Failure;
    identity(frame: Frame, tensor: usize) -> u64;
    /// One if this is the key that was last remembered with the tensor's pattern, and otherwise zero.
    recalls(frame: Frame, tensor: usize, key: *const u64, count: usize) -> u64;
    /// One if the matrix is known to be a stencil, and otherwise zero.
    is_stencil(frame: Frame, tensor: usize) -> u64;
    /// The function that has this place in [`Op::ELEMENTARY`]. One of one argument ignores `y`.
    single(function: usize, x: f32, y: f32) -> f32;
    double(function: usize, x: f64, y: f64) -> f64;
    /// The same for a batch, which never fails. `ys` is null if it is ignored. The arrays have whole [groups](BATCH_GROUP).
    singles(function: usize, xs: *mut f32, ys: *const f32, count: usize) -> Failure;
    doubles(function: usize, xs: *mut f64, ys: *const f64, count: usize) -> Failure;
    function(frame: Frame, number: usize, operand: *const Word, answer: *mut Word) -> Failure;
    /// Makes room for more entries in a builder's last level.
    reserve(frame: Frame, builder: Builder, level: usize, count: usize) -> Failure;
    /// Finds a running value in a workspace that has no sparse accumulator.
    slot(frame: Frame, site: usize, at: *const usize, answer: *mut Slot) -> Failure;
    /// How many of these coordinates, of `size` bytes each, are below `target`.
    seek(start: *const c_void, size: usize, count: usize, target: usize) -> usize;
    /// As for `seek`, where coordinates repeat.
    seek_run(start: *const c_void, size: usize, count: usize, target: usize) -> usize;
    /// Splits a region into chunks, and runs its worker on each thread.
    region(frame: Frame, number: usize, launch: *const Launch) -> Failure;
    /// Ends a worker's chunk and gives it the next.
    take(frame: Frame, chunk: *mut Chunk) -> Failure;
    /// Answers with the fields of the block that a chunk adds to, for one of its region's sums. It asks once for each.
    sums(frame: Frame, chunk: *const Chunk, place: usize, answer: *mut c_void) -> Failure;
    /// The `count` words that the next chunk of the last region left, from the second on. Zero if there is no more.
    partial(frame: Frame, answer: *mut Word, count: usize) -> usize;
}

pub(super) fn symbol(service: &str, arguments: usize) -> &'static str {
    let row = SERVICES.iter().find(|row| row.0 == service && row.2.len() == arguments);
    row.expect("there is such a service").1.trim_end_matches('\0')
}

/// One run of a [`Region`].
#[repr(C)]
pub struct Launch {
    pub worker: Function,
    pub captured: *const Word,
    pub extent: usize,
    pub scale: usize,
    pub per_coordinate: usize,
    /// How many slots each chunk's private sums would take.
    pub slots: usize,
    /// What the chunks append to, or null.
    pub builder: Builder,
    /// The addresses of the fields of each weight, and then of each sum.
    pub tensors: *const *mut c_void,
    /// Room for what the first chunk leaves.
    pub left: *mut Word,
}

#[repr(C)]
pub struct Chunk {
    pub exists: usize,
    pub number: usize,
    pub from: usize,
    pub to: usize,
    /// For its part of the tensor that the region appends to.
    pub builder: Builder,
    /// Room for what it leaves.
    pub left: *mut Word,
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
const LEVEL_SIZE: usize = 2 * BUFFER_SIZE + FINDINGS_SIZE;
const FINDINGS_SIZE: usize = 32;
pub const BUILDER_ORIGIN: usize = 0;

/// Where a builder has the buffer of one of its tensor's arrays.
pub const fn builder_buffer(part: Part) -> usize {
    let levels = 8 + BUFFER_SIZE;
    match part {
        Part::Values | Part::Flags => 8,
        Part::Positions(level) => levels + level * LEVEL_SIZE,
        Part::Coordinates(level) => levels + level * LEVEL_SIZE + BUFFER_SIZE,
    }
}
