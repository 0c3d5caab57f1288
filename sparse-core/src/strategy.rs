//! What the stages need to know of the machine that will run a kernel. It is all that they know of a back end.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy {
    /// Whether a loop takes its steps one after another, so that a step can use what the last one left: a position
    /// in a merge, the end of an output, a running sum. Otherwise all its steps run at once and share nothing.
    pub steps_in_turn: bool,
    /// Whether a dense operand keeps the strides that its owner gave it. Otherwise it is in row-major order.
    pub has_strides: bool,
    /// Whether a failed check ends the kernel there. Otherwise the failure is noted, and the step goes on.
    pub stops_at_failure: bool,
    /// Whether the length of an array is known sooner than its contents.
    pub waits_for_contents: bool,
    /// Whether `f64` is always there to add `f32` terms in.
    pub has_doubles: bool,
    /// Whether a kernel may have several plans for its output, and choose one on entry.
    pub branches_on_entry: bool,
}

impl Strategy {
    /// A few threads, each of which takes many steps.
    pub const THREADS: Self = Self {
        steps_in_turn: true,
        has_strides: true,
        stops_at_failure: true,
        waits_for_contents: false,
        has_doubles: true,
        branches_on_entry: true,
    };

    /// Very many invocations on a device, which take a step each.
    pub const GRID: Self = Self {
        steps_in_turn: false,
        has_strides: false,
        stops_at_failure: false,
        waits_for_contents: true,
        has_doubles: false,
        branches_on_entry: false,
    };
}
