from agents import function_tool

ORDERS = {"1001": "delivered", "1002": "in transit", "1003": "payment declined"}


@function_tool
def order_status(order_id: str) -> str:
    """Look up the state of an order."""
    return ORDERS.get(order_id.strip().lstrip("#"), "unknown order")
