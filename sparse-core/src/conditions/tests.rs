//! Holds intervals against the comparisons that they come from, in a type so narrow that everything wraps.

use super::intervals::Comparison;
use crate::expr::{Arena, Node, Op, Type};
use crate::ids::{ExprId, Id, IndexId};

fn evaluated(arena: &mut Arena, e: ExprId, index: usize, extent: usize) -> usize {
    let value = arena.rewrite(e, &mut |arena, e| match arena.node(e) {
        Node::Index(_) => Some(arena.int(index as i128, Type::Usize)),
        Node::Extent(_) => Some(arena.int(extent as i128, Type::Usize)),
        _ => None,
    });
    arena.known(value).unwrap().int() as usize
}

#[test]
fn an_interval_has_every_solution_and_no_more_unless_they_wrap() {
    let j = IndexId::new(0);
    for (ty, offset, limit) in [Type::U8, Type::I8]
        .into_iter()
        .flat_map(|ty| [0, 1, -1, 7, 120, -128].map(|offset| (ty, offset)))
        .flat_map(|(ty, offset)| [0, 3, -2, 127, -128].map(|limit| (ty, offset, limit)))
    {
        let arena = &mut Arena::default();
        let index = arena.index(j);
        let index = arena.apply_as(Op::Cast, &[index], ty);
        let [offset, limit] = [offset, limit].map(|number| arena.int(number, ty));
        let mut lines = Vec::from([Op::Add, Op::Sub].map(|op| arena.apply(op, &[index, offset])));
        lines.push(arena.apply(Op::Sub, &[offset, index]));
        lines.push(arena.apply(Op::Abs, &[lines[1]]));
        let [greater, lesser] = [Op::Max, Op::Min].map(|op| arena.apply(op, &[index, offset]));
        lines.push(arena.apply(Op::Sub, &[greater, lesser]));
        for (shape, op) in
            (0..lines.len()).flat_map(|shape| [Op::Eq, Op::Lt, Op::Le, Op::Gt, Op::Ge].map(|op| (shape, op)))
        {
            let holds = arena.apply(op, &[lines[shape], limit]);
            let Some(comparison) = Comparison::of(arena, holds, j) else {
                assert!(shape >= 3, "only a distance may go unsolved");
                continue;
            };
            let interval = comparison.interval(arena);
            for extent in [0, 12, 300] {
                let [start, end] = [interval.start, interval.end].map(|bound| evaluated(arena, bound, 0, extent));
                let solutions = Vec::from_iter((0..extent).filter(|&at| evaluated(arena, holds, at, extent) == 1));
                assert!(start <= end && end <= extent && solutions.iter().all(|at| (start..end).contains(at)));
                let is_one_piece = solutions.windows(2).all(|pair| pair[0] + 1 == pair[1]);
                assert!(extent > 256 || shape >= 3 || !is_one_piece || solutions.len() == end - start);
            }
        }
    }
}

#[test]
fn the_interval_of_a_quotient_is_its_block() {
    let j = IndexId::new(0);
    for (divisor, quotient) in [1, 3, 8].into_iter().flat_map(|divisor| [0, 2, 40, -1].map(|it| (divisor, it))) {
        let arena = &mut Arena::default();
        let index = arena.index(j);
        let [divisor, quotient] = [divisor, quotient].map(|number| arena.int(number, Type::Usize));
        let block = arena.apply(Op::Div, &[index, divisor]);
        let holds = arena.apply(Op::Eq, &[block, quotient]);
        let interval = Comparison::of(arena, holds, j).unwrap().interval(arena);
        let [start, end] = [interval.start, interval.end].map(|bound| evaluated(arena, bound, 0, 100));
        assert!((0..100).all(|at| (evaluated(arena, holds, at, 100) == 1) == (start..end).contains(&at)));
    }
}
