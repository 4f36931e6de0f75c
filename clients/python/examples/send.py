"""Sends one message and reports what happens as lines of JSON: `send.py MESSAGE [FILE]...`."""

import json
import re
import sys

from earmark import BillingBlockError, Client, EarmarkError, to_json


def report(**line: object) -> None:
    print(json.dumps(line), flush=True)


def main(message: str, *files: str) -> int:
    try:
        with (
            Client(on_billing_block=lambda envelope: report(blocked=to_json(envelope))) as client,
            client.stream(message, files=files) as turn,
        ):
            for event in turn:
                report(event=re.sub(r"\B([A-Z])", r"_\1", type(event).__name__.removesuffix("Event")).lower())
            answer = turn.answer()
    except EarmarkError as error:
        context = {"phase": error.phase, "turnId": error.turn_id, "billingAuthorized": error.billing_authorized}
        report(error={"code": error.code, "message": error.message} | context)
        return 3 if isinstance(error, BillingBlockError) else 1
    ending = {"state": answer.state.name.lower(), "chargedMicros": str(answer.charged_micros)}
    report(result={"turnId": answer.turn_id, "text": answer.text} | ending)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
