//! Maps each vector instruction of the loop IR to a function of the runtime's `Simd` or `vectors`.

use crate::Emitter;
use crate::names::{array, code, local, witness};
use proc_macro2::{Ident, TokenStream};
use sparse_core::expr::Type;
use sparse_core::ids::TensorId;
use sparse_core::loops::{Block, Instruction, ItemOp, Lanewise, Map, ScalarOp, Value, Vector, WordOp, WriteOp};

fn name(vector: Vector) -> Ident {
    match vector {
        Vector::Words(words) => local("words", words),
        Vector::Flags(flags) => local("flags", flags),
        Vector::Items(items) => local("items", items),
    }
}

impl Emitter<'_> {
    pub fn simd(&self, body: &Block) -> TokenStream {
        let body = self.block(body);
        let vectors = code!(__rt::with_vectors!(__simd in __tuning { #body }););
        let hidden = self.kernel.hidden.iter().map(|(_, hidden)| hidden.ty);
        let witnesses = Vec::from_iter(hidden.filter(|&ty| ty.may_be_own() && self.is_used(ty)).map(witness));
        if witnesses.is_empty() { vectors } else { code!(if #(#witnesses.fits_lanes())&&* { #vectors }) }
    }

    pub fn instruction(&self, instruction: &Instruction) -> TokenStream {
        let operands = Vec::from_iter(instruction.operands().into_iter().map(name));
        let operands = code!(#(#operands),*);
        let results = Vec::from_iter(instruction.results().into_iter().map(name));
        let computed = match instruction {
            Instruction::Words(_, op) => self.word_op(op, &operands),
            Instruction::Items(_, op) => self.item_op(op, &operands),
            Instruction::Above { .. } => code!(__rt::Simd::above(__simd, #operands)),
            Instruction::Find { .. } => return code!(let [#(#results),*] = __rt::Simd::find(__simd, #operands);),
            Instruction::Scalar(var, op) => {
                let var = local("var", *var);
                let answer = match op {
                    ScalarOp::Bits(_) => code!(__rt::Simd::bits(__simd, #operands)),
                    ScalarOp::Union(_) => code!(__rt::Simd::union(__simd, #operands)),
                    ScalarOp::CountOnes(bits) => {
                        let bits = self.value(bits);
                        code!(#bits.count_ones() as ::core::primitive::usize)
                    }
                };
                return code!(let #var = #answer;);
            }
            Instruction::Map(map) => return self.map(map),
            Instruction::Write(tensor, op) => return self.write_op(*tensor, op, &operands),
        };
        code!(let #(#results)* = #computed;)
    }

    fn word_op(&self, op: &WordOp, operands: &TokenStream) -> TokenStream {
        let with = |method: TokenStream, scalar: &Value| {
            let scalar = self.value(scalar);
            code!(__rt::Simd::#method(__simd, #operands, #scalar))
        };
        let method = match op {
            WordOp::Load { array: from, at } => {
                let from = array(*from);
                let at = self.value(at);
                return code!(__rt::vectors::load_coordinates(__simd, #from, #at));
            }
            WordOp::Splat(word) => {
                let word = self.value(word);
                return code!(__rt::Simd::splat(__simd, #word));
            }
            WordOp::LaneNumbers => return code!(__rt::Simd::numbers(__simd)),
            WordOp::Pad { count, .. } => return with(code!(pad), count),
            WordOp::Compress { bits, .. } => return with(code!(compress), bits),
            WordOp::CompressPadded { bits, is_reversed, .. } => {
                let bits = self.value(bits);
                return code!(__rt::Simd::compress_padded(__simd, __rt::Simd::hide(__simd, #operands), #bits, #is_reversed));
            }
            WordOp::Binary { op: Lanewise::Add, .. } => code!(add),
            WordOp::Binary { op: Lanewise::Min, .. } => code!(min),
            WordOp::Binary { op: Lanewise::Max, .. } => code!(max),
            WordOp::Binary { op: Lanewise::ShiftLeft, .. } => code!(shift_left),
            WordOp::Binary { op: Lanewise::ShiftRight, .. } => code!(shift_right),
            WordOp::Keep { .. } => code!(and),
            WordOp::Permute { .. } => code!(permute),
            WordOp::SortBitonic(_) => code!(sort_bitonic),
        };
        code!(__rt::Simd::#method(__simd, #operands))
    }

    fn item_op(&self, op: &ItemOp, operands: &TokenStream) -> TokenStream {
        match op {
            ItemOp::Load { array: from, at } => {
                let from = array(*from);
                let at = self.value(at);
                code!(__rt::vectors::Items::load(__simd, #from, #at))
            }
            ItemOp::Splat(item) => {
                let item = self.value(item);
                code!(__rt::vectors::Items::splat(__simd, #item))
            }
            ItemOp::Align { .. } => code!(__rt::vectors::Items::align(#operands)),
            ItemOp::PermuteTwo { .. } => code!(__rt::vectors::Items::permute_two(#operands)),
        }
    }

    /// A plain loop over arrays of lanes, which the optimiser turns into vectors.
    fn map(&self, map: &Map) -> TokenStream {
        let reads = map.inputs.iter().map(|input| {
            let var = local("var", input.var);
            let vector = name(input.vector);
            match input.vector {
                Vector::Words(_) => {
                    code!(let #var = __rt::vectors::words(__simd, #vector)[__lane] as ::core::primitive::usize;)
                }
                Vector::Flags(_) => code!(let #var = __rt::vectors::words(__simd, #vector)[__lane] != 0;),
                Vector::Items(_) => code!(let #var = #vector.lanes[__lane];),
            }
        });
        // Masks as wide as the values that were compared save the optimiser from narrowing them.
        let is_wide = |vector| matches!(vector, Vector::Items(items) if self.program.items[items].bits() > 32);
        let mask = self.ty(if map.inputs.iter().any(|input| is_wide(input.vector)) { Type::I64 } else { Type::I32 });
        let results = name(Vector::Items(map.results));
        let kept = local("var", map.kept);
        let zero = self.value(&Value::zero(map.value.ty));
        let value = self.value(&map.value);
        let keep = self.value(&map.keep);
        let body = self.block(&map.body);
        code! {
            let mut #results = __rt::vectors::Items::splat(__simd, #zero);
            let mut __masks = __rt::Simd::filled::<#mask>(__simd, 0);
            let mut __lane = 0;
            while __lane < __masks.len() {
                #(#reads)*
                #body
                (#results.lanes[__lane], __masks[__lane]) = (#value, -(#keep as #mask));
                __lane += 1;
            }
            let #kept = __rt::vectors::bits::<_, #mask>(__simd, __masks);
        }
    }

    fn write_op(&self, tensor: TensorId, op: &WriteOp, operands: &TokenStream) -> TokenStream {
        let writer = local("writer", tensor);
        match op {
            WriteOp::Coordinates { skipped, .. } => code!(#writer.write_coordinates(__simd, #operands, #skipped);),
            WriteOp::Values { skipped, .. } => code!(#writer.write_values(#operands, #skipped);),
            WriteOp::CompressedValues { bits, .. } => {
                let bits = self.value(bits);
                code!(#writer.write_compressed(#operands, #bits);)
            }
            WriteOp::Prefetch { halves } => code!(#writer.prefetch(__simd, #halves);),
            WriteOp::Advance(count) => {
                let count = self.value(count);
                code!(#writer.advance(#count);)
            }
        }
    }
}
