//! The C functions that compiled code calls. Most pass their arguments on to a [`Frame`], and return a failure as a
//! boxed error or else null.
//!
//! Only that code calls them, and it keeps the contract that `abi::Services` gives for each: the
//! frame is the one that it was entered with, and every pointer has room for what it stands for.

use super::effects::Passed;
use super::{Frame, scalars};
use crate::IndexType;
use crate::element::elementary::{Elementary, Routined};
use crate::support::builder::UntypedBuilder;
use crate::support::{Array, Outcome};
use sparse_core::ids::Id;
use sparse_core::llvm::abi::{self, Builder, Chunk, Failure, Launch, Services, Word};
use std::{ffi::c_void, ptr, slice};

pub(crate) static SERVICES: Services = Services {
    operand,
    scalar,
    effect,
    identity,
    recalls,
    is_stencil,
    single,
    double,
    singles,
    doubles,
    function,
    reserve,
    slot,
    seek,
    seek_run,
    region,
    take,
    sums,
    partial,
};

/// Writes services that take a frame and can fail.
macro_rules! fallible {
    ($(fn $name:ident($frame:ident $(, $parameter:ident: $ty:ty)*) $body:block)*) => {$(
        unsafe extern "C" fn $name(frame: abi::Frame $(, $parameter: $ty)*) -> Failure {
            // SAFETY: the caller keeps the contract above, and nothing else is using its frame.
            let outcome: Outcome = unsafe {
                let $frame = &mut *frame.cast::<Frame<'_, '_>>();
                $body
            };
            outcome.map_or_else(|error| Box::into_raw(error).cast(), |()| ptr::null_mut())
        }
    )*};
}

fallible! {
    fn operand(frame, tensor: usize, answer: *mut c_void) {
        frame.named().describe(Id::new(tensor), answer.cast());
        Ok(())
    }

    fn scalar(frame, id: usize, answer: *mut Word) {
        frame.scalar(Id::new(id)).map(|word| answer.write(word))
    }

    fn effect(frame, number: usize, operands: *const Word, builder: Builder, source: *mut c_void, answer: *mut c_void) {
        let request = &frame.loaded.requests.effects[number];
        let words = slice::from_raw_parts(operands, request.words);
        frame.effect(request, Passed { words, builder: builder.cast(), source: source.cast(), answer: answer.cast() })
    }

    fn function(frame, number: usize, operand: *const Word, answer: *mut Word) {
        let (op, ty) = frame.loaded.requests.functions[number];
        scalars::function(op, ty, operand, answer);
        Ok(())
    }

    fn reserve(_frame, builder: Builder, level: usize, count: usize) {
        (*builder.cast::<UntypedBuilder>()).make_room(level, count)
    }

    fn slot(frame, site: usize, at: *const usize, answer: *mut abi::Slot) {
        frame.allocations.workspace(site).slot(at).map(|slot| answer.write(slot))
    }

    fn region(frame, number: usize, launch: *const Launch) {
        frame.region(number, &*launch)
    }

    fn take(frame, chunk: *mut Chunk) {
        frame.chunking().take().map(|next| chunk.write(next))
    }

    fn sums(frame, chunk: *const Chunk, place: usize, answer: *mut c_void) {
        frame.chunking().sums(&*chunk, place, answer.cast())
    }
}

unsafe extern "C" fn identity(frame: abi::Frame, tensor: usize) -> u64 {
    // SAFETY: the caller keeps the contract above.
    unsafe { (*frame.cast::<Frame<'_, '_>>()).named().findings(Id::new(tensor)).identity() }
}

unsafe extern "C" fn recalls(frame: abi::Frame, tensor: usize, key: *const u64, count: usize) -> u64 {
    // SAFETY: the caller keeps the contract above, and has written `count` numbers.
    unsafe {
        let named = (*frame.cast::<Frame<'_, '_>>()).named();
        named.findings(Id::new(tensor)).recalls(slice::from_raw_parts(key, count)).into()
    }
}

unsafe extern "C" fn is_stencil(frame: abi::Frame, tensor: usize) -> u64 {
    // SAFETY: the caller keeps the contract above.
    unsafe { (*frame.cast::<Frame<'_, '_>>()).named().is_stencil(Id::new(tensor)).into() }
}

/// Writes the elementary functions of one type, for one number and for a batch.
macro_rules! elementary {
    ($($t:ident $one:ident $each:ident;)*) => {$(
        extern "C" fn $one(function: usize, x: $t, y: $t) -> $t {
            ($t::routines(Elementary::ALL[function]).one)(x, y)
        }

        unsafe extern "C" fn $each(function: usize, xs: *mut $t, ys: *const $t, count: usize) -> Failure {
            let room = count.next_multiple_of(abi::BATCH_GROUP);
            // SAFETY: the caller keeps the contract above. Its arrays are different variables, and are initialised.
            let (xs, ys) = unsafe {
                (slice::from_raw_parts_mut(xs, room), if ys.is_null() { &[] } else { slice::from_raw_parts(ys, room) })
            };
            ($t::routines(Elementary::ALL[function]).each)(xs, ys, count);
            ptr::null_mut()
        }
    )*};
}

elementary! {
    f32 single singles;
    f64 double doubles;
}

unsafe extern "C" fn partial(frame: abi::Frame, answer: *mut Word, count: usize) -> usize {
    // SAFETY: the caller keeps the contract above. The first chunk has written the `count` words.
    unsafe { (*frame.cast::<Frame<'_, '_>>()).partial(slice::from_raw_parts_mut(answer, count)).into() }
}

/// Writes the searches, each of which is the method of that name on `Array`.
macro_rules! searches {
    ($($name:ident)*) => {$(
        unsafe extern "C" fn $name(start: *const c_void, size: usize, count: usize, target: usize) -> usize {
            fn typed<I: IndexType>(start: *const c_void, count: usize) -> Array<I> {
                Array::new(start.cast_mut().cast(), count)
            }
            // SAFETY: the caller passes part of one segment, and the size of its coordinates.
            unsafe {
                match size {
                    2 => typed::<u16>(start, count).$name(0, count, target),
                    4 => typed::<u32>(start, count).$name(0, count, target),
                    _ => typed::<u64>(start, count).$name(0, count, target),
                }
            }
        }
    )*};
}

searches!(seek seek_run);
