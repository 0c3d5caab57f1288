//! Tables that stand in for instructions which compress or mask eight lanes.

pub const LANES: usize = 8;

#[repr(align(32))]
pub struct Orders<const N: usize>([[u32; LANES]; N]);

/// Whether the selected items are packed from the first lane up, or from the last lane down.
enum Direction {
    Forward,
    Reversed,
}

impl<const N: usize> Orders<N> {
    /// For each set of bits, the order that compresses the items which they select. Lanes left over
    /// are all ones.
    const fn new(direction: Direction) -> Self {
        let is_reversed = matches!(direction, Direction::Reversed);
        let mut table = [[u32::MAX; LANES]; N];
        let width = LANES / N.ilog2() as usize;
        let mut bits = 0;
        while bits < N {
            let mut lane = 0;
            let mut packed = 0;
            while lane < LANES {
                if bits >> (lane / width) & 1 == 1 {
                    table[bits][if is_reversed { LANES - 1 - packed } else { packed }] = lane as u32;
                    packed += 1;
                }
                lane += 1;
            }
            bits += 1;
        }
        Self(table)
    }

    #[inline(always)]
    pub fn of(&self, bits: u32) -> [u32; LANES] {
        self.0[bits as usize % N]
    }
}

pub static COMPRESS: Orders<256> = Orders::new(Direction::Forward);
pub static COMPRESS_REVERSED: Orders<256> = Orders::new(Direction::Reversed);
pub static COMPRESS_PAIRS: Orders<16> = Orders::new(Direction::Forward);
/// Eight lanes from `8 - n` on are `n` zeros and then the padding.
pub static PADDING: [[i32; LANES]; 2] = [[0; LANES], [i32::MAX; LANES]];
