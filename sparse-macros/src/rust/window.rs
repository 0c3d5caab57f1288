//! A window of the loop IR goes in, and a loop over the pieces in the runtime's `window` module comes out.

use crate::Emitter;
use crate::names::{array, code, local, numbered};
use proc_macro2::{Ident, TokenStream};
use sparse_core::expr::Type;
use sparse_core::loops::{Array, Lead, Part, Segment, Value, Window};

/// The locals that play one part, for each segment.
fn each(window: &Window, role: &str) -> Vec<Ident> {
    Vec::from_iter((0..window.segments.len()).map(|number| numbered(role, number)))
}

fn arrays(window: &Window, part: fn(&Segment) -> Part) -> Vec<TokenStream> {
    Vec::from_iter(window.segments.iter().map(|segment| array(Array { tensor: segment.tensor, part: part(segment) })))
}

/// Merges by halves, so that few merges wait for each other.
fn merged(windows: &[Ident]) -> TokenStream {
    if let [only] = windows {
        return code!(#only);
    }
    let (first, second) = windows.split_at(windows.len() / 2);
    let (first, second) = (merged(first), merged(second));
    code!(#first.merged(#second))
}

impl Emitter<'_> {
    pub fn window(&self, window: &Window) -> TokenStream {
        let [windows, taken, loaded, found, aligned] =
            ["window", "taken", "loaded", "found", "aligned"].map(|role| each(window, role));
        let (coordinates, values) =
            (arrays(window, |own| Part::Coordinates(own.level)), arrays(window, |_| Part::Values));
        let positions = Vec::from_iter(window.segments.iter().map(|segment| local("var", segment.position)));
        let ends = window.segments.iter().map(|segment| self.value(&segment.end));
        let [extent, pays, proceed] = [&window.extent, &window.pays, &window.proceed].map(|value| self.value(value));

        let advance = if window.lead == Lead::Merged {
            let merged = merged(&windows);
            code! {
                let __leader = #merged;
                let __taken0 = __leader.all();
                #(#positions += #windows.count_within(__leader);)*
            }
        } else {
            let (others, take) = (&windows[1..], if windows.len() == 1 { code!(all()) } else { code!(up_to(__limit)) });
            code! {
                let (__leader, __limit) = (__window0, __window0.limit #(.min(#others.limit))*);
                #(let #taken = #windows.#take;)*
                #(#positions += #taken.1;)*
            }
        };
        let look_ups = (window.first_looked_up()..windows.len()).map(|number| {
            let (own, values) = (&windows[number], &values[number]);
            let [found, aligned, loaded] = [&found, &aligned, &loaded].map(|locals| &locals[number]);
            code! {
                let #found = __leader.find_in(#own);
                let #aligned = #found.align(#values, #loaded);
            }
        });
        let (sides, store) = ((0..window.sides.len()).map(|side| self.side(window, side)), self.store(window));
        let is_tagged = window.is_tagged();
        code!(__rt::with_vectors!(__simd in __tuning {
            if #pays && __rt::window::holds(__simd, #extent, #is_tagged) {
                while #proceed #(& __rt::window::fits(__simd, #coordinates, #positions))* {
                    #(let #windows = __rt::window::Window::open(__simd, #coordinates, #positions, #ends);)*
                    #(let #loaded = __rt::window::load(__simd, #values, #positions);)*
                    #advance
                    #(#look_ups)*
                    #(#sides)*
                    #store
                }
            }
        });)
    }

    fn store(&self, window: &Window) -> TokenStream {
        let values = match window.same_value().map(|same| self.value(same)) {
            Some(same) => code!(__rt::window::Values::Same(#same)),
            None if window.lead == Lead::Both => code!(__rt::window::Values::Lanes([__values0, __values1])),
            None => code!(__rt::window::Values::Lanes([__values0])),
        };
        if window.lead == Lead::Both {
            let keep = code!([__taken0.0 & __kept0, __taken1.0 & !__found1.partners() & __kept1]);
            return code!(__writer.interleave([__window0, __window1], #keep, #values););
        }
        let leaf = |segment: Option<&usize>| {
            segment.map(|&segment| numbered("found", segment)).map_or(code!(!0), |found| code!(#found.lanes()))
        };
        let needed = window.needs.evaluate(&leaf, |x, y| code!((#x & #y)), |x, y| code!((#x | #y)));
        code!(__writer.pack(__leader, __taken0.0 & #needed & __kept0, #values);)
    }

    /// Computes a side's values, and the bits of the lanes that it keeps.
    fn side(&self, window: &Window, number: usize) -> TokenStream {
        let side = &window.sides[number];
        let [values, kept] = ["values", "kept"].map(|role| numbered(role, number));
        let (coordinate, leader) =
            (local("var", side.coordinate), if number == 0 { code!(__leader) } else { code!(__window1) });
        let reads = window.segments.iter().enumerate().skip(number).map(|(place, segment)| {
            let [value, has] = [segment.value, segment.has].map(|var| local("var", var));
            let [loaded, aligned, found] = ["loaded", "aligned", "found"].map(|role| numbered(role, place));
            match place == number && window.lead != Lead::Merged {
                true => code!(let #value = #loaded[__lane];),
                false => code!(let (#value, #has) = (#aligned[__lane], #found.flags()[__lane] != 0);),
            }
        });
        let is_wide = |segment: &Segment| self.kernel.tensors[segment.tensor].element.bits() > 32;
        let mask = self.ty(if window.segments.iter().any(is_wide) { Type::I64 } else { Type::I32 });
        let [zero, value, keep] = [&Value::zero(side.value.ty), &side.value, &side.keep].map(|value| self.value(value));
        let body = self.block(&side.body);
        let bits = match side.keep.truth() {
            Some(true) => code!(!0),
            _ => code!(__rt::window::bits::<_, #mask>(__simd, __masks)),
        };
        code! {
            let mut #values = __rt::window::filled(__simd, #zero);
            let (mut __masks, mut __lane) = (__rt::window::filled::<_, #mask>(__simd, 0), 0);
            while __lane < __masks.len() {
                let #coordinate = #leader.coordinates()[__lane] as ::core::primitive::usize;
                #(#reads)*
                #body
                (#values[__lane], __masks[__lane]) = (#value, -(#keep as #mask));
                __lane += 1;
            }
            let #kept = #bits;
        }
    }
}
