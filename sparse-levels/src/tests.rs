use super::*;

struct Listed {
    size: usize,
    positions: Vec<usize>,
    coordinates: Vec<usize>,
}

impl Arrays for Listed {
    type Index = usize;

    fn size(&self) -> usize {
        self.size
    }
    fn boundary(&self, at: usize) -> usize {
        self.positions[at]
    }
    fn coordinate(&self, at: usize) -> usize {
        self.coordinates[at]
    }
    fn coordinate_count(&self) -> usize {
        self.coordinates.len()
    }
    fn search(&self, within: Range<usize>, target: usize) -> usize {
        within.start + self.coordinates[within].partition_point(|&coordinate| coordinate < target)
    }
}

/// The level with these segments, appended by its own rules.
fn appended(kind: Kind, segments: &[&[usize]]) -> Listed {
    let boundary = |at: usize| segments[..kind.segments_before(at)].concat().len();
    let positions = (0..kind.boundary_count(segments.len())).map(boundary).collect();
    Listed { size: 3, positions, coordinates: segments.concat() }
}

#[test]
fn each_level_gives_back_its_segments_and_seeks_in_them() {
    let cases: [(Kind, &[&[usize]]); 6] = [
        (Kind::Dense, &[&[0, 1, 2], &[0, 1, 2]]),
        (Kind::Compressed, &[&[0, 2], &[], &[1]]),
        (Kind::Loose, &[&[], &[0, 2], &[], &[1]]),
        (Kind::NonUnique, &[&[0, 0, 2], &[1, 1]]),
        (Kind::Singleton, &[&[2], &[0], &[1]]),
        (Kind::Interval, &[&[0], &[1], &[2]]),
    ];
    for (kind, segments) in cases {
        let arrays = appended(kind, segments);
        for (parent, &expected) in segments.iter().enumerate() {
            let segment = kind.segment(&arrays, parent..parent + 1);
            let start = segment.start;
            let origin = kind.origin(&arrays, parent);
            let found = Vec::from_iter(segment.clone().map(|position| kind.coordinate_at(&arrays, origin, position)));
            assert_eq!(found, expected, "{kind:?}");
            for target in [0, 1, 2, 3, usize::MAX] {
                let below = expected.partition_point(|&coordinate| coordinate < target);
                assert_eq!(kind.seek(&arrays, origin, segment.clone(), target), start + below, "{kind:?}");
            }
            assert_eq!(kind.locate(&arrays, parent, 1), kind.properties().is_full.then_some(start + 1), "{kind:?}");
        }
    }
}

#[test]
fn each_level_has_its_place() {
    use Kind::*;
    let fits = |levels: &[Kind]| (0..levels.len()).all(|k| levels[k].misfit(&levels[..k]).is_none());
    assert!(fits(&[Compressed, NonUnique, Singleton, Singleton, Dense]));
    assert!(!fits(&[Compressed, Singleton]) && !fits(&[NonUnique, Dense]) && !fits(&[Singleton]));
    assert!(fits(&[Bitmap, Compressed, Band, Dense]) && !fits(&[Band, Dense, Compressed]));
    assert!(fits(&[Dense, Diagonals]) && !fits(&[Diagonals]) && !fits(&[Compressed, Diagonals]));
    assert!(fits(&[Structured(2, 2)]) && !fits(&[Structured(3, 2)]) && !fits(&[Structured(0, 2)]));
}

#[test]
fn users_name_a_level_with_its_numbers() {
    assert_eq!([Kind::named("Loose", &[]), Kind::named("Interval", &[])], [Some(Kind::Loose), None]);
    assert_eq!(Kind::named("Structured", &[2, 4]), Some(Kind::Structured(2, 4)));
    assert_eq!([Kind::named("Structured", &[2]), Kind::named("Loose", &[2])], [None; 2]);
}
