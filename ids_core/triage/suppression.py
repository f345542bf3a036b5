"""Which alerts a rule suppresses.

Rules are applied before grouping. A known scanner among other attackers then gets an incident of its own,
and neither hides them nor is reported with them.
"""

import ipaddress
import re
from collections.abc import Sequence
from functools import cache

import polars as pl

from ids_core.errors import NightshiftError
from ids_core.sources.schema import ACTOR, TARGET, TARGET_PORT
from ids_core.storage.suppressions import Match, Rule
from ids_core.triage.grouping import ATTACK, RULE

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

# Commands such as kworker/0:1 hold slashes and colons too.
_MEANT_AS_ADDRESS = re.compile(r"\d+\.[\d.*]+([-/:].*)?|[\da-f]*:[\da-f]*:[\da-f:.]*(/.*)?", re.IGNORECASE)


def check_match(match: Match) -> None:
    """Refuses a rule that would match everything, or by a slip nothing."""
    if not (match.label or match.actor or match.target or match.port is not None):
        raise NightshiftError("a rule needs a label, an actor, a target or a port; this one would hide all")
    for name in ("source", "label", "actor", "target"):
        if (value := getattr(match, name)) is not None and not value.strip():
            raise NightshiftError(f"the rule's {name} is empty; give one or leave it out")
    for party in filter(None, (match.actor, match.target)):
        if _MEANT_AS_ADDRESS.fullmatch(party) and not _network(party):
            raise NightshiftError(f"{party!r} is not an address or a range such as 10.0.0.0/24")


def apply_rules(alerts: pl.DataFrame, source: str, rules: Sequence[Rule]) -> pl.DataFrame:
    """The alerts, each with the id of the first rule that it matches."""

    @cache
    def addresses(column: str) -> dict[str, Address]:
        parsed = {party: _address(party) for party in alerts[column].drop_nulls().unique()}
        return {party: address for party, address in parsed.items() if address}

    def is_party(column: str, wanted: str) -> pl.Expr:
        if network := _network(wanted):
            inside = [party for party, address in addresses(column).items() if address in network]
            return pl.col(column).is_in(inside)
        return pl.col(column) == wanted

    matches = []
    for rule in (rule for rule in rules if rule.source in (None, source)):
        tests = [
            is_party(name, party) for name, party in ((ACTOR, rule.actor), (TARGET, rule.target)) if party
        ]
        if rule.label:
            tests.append(pl.col(ATTACK).str.to_lowercase() == rule.label.lower())
        if rule.port is not None:
            tests.append(pl.col(TARGET_PORT) == rule.port)
        matches.append(pl.when(*tests).then(rule.id))
    return alerts.with_columns(pl.coalesce(*matches, pl.lit(None)).cast(pl.Int64).alias(RULE))


def _network(text: str) -> Network | None:
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None


def _address(text: str) -> Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
