//! Places for the nodes of a small graph.

const ITERATIONS: usize = 300;

/// The hops between all nodes. Parts that no edge joins are a little further apart than any others.
fn hops(nodes: usize, edges: &[[usize; 2]]) -> Vec<Vec<f64>> {
    let mut hops = vec![vec![f64::INFINITY; nodes]; nodes];
    edges.iter().for_each(|&[one, other]| (hops[one][other], hops[other][one]) = (1.0, 1.0));
    for between in 0..nodes {
        let onward = hops[between].clone();
        for row in &mut hops {
            let first = row[between];
            row.iter_mut().zip(&onward).for_each(|(known, rest)| *known = known.min(first + rest));
        }
    }
    let longest = hops.iter().flatten().copied().filter(|count| count.is_finite()).fold(1.0, f64::max);
    hops.iter_mut().flatten().for_each(|count| *count = count.min(longest + 1.0));
    hops
}

/// From 0 to 1 on each axis, with distances as near to the hops as a plane allows (Gansner, Koren and North, 2004).
pub fn places(nodes: usize, edges: &[[usize; 2]]) -> Vec<[f64; 2]> {
    let hops = hops(nodes, edges);
    let on_spiral =
        |node: usize| <[f64; 2]>::from((2.4 * node as f64).sin_cos()).map(|part| part * (node as f64).sqrt());
    let mut places = Vec::from_iter((0..nodes).map(on_spiral));
    for node in (0..nodes).cycle().take(if nodes > 1 { ITERATIONS * nodes } else { 0 }) {
        let (mut sum, mut weights) = ([0.0; 2], 0.0);
        for other in (0..nodes).filter(|&other| other != node) {
            let (away, wanted) = ([0, 1].map(|axis| places[node][axis] - places[other][axis]), hops[node][other]);
            let stretch = wanted / away[0].hypot(away[1]).max(1e-9);
            sum = [0, 1].map(|axis| sum[axis] + (places[other][axis] + stretch * away[axis]) / (wanted * wanted));
            weights += (wanted * wanted).recip();
        }
        places[node] = sum.map(|sum| sum / weights);
    }
    let ranges = [0, 1]
        .map(|axis| [f64::min, f64::max].map(|pick| places.iter().map(|it| it[axis]).reduce(pick).unwrap_or(0.0)));
    let scaled = |value: f64, [low, high]: [f64; 2]| 0.5 + (value - low.midpoint(high)) / (high - low).max(1.0);
    places.iter().map(|place| [0, 1].map(|axis| scaled(place[axis], ranges[axis]))).collect()
}

#[test]
fn a_path_is_drawn_in_its_order() {
    let places = places(4, &[[0, 2], [2, 1], [1, 3]]);
    let from_first = [2, 1, 3].map(|node| (places[node][0] - places[0][0]).hypot(places[node][1] - places[0][1]));
    assert!(
        from_first.is_sorted() && places.iter().flatten().all(|part| (-1e-9..=1.0 + 1e-9).contains(part)),
        "{places:?}"
    );
}
