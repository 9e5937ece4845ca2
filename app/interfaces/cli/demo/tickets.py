"""The tickets of the demo's traffic. They lie outside the example, so no search can see them."""

import csv
import random
from dataclasses import dataclass
from pathlib import Path

_FILE = Path(__file__).parent / "unseen_tickets.csv"


@dataclass(frozen=True)
class Ticket:
    id: str
    text: str
    queue: str


def unseen_halves() -> tuple[list[Ticket], list[Ticket]]:
    """One for each revision: a production verdict takes its sides for independent samples."""
    with _FILE.open(encoding="utf-8", newline="") as file:
        tickets = [
            Ticket(f"demo-ticket-{number}", row["ticket"], row["queue"])
            for number, row in enumerate(csv.DictReader(file), 1)
        ]
    random.Random(0).shuffle(tickets)
    return tickets[::2], tickets[1::2]
