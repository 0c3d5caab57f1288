//! The thresholds that choose between loop shapes. Each was measured, and none changes what a kernel means beyond the
//! grouping of a float sum.

// Plans.

/// A plan whose estimate is within this factor of the least has the terms of its joins counted, before one is chosen.
pub const CLOSE_ESTIMATES: f64 = 8.0;
/// A plan that can grow faster than the usual one is considered only if its estimate is this many times less.
pub const RISKY_PLAN_GAIN: f64 = 2.0;

/// A local tensor with no more operators than this is computed sooner at each of its uses than it is stored.
pub const MOST_INLINED_OPERATORS: usize = 6;

// Passes.

/// The statements of a pass take turns with blocks of rows that are about this much work, and so stay in cache.
pub const BLOCK_WORK: usize = 1 << 15;
/// Loops over dense arrays alone take shorter turns, which keeps the streams of all of them flowing.
pub const DENSE_BLOCK_WORK: usize = 1 << 10;

// Temporaries.

/// Setting this many dense slots takes less time than sorting and searching for one entry of a sparse temporary.
pub const SLOTS_FOR_EACH_ENTRY: usize = 4;
/// A condition that is no larger than this costs less than a term that goes to a workspace.
pub const MOST_FILTER_NODES: usize = 8;

// Merges.

/// A segment with no more entries than this is walked sooner than it is searched for where `j < i` ends.
pub const UNSEARCHED_ENTRIES: usize = 64;
/// Past this many lattice points, one loop with a flag for each operand is as fast as a loop for each, and shorter.
pub const MOST_POINTS: usize = 3;
/// Galloping wins once the segments hold this many entries for each that can match.
pub const LOPSIDED_RATIO: usize = 9;
/// Segments with fewer entries than this are merged whatever their ratio, which keeps the choice predictable.
pub const LOPSIDED_ENTRIES: usize = 48;
/// Segments shorter than this end alike too often by chance for lockstep to pay.
pub const LOCKSTEP_ENTRIES: usize = 4;
/// Segments shorter than this are merged sooner one entry at a time than in vectors.
pub const SIMD_ENTRIES: usize = 2;

// Probes.

/// Marks may have this many slots for each entry that the kernel handles anyway.
pub const MARKS_PER_ENTRY: usize = 4;
/// Marking an entry, and clearing it, takes about as long as this many steps of a merge.
pub const STEPS_PER_MARK: usize = 1;
/// Galloping wins once the probing segment has this many entries for each that is marked.
pub const PROBED_RATIO: usize = 32;

// Lanes.

/// The accumulators of a sum along a segment, and along a dense range.
pub const SPARSE_LANES: usize = 4;
pub const DENSE_LANES: usize = 16;
/// The registers hold an accumulator for each slot of a block this wide.
pub const WIDEST_BLOCK_IN_LANES: usize = 32;
/// The branches of a loop over fewer entries than this are predicted, from its second call on.
pub const PREDICTED_ENTRIES: usize = 1 << 17;
/// A segment this long gains from lanes, however short the others are.
pub const LONG_SEGMENT: usize = 64;
/// A jam runs this many steps together, each with this many lanes, which is what the registers hold.
pub const JAM_STEPS: usize = 4;
pub const JAM_LANES: usize = 8;
/// Each width of register tile takes what the wider ones leave. Only the widest vectors pay for the first.
pub const TILE_WIDTHS: [usize; 3] = [32, 16, 4];
/// A stencil repeats the step of its sum eight times, so that may have no more values than this.
pub const LARGEST_STENCIL_STEP: usize = 48;
/// The arguments that an elementary function is given at a time.
pub const BATCH: usize = 256;
/// A batch has room for a multiple of this many, which the runtime computes together.
pub const BATCH_GROUP: usize = 16;

// Prefetches, in entries ahead unless they say otherwise.

/// For the dense row that a coordinate leads to. Nothing looks at a coordinate further ahead.
pub const AHEAD_DENSE_ROW: usize = 24;
/// In rows, for those that are read one after another.
pub const AHEAD_NEXT_ROW: usize = 2;
/// For the sparse row that a coordinate leads to, and for where that starts.
pub const AHEAD_SPARSE_ROW: usize = 12;
pub const AHEAD_ROW_START: usize = 24;
/// For the arrays that a loop steps through, while it asks for rows, and in a sum or a scatter.
pub const AHEAD_BESIDE_ROWS: usize = 128;
pub const AHEAD_IN_LANES: usize = 1024;
/// In values, through a level of blocks.
pub const AHEAD_BLOCK_VALUES: usize = 512;
/// How much of a sparse row to ask for. The processor follows on from there.
pub const SPARSE_ROW_ENTRIES: usize = 16;
/// A matrix is banded where a segment spans under this fraction of the rows, and at most this many of their elements.
/// Those rows are in cache from the segments before.
pub const BAND_FRACTION: usize = 4;
pub const BAND_ELEMENTS: usize = 1 << 21;
/// A dense operand with no more elements than this stays in a core's own cache.
pub const NEAR_ELEMENTS: usize = 1 << 15;
/// Rows of equal length that run together, each in one lane.
pub const ROWS_ABREAST: usize = 16;
/// How many values ahead of them memory is asked for. Half as many lose a fifth of the speed.
pub const ABREAST_AHEAD: usize = 1024;
/// Rows that run together if each has a tile. With three, LLVM no longer makes vectors of the lanes.
pub const TILES_ABREAST: usize = 2;
