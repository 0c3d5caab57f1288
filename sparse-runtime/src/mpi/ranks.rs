//! The ranks of a job, and the vote with which they start every joint call.
//!
//! A vote is one small all-reduce, the same for every call and for leaving. So whatever the ranks do, their
//! votes pair up, and no data moves unless all are there, well, and about to do the same thing.

use super::failure::Failure;
use crate::Error;
use ::mpi::collective::SystemOperation;
use ::mpi::environment::{Threading, Universe, is_finalized};
use ::mpi::topology::SimpleCommunicator;
use ::mpi::traits::{Communicator, CommunicatorCollectives, Root};
use rustc_hash::FxBuildHasher;
use std::cell::{Cell, OnceCell};
use std::hash::BuildHasher;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::{fmt, rc::Rc};

/// Stands for no rank in a vote. It is above every rank, whether MPI compares as signed or unsigned.
const NOBODY: u64 = i64::MAX as u64;

/// A process is in one group at a time. In two, it could wait to leave one while the others wait for it in the second.
static IS_IN_GROUP: AtomicBool = AtomicBool::new(false);
static GROUPS: AtomicU64 = AtomicU64::new(0);

/// The processes that share matrices. Clones are handles to the same group.
///
/// Dropping the last handle, and all that was made from it, waits for the other ranks. Any joint call of theirs fails.
#[derive(Clone)]
pub struct Ranks(pub(super) Rc<Group>);

pub(super) struct Group {
    /// A copy of our own, which no message of the user's can reach.
    communicator: ManuallyDrop<SimpleCommunicator>,
    /// Tells it from the earlier groups of this process.
    pub number: u64,
    rank: usize,
    count: usize,
    /// The first failure here since the last vote.
    pending: Cell<Option<Failure>>,
    /// Set once a rank has left.
    ended: OnceCell<Blame>,
    pub votes: Cell<u64>,
    pub bytes_sent: Cell<usize>,
    /// The most bytes in one message, whose count is an `i32`.
    pub longest_message: Cell<usize>,
    /// Ends MPI, if we started it.
    _universe: Option<Universe>,
}

/// A failure, and the rank where it happened.
struct Blame {
    rank: usize,
    failure: Failure,
}

/// The first rank that has failed, the first that is leaving, and the call and a number, each also inverted.
type Ballot = [u64; 6];

/// What all ranks had in common in a vote.
struct Common {
    call: bool,
    number: bool,
}

/// What a rank does after a vote.
#[derive(PartialEq)]
enum Intent {
    Stay,
    Leave,
}

impl Ranks {
    /// Starts MPI, and gives all the processes of the job. Without `mpirun` there is one. MPI ends when the last
    /// handle is dropped.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if MPI was started before.
    pub fn start() -> Result<Self, Error> {
        let Some((universe, _)) = ::mpi::initialize_with_threading(Threading::Funneled) else {
            let message = "MPI can be started only once; clone the first `Ranks`, or use `Ranks::within`".into();
            return Err(Error::Unsupported { message });
        };
        Self::new(&universe.world(), Some(universe))
    }

    /// The processes of a communicator of the crate `mpi` 0.8, for a program that starts MPI itself. All of them
    /// must call this. Kernels use threads, so ask MPI for `Threading::Funneled` or more, call this on the
    /// thread that started it, and drop the result before the `Universe`.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if this process has another `Ranks`.
    pub fn within(communicator: &SimpleCommunicator) -> Result<Self, Error> {
        Self::new(communicator, None)
    }

    fn new(communicator: &SimpleCommunicator, universe: Option<Universe>) -> Result<Self, Error> {
        if IS_IN_GROUP.swap(true, Ordering::Relaxed) {
            let message = "a process has one `Ranks` at a time; first drop the other, and all made from it".into();
            return Err(Error::Unsupported { message });
        }
        Ok(Self(Rc::new(Group {
            communicator: ManuallyDrop::new(communicator.duplicate()),
            number: GROUPS.fetch_add(1, Ordering::Relaxed),
            rank: communicator.rank() as usize,
            count: communicator.size() as usize,
            pending: Cell::new(None),
            ended: OnceCell::new(),
            votes: Cell::new(0),
            bytes_sent: Cell::new(0),
            longest_message: Cell::new(1 << 30),
            _universe: universe,
        })))
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// How many processes there are.
    pub fn count(&self) -> usize {
        self.0.count
    }

    /// A joint call that only reports failures. End with it if a program's last step is a `from_local`.
    ///
    /// # Errors
    /// Any failure of a `from_local` since the last joint call, on any rank.
    pub fn check(&self) -> Result<(), Error> {
        self.agree("check", Ok(()))
    }

    /// What this rank has handed to MPI so far, votes included.
    #[doc(hidden)]
    pub fn bytes_sent(&self) -> usize {
        self.0.bytes_sent.get()
    }

    /// Of those, the votes.
    #[doc(hidden)]
    pub fn bytes_voted(&self) -> usize {
        self.0.votes.get() as usize * size_of::<Ballot>()
    }

    /// Lets tests cut small messages as those past an `i32` are cut.
    #[doc(hidden)]
    pub fn limit_messages(&self, bytes: usize) -> Result<(), Error> {
        let longest = self.agree(&format!("limit_messages({bytes})"), Ok(bytes.clamp(1, i32::MAX as usize)))?;
        self.0.longest_message.set(longest);
        Ok(())
    }

    pub(super) fn communicator(&self) -> &SimpleCommunicator {
        &self.0.communicator
    }

    /// Keeps a failure for the next vote.
    pub(super) fn noting<X>(&self, outcome: Result<X, Failure>) -> Result<X, Failure> {
        outcome.inspect_err(|failure| self.0.pending.set(self.0.pending.take().or_else(|| Some(failure.clone()))))
    }

    /// Gives back the value in `outcome` if every rank has succeeded and names the same `call`. Otherwise all get the
    /// same error.
    pub(super) fn agree<X>(&self, call: &str, outcome: Result<X, Failure>) -> Result<X, Error> {
        let outcome = self.noting(outcome);
        self.are_alike(call, 0)?;
        outcome.map_err(|failure| failure.on(self.rank()))
    }

    /// The same vote, which also finds out whether all ranks have the same `number`.
    pub(super) fn are_alike(&self, call: &str, number: u64) -> Result<bool, Error> {
        let common = self.0.vote(call, number, Intent::Stay)?;
        if common.call {
            return Ok(common.number);
        }
        let first = self.0.broadcast(0, call);
        let message = format!("the ranks must make the same calls, but rank 0 has `{first}` where this has `{call}`");
        self.agree("disagree", if first == call { Ok(false) } else { Err(Error::Shape { message }.into()) })
    }
}

impl Group {
    fn vote(&self, call: &str, number: u64, intent: Intent) -> Result<Common, Error> {
        let is_leaving = intent == Intent::Leave;
        if let Some(Blame { rank, failure }) = self.ended.get() {
            return Err(failure.on(*rank));
        }
        if is_finalized() {
            return Err(Error::Unsupported { message: "MPI has ended; keep its `Universe` for longer".into() });
        }
        let failure = self.pending.take();
        let digest = FxBuildHasher.hash_one(call);
        let me_if = |is_so: bool| if is_so { self.rank as u64 } else { NOBODY };
        let ballot: Ballot = [me_if(failure.is_some()), me_if(is_leaving), digest, !digest, number, !number];
        let mut least = [0; 6];
        self.communicator.all_reduce_into(&ballot[..], &mut least[..], SystemOperation::min());
        self.votes.update(|votes| votes + 1);
        self.bytes_sent.update(|sent| sent + size_of_val(&ballot));

        // The least of the inverted words is the greatest word, inverted.
        let [failing, leaving, ..] = least;
        let common = Common { call: least[2] == !least[3], number: least[4] == !least[5] };
        let (rank, failure) = match (failing as usize, leaving as usize) {
            (rank, _) if failing != NOBODY => {
                (rank, Failure(self.broadcast(rank, failure.as_ref().map_or("", |failure| &failure.0))))
            }
            (_, rank) if leaving != NOBODY => (rank, Error::Rank { rank, message: "has stopped".into() }.into()),
            _ => return Ok(common),
        };
        let error = failure.on(rank);
        if is_leaving && common.call && failing == self.rank as u64 {
            eprintln!("error: no call reported this failure, so end with `Ranks::check`: {error}");
        }
        if leaving != NOBODY {
            self.ended.get_or_init(|| Blame { rank, failure });
        }
        Err(error)
    }

    /// The text of `root`, or its start.
    fn broadcast(&self, root: usize, text: &str) -> String {
        const LONGEST: usize = 1 << 16;
        let root = self.communicator.process_at_rank(root as i32);
        let mut length = text.len().min(LONGEST) as u64;
        root.broadcast_into(&mut length);
        // An empty vector of bytes has the address that Open MPI takes for `MPI_IN_PLACE`.
        let mut bytes = [text.as_bytes(), &[0]].concat();
        bytes.resize(length as usize, 0);
        root.broadcast_into(&mut bytes[..]);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = self.vote("leave", 0, Intent::Leave);
        if !is_finalized() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.communicator) };
        }
        IS_IN_GROUP.store(false, Ordering::Relaxed);
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}", self.rank(), self.count())
    }
}
