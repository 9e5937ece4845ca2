"""The help desk of a bike shop, with the OpenAI Agents SDK. Usage: python shop.py MESSAGE"""

import sys

from agents import Agent, Runner, set_tracing_disabled
from tools import book_repair, cancel_order, find_order, refund_order, repair_price

set_tracing_disabled(True)

MODEL = "gpt-5.4-mini"

orders = Agent(
    name="Orders",
    handoff_description="Looks after orders from the web shop.",
    instructions="You help customers with their orders. Act when you know the order's number.",
    model=MODEL,
    tools=[find_order, cancel_order, refund_order],
)

workshop = Agent(
    name="Workshop",
    handoff_description="Quotes and books repairs.",
    instructions="You run the workshop's calendar. Book a repair when the customer names a day.",
    model=MODEL,
    tools=[repair_price, book_repair],
)

triage = Agent(
    name="Triage",
    instructions="You greet the customers of a bike shop. Hand each one to the right colleague.",
    model=MODEL,
    handoffs=[orders, workshop],
)

orders.handoffs.append(triage)
workshop.handoffs.append(triage)

if __name__ == "__main__":
    print(Runner.run_sync(triage, sys.argv[1]).final_output)
