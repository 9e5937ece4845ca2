"""Routes a support ticket with the OpenAI Agents SDK. Usage: python triage.py TICKET"""

import sys

from agents import Agent, ModelSettings, Runner, set_tracing_disabled
from orders import order_status

set_tracing_disabled(True)

INSTRUCTIONS = (
    "You route support tickets. Choose one queue: delivery, login, malfunction, payment, return "
    "or sales. Reply with the name of the queue only."
)

triage = Agent(
    name="triage",
    instructions=INSTRUCTIONS,
    model="gpt-5.4-mini",
    model_settings=ModelSettings(temperature=0, max_tokens=16),
    tools=[order_status],
)

if __name__ == "__main__":
    print(Runner.run_sync(triage, sys.argv[1]).final_output)
