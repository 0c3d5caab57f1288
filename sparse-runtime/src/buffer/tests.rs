use super::*;

#[test]
fn bytes_that_are_pushed_read_back_as_their_type() {
    let mut buffer = Buffer::from_vec(vec![1.5_f32]);
    buffer.push(Raw::of(&2.5_f32)).unwrap();
    buffer.resize(40, Raw::of(&7.0_f32)).unwrap();
    buffer.view_mut::<f32>()[2] = 3.5;
    assert_eq!(buffer.view::<f32>()[..4], [1.5, 2.5, 3.5, 7.0]);
    assert_eq!(buffer.clone().into_vec::<f32>()[3..], [7.0; 37]);
}

#[test]
#[should_panic(expected = "another type")]
fn a_type_of_the_same_layout_is_refused() {
    Buffer::from_vec(vec![2_u8]).view::<bool>();
}

#[test]
fn no_safe_method_makes_an_invalid_bool() {
    let attempts: [fn(&mut Buffer); 5] = [
        |bools| _ = bools.push(Raw::from_bytes(Item::of::<bool>(), &[2])),
        |bools| _ = bools.extend_from_bytes(&[0, 1, 2]),
        |bools| _ = bools.resize(20, Raw::of(&255_u8)),
        |bools| _ = bools.extend_from(&Buffer::from_vec(vec![2_u8])),
        |_| _ = from_bytes::<bool>(&[2]),
    ];
    for attempt in attempts {
        assert!(std::panic::catch_unwind(|| attempt(&mut Buffer::new(Item::of::<bool>()))).is_err());
    }
}

#[test]
#[should_panic(expected = "are_values")]
fn part_of_an_item_is_refused() {
    _ = Buffer::new(Item::of::<u32>()).extend_from_bytes(&[0; 6]);
}

#[test]
fn appending_without_growth_stops_at_the_capacity() {
    let mut buffer = Buffer::new(Item::of::<u16>());
    buffer.reserve(5).unwrap();
    let mut typed = buffer.typed::<u16>();
    assert!(!typed.pad_through::<4>(4, 9), "five copies are more than a run");
    assert!(typed.pad_through::<4>(2, 1));
    assert!(!typed.pad_through::<2>(2, 9), "that item is there already");
    assert!(!typed.pad_through::<4>(3, 9), "a whole run does not fit");
    assert_eq!([2, 3, 9].map(|item| typed.push_within_capacity(item)), [true, true, false]);
    typed.push(4).unwrap();
    assert_eq!(buffer.view::<u16>(), [1, 1, 1, 2, 3, 4]);
}

#[test]
fn indices_have_the_same_values_at_each_width() {
    for index in [Item::of::<u16>(), Item::of::<u32>(), Item::of::<u64>(), Item::of::<usize>()] {
        let mut indices = IndexBuffer::new(index);
        let limit = indices.index_limit();
        indices.resize_indices(2, 5).unwrap();
        indices.push_index(limit).unwrap();
        assert_eq!([0, 1, 2].map(|at| indices.index(at)), [5, 5, limit]);
    }
}

#[test]
fn pieces_outlast_the_growth_of_a_shared_buffer() {
    let shared = SharedBuffer::new(Buffer::new(Item::of::<u32>()));
    // SAFETY: there is one thread, and the two pieces cover `0..102`.
    let whole = unsafe {
        shared.place(0, &Buffer::from_vec(vec![1_u32, 2, 9]), 2, 0).unwrap();
        shared.place(2, &Buffer::from_vec(Vec::from_iter(0..100_u32)), 100, 3).unwrap();
        shared.finish(102)
    };
    assert_eq!(whole.into_vec::<u32>(), Vec::from_iter(1..=102));
}
