//! Assembles the stiffness matrix of linear triangles on the unit square, for one conductivity after another:
//! `finite_elements`.

use sparse_runtime::prelude::*;

const SIDE: usize = 60;

struct Mesh {
    /// The `x` and `y` of each node.
    points: Array2<f64>,
    /// The three nodes of each triangle, anticlockwise.
    corners: Array2<usize>,
}

impl Mesh {
    fn of_squares() -> Self {
        let points = Array2::from_shape_fn((SIDE * SIDE, 2), |(node, axis)| {
            [node % SIDE, node / SIDE][axis] as f64 / (SIDE - 1) as f64
        });
        let squares = (0..SIDE * (SIDE - 1)).filter(|node| (node + 1) % SIDE > 0);
        let triangles =
            squares.flat_map(|node| [[node, node + 1, node + SIDE], [node + 1, node + SIDE + 1, node + SIDE]]);
        Self { points, corners: Array2::from(Vec::from_iter(triangles)) }
    }

    /// The first call gives the matrix its pattern. Later ones find every entry there, and compute only values.
    #[sparse_kernel(extent(c = 3))]
    fn assemble(&self, stiffness: &mut Csr<f64>, conductivity: &[f64]) {
        let points: &Array2<f64> = &self.points;
        let corners: &Array2<usize> = &self.corners;
        // The side across from each corner.
        let side = |e, c, axis| points[[corners[[e, (c + 2) % 3]], axis]] - points[[corners[[e, (c + 1) % 3]], axis]];
        let area = |e| (side[[e, 0, 0]] * side[[e, 1, 1]] - side[[e, 0, 1]] * side[[e, 1, 0]]) / 2.0;
        |i, j| stiffness[[i, j]] *= 0.0;
        |e, c, d| {
            stiffness[[corners[[e, c]], corners[[e, d]]]] +=
                conductivity[e] * sum(|axis| side[[e, c, axis]] * side[[e, d, axis]]) / (4.0 * area[e])
        };
    }

    /// The energy of the temperature `x`, which is the integral of the conductivity.
    #[sparse_kernel]
    fn energy(&self, stiffness: &Csr<f64>) -> f64 {
        let points: &Array2<f64> = &self.points;
        sum(|i, j| points[[i, 0]] * stiffness[[i, j]] * points[[j, 0]])
    }
}

fn main() -> Result<(), Error> {
    let mesh = Mesh::of_squares();
    let mut stiffness = Csr::from_entries([SIDE * SIDE; 2], [])?;
    for most in [1.0, 2.0, 3.0] {
        let conductivity = Array1::linspace(1.0, most, mesh.corners.nrows()).to_vec();
        mesh.assemble(&mut stiffness, &conductivity);
        println!("conductivity from 1 to {most}: {} entries, energy {:.6}", stiffness.nnz(), mesh.energy(&stiffness));
    }
    Ok(())
}

#[test]
fn an_even_conductivity_gives_the_five_point_stencil() {
    let mesh = Mesh::of_squares();
    let mut stiffness = Csr::from_entries([SIDE * SIDE; 2], []).unwrap();
    for conductivity in [7.0, 2.0] {
        mesh.assemble(&mut stiffness, &vec![conductivity; mesh.corners.nrows()]);
        let node = 5 * SIDE + 5;
        let row = [node, node + 1, node + SIDE, node + SIDE - 1]
            .map(|other| stiffness.get([node, other]).unwrap() / conductivity);
        assert!(row.iter().zip([4.0, -1.0, -1.0, 0.0]).all(|(found, wanted)| (found - wanted).abs() < 1e-9), "{row:?}");
        assert!((mesh.energy(&stiffness) - conductivity).abs() < 1e-9);
    }
}
