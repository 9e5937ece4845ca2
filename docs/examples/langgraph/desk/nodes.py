import re
from typing import TypedDict

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_openai import ChatOpenAI

QUEUES = ("delivery", "login", "malfunction", "payment", "return", "sales")
ROUTING = (
    "You route support tickets. Choose one queue: delivery, login, malfunction, payment, return "
    "or sales. Reply with the name of the queue only."
)

model = ChatOpenAI(model="gpt-5.4-mini", temperature=0, max_completion_tokens=12)


class Ticket(TypedDict, total=False):
    ticket: str
    reply: str
    queue: str


def classify(state: Ticket) -> Ticket:
    reply = model.invoke([SystemMessage(ROUTING), HumanMessage(state["ticket"])])
    return {"reply": reply.text}


def assign(state: Ticket) -> Ticket:
    """Models like to add words around the answer, so take the first queue that is named."""
    named = re.search("|".join(QUEUES), state["reply"].lower())
    return {"queue": named.group() if named else "unassigned"}
