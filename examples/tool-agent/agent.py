"""A shop's support agent."""

import json
import re

from shop import TOOLS

MOST_STEPS = 5


def handle(request: str, customer: str, look_first: bool) -> dict:
    messages = [{"role": "user", "content": request}]
    for _ in range(MOST_STEPS):
        step = next_step(messages, look_first)
        messages.append(step)
        if not step.get("tool_calls"):
            break
        messages += [run_tool(call, customer) for call in step["tool_calls"]]
    return {"response": step["content"], "messages": messages}


def run_tool(call: dict, customer: str) -> dict:
    function = call["function"]
    try:
        result = TOOLS[function["name"]](customer, **json.loads(function["arguments"]))
    except ValueError as error:
        result = f"Error: {error}"
    return {"role": "tool", "tool_call_id": call["id"], "content": result}


def next_step(messages: list[dict], look_first: bool) -> dict:
    """Your language model goes here: it gets the messages so far, and returns the assistant's next."""
    request, last = messages[0]["content"], messages[-1]
    order = int(re.search(r"\d+", request)[0])
    cancels = "cancel" in request.lower()
    if last["role"] == "user":
        tool = "cancel_order" if cancels and not look_first else "get_order"
    elif cancels and last["content"] == "packing":
        tool = "cancel_order"
    elif last["content"].startswith("Error"):
        return {"role": "assistant", "content": "Sorry, something went wrong."}
    else:
        return {"role": "assistant", "content": f"Order {order} is {last['content']}."}
    function = {"name": tool, "arguments": json.dumps({"order": order})}
    call = {"id": f"call_{len(messages)}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}
