"""Read calls from a file's bytes or a table's rows, and extract their question-answer pairs.

`documents` converts bytes to text or a tree, `layout` splits text into turns, and `dialogue` pairs the turns.
"""

from sidestep.transcripts.audit.call_audit import audit_call
from sidestep.transcripts.dialogue.dialogue_acts import is_pleasantry
from sidestep.transcripts.dialogue.pairing import pair_call
from sidestep.transcripts.dialogue.roles import SpeakerRole, explain_roles, find_unmatched_names
from sidestep.transcripts.limits import MAX_BYTES
from sidestep.transcripts.reader import read_calls, read_table_calls
from sidestep.transcripts.table_calls import has_call_columns, has_turn_list

__all__ = [
    "MAX_BYTES",
    "SpeakerRole",
    "audit_call",
    "explain_roles",
    "find_unmatched_names",
    "has_call_columns",
    "has_turn_list",
    "is_pleasantry",
    "pair_call",
    "read_calls",
    "read_table_calls",
]
