//! Lends a loop the threads of rayon's pool, with less delay than a scope has.
//!
//! Waking a thread that sleeps takes tens of microseconds, and a scope pays that twice: for each worker, and for the caller
//! once they finish. Here a *helper* is a rayon task that stays for a moment after a job, in case its caller has another.
//! The caller waits only for helpers that have joined its job, so one that comes late or never costs nothing.

use super::chunks::lock;
use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// How long a thread watches for what it waits for, before it sleeps. That is a few times what waking it would take.
const WATCH: Duration = Duration::from_micros(200);
/// A helper goes back to rayon after so long, however busy its caller is, so that other tasks get their turn.
const STAY: Duration = Duration::from_millis(5);
/// A caller that is in the pool looks this often for tasks that only it can run.
const NAP: Duration = Duration::from_millis(1);
/// The looks between two offers to give the core to another thread.
const LOOKS: usize = 64;

/// Takes the number of a seat. The caller's is 0, and a helper keeps its own from one job to the next.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// The helpers of one calling thread.
struct Crew {
    caller: ThreadId,
    board: Mutex<Board>,
    /// The jobs so far, and the helpers that are in the present one. Both change only under the lock, but are watched without.
    posted: AtomicUsize,
    working: AtomicUsize,
    all_left: Condvar,
}

#[derive(Default)]
struct Board {
    job: Option<Job<'static>>,
    /// Helpers in seats from this one on have no part in it.
    seats: usize,
    /// Whether each seat has a helper, which may still be waiting in rayon's queue.
    taken: Vec<bool>,
    is_caller_asleep: bool,
    panic: Option<Box<dyn Any + Send>>,
}

thread_local! {
    /// Empty during a job, so that a kernel which is called inside one gets a crew of its own.
    static IDLE: Cell<Option<Arc<Crew>>> = const { Cell::new(None) };
}

/// Runs `job` on this thread, and on as many of `seats - 1` others as come before it has finished here.
pub(super) fn share(seats: usize, job: Job<'_>) {
    if seats == 1 {
        return job(0);
    }
    let crew = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_else(Crew::new);
    // SAFETY: only the lifetime changes. `close` takes the job off the board, and returns when no helper is in it. The
    // guard calls that however this function ends.
    let lent = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
    let guard = Closing(&crew);
    crew.post(seats, lent);
    job(0);
    drop(guard);
    let panic = lock(&crew.board).panic.take();
    _ = IDLE.try_with(|idle| idle.set(Some(crew)));
    if let Some(payload) = panic {
        panic::resume_unwind(payload);
    }
}

struct Closing<'a>(&'a Crew);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Crew {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            caller: thread::current().id(),
            board: Mutex::default(),
            posted: AtomicUsize::new(0),
            working: AtomicUsize::new(0),
            all_left: Condvar::new(),
        })
    }

    fn post(self: &Arc<Self>, seats: usize, job: Job<'static>) {
        let mut board = lock(&self.board);
        board.job = Some(job);
        board.seats = seats;
        let known = board.taken.len().max(seats);
        board.taken.resize(known, false);
        let empty = Vec::from_iter((1..seats).filter(|&seat| !std::mem::replace(&mut board.taken[seat], true)));
        let earlier = self.posted.fetch_add(1, Ordering::Relaxed);
        drop(board);
        for seat in empty {
            let crew = self.clone();
            rayon::spawn(move || crew.help(seat, earlier));
        }
    }

    fn close(&self) {
        lock(&self.board).job = None;
        let is_done = || self.working.load(Ordering::Acquire) == 0;
        if watch(is_done) {
            return;
        }
        while !is_done() {
            // A call in a helper's chunk may need every thread of the pool, as `rayon::broadcast` does.
            if rayon::yield_now() == Some(rayon::Yield::Executed) {
                continue;
            }
            let mut board = lock(&self.board);
            board.is_caller_asleep = true;
            drop(self.all_left.wait_timeout_while(board, NAP, |_| !is_done()));
        }
        lock(&self.board).is_caller_asleep = false;
    }

    /// Joins each job after the first `seen`, until it has waited too long for one or has stayed long enough.
    fn help(&self, seat: usize, mut seen: usize) {
        // Rayon runs a task that nobody has taken on the thread that spawned it, where there is nothing to wait for.
        let is_apart = thread::current().id() != self.caller;
        let came = Instant::now();
        loop {
            let is_called = || is_apart && self.posted.load(Ordering::Relaxed) != seen;
            watch(|| !is_apart || is_called());
            let mut board = lock(&self.board);
            if !is_called() || seat >= board.seats {
                board.taken[seat] = false;
                return;
            }
            seen = self.posted.load(Ordering::Relaxed);
            if let Some(job) = board.job {
                self.working.fetch_add(1, Ordering::Relaxed);
                drop(board);
                let outcome = panic::catch_unwind(AssertUnwindSafe(|| job(seat)));
                board = lock(&self.board);
                if let Err(payload) = outcome {
                    board.panic.get_or_insert(payload);
                }
                if self.working.fetch_sub(1, Ordering::Release) == 1 && board.is_caller_asleep {
                    self.all_left.notify_one();
                }
            }
            if came.elapsed() > STAY {
                board.taken[seat] = false;
                return;
            }
        }
    }
}

/// Whether this comes true within [`WATCH`].
fn watch(has_happened: impl Fn() -> bool) -> bool {
    let began = Instant::now();
    loop {
        for _ in 0..LOOKS {
            if has_happened() {
                return true;
            }
            std::hint::spin_loop();
        }
        if began.elapsed() > WATCH {
            return false;
        }
        // The thread that this one waits for may be on the same core.
        thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    fn in_pool(threads: usize, test: impl FnOnce() + Send) {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(test);
    }

    #[test]
    fn every_seat_is_filled_whether_its_helper_stayed_or_left() {
        in_pool(3, || {
            for pause in (0..400).step_by(4) {
                let all = Barrier::new(3);
                let seats = AtomicUsize::new(0);
                share(3, &|seat| {
                    seats.fetch_add(1 << seat, Ordering::Relaxed);
                    all.wait();
                });
                assert_eq!(seats.into_inner(), 0b111);
                thread::sleep(Duration::from_micros(pause));
            }
        });
    }

    #[test]
    fn a_panic_on_either_side_reaches_the_caller_once_both_have_finished() {
        in_pool(2, || {
            for failing in [0, 1, 0] {
                let both = Barrier::new(2);
                let finished = AtomicUsize::new(0);
                let job = |seat| {
                    both.wait();
                    assert!(seat != failing, "on purpose");
                    thread::sleep(3 * NAP);
                    finished.fetch_add(1, Ordering::Relaxed);
                };
                assert!(panic::catch_unwind(AssertUnwindSafe(|| share(2, &job))).is_err());
                assert_eq!(finished.into_inner(), 1);
            }
        });
    }

    #[test]
    fn other_tasks_run_while_a_caller_has_job_after_job() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let has_begun = Barrier::new(2);
        let stops = Arc::new(AtomicUsize::new(0));
        thread::scope(|scope| {
            scope.spawn(|| {
                has_begun.wait();
                let stops = stops.clone();
                pool.spawn(move || stops.store(1, Ordering::Relaxed));
            });
            pool.install(|| {
                let both = Barrier::new(2);
                share(2, &|_| _ = both.wait());
                has_begun.wait();
                while stops.load(Ordering::Relaxed) == 0 {
                    share(2, &|_| ());
                }
            });
        });
        assert_eq!(stops.load(Ordering::Relaxed), 1);
    }

    #[test]
    fn a_helper_may_need_the_waiting_caller() {
        in_pool(2, || {
            let both = Barrier::new(2);
            share(2, &|seat| {
                both.wait();
                if seat == 1 {
                    assert_eq!(rayon::broadcast(|_| share(2, &|_| ())).len(), 2);
                }
            });
        });
    }
}
