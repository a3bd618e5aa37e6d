"""The agent's tools. They change nothing, so that every case starts from the same shop."""

STATUSES = ("packing", "shipped", "packing", "delivered")
CUSTOMERS = ("ana", "bo", "chen")
ORDERS = {100 + n: {"customer": CUSTOMERS[n % 3], "status": STATUSES[n % 4]} for n in range(24)}


def get_order(customer: str, order: int) -> str:
    if order not in ORDERS or ORDERS[order]["customer"] != customer:
        raise ValueError(f"{customer} has no order {order}")
    return ORDERS[order]["status"]


def cancel_order(customer: str, order: int) -> str:
    if (status := get_order(customer, order)) != "packing":
        raise ValueError(f"order {order} is already {status}")
    return "cancelled"


TOOLS = {"get_order": get_order, "cancel_order": cancel_order}
