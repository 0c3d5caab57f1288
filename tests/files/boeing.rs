//! Harwell-Boeing and Rutherford-Boeing files, from Fortran and from programs that only resemble it.

use crate::draw::{Draw, seeds};
use crate::{assert_refused, bzipped, case, gzipped, parsed};
use sparse_runtime::io::{self, ElementKind, Format, Options};
use sparse_runtime::prelude::*;

/// `rest` is the line of formats, and all after it.
fn file(kind: &str, rest: &str) -> String {
    format!("A title\n9 9 9 9\n{kind}\n{rest}\n")
}

/// A 1 x 1 matrix.
fn single(format: &str, value: &str) -> String {
    file("RUA 1 1 1 0", &format!("(2I2) (1I2) {format}\n 1 2\n 1\n{value}"))
}

#[test]
fn files_of_gfortran_and_scipy_are_read() {
    let path = case("fortran_symmetric_with_rhs.rsa");
    let expected = array![[-1.5, -2.25e-120, 3.], [-2.25e-120, -4e5, 0.], [3., 0., -0.125]];
    assert_eq!(io::read::<Array2<f64>>(&path).unwrap(), expected);
    let summary = io::inspect(&path).unwrap();
    assert_eq!((summary.shape, summary.element), (vec![3, 3], ElementKind::Real));
    assert_eq!(io::read::<Array2<f64>>(case("scipy_touching.rua")).unwrap(), array![[1.5, -2e-300], [-3e200, 4.]]);
}

#[test]
fn saving_habits_change_nothing() {
    let text = std::fs::read_to_string(case("fortran_symmetric_with_rhs.rsa")).unwrap();
    let expected: Csr<f64> = parsed(Format::Rb, &text);
    let without =
        |skipped: usize| Vec::from_iter(text.lines().enumerate().filter(|x| x.0 != skipped).map(|x| x.1)).join("\n");
    let last = text.lines().count() - 1;
    let habits = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "  \n\n"),
        text.to_lowercase(),
        format!("\u{feff}{text}"),
        Vec::from_iter(text.lines().map(str::trim)).join("\n"),
        format!("\n{}", without(0)),
        format!("1 2 3 4\n{}", without(0)),
        without(4),
        without(last),
    ];
    for habit in habits {
        assert_eq!(parsed::<Csr<f64>>(Format::Rb, &habit), expected, "{habit}");
    }
    assert_eq!(parsed::<Csr<f64>>(Format::RbGz, gzipped(text.as_bytes())), expected);
    assert_eq!(parsed::<Csr<f64>>(Format::RbBz2, bzipped(text.as_bytes())), expected);
}

#[test]
fn each_type_gives_its_values_and_mirror_images() {
    let read = |kind: &str, values: &str| -> Array2<Complex<f64>> {
        parsed(Format::Rb, file(&format!("{kind} 2 2 2"), &format!("(3I2) (2I2) (4F4.1)\n 1 3 3\n 1 2\n{values}")))
    };
    let real = |a: Array2<f64>| a.mapv(Complex::from);
    assert_eq!(read("psa", ""), real(array![[1., 1.], [1., 0.]]));
    assert_eq!(read("QUA", ""), real(array![[1., 0.], [1., 0.]]));
    assert_eq!(read("iza", "0 7"), real(array![[0., -7.], [7., 0.]]));
    assert_eq!(read("RRA", " 0.5-2.5"), real(array![[0.5, 0.], [-2.5, 0.]]));
    assert_eq!(read("CHA", " 1.0 0.0 2.0-3.0")[[0, 1]], Complex::new(2., 3.));
    assert_eq!(read("CSA", " 1.0 0.0 2.0-3.0")[[0, 1]], Complex::new(2., -3.));
    let exact = file("iua 1 1 1 0", "(2I2)(1I2)(1I20)\n1 2\n1\n9007199254740993");
    assert_eq!(parsed::<Vec<i64>>(Format::Rb, exact), [9007199254740993]);
}

#[test]
fn formats_and_numbers_are_read_in_each_spelling() {
    let spellings = [
        ("(1P,4E20.12)", "  2.500000000000E+01"),
        ("(1P5D9.2)", " 2.50D+01"),
        ("( 3d21.15 )", "0.250000000000000D+02"),
        ("(4(1X,1PE8.2))", " 2.50E+01"),
        ("(3ES10.2E3)", " 2.50E+001"),
        ("(8E9.2)", " 0.25+002"),
        ("(8E9.2)", " 0.25E 02"),
        ("(10F7.1)", "   25.0"),
        ("(10F4.0)", "  25"),
        ("(5G16.8)", "25"),
    ];
    for (format, value) in spellings {
        assert_eq!(parsed::<Vec<f64>>(Format::Rb, single(format, value)), [25.], "{format}");
    }
}

#[test]
fn lines_may_have_other_counts_unless_right_hand_sides_follow() {
    let text = file("RUA 3 2 3 0", "(2I5) (16I5) (2E8.1)\n1 3 4\n1\n3 2\n1 0.123456789 -2");
    assert_eq!(parsed::<Array2<f64>>(Format::Rb, &text), array![[1., 0.], [0., -2.], [0.123456789, 0.]]);
    assert_refused::<Csr<f64>>(Format::Rb, text.replace("9 9 9 9", "9 9 9 9 1"), "calls for 2 fields of 5 columns");
}

#[test]
fn what_could_be_misread_is_refused() {
    let pattern = |kind, sections| file(kind, &format!("(8I1) (8I1)\n{sections}"));
    let files = [
        (single("(10F7.3)", "   1500"), "line 7: in the values, `1500` has no decimal point"),
        (single("(1P,10F7.3)", " 15.000"), "`15.000` has no exponent"),
        (single("(10F7.3)", "    1,5"), "write decimals with a point"),
        (single("(10F7.3)", "*******"), "is not a number"),
        (single("(10F7.3)", ""), "the file ends early: 1 values declared, 0 found"),
        (single("(10F7.3)", "1.5 2.5"), "calls for 1 fields"),
        (single("(10F7.3)", "1.5\nAnother title"), "line 8: `Another title` follows all that the header declares"),
        (single("(2(I3,F7.3))", "1.5"), "line 4: `(2(I3,F7.3))` is not a Fortran format"),
        (single("", "1.5"), "3 Fortran formats expected, 2 found"),
        (pattern("PSE 2 2 2 0", "123\n12"), "line 3: the type `PSE` is elemental"),
        (pattern("XUA 2 2 2 0", "123\n12"), "`XUA` is not the type of a matrix"),
        (pattern("PSA 3 2 2 0", "123\n12"), "must be square"),
        (pattern("PSA 2 2 2 0", "123\n21"), "lists both triangles"),
        (pattern("PUA 2 2 2 0", "132\n12"), "line 5: the column pointer 2 is less than the one before"),
        (pattern("PUA 2 2 2 0", "122\n12"), "cover 1 entries, but the header declares 2"),
        (pattern("PUA 2 2 2 0", "123\n13"), "line 6: the row index is 3, but there are 2 rows"),
        (pattern("PUA 99 2 3 0", "124\n12"), "calls for 3 fields of 1 columns"),
        (pattern("PUA 2 2 2 0", "012\n01"), "`io::Options::new().zero_based()"),
        (pattern("PUA 1e15 1e15 1e15 0", "11111111"), "ends early"),
        ("puts 'Ruby'\nexit\n".into(), "four or five counts after its title"),
    ];
    for (text, cause) in files {
        assert_refused::<Csr<f64>>(Format::Rb, text, cause);
    }
    let from_zero = pattern("PUA 2 2 2 0", "012\n01");
    let read: Array2<i8> = Options::new().zero_based().read_from(from_zero.as_bytes(), Format::Rb).unwrap();
    assert_eq!(read, array![[1, 0], [0, 1]]);
}

/// Gives the format and the lines. The longest field fills its width half of the time, so that fields touch.
fn section(fields: &[String], descriptor: fn(usize) -> String, draw: &mut Draw) -> (String, String) {
    let width = fields.iter().map(String::len).max().unwrap_or(1) + draw.below(2);
    let per_line = 1 + draw.below(20);
    let line = |fields: &[String]| String::from_iter(fields.iter().map(|field| format!("{field:>width$}"))) + "\n";
    (format!("({per_line}{})", descriptor(width)), fields.chunks(per_line).map(line).collect())
}

#[test]
fn random_matrices_return_in_random_formats() {
    for seed in seeds("SPARSE_FILES", 300) {
        let mut draw = Draw(seed);
        let shape = [1 + draw.below(150), 1 + draw.below(15)];
        // The first file has several blocks.
        let shape = if seed == 0 { [3000, 100] } else { shape };
        let count = if seed == 0 { 40_000 } else { draw.below(130) };
        let entries = (0..count).map(|_| (shape.map(|size| draw.below(size)), draw.below(4000) as f64 / 8. - 250.));
        let a = Csc::<f64>::from_entries(shape, Vec::from_iter(entries)).unwrap();
        let places = Vec::from_iter(a.iter().map(|(at, _)| at));
        let starts = (0..=shape[1]).map(|column| (places.partition_point(|at| at[1] < column) + 1).to_string());
        let rows = places.iter().map(|at| (at[0] + 1).to_string());
        let values = a.values().iter().map(|x| format!("{x:.7e}").replace('e', "D+").replace("+-", "-"));
        let sections = [
            section(&Vec::from_iter(starts), |width| format!("I{width}"), &mut draw),
            section(&Vec::from_iter(rows), |width| format!("I{width}"), &mut draw),
            section(&Vec::from_iter(values), |width| format!("D{width}.7"), &mut draw),
        ];
        let (formats, lines): (String, String) = sections.into_iter().unzip();
        let text = file(&format!("rua {} {} {} 0", shape[0], shape[1], places.len()), &format!("{formats}\n{lines}"));
        assert!(io::read_from::<Csc<f64>>(text.as_bytes(), Format::Rb).is_ok_and(|read| read == a), "seed {seed}");
    }
}
