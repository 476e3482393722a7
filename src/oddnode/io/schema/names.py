"""What a column's name says about it, in any letter case and with any punctuation."""

import re
from functools import cache, lru_cache

from oddnode.graph.column import name_key
from oddnode.io.schema.spellings import UNIT

_TYPE_SUFFIX = re.compile(r":(string|int|long|short|byte|float|double|bool|boolean|date)$", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-zß-öø-ž])|[A-Z]?[^\W\dA-Z_]+|\d+")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SOURCES = _set(
    "source src from payer sender origin orig originator start caller buyer citing follower debtor "
    "debit originating sending calling remitter von quelle absender auftraggeber origen origem expéditeur"
)
_TARGETS = _set(
    "target dst tgt dest destination to payee receiver recipient beneficiary end callee seller cited "
    "resp followee creditor credit receiving called nach ziel empfänger empfaenger destino destinataire"
)
_NODES = _set("node vertex account acct acc user customer client entity member address addr iban wallet")
_HOSTS = _set("ip host h")
_PEERS = _set(  # beside any other name, these are of the same type as that
    "friend coauthor counterparty neighbor neighbour follower followee followed following manager "
    "parent child head tail left right referrer other"
)
_THINGS = _PEERS | _set(
    "person reviewer author shop store merchant business item product movie book song paper device page link "
    "card company employee"
)
_KEYS = _set("id key name number no")
_FILLERS = _NODES | _KEYS
_MAYBE_LABELS = _set("label labels y class target anomaly")
_LABELS = _set(
    "gnd groundtruth fraud fraudulent fraudster anomalous outlier illicit laundering sar spam spammer "
    "verdict attack"
)
# Likeliest first.
_AMOUNTS = ("amount", "amt", "value", "spend", "price", "cost", "bytes", "total", "weight", "gross")
_RATINGS = _set("rating stars")
_COUNTS = _set("count counts cnt n times frequency freq")
_QUANTITIES = frozenset(_AMOUNTS) | _set("count quantity fee")
_CURRENCIES = _set("currency ccy währung waehrung devise moneda asset")
_TOKENS = _set("symbol tokensymbol coinsymbol tokenaddress contractaddress")
_TIMES = _set("time timestamp ts date datetime day step timestep epoch unixtime year month hour created")
_CODES = _set(
    "id uuid key no number ref reference txid edgeid zip zipcode postcode plz code class type category "
    "community cluster bank branch mcc phone telephone mobile iban ssn"
)
_EDGE_CODES = _set("port sport dport dsport protocol proto status group version mode")
_TELLTALES = _LABELS | _set(
    "label anomaly typology alert case chargeback dispute disputed suspicious malicious takeover "
    "compromised scam flagged"
)
_CHECKS = _set("review kyc screening verification cvv cvc avs ds refund delivery shipping email")
_EXTRAS = _set("fee tax commission foreign")  # beside the amount itself
_EVENTS = "edge|event|tx|txn|trans|transaction|transfer|payment|login|flow|receipt|journal|entry|request"
SIDES = ("debit", "credit")
_SIDES = (
    _set("debit debits dr withdrawn withdrawal withdrawals out outflow soll"),
    _set("credit credits cr deposit deposits deposited in inflow haben"),
)
_DIRECTION = re.compile(
    r".*direction|(dr?cr?|cr?dr?|de?bi?t(or)?cre?di?t|cre?di?t(or)?de?bi?t|inout|sollhaben)"
    r"(flag|ind.*|mark|type|kennzeichen)?"
)
_TOTALS = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|totale|totaal|合[計计]|[總总][計计]|합계|итого")
_COUNTERS = _set("index row rowid rownum rownumber level0 indexlevel0")


def display(name: str) -> str:
    """The name without outer spaces, and without the type that graph databases append to it."""
    return _TYPE_SUFFIX.sub("", name.strip())


@lru_cache(maxsize=1 << 16)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(display(name)))


@lru_cache(maxsize=1 << 16)
def key(name: str) -> str:
    return name_key(display(name))


def matching(name: str, columns: list[str]) -> list[int]:
    """The columns with this name: to the letter if there are any, else in any case and punctuation."""
    exact = [at for at, column in enumerate(columns) if column == display(name)]
    return exact or [at for at, column in enumerate(columns) if key(column) == key(name) != ""]


def _core(name: str, fillers: frozenset[str]) -> str:
    """The name without filler words at its ends, whether or not they are set off: sourceNodeId is source."""
    return _at_ends(fillers).sub("", key(name))


@cache
def _at_ends(fillers: frozenset[str]) -> re.Pattern[str]:
    return re.compile("^({0})+|({0})+$".format("|".join(sorted(fillers, key=len, reverse=True))))


def is_source(name: str) -> bool:
    return _core(name, _FILLERS) in _SOURCES or _host_role(name) in _SOURCES


def is_target(name: str) -> bool:
    return _core(name, _FILLERS) in _TARGETS or _host_role(name) in _TARGETS


def is_plain_end(name: str) -> bool:
    return key(name) in _SOURCES | _TARGETS


def _host_role(name: str) -> str:
    """What is left of "Source IP" or Zeek's "id.orig_h" without the words for a host."""
    return "".join(word for word in words(name) if word not in _HOSTS | _KEYS)


def is_usual_id(name: str) -> bool:
    return key(name) in ("id", "node", "nodeid")


def is_amount(name: str) -> bool:
    return not _QUANTITIES.isdisjoint(words(name))


def amount_rank(name: str) -> int | None:
    """Lower for a name that is likelier to be that of the amount, and None for one that is not."""
    last = len(_AMOUNTS) * (not _EXTRAS.isdisjoint(words(name)))
    return next((last + rank for rank, word in enumerate(_AMOUNTS) if word in words(name)), None)


def is_money(name: str) -> bool:
    """Unlike a weight or a value, which may be a score that is as often below zero as above."""
    return not _set("amount amt spend price cost total gross").isdisjoint(words(name))


def side_named(name: str) -> str | None:
    """Whether a column of amounts is named for a ledger's debits or its credits."""
    own = [word for word in words(name) if word not in ("amount", "amt", "paid", "money")]
    own = [word for word in own if not UNIT.fullmatch(word.upper())]
    return next((side for side, named in zip(SIDES, _SIDES, strict=True) if "".join(own) in named), None)


def side_asked(name: str) -> str | None:
    """The side that a yes stands for in a column such as `is_credit`."""
    return {"isdebit": "debit", "iscredit": "credit"}.get(key(name))


def is_direction(name: str) -> bool:
    return bool(_DIRECTION.fullmatch(key(name)) or side_asked(name))


def is_account(name: str) -> bool:
    return not _set("account acct iban konto").isdisjoint(words(name)) and not is_role(name)


def is_shop(name: str) -> bool:
    return not _set("merchant shop store").isdisjoint(words(name))


def is_shopper(name: str) -> bool:
    return not (_NODES | {"card"}).isdisjoint(words(name)) and not is_shop(name)


def is_counterparty(name: str) -> bool:
    return bool(re.search(r"counterpart|otherparty|contraacc|gegenkonto", key(name)))


def is_outcome(name: str) -> bool:
    is_named = not _set("status outcome result state action response decision").isdisjoint(words(name)[-1:])
    return is_named or key(name) in ("event", "eventtype")


def is_error(name: str) -> bool:
    return bool(re.fullmatch(r"errors?|(error|decline|failure)(message|reason)", key(name)))


def is_return_code(name: str) -> bool:
    """Whether 0 in this column stands for success, as in a card network's `response_code`."""
    return bool(re.search(r"(response|resp|result|error)code$", key(name)))


def is_of_another_thing(name: str) -> bool:
    """Whether this tells of a party or of a side matter, as `card_status` and `cvv_failed` do."""
    *qualifiers, last = words(name) or ("",)
    return last != "declined" and not (_NODES | _THINGS | _CHECKS).isdisjoint(qualifiers[-1:])


def is_event_id(name: str) -> bool:
    return bool(
        re.fullmatch(rf"({_EVENTS})?(u?u?id|guid|hash)|({_EVENTS})(no|num|number|ref|reference)", key(name))
    )


def is_rating(name: str) -> bool:
    return not _RATINGS.isdisjoint(words(name)) and not is_count(name)


def is_count(name: str) -> bool:
    return key(name) in _COUNTS


def is_rate(name: str) -> bool:
    """Whether the column is one number divided by another, as "Bytes/s" and "spend_per_day" are."""
    return "/" in name or "per" in words(name)


def is_currency(name: str) -> bool:
    return not _CURRENCIES.isdisjoint(words(name)) or key(name) in _TOKENS


def is_id(name: str) -> bool:
    return bool(key(name)) and not _core(name, _FILLERS)


def is_heading(name: str) -> bool:
    """Whether the text names what a column of ids holds, and so is hardly an id itself."""
    return is_id(name) or is_counterparty(name) or _core(name, _FILLERS) in _SOURCES | _TARGETS | _THINGS


def type_named(name: str) -> str:
    """The type of node that a column of ids is named for: "user" for userId. "" if it names none."""
    own = [word for word in words(name) if word not in _KEYS and not word.isdigit()]
    found = "_".join(own)
    found = found.removesuffix("id") if found.removesuffix("id") in _NODES | _THINGS else found
    is_generic = found in ("node", "vertex", "column") or is_row_number(name)
    return "" if is_generic or (len(found) < 2 and found.isascii()) else found


def is_role(name: str) -> bool:
    """Whether the name tells which end of an edge a node is, as payer does, and not its type."""
    return is_source(name) or is_target(name) or not (_SOURCES | _TARGETS).isdisjoint(words(name))


def are_a_pair(first: str, second: str) -> bool:
    """Whether two ends are named as the same type of node: payer and payee, or txId1 and txId2."""
    if is_role(first) and is_role(second):
        return True
    if not _PEERS.isdisjoint(words(first) + words(second)):
        return True
    one, other = (set(type_named(name).split("_")) - _SOURCES - _TARGETS - {""} for name in (first, second))
    unnamed = not type_named(first) or not type_named(second)
    same_type = one and other and {*map(_long, one)} - {"a", "b"} == {*map(_long, other)} - {"a", "b"}
    return unnamed or bool(same_type)


def _long(word: str) -> str:
    return "account" if word in ("acct", "acc") else word


def is_total(text: str) -> bool:
    """Whether this is what the row that sums up a sheet is called."""
    return bool(_TOTALS.fullmatch(text.casefold().strip(" :")))


def is_label(name: str) -> bool:
    return key(name) in _MAYBE_LABELS or is_surely_label(name)


def tells_label(name: str) -> bool:
    """Whether a category may give away which events are anomalous, as `fraud_type` does."""
    return is_label(name) or not _TELLTALES.isdisjoint(words(name))


def is_surely_label(name: str) -> bool:
    core = _core(name, _set("is flag flagged label"))
    return core in _LABELS or (core in _MAYBE_LABELS and core != key(name))


def is_time(name: str) -> bool:
    own = tuple(word for word in words(name) if word != "utc")
    if "per" in own or (is_amount(name) and own[-1] in ("day", "month", "year", "hour")):
        return False
    return not (_TIMES | {"at"}).isdisjoint(own[-1:]) or key(name) in ("start", "end")


def is_bookkeeping(name: str) -> bool:
    return not _set("updated modified imported exported inserted loaded ingested").isdisjoint(words(name))


def is_plain_time(name: str) -> bool:
    return bool(re.fullmatch(rf"({_EVENTS}|booking|posting)?(date|time|datetime|timestamp)", key(name)))


def is_birth(name: str) -> bool:
    return "birth" in key(name)


def is_step(name: str) -> bool:
    """Whether plain numbers in a column of times count steps, and no hour, year or duration."""
    *qualifiers, last = words(name) or ("",)
    if last == "time":
        return _set("event edge tx txn trans transaction payment").issuperset(qualifiers)
    return last in _set("timestamp ts step timestep day date epoch")


def is_code(name: str) -> bool:
    """Whether digits in the column would be a code, not a quantity."""
    return not _CODES.isdisjoint(words(name)[-1:]) and key(name) != "number"


def is_edge_code(name: str) -> bool:
    """The same for an edge table, where Zeek's "id.orig_p" is a port."""
    own = words(name)
    is_port = own[:1] == ("id",) or key(name).endswith(("srcport", "dstport", "destport"))
    return is_code(name) or is_port or not _EDGE_CODES.isdisjoint(own[-1:])


def is_serial(name: str) -> bool:
    """Whether the column numbers a series, as "Blockno" does, so that no value ever comes back."""
    joined = re.search(r"(block|order|invoice|seq|ref)(no|nr|num|number|id)$|hash$", key(name))
    return bool(joined) or not _set("block nonce index").isdisjoint(words(name)[-1:])


def is_grouped_number(name: str) -> bool:
    """Whether people group the digits of this identifier as they please, as with a phone's."""
    return bool(re.search(r"(phone|mobile|iban|ssn|card|^tel)(no|number)?\d?$", key(name)))


def is_row_number(name: str) -> bool:
    """Whether this is what frames and spreadsheets call the counter that they add."""
    return name.strip() in ("", "#") or name.startswith("Unnamed: ") or key(name) in _COUNTERS
