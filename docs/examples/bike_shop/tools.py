"""The shop's tools. Three of them write to its ledger."""

from pathlib import Path

from agents import function_tool

LEDGER = Path(__file__).with_name("ledger.txt")
PRICES = {"brakes": 35, "gears": 30, "tyre": 15, "wheel": 45}


def _record(entry: str) -> str:
    with LEDGER.open("a", encoding="utf-8") as ledger:
        ledger.write(f"{entry}\n")
    return f"Written to the ledger: {entry}"


@function_tool
def find_order(number: int) -> str:
    """Tell where an order is.

    Args:
        number: The order's number.
    """
    return f"Order {number} is {'with the carrier' if number % 2 else 'being packed'}."


@function_tool
def cancel_order(number: int) -> str:
    """Cancel an order.

    Args:
        number: The order's number.
    """
    return _record(f"order {number} is cancelled")


@function_tool
def refund_order(number: int) -> str:
    """Pay an order back.

    Args:
        number: The order's number.
    """
    return _record(f"order {number} is refunded")


@function_tool
def repair_price(part: str) -> str:
    """Tell what a repair costs.

    Args:
        part: One of brakes, gears, tyre and wheel.
    """
    return f"{PRICES[part]} euros" if part in PRICES else "We quote that in the shop."


@function_tool
def book_repair(part: str, day: str) -> str:
    """Book a repair in the workshop.

    Args:
        part: One of brakes, gears, tyre and wheel.
        day: The day.
    """
    if day not in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat"):
        raise ValueError(f"The calendar has no day {day}.")
    return _record(f"{part} on {day}")
