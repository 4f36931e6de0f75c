"""Makes one call for each line of input, a JSON list of its name and arguments, and prints a line of JSON."""

import json
import sys
from collections.abc import Callable
from uuid import uuid4

from earmark import Client

client = Client()
calls: dict[str, Callable[..., object]] = {
    "send": lambda message, *files: client.send(message, files=files).text,
    "download": lambda file_id: sum(map(len, client.vault.download(vault_file_id=file_id))),
    "start": lambda automation: client.runs.start(automation_id=automation, idempotency_key=str(uuid4())).run_id,
    "state": lambda run_id: client.runs.get(run_id=run_id).state.name.lower(),
    "balance": lambda: client.billing.balance().balance_micros,
    "list": lambda: len(client.turns.list().turns),
}

for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(calls[name](*arguments)), flush=True)
