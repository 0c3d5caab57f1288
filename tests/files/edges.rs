//! Edge lists, as SNAP, spreadsheets, pandas and R save them.

use crate::draw::{Draw, seeds};
use crate::{bzipped, case, gzipped};
use sparse_runtime::{io, prelude::*};

fn read(text: impl AsRef<[u8]>) -> Result<Dcsr<f64>, Error> {
    io::read_edges_from(text.as_ref(), 1)
}

#[track_caller]
fn assert_refused(text: impl AsRef<[u8]>, cause: &str) {
    let message = read(text).expect_err(cause).to_string();
    assert!(message.contains(cause), "`{message}` lacks `{cause}`");
}

#[test]
fn edge_lists() {
    let snap: Csr<f64> = io::read_edges(case("snap.txt"), 0).unwrap();
    assert_eq!((snap.shape(), Vec::from_iter(&snap)), ([3, 3], vec![([0, 2], 1.0), ([1, 0], 1.0)]));
    assert!(matches!(io::read_edges::<Csr<f64>>(case("snap.txt"), 1), Err(Error::Parse { line: 3, .. })));
    let sheet: Csr<f64> = io::read_edges(case("spreadsheet.csv"), 1).unwrap();
    assert_eq!(Vec::from_iter(&sheet), [([0, 2], 1.5), ([1, 0], -4.0)]);
}

#[test]
fn saving_habits_change_nothing() {
    let expected = Dcsr::from_entries([3, 3], [([0, 2], 1.5), ([1, 0], 1.)]).unwrap();
    let texts = [
        "1 3 1.5\n2 1",
        "% asym\n# 2 edges\n  1 \t3   1.5 # heavy\n\n2 1 % light\n%\n",
        "Source Node\tTarget Node\t# of trips\n1\t3\t1,5\n2\t1\t\n",
        "source node target node weight\n1 3 1.5\n2 1 1\n",
        "from, to, weight\r1, 3, 1.5\r2 , \"1\" , 1\r",
        "\"From\",\"To\",\"Weight, kg\"\r\n\"1\",\"3\",\"1,5\"\r\n\"2\",\"1\",\"\"\r\n",
        "\"1\" \"3\" 1.5\n\"2\" \"1\" 1\n",
        "\u{feff}sep=;\nRoads in 2020;;\n;;\nVon;Nach;Länge\n1;3;1,500\n;;\n2;1;\n",
        "\"# saved, by hand\",,,\n1,3,1.5,,\n2,1,,,\n",
        "1;3;1.5\n2;1;1.000\n",
        "1.000000000000000000e+00 3.000000000000000000e+00 1.5e+00\n2.0 1.0 +1\n",
        "Weight,Target,Source\n1.5,3,1\n,1,2\n",
        "1,3,1\n2,1\n1,3,0.5\n",
    ];
    for text in texts {
        assert_eq!(read(text).map_err(|error| error.to_string()), Ok(expected.clone()), "{text}");
    }
    assert_eq!(read("to from\n1 2\n").unwrap().get([1, 0]), Some(1.));
    assert_eq!(read("\t1\t\t2\n\t2\t\t1\n").unwrap().values(), [1., 1.]);
}

#[test]
fn what_could_be_misread_is_refused() {
    let texts = [
        (",source,target\n0,1,2\n", "line 1: the first column has no name"),
        ("\tu\tv\n1\t1\t2\n", "`index=False`"),
        ("\"u\" \"v\"\n\"1\" 1 2\n", "line 2: the line has three columns, but the header row names two"),
        ("id,Source,Target\n1,2,3\n", "column 2 is named `Source`, so the columns are unclear"),
        ("id,source,target,weight\n1,1,2,\n", "column 2 is named `source`"),
        ("1\t\t5\n1\t2\t3\n", "line 1: a cell between tabs is empty"),
        ("1,2\n1,,5\n", "line 2: the target is missing"),
        ("1,2\n3\n", "line 2: `3` is not two vertices"),
        ("1,3,1,5\n", "any separator inside a number"),
        ("1 2 {'weight': 3}\n", "NetworkX"),
        ("1,2,7\n1,3,\"1,234\"\n", "line 2: the mark in `1,234` may be for decimals or for thousands"),
        ("1;2;1.234\n", "write decimals with a comma"),
        ("1;2;0,5\n1;3;1.234\n", "line 2: the weights `1.234` and `0,5` have different marks"),
        ("1;2;1.234,5\n", "`1.234,5` is not a number; leave thousands unmarked"),
        ("1;2;1 234\n", "`1 234` is not a number"),
        ("1\t2\t#N/A\n", "`#N/A` is not a number"),
        ("1,2\n#REF!,2\n", "the source `#REF!`"),
        ("1;2;50 %\n", "`50 %` is not a number"),
        ("1,2,\"3\n", "is not closed"),
        ("1.5 2\n", "the source `1.5` is not a whole number"),
        ("1 -2\n", "no vertex may be negative"),
        ("0 2\n", "the source is 0, but the first vertex was given as 1"),
        ("1 1e30\n", "too large for an index"),
        ("from,to\nAda,Bo\nBo,Cy\n", "line 2: `Ada,Bo` is neither the header row nor an edge"),
        ("from,to\nAda,Bo\n1,2\n", "line 2: `Ada,Bo`"),
        ("l,2\n1,2\n", "line 1: `l,2`"),
        ("# nothing\n", "has no edge"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", "Matrix Market banner"),
        ("# note\n%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", "Matrix Market banner"),
    ];
    for (text, cause) in texts {
        assert_refused(text, cause);
    }
    for text in ["\u{feff}1\t2\n", "1\t2\n"] {
        assert_refused(
            Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)),
            "is UTF-16 text; save it as UTF-8",
        );
    }
    assert_refused(gzipped(b"1 2\n"), "is compressed with gzip");
    assert!(matches!(io::read_edges_from::<Csf3<f64>>(&b"1 2\n"[..], 1), Err(Error::Unsupported { .. })));
}

#[test]
fn the_type_decides_what_a_weight_may_be() {
    let exact: Csr<i64> = io::read_edges_from(&b"7 8 9007199254740993\n"[..], 7).unwrap();
    assert_eq!((exact.shape(), exact.values()), ([2, 2], &[9007199254740993][..]));
    assert_eq!(io::read_edges_from::<Csr<bool>>(&b"0 1\n0 1\n"[..], 0).unwrap().values(), [true]);
    let error = |text: &str| io::read_edges_from::<Csr<i8>>(text.as_bytes(), 7).unwrap_err().to_string();
    assert!(error("7 8 0.5\n").contains("`i8` cannot hold `0.5`"));
    assert!(error("7 8 100\n7 8 100\n").contains("the duplicates at [7, 8] overflow"));
}

#[test]
fn a_name_shows_the_compression() {
    let folder = tempfile::tempdir().unwrap();
    for (name, file) in [("a.txt.gz", gzipped(b"1 2 5\n")), ("A.CSV.BZ2", bzipped(b"1,2,5\n")), ("a", b"1 2 5".into())]
    {
        std::fs::write(folder.path().join(name), file).unwrap();
        assert_eq!(io::read_edges::<Csr<u8>>(folder.path().join(name), 1).unwrap().values(), [5]);
    }
}

#[test]
fn a_late_line_settles_a_doubt_and_keeps_its_number() {
    let many = "1\t2\t1,125\n".repeat(100_000);
    assert_eq!(read(format!("{many}2\t1\t0,5\n")).unwrap().values(), [112_500., 0.5]);
    assert_refused(format!("{many}2\t1\t0.5\n"), "line 100001: the weights");
    assert_refused(format!("{many}2\tx\n"), "line 100001: the target `x`");
}

#[test]
fn random_graphs_return_in_random_dialects() {
    for seed in seeds("SPARSE_FILES", 500) {
        let mut draw = Draw(seed);
        let separator = draw.pick(&[" ", "   ", "\t", ",", ", ", ";"]);
        let mark = if separator.contains(',') { "." } else { draw.pick(&[".", ","]) };
        let quote = draw.pick(&["", "\""]);
        let ending = format!("{}{}", draw.pick(&["", separator]), draw.pick(&["\n", "\r\n", "\r"]));
        let line = |cells: [&str; 3]| cells.map(|cell| format!("{quote}{cell}{quote}")).join(separator) + &ending;
        let first = draw.below(3);
        let mut text = draw.pick(&[String::new(), line(["u", "v", "w"])]);
        let mut entries = Vec::new();
        for _ in 0..=draw.below(20) {
            let at = [draw.below(1200), draw.below(12)];
            let weight = draw.below(9000) as f64 / 4. - 99.;
            let [source, target] = at.map(|vertex| (vertex + first).to_string());
            text += draw.pick(&["", "", "\n", "# 1, 2; \"3\n", "%\n"]);
            text += &line([&source, &target, &weight.to_string().replace('.', mark)]);
            entries.push((at, weight));
        }
        let size = entries.iter().flat_map(|(at, _)| *at).max().unwrap() + 1;
        let found = io::read_edges_from(text.as_bytes(), first).map_err(|error| error.to_string());
        assert_eq!(found, Ok(Dcsr::<f64>::from_entries([size; 2], entries).unwrap()), "seed {seed}: {text}");
    }
}
