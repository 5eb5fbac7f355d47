#!/usr/bin/env python3
"""The `lookup_order` tool: the call's input comes as JSON on stdin, and the result goes to stdout."""

import json
import sys

# Made-up orders. Query your own system here.
ORDERS = {
    "1234": {"status": "shipped", "items": ["Desk lamp"], "delivery": "at the local depot"},
    "1235": {"status": "packing", "items": ["Bookshelf", "Wall anchors"], "delivery": None},
    "1236": {"status": "returned", "items": ["Kettle"], "delivery": "back at the warehouse"},
}

order_id = str(json.load(sys.stdin).get("order_id"))
if order_id not in ORDERS:
    # A non-zero exit gives the agent an error result, with this text.
    sys.exit(f"there is no order {order_id}")
json.dump({"order_id": order_id, **ORDERS[order_id]}, sys.stdout)
