"""Writes a shop's tables and a churn task: `python benches/shop.py FOLDER [ORDERS]`, with NumPy and pandas."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

DAY = 86_400
START = int(np.datetime64("2022-01-01", "s").astype(np.int64))
DAYS = 730
ORDERS_PER_CUSTOMER = 20
PRODUCTS = 20_000
QUESTIONS = 200_000


def dates(seconds: np.ndarray) -> np.ndarray:
    return (START + seconds).astype("datetime64[s]")


def write(folder: Path, orders: int) -> None:
    random = np.random.default_rng(0)
    customers = orders // ORDERS_PER_CUSTOMER
    tables = folder / "tables"
    tables.mkdir(parents=True, exist_ok=True)

    # A customer orders at a steady rate from joining to leaving, and stays longer on a better plan.
    plan = random.integers(0, 3, customers)
    joined = random.integers(0, (DAYS - 30) * DAY, customers)
    stay = np.minimum(random.exponential(150 * DAY * (1 + plan)) + DAY, DAYS * DAY - joined)
    weight = stay * random.gamma(2.0, 1.0, customers)
    buyer = random.choice(customers, orders, p=weight / weight.sum())
    time = joined[buyer] + (random.random(orders) * stay[buyer]).astype(np.int64)
    order = np.argsort(time, kind="stable")
    buyer, time = buyer[order], time[order]
    product = (random.random(orders) ** 3 * PRODUCTS).astype(np.int64)
    price = np.round(random.lognormal(3, 1, PRODUCTS), 2)
    quantity = random.integers(1, 5, orders)

    frames = {
        "customers": {
            "customer_id": np.arange(customers),
            "joined": dates(joined),
            "plan": np.array(["free", "basic", "gold"])[plan],
        },
        "products": {
            "product_id": np.arange(PRODUCTS),
            "price": price,
            "category": np.char.add("c", random.integers(0, 40, PRODUCTS).astype(str)),
        },
        "orders": {
            "order_id": np.arange(orders),
            "customer_id": buyer,
            "product_id": product,
            "ordered_at": dates(time),
            "quantity": quantity,
            "amount": np.round(quantity * price[product], 2),
            "channel": np.array(["web", "app", "store"])[random.integers(0, 3, orders)],
        },
    }
    for name, columns in frames.items():
        pd.DataFrame(columns).to_csv(tables / f"{name}.csv", index=False)

    # Will somebody who ordered in the last 90 days place no order in the next 30?
    days = range(120, DAYS - 30, 30)
    questions = []
    for day in days:
        past, now, future = np.searchsorted(time, [(day - 90) * DAY, day * DAY, (day + 30) * DAY])
        asked = random.permutation(np.unique(buyer[past:now]))[: QUESTIONS // len(days)]
        left = ~np.isin(asked, buyer[now:future])
        questions.append(pd.DataFrame({"customer_id": asked, "date": dates(np.array(day * DAY)), "left": left * 1}))
    pd.concat(questions).to_csv(folder / "churn.csv", index=False)


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10_000_000)
