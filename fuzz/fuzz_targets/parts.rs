//! A partition into one part, trained on one rank.
#![no_main]

use std::cell::RefCell;

use embergraph::train::{Part, Ranks};
use embergraph_fuzz::{folder_of, members, resealed, short_recipe};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = folder_of(members(input).into_iter().map(|(name, contents)| (name, resealed(contents))));
    RANKS.with_borrow_mut(|ranks| {
        #[cfg(fuzzing)]
        ranks.forget_failure();
        if let Ok(part) = Part::open(&folder, ranks) {
            _ = part.train(&short_recipe(part.recipe(None).with_fanouts([2, 2]), 1), |_| {});
        }
    });
});

thread_local! {
    static RANKS: RefCell<Ranks> = Ranks::start().unwrap().into();
}
