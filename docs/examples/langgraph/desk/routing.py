"""Routes a support ticket through a LangGraph graph. Usage: python -m desk.routing TICKET"""

import sys

from langgraph.graph import END, START, StateGraph

from .nodes import Ticket, assign, classify

builder = StateGraph(Ticket)
builder.add_node("classify", classify)
builder.add_node("assign", assign)
builder.add_edge(START, "classify")
builder.add_edge("classify", "assign")
builder.add_edge("assign", END)
graph = builder.compile()

if __name__ == "__main__":
    print(graph.invoke({"ticket": sys.argv[1]})["queue"])
