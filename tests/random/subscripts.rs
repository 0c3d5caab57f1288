//! Draws subscripts.

use crate::draw::Draw;

#[derive(Clone, Debug, PartialEq)]
pub struct Subscript {
    /// An index with a negative factor counts down from the end of its range.
    terms: Vec<(i64, usize)>,
    constant: i64,
    /// How much larger its dimension is than it needs to be.
    slack: i64,
}

impl Subscript {
    pub fn of(index: usize) -> Self {
        Self { terms: vec![(1, index)], constant: 0, slack: 0 }
    }

    pub fn constant(constant: i64) -> Self {
        Self { terms: Vec::new(), constant, slack: 0 }
    }

    /// Only if it `is_padded` may it leave its dimension.
    pub fn draw(draw: &mut Draw, indices: &[usize], is_padded: bool) -> Self {
        let terms = indices.iter().map(|&index| (draw.pick(&[1, 1, 1, 1, 1, 1, 2, 3, -1, -2]), index)).collect();
        let [constant, slack] =
            [(); 2].map(|()| draw.pick(if is_padded { &[0, 1, -1, -2, 3] } else { &[0, 0, 1, 2, 3] }));
        let subscript = Self { terms, constant, slack };
        subscript.whole().map_or(subscript, Self::of)
    }

    pub fn whole(&self) -> Option<usize> {
        match self.terms[..] {
            [(1, index)] if self.constant == 0 => Some(index),
            _ => None,
        }
    }

    fn value(&self, steps: impl Fn(i64, usize) -> i64) -> i64 {
        self.constant + self.terms.iter().map(|&(factor, index)| factor.abs() * steps(factor, index)).sum::<i64>()
    }

    /// A subscript below zero wraps to a huge one.
    pub fn at(&self, at: &[usize], sizes: &[usize]) -> usize {
        self.value(|factor, index| if factor > 0 { at[index] } else { sizes[index] - 1 - at[index] } as i64) as usize
    }

    pub fn dimension(&self, sizes: &[usize]) -> usize {
        let needed = self.value(|_, index| sizes[index].saturating_sub(1) as i64) + 1;
        self.whole().map_or((needed + self.slack).max(0) as usize, |index| sizes[index])
    }
}

pub fn listed(subscripts: &[Subscript]) -> String {
    let term = |&(factor, index): &(i64, usize)| match factor {
        1 => format!("i{index}"),
        2.. => format!("{factor} * i{index}"),
        _ => format!("(sizes[{index}] - 1 - i{index}) * {}", -factor),
    };
    let each = subscripts.iter().map(|subscript| {
        let constant = (subscript.constant != 0 || subscript.terms.is_empty()).then(|| subscript.constant.to_string());
        Vec::from_iter(subscript.terms.iter().map(term).chain(constant)).join(" + ")
    });
    let list = Vec::from_iter(each).join(", ");
    if subscripts.len() == 1 { list } else { format!("[{list}]") }
}
