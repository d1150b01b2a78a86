//! Users and games in one graph: `cargo run --example two_types`

use embergraph::prelude::*;

fn main() -> embergraph::Result<()> {
    let device = Device::flex();
    let mut g = Graph::builder()
        .nodes("user", 3)
        .nodes("game", 2)
        .edges(("user", "follows", "user"), [0, 1], [1, 2])
        .edges(("game", "played by", "user"), [0, 0, 1], [0, 1, 1])
        .build()?;
    g.ndata_of_mut("user")?.set("h", Tensor::<2>::from_data([[1.0], [2.0], [3.0]], &device))?;
    g.ndata_of_mut("game")?.set("h", Tensor::<2>::from_data([[10.0], [20.0]], &device))?;
    g.edata_of_mut("played by")?.set("hours", Tensor::<1>::from_data([1.0, 0.5, 2.0], &device))?;

    // Each user gets the mean of their followers plus the sum of their games, weighted by hours.
    let updates = [
        ("follows", message::copy_u("h", "m"), reduce::mean("m", "taste")),
        ("played by", message::u_mul_e("h", "hours", "m"), reduce::sum("m", "taste")),
    ];
    g.multi_update_all(updates, Cross::Sum)?;
    println!("{g}\n{}", g.ndata_of("user")?.get::<2>("taste")?);
    Ok(())
}
