//! Every value that is saved comes back, and none is taken for another.

use crate::samples::{self, Group, NOT_FINITE, Saved, Visitor};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{from_str, to_string};
use sparse_runtime::prelude::*;

/// Saves a value and loads it as `R`: in JSON text, in a JSON tree, in postcard and in bincode.
fn reloaded<R: DeserializeOwned>(value: &impl Serialize) -> [Result<R, String>; 4] {
    [
        from_str(&to_string(value).unwrap()).map_err(|error| error.to_string()),
        serde_json::from_value(serde_json::to_value(value).unwrap()).map_err(|error| error.to_string()),
        postcard::from_bytes(&postcard::to_allocvec(value).unwrap()).map_err(|error| error.to_string()),
        bincode::deserialize(&bincode::serialize(value).unwrap()).map_err(|error| error.to_string()),
    ]
}

fn vector<T: Element>(values: impl IntoIterator<Item = T>) -> SparseVec<T> {
    let entries = Vec::from_iter(values.into_iter().enumerate().map(|(k, x)| ([k], x)));
    SparseVec::from_entries([entries.len()], entries).unwrap()
}

/// Compares as text, where NaN equals itself and -0.0 differs from 0.0.
fn assert_returns<R: Serialize + DeserializeOwned + std::fmt::Debug>(value: R) {
    for loaded in reloaded::<R>(&value) {
        assert_eq!(format!("{:?}", loaded.unwrap()), format!("{value:?}"));
    }
}

#[test]
fn every_element_type_comes_back() {
    struct Returning;
    impl Visitor for Returning {
        fn visit<T: Saved>(&mut self, group: Group<T>) {
            assert_returns(group);
        }
    }
    samples::each(&mut Returning, &NOT_FINITE);
    assert_returns(vector((0..=u16::MAX).map(f16::from_bits)));
    assert_returns(vector((0..=u16::MAX).map(bf16::from_bits)));
}

#[test]
fn so_do_patterns_wide_integers_and_padded_levels() {
    assert_returns(vector([(); 3]));
    assert_returns(vector([isize::MIN, 1]));
    assert_returns(vector([i128::from(i64::MIN), 1]));
    let wide = vector([u128::MAX]);
    assert_eq!(from_str::<SparseVec<u128>>(&to_string(&wide).unwrap()).unwrap(), wide);
    assert_returns(Dia::<f64>::from_entries([3, 3], [([1, 0], 2.0)]).unwrap());
    assert_returns(TwoOfFour::<f64>::from_entries([2, 6], [([1, 3], 2.0)]).unwrap());
}

#[test]
fn an_element_of_your_own_is_saved_as_it_saves_itself() {
    #[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize)]
    struct Tally(u8);
    impl std::ops::Add for Tally {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self(self.0 + other.0)
        }
    }
    impl sparse_runtime::num_traits::Zero for Tally {
        fn zero() -> Self {
            Self(0)
        }
        fn is_zero(&self) -> bool {
            self.0 == 0
        }
    }
    impl OwnElement for Tally {}
    assert_returns(vector([Tally(3), Tally(0)]));
}

#[test]
fn infinities_and_nan_come_back() {
    let x = SparseVec::<f64>::from_entries([3], [([0], f64::NEG_INFINITY), ([2], f64::NAN)]).unwrap();
    let text = to_string(&Filled::new(x, f64::INFINITY)).unwrap();
    assert_eq!(text, r#"{"stored":{"shape":[3],"entries":[[[0],"-inf"],[[2],"NaN"]]},"fill":"inf"}"#);
    let back: Filled<SparseVec<f64>> = from_str(&text).unwrap();
    assert_eq!(format!("{:?}", back.to_dense().to_vec()), "[-inf, inf, NaN]");
}

/// Users keep these forms too.
#[test]
fn the_forms_of_halves_are_fixed() {
    let x = vector([f16::from_f32(0.1)]);
    assert_eq!(to_string(&x).unwrap(), r#"{"shape":[1],"entries":[[[0],"0.0999755859375"]]}"#);
    assert_eq!(postcard::to_allocvec(&x).unwrap(), b"\x09\x01binary16\x01\x01\x00\xe6\x5c");
    assert_eq!(postcard::to_allocvec(&vector::<bf16>([])).unwrap(), b"\x09\x00bfloat16\x00");
}

#[test]
fn a_half_is_not_read_as_its_bits() {
    fn check<Written: Saved, Other: Saved>(value: Written, same_value: Option<Other>) {
        let [text, tree, binary @ ..] = reloaded::<SparseVec<Other>>(&vector([value]));
        assert_eq!([text, tree].map(|x| x.ok().map(|x| x.values()[0])), [same_value; 2]);
        assert!(binary.iter().all(Result::is_err));

        let [text, tree, binary @ ..] = reloaded::<Filled<SparseVec<Other>>>(&Filled::new(vector([]), value));
        assert_eq!([text, tree].map(|x| x.ok().map(|x| x.fill())), [same_value; 2]);
        // Postcard drops the text of an error.
        assert!(binary[0].is_err() && binary[1].as_ref().unwrap_err().contains("holds the bits of"));
    }
    check(f16::ONE, Some(1_f32));
    check(f16::from_f32(0.1), Some(0.0999755859375_f64));
    check(bf16::MAX, Some(bf16::MAX.to_f32()));
    check(f16::ONE, Some(bf16::ONE));
    check(bf16::NEG_INFINITY, Some(f16::NEG_INFINITY));
    check::<_, bf16>(f16::from_f32(0.1), None);
    check::<_, f16>(bf16::MAX, None);
    check::<_, u16>(f16::ONE, None);
    check::<_, i64>(bf16::ONE, None);
}

#[test]
fn a_float_is_taken_as_people_write_it_or_refused() {
    fn load<T: Saved>(value: &str) -> Result<T, String> {
        let loaded = from_str::<SparseVec<T>>(&format!(r#"{{"shape":[1],"entries":[[[0],{value}]]}}"#));
        loaded.map(|x| x.values()[0]).map_err(|error| error.to_string())
    }
    assert_eq!(load("-3"), Ok(-3_f64));
    assert_eq!(load(r#""-Infinity""#), Ok(f32::NEG_INFINITY));
    assert_eq!(load(r#"[2,"inf"]"#), Ok(Complex::new(2.0, f32::INFINITY)));
    assert_eq!(load("0.5"), Ok(f16::from_f32(0.5)));
    for (message, cause) in [
        (load::<f32>("1e300").unwrap_err(), "`f32` cannot hold 1e300"),
        (load::<f64>(r#""1e999""#).unwrap_err(), "expected a number"),
        (load::<f64>(r#""1,5""#).unwrap_err(), "expected a number"),
        (load::<f64>(r#"{"re":1}"#).unwrap_err(), "expected a number"),
        (load::<f16>("0.1").unwrap_err(), "`f16` cannot hold 0.1 exactly"),
        (load::<f16>("-1").unwrap_err(), "-1 is not the 16 bits"),
        (load::<Complex<f32>>("[1.0,null]").unwrap_err(), "infinity or NaN"),
    ] {
        assert!(message.contains(cause), "{message}");
    }
}
