//! Tensors through serde: in JSON, and in binary encodings that do not describe themselves.
#![forbid(unsafe_code)]

mod first_release;
mod samples;
mod values;

use sparse_runtime::prelude::*;

/// Users have stored this text, so it must always read as these values.
#[test]
fn the_serialised_form_is_fixed_and_suits_every_format() -> serde_json::Result<()> {
    const STORED: &str = r#"{"shape":[2,3],"entries":[[[0,2],1.5],[[1,0],0.0]]}"#;
    let a = Csr::<f64>::from_entries([2, 3], [([0, 2], 1.5), ([1, 0], 0.)]).unwrap();
    assert_eq!([serde_json::to_string(&a)?, serde_json::to_string(&a.view())?], [STORED; 2]);
    assert_eq!(serde_json::from_str::<Csr<f64>>(STORED)?, a);
    assert_eq!(serde_json::from_str::<Dcsc<f64, u16>>(STORED)?, a.convert());

    let filled = Filled::new(a, 9.);
    let text = format!(r#"{{"stored":{STORED},"fill":9.0}}"#);
    assert_eq!(serde_json::to_string(&filled)?, text);
    assert_eq!(serde_json::from_str::<Filled<Csr<f64>>>(&text)?, filled);
    assert_eq!(serde_json::from_str::<Filled<Bsr<f64, 2, 2>>>(&text)?.to_dense(), filled.to_dense());

    let z = Csf3::<_>::from_entries([1, 2, 3], [([0, 1, 2], Complex::new(1_f32, -2.))]).unwrap();
    assert_eq!(serde_json::from_str::<Csf3<Complex<f32>>>(&serde_json::to_string(&z)?)?, z);
    Ok(())
}

#[test]
fn what_is_deserialised_is_checked() {
    for (shape, entries, cause) in [
        ("[2,2]", "[[2,0],1]", "lies outside the shape"),
        ("[2,2]", "[[1,0],1],[[1,0],2]", "the entry at [1, 0] comes twice"),
        ("[2,2]", "[[1],1]", "has 1 numbers, but the type has rank 2"),
        ("[2,2,2]", "", "has 3 numbers"),
        ("[2,2]", "[[1,1],300]", "expected i8"),
        ("[2,5000000000]", "", "wider index type"),
        ("[1000000000000000,2]", "", "memory"),
    ] {
        let error =
            serde_json::from_str::<Csr<i8>>(&format!(r#"{{"shape":{shape},"entries":[{entries}]}}"#)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
