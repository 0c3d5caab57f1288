//! The standard constants that the compiler knows by value, such as `f64::INFINITY`. Their values can decide what is
//! sparse.

use crate::diagnostic::spelled;
use crate::expr::{Constant, Kinds, Type};
use half::{bf16, f16};
use std::f64::consts;

const MATHEMATICAL: [(&str, f64); 9] = [
    ("PI", consts::PI),
    ("TAU", consts::TAU),
    ("E", consts::E),
    ("SQRT_2", consts::SQRT_2),
    ("FRAC_1_SQRT_2", consts::FRAC_1_SQRT_2),
    ("LN_2", consts::LN_2),
    ("LN_10", consts::LN_10),
    ("LOG2_E", consts::LOG2_E),
    ("LOG10_E", consts::LOG10_E),
];

pub fn element_constant(path: &syn::Path) -> Option<(Constant, Type)> {
    let text = spelled(path);
    let text = ["std::", "core::", "half::"]
        .iter()
        .find_map(|root| text.trim_start_matches("::").strip_prefix(root))
        .unwrap_or(&text);
    let (ty, name) = text.split_once("::")?;
    let ty = Type::named(ty)?;
    let value = match name {
        "MIN" | "MAX" if ty.is(Kinds::INTEGER) => Constant::extreme(ty, name == "MAX"),
        "BITS" if ty.is(Kinds::INTEGER) && !matches!(ty, Type::Usize | Type::Isize) => {
            return Some((Constant::Int(ty.bits().into()), Type::U32));
        }
        _ if ty.is(Kinds::FLOAT) => Constant::Float(float(ty, name)?),
        _ => return None,
    };
    Some((value.to(ty), ty))
}

fn float(ty: Type, name: &str) -> Option<f64> {
    let is_half = matches!(ty, Type::F16 | Type::Bf16);
    let [largest, least_positive, epsilon] = match ty {
        Type::F16 => [f16::MAX, f16::MIN_POSITIVE, f16::EPSILON].map(f64::from),
        Type::Bf16 => [bf16::MAX, bf16::MIN_POSITIVE, bf16::EPSILON].map(f64::from),
        Type::F32 => [f32::MAX, f32::MIN_POSITIVE, f32::EPSILON].map(f64::from),
        _ => [f64::MAX, f64::MIN_POSITIVE, f64::EPSILON],
    };
    Some(match name {
        "MAX" => largest,
        "MIN" => -largest,
        "MIN_POSITIVE" => least_positive,
        "EPSILON" => epsilon,
        "INFINITY" => f64::INFINITY,
        "NEG_INFINITY" => f64::NEG_INFINITY,
        "NAN" => f64::NAN,
        "ZERO" if is_half => 0.0,
        "ONE" if is_half => 1.0,
        _ => {
            let name = if is_half { name } else { name.strip_prefix("consts::")? };
            MATHEMATICAL.iter().find(|row| row.0 == name)?.1
        }
    })
}
