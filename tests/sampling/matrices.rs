//! Sampling and compacting a sparse matrix.

use embergraph::{prelude::*, sparse::SampleOptions};

use crate::{assert_distributed, support::*};

const CHANCES: [f32; 4] = [1.0, 0.0, 2.0, 5.0];

/// Its first row has `CHANCES`, its second nothing, and its third one entry.
fn matrix() -> SparseMatrix {
    let stored = column([1.0, 0.0, 2.0, 5.0, 7.0], &cpu()).require_grad();
    SparseMatrix::from_coo([3, 4], [0, 0, 0, 0, 2], [0, 1, 2, 3, 1], stored).unwrap()
}

#[test]
fn each_pair_of_entries_is_drawn_as_often_as_it_should_be() {
    for (replace, bias) in [(false, false), (false, true), (true, false), (true, true)] {
        let options = SampleOptions::new(2, 3).with_replace(replace).with_bias(bias);
        let drawn = matrix().sample(Per::Row, vec![0u32; 4000], options).unwrap();
        assert_eq!((drawn.shape(), drawn.nnz()), ([4000, 4], 8000));
        let weights = CHANCES.map(|chance| if bias { f64::from(chance) } else { 1.0 });
        let ordered =
            (0..16usize).map(|pair| [pair / 4, pair % 4]).filter(|[first, second]| replace || first != second);
        let chances = ordered.map(|[first, second]| {
            let left = weights.iter().sum::<f64>() - if replace { 0.0 } else { weights[first] };
            ([first.min(second) as u32, first.max(second) as u32], weights[first] * weights[second] / left)
        });
        assert_distributed(drawn.coo().1.as_chunks::<2>().0.iter().copied(), chances);
    }
}

#[test]
fn a_sample_repeats_with_its_seed_and_passes_gradients() {
    let (a, options) = (matrix(), SampleOptions::new(3, 1).with_replace(true));
    let by_columns = a.transpose().sample(Per::Column, [2, 1, 2], options).unwrap();
    assert_eq!((by_columns.shape(), by_columns.coo()), ([4, 3], (&[1; 6][..], &[0, 0, 0, 2, 2, 2][..])));
    assert_eq!(values(a.values().grad(&by_columns.values().sum().backward()).unwrap()), [0.0, 0.0, 0.0, 0.0, 6.0]);
    let columns = |seed| a.sample(Per::Row, [0; 20], SampleOptions::new(2, seed)).unwrap().coo().1.to_vec();
    assert!(columns(0) == columns(0) && columns(0) != columns(1));
    assert_eq!(a.sample(Per::Row, 0..3, SampleOptions::new(usize::MAX, 0).with_bias(true)).unwrap().nnz(), 4);
}

#[test]
fn bad_ids_axes_and_chances_are_refused() {
    let (a, options) = (matrix(), SampleOptions::new(1, 0));
    assert_refused(a.sample(Per::Row, [3], options), &["row 3"]);
    assert_refused(a.sample(Per::Matrix, [0], options), &["Per::Matrix"]);
    assert_refused((-a.clone()).sample(Per::Row, [0], options.with_bias(true)), &["-1 in entry 0"]);
    assert_refused(a.sample(Per::Row, [0], SampleOptions::new(usize::MAX, 0).with_replace(true)), &["entries"]);
    assert_refused(a.compact(Per::Column, [1, 1]), &["column 1"]);
    assert_refused(a.compact(Per::Column, [4]), &["column 4"]);
}
