"""An invented water utility: accounts, meters, bills, pipes, repair crews and a laboratory."""

import random
from datetime import date, datetime, timedelta

rng = random.Random(7341)

DISTRICTS = ["Alder", "Brook", "Castle", "Dunmore", "Eastfield", "Fenwick", "Glebe", "Harbour"]
FIRST_NAMES = ["Ana", "Ben", "Chloe", "Dev", "Elif", "Femi", "Greta", "Hugo", "Ines", "Jon", "Kira", "Luis"]
LAST_NAMES = ["Abbott", "Baker", "Costa", "Dietz", "Evans", "Farah", "Gill", "Horvat", "Ito", "Jones"]
STREETS = ["Mill", "Oak", "Station", "Church", "Quarry", "Orchard", "Bridge", "Park"]
SUFFIXES = ["Street", "St", "St.", "Road", "Rd", "Avenue", "Ave"]
SKILLS = ["leak", "meter", "valve", "hydrant", "sewer"]
MONTHS = [f"2024-{month:02d}" for month in range(1, 13)]
PART_NAMES = ["clamp", "coupling", "gasket", "saddle", "stopcock", "elbow", "spindle", "lid"]
PHRASES = [
    "Low pressure in the upstairs shower",
    "The water is brown and smells of chlorine",
    "My bill is far too high this month",
    "There is a leak in the road outside",
    "Nobody came to read the meter",
    "I was promised a refund and a call back",
    "No water since the morning",
    "The crew left the pavement open",
]


def day(start, span):
    return (date.fromisoformat(start) + timedelta(days=rng.randrange(span))).isoformat()


def make_account(number):
    first = rng.choice(FIRST_NAMES)
    last = rng.choice(LAST_NAMES)
    address = f"{rng.randint(1, 40)} {rng.choice(STREETS)} {rng.choice(SUFFIXES)}"
    email = f"{first}.{last}{number}@example.org".lower()
    digits = f"{rng.randint(100, 199)}"
    phones = [f"(202) 555-0{digits}", f"202.555.0{digits}", f"+1 202 555 0{digits}", f"555-0{digits}", None]
    return {
        "account_id": f"A{number:04d}",
        "name": f"{first} {last}",
        "district": rng.choice(DISTRICTS),
        "kind": rng.choices(["home", "business", "farm"], [7, 2, 1])[0],
        "address": rng.choice([address, address, address.upper(), f" {address} "]),
        "email": rng.choices([email, email.replace("@", " at "), None], [18, 1, 1])[0],
        "phone": rng.choices(phones, [8, 4, 4, 1, 1])[0],
        "vulnerable": rng.random() < 0.08,
        "node": f"N{rng.randrange(90):02d}",
    }


def make_readings(account):
    base = {"home": 12, "business": 45, "farm": 90}[account["kind"]]
    dial = rng.randint(100, 5000)
    rows = []
    for month in MONTHS:
        spike = 4 if rng.random() < 0.01 else 1
        dial += int(base * rng.uniform(0.6, 1.4) * spike)
        estimated = rng.random() < 0.18
        row = {"account_id": account["account_id"], "month": month, "dial": dial, "estimated": estimated}
        rows.append(row)
    return rows


def make_bill(number):
    return {
        "bill_id": f"B{number:05d}",
        "account_id": rng.choice(accounts)["account_id"],
        "due": day("2024-01-15", 345),
        "amount_cents": rng.randint(1800, 42000),
    }


def make_payments(bill):
    amount = bill["amount_cents"]
    plans = [[amount], [amount // 2, amount - amount // 2], [amount // 2], [amount, amount], []]
    start = (date.fromisoformat(bill["due"]) - timedelta(days=14)).isoformat()
    return [
        {
            "bill_id": bill["bill_id"],
            "paid_on": day(start, 30),
            "amount_cents": part,
            "method": rng.choice(["card", "debit", "transfer", "cash"]),
        }
        for part in rng.choices(plans, [74, 10, 5, 1, 10])[0]
    ]


def make_job(number):
    opened = datetime(2024, 9, 1) + timedelta(minutes=rng.randrange(170000))
    closed = opened + timedelta(minutes=rng.randint(30, 5200))
    return {
        "job_id": f"J{number:04d}",
        "kind": rng.choice(SKILLS),
        "district": rng.choice(DISTRICTS),
        "priority": rng.randint(1, 3),
        "pipe_id": rng.choice(pipes)["pipe_id"],
        "opened_at": opened.isoformat(),
        "closed_at": closed.isoformat() if rng.random() < 0.9 else None,
        "estimate_hours": rng.randint(1, 8),
        "parts": [
            {"part": part, "qty": rng.randint(1, 5)} for part in rng.sample(PART_NAMES, rng.randrange(4))
        ],
    }


def make_pipe(number):
    return {
        "pipe_id": f"P{number:03d}",
        "upstream": f"N{rng.randrange(max(0, number - 12), number):02d}",
        "downstream": f"N{number:02d}",
        "material": rng.choice(["iron", "pvc", "steel", "cement"]),
        "laid": rng.randint(1925, 2020),
        "length_m": rng.randint(40, 900),
    }


def make_sample(number):
    return {
        "sample_id": f"S{number:04d}",
        "district": rng.choice(DISTRICTS),
        "taken_on": day("2024-10-01", 91),
        "results": {
            "chlorine": round(rng.uniform(0.15, 2.1), 2),
            "ph": round(rng.gauss(7.5, 0.45), 1),
            "turbidity": round(rng.expovariate(3), 2) if rng.random() < 0.9 else None,
        },
    }


def make_log_line(number):
    moment = datetime(2024, 12, 1) + timedelta(minutes=7 * number)
    level = rng.choices(["INFO", "WARN", "ALARM"], [16, 3, 1])[0]
    if rng.random() < 0.02:
        return f"{moment.isoformat()} link lost, retrying"
    values = f"bar={rng.uniform(2, 7):.1f} flow={rng.randint(20, 140)}"
    return f"{moment.isoformat()} [{level}] pump=PU{rng.randint(1, 9)} {values}"


def make_outage():
    start = rng.randrange(9000)
    return {"district": rng.choice(DISTRICTS), "start_min": start, "end_min": start + rng.randint(20, 600)}


def make_bank_line(bill):
    bill_id = bill["bill_id"]
    reference = rng.choice([bill_id, bill_id.lower(), f"water {bill_id} thanks", "water"])
    cents = bill["amount_cents"] - rng.choice([0, 0, 0, 0, 100])
    return f"{bill['due']};{reference};{cents // 100}.{cents % 100:02d}"


accounts = [make_account(number) for number in range(1, 401)]
readings = [row for account in accounts for row in make_readings(account)]
bills = [make_bill(number) for number in range(1, 1801)]
payments = [payment for bill in bills for payment in make_payments(bill)]
pipes = [make_pipe(number) for number in range(1, 90)]
jobs = [make_job(number) for number in range(1, 651)]
samples = [make_sample(number) for number in range(1, 501)]
pump_log = [make_log_line(number) for number in range(2500)]
outages = [make_outage() for _ in range(90)]
bank_file = "\n".join(["date;reference;amount"] + [make_bank_line(bill) for bill in rng.sample(bills, 150)])
complaints = [
    {
        "complaint_id": number,
        "account_id": rng.choice(accounts)["account_id"],
        "received_on": day("2024-07-01", 180),
        "text": ". ".join(rng.sample(PHRASES, rng.randint(1, 3))) + ".",
    }
    for number in range(1, 261)
]
crews = [
    {"crew_id": f"C{number}", "skills": rng.sample(SKILLS, 2), "free_hours": rng.randint(12, 36)}
    for number in range(1, 9)
]
stock = {
    part: {
        "part": part,
        "on_hand": rng.randint(0, 50),
        "pack_size": rng.choice([5, 10, 12]),
        "unit_cents": rng.randint(150, 6000),
    }
    for part in PART_NAMES
}
levels = {
    name: [round(rng.uniform(35, 95), 1) for _ in range(60)]
    for name in ["Crag", "Heath", "Long Tarn", "Weir"]
}
rain = {f"2024-11-{number:02d}": round(rng.choice([0, 0, rng.uniform(1, 30)]), 1) for number in range(1, 31)}
supplied = {district: rng.randint(15000, 23000) for district in DISTRICTS}


def list_complaints(page: int = 1) -> dict:
    return {"items": complaints[(page - 1) * 40 : page * 40], "has_more": page * 40 < len(complaints)}


def get_account(account_id: str) -> dict | None:
    return next((account for account in accounts if account["account_id"] == account_id), None)


def list_bills(account_id: str) -> list:
    return [bill for bill in bills if bill["account_id"] == account_id]


def search_jobs(district: str, status: str = "open") -> list:
    wants_open = status == "open"
    return [job for job in jobs if job["district"] == district and (job["closed_at"] is None) == wants_open]


def list_samples(cursor: int | None = None) -> dict:
    start = cursor or 0
    end = start + 100
    return {"samples": samples[start:end], "next_cursor": end if end < len(samples) else None}


def get_stock(part: str) -> dict:
    return stock[part]


def list_reservoirs() -> list:
    return sorted(levels)


def get_levels(reservoir: str, days: int = 30) -> list:
    return levels[reservoir][-days:]


def get_rainfall(start: str, end: str) -> list:
    return [{"date": when, "mm": mm} for when, mm in rain.items() if start <= when <= end]


def get_supplied(district: str) -> dict:
    return {"district": district, "cubic_metres": supplied[district]}


def get_feed(node: str) -> dict | None:
    return next((pipe for pipe in pipes if pipe["downstream"] == node), None)


DATA = {
    "accounts": accounts,
    "readings": readings,
    "bills": bills,
    "payments": payments,
    "pipes": pipes,
    "jobs": jobs,
    "samples": samples,
    "pump_log": pump_log,
    "outages": outages,
    "bank_file": bank_file,
    "crews": crews,
    "districts": DISTRICTS,
    "tariff": [
        {"above": 0, "up_to": 10, "cents": 110},
        {"above": 10, "up_to": 40, "cents": 165},
        {"above": 40, "up_to": None, "cents": 240},
    ],
}
TOOLS = {
    "list_complaints": list_complaints,
    "get_account": get_account,
    "list_bills": list_bills,
    "search_jobs": search_jobs,
    "list_samples": list_samples,
    "get_stock": get_stock,
    "list_reservoirs": list_reservoirs,
    "get_levels": get_levels,
    "get_rainfall": get_rainfall,
    "get_supplied": get_supplied,
    "get_feed": get_feed,
}
