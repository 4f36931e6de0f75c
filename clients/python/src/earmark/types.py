"""The messages and enums of `earmark.v1`, generated from the protobuf definitions."""

from .generated.earmark.v1.account_pb import *
from .generated.earmark.v1.automation_pb import *
from .generated.earmark.v1.billing_pb import *
from .generated.earmark.v1.chat_pb import *
from .generated.earmark.v1.errors_pb import *
from .generated.earmark.v1.events_pb import *
from .generated.earmark.v1.model_pb import *
from .generated.earmark.v1.tool_pb import *
from .generated.earmark.v1.turn_pb import *
from .generated.earmark.v1.turn_state_pb import *
from .generated.earmark.v1.values_pb import *
from .generated.earmark.v1.vault_pb import *
