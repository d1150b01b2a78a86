//! Vectors on the plane of their first two principal components.

const ITERATIONS: usize = 60;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sum: &mut [f64], factor: f64, vector: &[f64]) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += factor * value);
}

/// By power iteration. It takes the component out of `rows`, and returns their lengths along it.
fn remove_strongest(rows: &mut [Vec<f64>]) -> Vec<f64> {
    let longest = rows.iter().max_by(|a, b| dot(a, a).total_cmp(&dot(b, b)));
    let mut direction = longest.cloned().unwrap_or_default();
    for _ in 0..ITERATIONS {
        let mut next = vec![0.0; direction.len()];
        rows.iter().for_each(|row| add_scaled(&mut next, dot(row, &direction), row));
        let length = dot(&next, &next).sqrt().max(f64::MIN_POSITIVE);
        direction = next.into_iter().map(|value| value / length).collect();
    }
    let along = Vec::from_iter(rows.iter().map(|row| dot(row, &direction)));
    rows.iter_mut().zip(&along).for_each(|(row, length)| add_scaled(row, -length, &direction));
    along
}

/// Each vector is scaled to length 1 first, since otherwise the hubs take up the plane.
pub fn project<'v>(vectors: impl Iterator<Item = &'v [f32]>) -> Vec<[f64; 2]> {
    let mut rows = Vec::from_iter(vectors.map(|vector| Vec::from_iter(vector.iter().copied().map(f64::from))));
    let (mut mean, share) = (vec![0.0; rows.first().map_or(0, Vec::len)], 1.0 / rows.len() as f64);
    for row in &mut rows {
        let length = dot(row, row).sqrt().max(f64::MIN_POSITIVE);
        row.iter_mut().for_each(|value| *value /= length);
        add_scaled(&mut mean, share, row);
    }
    rows.iter_mut().for_each(|row| add_scaled(row, -1.0, &mean));
    let [first, second] = [(); 2].map(|()| remove_strongest(&mut rows));
    first.into_iter().zip(second).map(Into::into).collect()
}

#[test]
fn the_wider_spread_comes_first() {
    let vectors = [[0.6, 0.0, 0.8], [-0.6, 0.0, 0.8], [0.0, 0.28, 0.96], [0.0, -0.28, 0.96]];
    let points = project(vectors.iter().map(|vector| &vector[..]));
    let rounded = Vec::from_iter(points.iter().map(|point| point.map(|value| (100.0 * value.abs()).round())));
    assert_eq!(rounded, [[60.0, 0.0], [60.0, 0.0], [0.0, 28.0], [0.0, 28.0]]);
}
