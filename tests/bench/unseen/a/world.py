"""Invented hotel, league and software operations data."""

import random
from datetime import date, datetime, timedelta

R = random.Random(3303)
ri, ch = R.randint, R.choice


def day(n):
    return (date(2024, 6, 1) + timedelta(days=n)).isoformat()


def dt(s):
    return datetime(2024, 6, 3) + timedelta(seconds=s)


TEAMS = ["Ashford", "Brook", "Carrow", "Dunmore", "Elm Park", "Fenwick", "Garth", "Holm"]
PORTS = dict(
    LHR="Europe/London", JFK="America/New_York", DEL="Asia/Kolkata", NRT="Asia/Tokyo", CDG="Europe/Paris"
)
SERVICES = ["db", "cache", "auth", "users", "billing", "search", "orders", "mail", "api", "web"]
bookings = [
    dict(
        booking_id=i,
        guest=ch([str, str.upper, lambda s: " " + s.replace(" ", "  ")])(
            ch(["Ada", "Bo", "Cy", "Di", "Ed", "Flo"]) + " " + ch(["Marsh", "Noor", "Oak", "Pike", "Quinn"])
        ),
        room_type=ch(["single", "double", "suite"]),
        check_in=day(s := ri(0, 40)),
        check_out=day(s + ri(1, 7)),
        rate=f"{ri(70, 320)}.{ch(['00', '50', '95'])}",
        cancelled_on=day(s - ri(0, 20)) if i % 7 == 0 else None,
    )
    for i in range(1, 181)
]
flights = [
    dict(
        flight=f"ZX{100 + i}",
        src=(p := R.sample(list(PORTS), 2))[0],
        dst=p[1],
        departs=dt(ri(0, 400) * 300).isoformat(),
        minutes=ri(14, 150) * 5,
        fare=ri(90, 900),
    )
    for i in range(70)
]
airports = [dict(code=k, zone=v) for k, v in PORTS.items()]
trip_costs = [
    dict(
        payer=ch(P := ["Ada", "Bo", "Cy", "Di", "Ed"]),
        cents=ri(10, 300) * 60,
        shared_by=R.sample(P, ri(2, 5)),
    )
    for _ in range(25)
]
reviews_csv = "hotel,stars,comment\n" + "\n".join(
    ch(['"Anchor, The"', "Bellevue", "Cedar Inn"])
    + f",{ri(1, 5)},"
    + ch(['"Clean, quiet"', "Noisy street", '"So-called ""suite"", noisy"', "", "Great breakfast"])
    for _ in range(80)
)
pairs = [(h, a) for h in TEAMS for a in TEAMS if h != a]
R.shuffle(pairs)
matches = [
    dict(match_id=i + 1, date=day(i * 2), home=h, away=a, home_goals=ri(0, 4), away_goals=ri(0, 3))
    for i, (h, a) in enumerate(pairs)
]
cards = [
    dict(
        match_id=m["match_id"],
        player=f"{ch([m['home'], m['away']])} #{ri(2, 5)}",
        card=ch(["yellow"] * 9 + ["red"]),
        minute=ch([str(ri(1, 90))] * 5 + [f"45+{ri(1, 4)}", f"90+{ri(1, 6)}"]),
    )
    for m in matches
    for _ in range(ri(0, 4))
]
race = [
    dict(
        bib=i,
        club=ch(TEAMS[:5]),
        time="DNF"
        if i % 14 == 0
        else ch([f"{ri(35, 59)}:{ri(0, 59):02d}", f"1:{ri(0, 20):02d}:{ri(0, 59):02d}"]),
    )
    for i in range(1, 61)
]
access_log = "\n".join(
    f'10.0.{ri(0, 3)}.{ri(1, 3) * 60} - - [{dt(i * 9).strftime("%d/%b/%Y:%H:%M:%S")} +0200] "{ch(["GET", "GET", "POST"])} {ch(["/users/%d", "/orders/%d/items", "/search?q=%d"]) % ri(1, 999)} HTTP/1.1" {ch([200] * 12 + [302, 404, 500, 503])} {ri(200, 90000)} {ri(4, 1500)}ms'
    if i % 101
    else "-- rotated --"
    for i in range(800)
)
app_log = "\n".join(
    f"{dt(i * 40)} "
    + ch(
        [f"INFO [{ch(SERVICES)}] ok"] * 3
        + [
            f"ERROR [{ch(SERVICES[:3])}] request {R.getrandbits(32):08x} failed after {ri(1, 900)} ms\n  {ch(['TimeoutError', 'KeyError'])}: boom\n  at {ch(['pool', 'handler'])}.run:{ch([17, 88])}"
        ]
    )
    for i in range(160)
)
services = [
    dict(
        name=n,
        deps=R.sample(SERVICES[:i], min(i, ri(1, 2))),
        build_s=ri(20, 300),
        memory=ch(["256Mi", "512Mi", "1Gi", "1.5Gi"]),
        replicas=ri(1, 6),
    )
    for i, n in enumerate(SERVICES)
]
incidents = [
    dict(
        id=i,
        service=ch(SERVICES[:5]),
        severity=ri(1, 3),
        opened=dt(s := ri(0, 40000) * 60).isoformat() + "Z",
        resolved=dt(s + ri(5, 400) * 60).isoformat() + "Z",
    )
    for i in range(1, 41)
]
configs = dict(
    staging=dict(db=dict(host="stg", pool=5, tls=True), flags=dict(beta=True, dark=False), workers=2),
    production=dict(db=dict(host="prd", pool=20, tls=True), flags=dict(dark=False), workers=2, region="eu"),
)
DATA = {
    k: globals()[k]
    for k in "bookings flights airports trip_costs reviews_csv matches cards race access_log app_log services incidents configs".split()
}


def room_offer(hotel, date):
    n = len(hotel) * 7 + int(date[-2:]) * 5
    if n % 11 == 0:
        raise ValueError("sold out")
    return dict(price=90 + n % 60)


def list_builds(cursor=None):
    s = int(cursor[1:]) if cursor else 0
    return dict(
        builds=[
            dict(commit=f"c{i // 3:03d}", suite=["unit", "e2e", "lint"][i // 3 % 3], passed=i * i % 13 > 1)
            for i in range(s, s + 30)
        ],
        next=f"k{s + 30}" if s < 60 else None,
    )


TOOLS = dict(room_offer=room_offer, list_builds=list_builds)
