"""An invented record label: artists, tracks, streams, royalties, a studio and a vinyl shop."""

import random
from datetime import date, datetime, timedelta

rng = random.Random(90212)

WORDS = ["amber", "night", "river", "glass", "echo", "paper", "wild", "slow", "neon", "salt", "moon", "wire"]
GENRES = ["folk", "jazz", "pop", "rock", "techno", "soul"]
SERVICES = ["tunely", "wavebox", "hearo", "loopfm"]
COUNTRIES = ["US", "GB", "DE", "FR", "JP", "BR", "SE"]
WRITERS = [f"W{number:02d}" for number in range(1, 61)]
WAREHOUSES = ["north", "south", "west"]
CURRENCIES = {"USD": 1.0, "EUR": 1.087, "GBP": 1.271, "JPY": 0.0067}


def day(start, span):
    return (date.fromisoformat(start) + timedelta(days=rng.randrange(span))).isoformat()


def title(length):
    return " ".join(rng.sample(WORDS, length)).title()


def make_artist(number):
    return {
        "artist_id": f"AR{number:02d}",
        "name": f"The {title(2)}s",
        "genre": rng.choice(GENRES),
        "royalty_pct": rng.choice([15, 18, 20, 25, 50]),
        "advance_cents": rng.randrange(0, 90000, 2500),
    }


def make_track(number):
    shares = rng.choices([[100], [50, 50], [60, 25, 15], [34, 33, 33], [50, 40]], [8, 8, 4, 4, 1])[0]
    writers = rng.sample(WRITERS, len(shares))
    code = f"ZZ-LBL-{rng.randint(19, 25)}-{rng.randrange(1500):05d}"
    suffix = rng.choices(["", " (Live)", " - Remastered", f" (feat. {title(1)} & {title(1)})"], [14, 2, 2, 2])
    return {
        "track_id": f"T{number:03d}",
        "artist_id": rng.choice(artists)["artist_id"],
        "title": title(rng.randint(1, 3)) + suffix[0],
        "length": f"{rng.randint(2, 6)}:{rng.randrange(60):02d}",
        "isrc": rng.choices([code, code.replace("-", "").lower(), code[:-1], None], [30, 4, 1, 1])[0],
        "released": day("2019-01-01", 2190),
        "explicit": rng.random() < 0.15,
        "splits": [{"writer": writer, "pct": pct} for writer, pct in zip(writers, shares)],
    }


def make_stream():
    return {
        "track_id": rng.choice(tracks)["track_id"],
        "service": rng.choice(SERVICES),
        "country": rng.choice(COUNTRIES),
        "date": day("2025-01-06", 84),
        "plays": int(rng.lognormvariate(7, 1.2)),
    }


def make_order(number):
    placed = day("2024-10-01", 180)
    return {
        "order_id": 5000 + number,
        "customer_id": f"F{rng.randrange(420):03d}",
        "placed_on": placed,
        "shipped_on": day(placed, 9) if rng.random() < 0.94 else None,
        "country": rng.choice(COUNTRIES),
        "coupon": rng.choice([None, None, None, "TENOFF", "FIVER"]),
        "lines": [
            {"sku": product["sku"], "qty": rng.randint(1, 3)}
            for product in rng.sample(products, rng.randint(1, 4))
        ],
    }


def make_session(number):
    start = datetime(2025, 4, rng.randint(7, 18), rng.randint(9, 18))
    return {
        "session_id": number,
        "room": rng.choice(["A", "B", "C"]),
        "artist_id": rng.choice(artists)["artist_id"],
        "start": start.isoformat(),
        "end": (start + timedelta(hours=rng.randint(1, 4))).isoformat(),
    }


def make_visit():
    source = rng.choice(["newsletter", "radio", "social", "poster"])
    path = rng.choice(["/shop", "/tour", "/listen"])
    query = rng.choice([f"?utm_source={source}&utm_campaign={rng.choice(WORDS[:4])}", "?ref=home", ""])
    return {
        "visitor": f"V{rng.randrange(250):03d}",
        "second": rng.randrange(43200),
        "step": rng.choices(["view", "cart", "checkout", "paid"], [12, 4, 2, 1])[0],
        "url": f"https://label.example{path}{query}",
    }


def make_licence(number):
    start = day("2023-01-01", 800)
    return {
        "licence_id": f"L{number:03d}",
        "track_id": rng.choice(tracks[:40])["track_id"],
        "starts": start,
        "term_days": rng.choice([180, 365, 730]),
        "territories": rng.sample(COUNTRIES, rng.randint(1, 4)),
        "fee": rng.randrange(500, 40000, 250),
        "currency": rng.choice(list(CURRENCIES)),
    }


def make_statement(service):
    totals = {}
    for row in streams:
        if row["service"] == service:
            totals[row["track_id"]] = totals.get(row["track_id"], 0) + row["plays"]
    return [
        {"track_id": track_id, "plays": plays - rng.choices([0, plays // 5], [24, 1])[0]}
        for track_id, plays in sorted(totals.items())
        if rng.random() < 0.98
    ]


def make_delivery(track):
    delivered = {key: track[key] for key in ["track_id", "title", "length", "explicit"]}
    changes = [{}, {"title": track["title"].upper()}, {"explicit": not track["explicit"], "length": "0:00"}]
    return delivered | rng.choices(changes, [6, 1, 1])[0]


def make_spin():
    track = rng.choice(tracks[:80])
    station = rng.choice(["KXLO", "Radio Nine", "WAVE 101", "Campus FM"])
    time = f"{rng.randrange(24):02d}:{rng.randrange(60):02d}"
    return f"{time} | {station} | {track['title']} [{track['track_id']}]"


artists = [make_artist(number) for number in range(1, 41)]
tracks = [make_track(number) for number in range(1, 481)]
streams = [make_stream() for _ in range(6000)]
products = [
    {"sku": f"LP{number:02d}", "price_cents": rng.randrange(1499, 4500, 100), "grams": rng.randint(180, 620)}
    for number in range(1, 31)
]
orders = [make_order(number) for number in range(1100)]
sessions = [make_session(number) for number in range(1, 71)]
visits = [make_visit() for _ in range(3000)]
licences = [make_licence(number) for number in range(1, 121)]
statements = {service: make_statement(service) for service in SERVICES}
deliveries = {track["track_id"]: make_delivery(track) for track in tracks if rng.random() < 0.9}
radio_log = "\n".join(make_spin() for _ in range(700))
inventory = {product["sku"]: {place: rng.randint(0, 6) for place in WAREHOUSES} for product in products}
charts = {week: [track["track_id"] for track in rng.sample(tracks[:32], 20)] for week in range(1, 13)}
playlists = [
    {
        "playlist_id": f"PL{number:02d}",
        "followers": rng.randint(200, 90000),
        "track_ids": [track["track_id"] for track in rng.sample(tracks[:150], rng.randint(12, 40))],
    }
    for number in range(1, 46)
]
related = {
    artist["artist_id"]: [other["artist_id"] for other in rng.sample(artists, 3)] for artist in artists
}
release_steps = [
    {"step": "artwork", "days": 12, "after": []},
    {"step": "assemble", "days": 4, "after": ["press", "sleeves"]},
    {"step": "cut", "days": 6, "after": ["master"]},
    {"step": "launch", "days": 1, "after": ["assemble", "promo", "upload"]},
    {"step": "master", "days": 5, "after": ["mix"]},
    {"step": "mix", "days": 14, "after": []},
    {"step": "press", "days": 45, "after": ["cut"]},
    {"step": "promo", "days": 30, "after": ["master", "artwork"]},
    {"step": "sleeves", "days": 20, "after": ["artwork"]},
    {"step": "upload", "days": 10, "after": ["master", "artwork"]},
]


def make_folder(name, depth):
    files = [
        {"name": f"{word}.{rng.choice(['wav', 'flac', 'png', 'pdf'])}", "mb": rng.randint(1, 900)}
        for word in rng.sample(WORDS, rng.randint(2, 6))
    ]
    folders = [make_folder(word, depth - 1) for word in rng.sample(WORDS, 3)] if depth else []
    return {"name": name, "files": files, "folders": folders}


def list_orders(page: int = 1, per_page: int = 100) -> dict:
    pages = -(-len(orders) // per_page)
    return {"orders": orders[(page - 1) * per_page : page * per_page], "total_pages": pages}


def get_rate(currency: str) -> dict:
    return {"currency": currency, "usd": CURRENCIES[currency]}


def get_statement(service: str) -> list:
    return statements[service]


def get_delivery(track_id: str) -> dict | None:
    return deliveries.get(track_id)


def get_inventory(skus: list[str]) -> list:
    return [{"sku": sku, "warehouses": inventory[sku]} for sku in skus]


def get_chart(week: int) -> list:
    return [{"position": position, "track_id": track} for position, track in enumerate(charts[week], 1)]


def list_playlists(offset: int = 0, limit: int = 20) -> list:
    return playlists[offset : offset + limit]


def related_artists(artist_id: str) -> list:
    return related[artist_id]


def list_sessions(room: str, date: str) -> list:
    return [session for session in sessions if session["room"] == room and session["start"].startswith(date)]


def quote_shipping(country: str, grams: int) -> list:
    zone = COUNTRIES.index(country) + 1
    return [
        {"carrier": "post", "cents": 300 + zone * grams // 5, "days": 3 + zone},
        {"carrier": "parcelo", "cents": 900 + zone * grams // 9, "days": 2 + zone // 2},
        {"carrier": "swift", "cents": 2200 + grams // 3, "days": 2},
    ]


DATA = {
    "artists": artists,
    "tracks": tracks,
    "streams": streams,
    "products": products,
    "orders": orders,
    "sessions": sessions,
    "visits": visits,
    "licences": licences,
    "radio_log": radio_log,
    "release_steps": release_steps,
    "archive": make_folder("archive", 3),
    "rates": [
        {"service": service, "cents_per_thousand": cents}
        for service, cents in zip(SERVICES, [380, 720, 510, 140])
    ],
}
TOOLS = {
    "list_orders": list_orders,
    "get_rate": get_rate,
    "get_statement": get_statement,
    "get_delivery": get_delivery,
    "get_inventory": get_inventory,
    "get_chart": get_chart,
    "list_playlists": list_playlists,
    "related_artists": related_artists,
    "list_sessions": list_sessions,
    "quote_shipping": quote_shipping,
}
