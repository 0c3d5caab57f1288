//! Merges of eight coordinates at a time, from the pieces in the runtime's `avx2` module.

use crate::Emitter;
use crate::names::{array, code, local, numbered};
use proc_macro2::TokenStream;
use sparse_core::expr::Type;
use sparse_core::loops::{Array, Part, Segment, Value, Window};

impl Emitter<'_> {
    pub fn window(&self, window: &Window) -> TokenStream {
        let each = |role: &str| Vec::from_iter((0..window.segments.len()).map(|number| numbered(role, number)));
        let (windows, taken, loaded, found, aligned) =
            (each("window"), each("taken"), each("loaded"), each("found"), each("aligned"));
        let arrays = |part: fn(&Segment) -> Part| {
            Vec::from_iter(
                window.segments.iter().map(|segment| array(Array { tensor: segment.tensor, part: part(segment) })),
            )
        };
        let (coordinates, values) = (arrays(|segment| Part::Coordinates(segment.level)), arrays(|_| Part::Values));
        let positions = Vec::from_iter(window.segments.iter().map(|segment| local("var", segment.position)));
        let ends = window.segments.iter().map(|segment| self.value(&segment.end));
        let (extent, proceed) = (self.value(&window.extent), self.value(&window.proceed));

        let leaf = |segment: Option<&usize>| {
            segment.map_or(code!(0xff), |&segment| {
                let found = &found[segment];
                code!(#found.lanes())
            })
        };
        let needed = window.needs.evaluate(&leaf, |x, y| code!((#x & #y)), |x, y| code!((#x | #y)));
        let first = &window.sides[0].value;
        let same =
            first.known().filter(|_| window.sides.iter().all(|side| side.value == *first)).map(|_| self.value(first));
        let is_tagged = window.sides.len() == 2 && same.is_none();
        let stored = |lanes: TokenStream| {
            same.as_ref()
                .map_or(code!(__rt::avx2::Values::Lanes(#lanes)), |same| code!(__rt::avx2::Values::Same(#same)))
        };
        let store = match window.sides.len() {
            1 => {
                let stored = stored(code!([__values0]));
                code!(__writer.pack(__window0, __taken0.0 & #needed & __kept0, #stored);)
            }
            _ => {
                let stored = stored(code!([__values0, __values1]));
                let keep = code!([__taken0.0 & __kept0, __taken1.0 & !__found1.partners() & __kept1]);
                code!(__writer.interleave([__window0, __window1], #keep, #stored);)
            }
        };
        let take = if windows.len() == 1 { code!(all()) } else { code!(up_to(__limit)) };
        let sides = (0..window.sides.len()).map(|side| self.side(window, side));
        let (others, found, aligned, looked_up) = (&windows[1..], &found[1..], &aligned[1..], &loaded[1..]);
        code!(__rt::if_avx2! {
            if __tuned && __rt::avx2::holds(#extent, #is_tagged) #(&& __rt::avx2::suits(#coordinates))* {
                while #proceed #(& (#positions + __rt::avx2::LANES <= #coordinates.count()))* {
                    #(let #windows = __rt::avx2::Window::open(#coordinates, #positions, #ends);)*
                    #(let #loaded = __rt::avx2::load(#values, #positions);)*
                    let __limit = __window0.limit #(.min(#others.limit))*;
                    #(let #taken = #windows.#take;)*
                    #(#positions += #taken.1;)*
                    #(let #found = __window0.find_in(#others);)*
                    #(let #aligned = #found.align(#looked_up);)*
                    #(#sides)*
                    #store
                }
            }
        })
    }

    /// Computes a side's values, and the bits of the lanes that it keeps.
    fn side(&self, window: &Window, number: usize) -> TokenStream {
        let side = &window.sides[number];
        let [own, loaded, values, kept] = ["window", "loaded", "values", "kept"].map(|role| numbered(role, number));
        let (coordinate, own_value) = (local("var", side.coordinate), local("var", window.segments[number].value));
        let others = window.segments.iter().enumerate().skip(1).filter(|_| number == 0).map(|(number, segment)| {
            let [value, has] = [segment.value, segment.has].map(|var| local("var", var));
            let [aligned, found] = ["aligned", "found"].map(|role| numbered(role, number));
            code!(let (#value, #has) = (#aligned[__lane], #found.flags()[__lane] != 0);)
        });
        let is_wide = |segment: &Segment| self.kernel.tensors[segment.tensor].element.bits() > 32;
        let mask = self.ty(if window.segments.iter().any(is_wide) { Type::I64 } else { Type::I32 });
        let [zero, value, keep] = [&Value::zero(side.value.ty), &side.value, &side.keep].map(|value| self.value(value));
        let body = self.block(&side.body);
        let bits = if side.keep.truth() == Some(true) { code!(0xff) } else { code!(__rt::avx2::bits(__masks)) };
        code! {
            let (mut #values, mut __masks, mut __lane) = ([#zero; __rt::avx2::LANES], [0; __rt::avx2::LANES], 0);
            while __lane < __rt::avx2::LANES {
                let (#coordinate, #own_value) = (#own.coordinates()[__lane] as ::core::primitive::usize, #loaded[__lane]);
                #(#others)*
                #body
                (#values[__lane], __masks[__lane]) = (#value, -(#keep as #mask));
                __lane += 1;
            }
            let #kept = #bits;
        }
    }
}
