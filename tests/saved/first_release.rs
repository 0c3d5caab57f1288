//! What release 0.1.0 saved still loads, and is still saved in the same way wherever that was right.

use crate::samples::{self, Group, NOT_FINITE, Saved, Visitor};
use sparse_runtime::prelude::*;

/// What is left of a file.
enum Unread {
    Json(std::str::Lines<'static>),
    Postcard(&'static [u8]),
    Bincode(&'static [u8]),
}

impl Visitor for Unread {
    fn visit<T: Saved>(&mut self, expected: Group<T>) {
        let (loaded, is_saved_alike): (Group<T>, bool) = match self {
            Self::Json(lines) => {
                let line = lines.next().unwrap();
                (serde_json::from_str(line).unwrap(), line == serde_json::to_string(&expected).unwrap())
            }
            Self::Postcard(bytes) => {
                let is_saved_alike = bytes.starts_with(&postcard::to_allocvec(&expected).unwrap());
                let (loaded, rest) = postcard::take_from_bytes(bytes).unwrap();
                *bytes = rest;
                (loaded, is_saved_alike)
            }
            Self::Bincode(bytes) => {
                let is_saved_alike = bytes.starts_with(&bincode::serialize(&expected).unwrap());
                (bincode::deserialize_from(bytes).unwrap(), is_saved_alike)
            }
        };
        // As text, NaN equals itself and -0.0 differs from 0.0.
        assert_eq!(format!("{loaded:?}"), format!("{expected:?}"));
        let name = std::any::type_name::<T>();
        assert_eq!(is_saved_alike, !name.ends_with("f16"), "{name}");
    }
}

#[test]
fn every_element_type_loads_from_json() {
    let mut file = Unread::Json(include_str!("version_1/groups.jsonl").lines());
    samples::each(&mut file, &[]);
    assert!(matches!(file, Unread::Json(lines) if lines.clone().count() == 0));
}

#[test]
fn every_element_type_loads_from_binary() {
    let postcard = Unread::Postcard(include_bytes!("version_1/groups.postcard"));
    let bincode = Unread::Bincode(include_bytes!("version_1/groups.bincode"));
    for mut file in [postcard, bincode] {
        samples::each(&mut file, &NOT_FINITE);
        assert!(matches!(file, Unread::Postcard([]) | Unread::Bincode([])));
    }
}

#[test]
fn what_the_first_release_saved_still_loads() {
    let half: Csr<f16> = serde_json::from_str(r#"{"shape":[1,2],"entries":[[[0,1],15360]]}"#).unwrap();
    assert_eq!(half.get([0, 1]), Some(f16::ONE));
    let text = r#"{"stored":{"shape":[2],"entries":[[[1],[1.5,-2.0]]]},"fill":[0.0,1.0]}"#;
    let filled: Filled<SparseVec<Complex<f64>>> = serde_json::from_str(text).unwrap();
    assert_eq!(filled.to_dense(), array![Complex::new(0.0, 1.0), Complex::new(1.5, -2.0)]);
}

#[test]
fn a_lost_infinity_is_named_and_can_be_mended() {
    let text = include_str!("version_1/infinite_fill.json");
    let message = serde_json::from_str::<Filled<SparseVec<f64>>>(text).unwrap_err().to_string();
    assert!(message.contains("a value is `null`, as release 0.1.0 saved any infinity or NaN"), "{message}");
    let mended: Filled<SparseVec<f64>> = serde_json::from_str(&text.replace("null", r#""inf""#)).unwrap();
    assert_eq!(mended.to_dense(), array![f64::INFINITY, 2.5, f64::INFINITY]);
}
