"""The apostrophe that keeps a spreadsheet from running text in a CSV file as a formula.

Text that already has apostrophes before such a start gets one more, so that reading undoes writing exactly.
"""

import re

from oddnode.io.database import literal

_RISKY = r"'*[ \t\r\n]*[=+\-@\t\r]"
_starts_risky = re.compile(_RISKY).match


def guard(text: str) -> str:
    return "'" + text if _starts_risky(text) else text


def guard_in_sql(cell: str) -> str:
    return f"CASE WHEN regexp_matches({cell}, {literal('^' + _RISKY)}) THEN chr(39) || {cell} ELSE {cell} END"


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _starts_risky(text) else text
