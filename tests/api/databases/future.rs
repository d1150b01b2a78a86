//! Nothing from a question's time on reaches it.

use std::time::Duration;

use embergraph::sampling::TemporalStrategy;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use super::{ASKED, CUSTOMERS, PRODUCTS, Shop, bits, date, quick, row, weights};

/// Changes, deletes and adds what is dated on `day` or later. The new keys sort among the old.
fn with_another_future(mut shop: Shop, day: usize, seed: u64) -> Shop {
    let (random, now) = (&mut Xoshiro256PlusPlus::seed_from_u64(seed), date(day));
    let later = |random: &mut Xoshiro256PlusPlus| date(day + random.random_range(0..3) * random.random_range(0..30));
    let mut future = Vec::new();
    shop.rows("orders").retain_mut(|order| {
        if order[0] == "order_id" || order[4] < now {
            return true;
        }
        order[4] = later(random);
        if order[2] < now {
            return true;
        }
        future.push(order[0].clone());
        (order[1], order[2], order[3]) = (random.random_range(0..CUSTOMERS).to_string(), later(random), "1e9".into());
        random.random_bool(0.6)
    });
    for item in shop.rows("items").iter_mut().filter(|item| future.contains(&item[0])) {
        (item[1], item[2]) = (random.random_range(0..PRODUCTS + 2).to_string(), "many".into());
    }
    for customer in shop.rows("customers").iter_mut().skip(1).filter(|it| it[3].is_empty() || it[3] >= now) {
        customer[3] = if random.random_bool(0.3) { later(random) } else { String::new() };
    }
    for new in 0..300 {
        let (id, [order, item]) = (format!("{new}x"), [(); 2].map(|()| random.random_range(1..500)));
        shop.rows("orders").insert(order, row([&id, &random.random_range(0..CUSTOMERS), &later(random), &-5, &""]));
        shop.rows("items").insert(item, row([&id, &random.random_range(0..PRODUCTS), &7]));
    }
    shop
}

#[test]
fn a_prediction_keeps_its_bits_whatever_happens_from_its_time_on() {
    let shop = Shop::new(0);
    let written = shop.written();
    let plain = written.files().read().unwrap();
    let with_labels = written.files().with_horizon(Duration::from_secs(20 * 86_400)).read().unwrap();
    let recipes = [
        (quick(&plain, 1).with_hidden(32), &plain),
        (quick(&plain, 1).with_fanouts([2, 2, 3, 2]).with_strategy(TemporalStrategy::Uniform), &plain),
        (quick(&with_labels, 1).with_hidden(3).with_ensemble(Some(1)), &with_labels),
    ];
    for (case, (recipe, data)) in (0..).zip(recipes) {
        let network = recipe.train(data, |_| {}).unwrap().model;
        let before = bits(&network, &written.read_for(&network));
        for (seed, day) in (3 * case..).zip([ASKED[0], ASKED[2], ASKED[3]]) {
            let mut other = with_another_future(shop.clone(), day, seed);
            other
                .rows("questions")
                .iter_mut()
                .skip(1)
                .filter(|it| it[1] >= date(day))
                .for_each(|it| it[2] = "0".into());
            let after = bits(&network, &other.written().read_for(&network));
            let (past, future): (Vec<usize>, Vec<usize>) =
                (0..before.len()).partition(|at| ASKED[at % ASKED.len()] <= day);
            assert!(past.into_iter().all(|at| before[at] == after[at]), "case {case}, day {day}");
            assert!(future.iter().filter(|&&at| before[at] != after[at]).count() > future.len() / 2);
        }
        let files = written.files().with_encoding(network.encoding().clone());
        assert_eq!(bits(&network, &files.read_one("61", &date(ASKED[2])).unwrap())[0], before[61 * ASKED.len() + 2]);
    }
}

#[test]
fn the_weights_owe_nothing_to_the_time_after_the_training_questions() {
    let [one, other] = [Shop::new(1), with_another_future(Shop::new(1), ASKED[2], 0)].map(|shop| shop.written());
    assert!(one.files().read().unwrap().split.unwrap().train.iter().all(|at| at % ASKED.len() <= 2));
    assert_eq!(weights(one.files()), weights(other.files()));
}

#[test]
fn a_row_with_only_a_date_is_not_seen_during_that_day_and_a_year_not_until_it_is_over() {
    let shop = Shop::of_texts(&[
        ("teams", "team_id,year 1,1990"),
        ("games", "team_id,date 1,2020-03-01"),
        ("calls", "team_id,timestamp 1,1583020800000 1,1583020801000"),
        ("seasons", "team_id,year,wins 1,2020,5"),
    ]);
    let database = shop.written().files().read_tables().unwrap();
    let march = 1_583_020_800.0;
    let seen = |time: f64| Vec::from_iter(database.tables().iter().map(|table| table.is_known_before(0, time)));
    assert_eq!(seen(march), [false, false, false, true]);
    assert_eq!(seen(march + 43_200.0), [true, false, false, true]);
    assert_eq!(seen(march + 86_400.0), [true, true, false, true]);
    assert_eq!([305.9, 306.0].map(|days| seen(march + days * 86_400.0)[2]), [false, true]);
}
