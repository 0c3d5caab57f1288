//! The C functions that compiled code calls. Most pass their arguments on to a [`Frame`], and return a failure as a
//! boxed error or else null.
//!
//! Only that code calls them, and it keeps the contract that `abi::Services` gives for each: the
//! frame is the one that it was entered with, and every pointer has room for what it stands for.

use super::regions::Work;
use super::{Frame, effects, scalars};
use crate::IndexType;
use crate::support::{Array, Outcome};
use sparse_core::ids::{Id, TensorId};
use sparse_core::llvm::abi::{self, Chunk, Failure, Function, LEFT, Services, Word};
use std::ptr::{self, NonNull};
use std::{ffi::c_void, slice};

pub(crate) static SERVICES: Services =
    Services { operand, scalar, effect, function, reserve, slot, seek, seek_run, region, take, partial };

/// Writes services that take a frame and can fail.
macro_rules! fallible {
    ($(fn $name:ident($frame:ident $(, $parameter:ident: $ty:ty)*) $body:block)*) => {$(
        unsafe extern "C" fn $name(frame: abi::Frame $(, $parameter: $ty)*) -> Failure {
            // SAFETY: the caller keeps the contract above, and nothing else is using its frame.
            let outcome: Outcome = unsafe {
                let $frame = &mut *frame.cast::<Frame<'_>>();
                $body
            };
            outcome.map_or_else(|error| Box::into_raw(error).cast(), |()| ptr::null_mut())
        }
    )*};
}

fallible! {
    fn scalar(frame, id: usize, answer: *mut Word) {
        frame.scalar(Id::new(id)).map(|word| answer.write(word))
    }

    fn effect(frame, number: usize, operands: *const Word, answer: *mut c_void) {
        let abi::Request { effect, words } = &frame.call.requests.effects[number];
        frame.effect(effect, slice::from_raw_parts(operands, *words), answer.cast())
    }

    fn function(frame, number: usize, operand: *const Word, answer: *mut Word) {
        let (op, ty) = frame.call.requests.functions[number];
        scalars::function(op, ty, operand, answer);
        Ok(())
    }

    fn reserve(frame, level: usize, count: usize) {
        (*frame.builder).make_room(level, count)
    }

    fn slot(frame, tensor: usize, at: *const usize, answer: *mut abi::Slot) {
        let tensor = TensorId::new(tensor);
        let identity = frame.workspace(tensor).1;
        let identity = frame.bytes(tensor, &identity);
        let scratch = frame.workspace(tensor).0;
        scratch.hashed_slot(slice::from_raw_parts(at, scratch.extents.len()), identity).map(|place| {
            let place = place.map_or(ptr::null_mut(), NonNull::as_ptr);
            answer.write(abi::Slot { place, workspace: effects::described(scratch) });
        })
    }

    fn region(frame, number: usize, worker: Function, captured: *const Word, extent: usize, scale: usize, per_coordinate: usize, slots: usize) {
        frame.region(number, worker, captured, Work { extent, scale, per_coordinate, slots })
    }

    fn take(frame, chunk: *mut Chunk, exchange: *mut c_void) {
        frame.take(exchange.cast()).map(|next| chunk.write(next))
    }
}

unsafe extern "C" fn operand(frame: abi::Frame, tensor: usize) -> *const c_void {
    // SAFETY: the caller keeps the contract above.
    unsafe { (*frame.cast::<Frame<'_>>()).fields(Id::new(tensor)).address().cast() }
}

unsafe extern "C" fn partial(frame: abi::Frame, answer: *mut [Word; LEFT]) -> usize {
    // SAFETY: the caller keeps the contract above.
    unsafe {
        let next = (*frame.cast::<Frame<'_>>()).partials.as_mut().and_then(Iterator::next);
        next.map(|left| answer.write(left)).is_some().into()
    }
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
