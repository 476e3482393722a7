"""A small log of payments to watch: ordinary life, a stolen card and a mule."""

import numpy as np
import pandas as pd

DAY, HOUR = 86400, 3600
START = pd.Timestamp("2026-03-02")
HISTORY = 20  # days, in which nothing is planted


def day(number):
    return START + pd.Timedelta(days=number)


def pays(payer, payee, seconds, amount, country="GB", status="approved", label=0):
    cells = {"payer": payer, "payee": payee, "time": START + pd.to_timedelta(np.round(seconds), unit="s")}
    return pd.DataFrame(
        cells | {"amount": np.round(amount, 2), "country": country, "status": status, "label": label}
    )


def life(days=32, people=300, seed=0, prefix="p"):
    rng = np.random.default_rng(seed)
    count = days * people
    who, size = rng.integers(people, size=count), rng.lognormal(0, 0.5, people)
    shops = rng.integers(40, size=(people, 6))[who, rng.integers(6, size=count)]
    friends = (who + rng.integers(1, 6, count)) % people
    named = np.array([*(f"{prefix}{at}" for at in range(people - 3)), "bad card", "bad mule", "late card"])
    named = named if prefix == "p" else np.char.add(prefix, named)
    payee = np.where(
        rng.random(count) < 0.75, np.char.add(f"{prefix} shop ", shops.astype(str)), named[friends]
    )
    seconds = rng.integers(days, size=count) * DAY + rng.normal(14, 3, count).clip(6, 23.9) * HOUR
    country = rng.choice(["GB", "FR", "ES"], count, p=[0.96, 0.02, 0.02])
    status = rng.choice(["approved", "declined"], count, p=[0.98, 0.02])
    return pays(named[who], payee, seconds, size[who] * rng.lognormal(3, 0.5, count), country, status)


def spree(card, on_day, nth=0):
    """Five large payments abroad at night, two of them declined. A later one is larger, and elsewhere."""
    seconds, amounts = on_day * DAY + 3 * HOUR + 300 * np.arange(5), [900, 1450, 2271.59, 1800, 1200]
    status = ["approved", "declined", "approved", "declined", "approved"]
    return pays(
        card,
        [f"p shop {at}" for at in range(5)],
        seconds,
        np.multiply(amounts, 30**nth),
        ["BR", "PH", "NG"][nth],
        status,
        label=1,
    )


def relays(mule, from_day, count=8):
    """Sums that leave within the hour, twice a day."""
    seconds, amounts = from_day * DAY + 9 * HOUR + DAY / 2 * np.arange(count), 310.0 + 47 * np.arange(count)
    payers, payees = ([f"p{first + 7 * at}" for at in range(count)] for first in (10, 150))
    return pd.concat(
        [
            pays(payers, mule, seconds, amounts, label=1),
            pays(mule, payees, seconds + 1500, 0.97 * amounts, label=1),
        ]
    )


def in_order(*parts):
    log = pd.concat(parts).sort_values("time", kind="stable", ignore_index=True)
    return log.assign(transaction_id=[f"t{at}" for at in range(len(log))])


def payments():
    return in_order(life(), spree("bad card", 22), relays("bad mule", 24))


def between(log, first_day, stop_day):
    return log[(log.time >= day(first_day)) & (log.time < day(stop_day))]


def by_id(*updates):
    """The event scores of these updates, by the events' ids."""
    frames = [
        pd.DataFrame({name: update.events[name].tolist() for name in ("id", "score", "flagged", "reason")})
        for update in updates
    ]
    return pd.concat([frame for frame in frames if len(frame)]).set_index("id").sort_index()


def frame(columns):
    return pd.DataFrame({name: column.tolist() for name, column in columns.items()})
