"""Looks up a model's list prices in genai-prices, or else in a small table of our own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from agentgauge.config.settings import Price
from agentgauge.history.rates import Rate, Tiers, flat

# These are the prices that Claude Code itself uses. The library's take precedence once it has them.
_OURS = {
    "claude-opus-5-6": Price(input=4, output=20, cache_read=0.2, cache_write=5, cache_write_1h=8),
    "claude-sonnet-5-6": Price(
        input=2, output=10, cache_read=0.1, cache_write=2.5, cache_write_1h=4
    ),
}
_OUR_SEARCH_FEE = 0.01
_FAST_FACTORS = {"claude-opus-4-6": 6, "claude-opus-4-7": 6, "claude-opus-5-6": 2}

# Each of these is applied in turn to a name that has no price yet.
_ALIASES = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        # Gateways and clouds put these around a name.
        (r"^.*(?:/|\banthropic\.)|\[1m\]$|-v\d(?::\d)?$|@(?:\d{8}|default)$|[:-]cloud$", ""),
        (r"^(?:antigravity-|gemini-(?=claude))", ""),
        # These name an effort, which does not change the price of a token.
        (r"-(?:thinking|none|minimal|low|medium|high|xhigh)$|\(\w+\)$", ""),
        (r"^(?:kimi-)?k(\d)[p.-](\d)\b", r"kimi-k\1.\2"),
        (r"^k(\d)\b", r"kimi-k\1"),
        (r"^kimi-k2\.7$", "kimi-k2.7-code"),
        (r"(?<=\d)p(?=\d)", "."),
        (r"^claude-(\d(?:[.-]\d)?)-(opus|sonnet|haiku)", r"claude-\2-\1"),
        (r"^(claude-[a-z]+-\d)\.(\d)", r"\1-\2"),
        # Claude Code gives these the prices of the same versions of Fable.
        (r"^claude-mythos-(5(?:-1)?)(?:-\d{8})?$", r"claude-fable-\1"),
        (r"^gemini-[\d.]+-(?:pro|flash)$", r"\g<0>-preview"),
    )
]
_BEDROCK = re.compile(r"\b(?:us|us-gov|eu|apac|au|jp|ca|global)\.[a-z]+\.")
_TIER_IN_NAME = re.compile(r"((?:.*/)?(?:claude|gpt)-.+)-(fast|priority|flex)")
# The library selects a tier's prices by one of these fields, depending on the provider.
_TIER_FIELDS = ("service_tier", "speed", "processing")
_TOKEN_PRICES = (
    "input_mtok",
    "output_mtok",
    "cache_read_mtok",
    "cache_write_mtok",
    "cache_write_1h_mtok",
)


def look_up(model: str) -> Tiers:
    """Returns no tiers for a model that has no price."""
    model = model.lower()
    if named := _TIER_IN_NAME.fullmatch(model):
        tiers = look_up(named[1])
        return tiers | {"": tiers[named[2]]} if named[2] in tiers else {}
    for name in _names(model):
        plain, tiers = _in_library(name) or _in_our_table(name)
        if tiers:
            if factor := _FAST_FACTORS.get(plain):
                tiers.setdefault("fast", [rate.times(factor) for rate in tiers[""]])
            return tiers
    return {}


def load_library() -> None:
    """Does the slow part of the first look-up ahead of time."""
    from genai_prices.data_snapshot import get_snapshot

    get_snapshot()


def _names(model: str) -> Iterator[str]:
    yield model
    for pattern, plain in _ALIASES:
        if (shorter := pattern.sub(plain, model)) != model:
            yield (model := shorter)


def _in_our_table(name: str) -> tuple[str, Tiers]:
    plain = re.sub(r"-\d{8}$", "", name)
    price = _OURS.get(plain)
    return plain, {"": [replace(flat(price), search=_OUR_SEARCH_FEE)]} if price else {}


def _in_library(name: str) -> tuple[str, Tiers] | None:
    from genai_prices.data_snapshot import get_snapshot

    # Bedrock's regional endpoints cost more than the maker's own.
    provider = "aws" if _BEDROCK.search(name) else None
    with suppress(LookupError, ValueError):
        model = get_snapshot().find_provider_model(name, None, provider, None)[1]
        variants = model.price_variants or ()
        names = {v.when[field] for v in variants for field in _TIER_FIELDS if field in v.when}
        if standard := _periods(model, ""):
            return model.id, {"": standard} | {tier: _periods(model, tier) for tier in names}
    return None


def _periods(model: Any, tier: str) -> list[Rate]:
    """Returns a rate for each date on which the prices changed, and for each size of prompt.

    Prices that vary by the hour are taken at noon, UTC.
    """
    conditions = [*(model.prices if isinstance(model.prices, list) else ())]
    conditions += (model.price_variants or ()) if tier else ()
    dates = {getattr(condition.constraint, "start_date", None) for condition in conditions}
    starts = [datetime(day.year, day.month, day.day, tzinfo=UTC) for day in dates if day]
    context = dict.fromkeys(_TIER_FIELDS, tier) if tier else None
    rates = []
    for start in sorted([datetime.fromtimestamp(0, UTC), *starts]):
        prices = model.get_prices(start.replace(hour=12), context)
        fields = [getattr(prices, name, None) for name in _TOKEN_PRICES]
        searches = _for_prompt(getattr(prices, "web_searches_kcount", None), 0)
        fee = None if searches is None else searches / 1000
        steps = {step.start for field in fields for step in getattr(field, "tiers", ())}
        for above in sorted({0, *steps}) if fields[0] is not None else ():
            given, output, *cached = (_for_prompt(field, above) for field in fields)
            rate = flat(Price(given or 0, output or 0, *cached))
            rates.append(replace(rate, since=start.timestamp(), above=above, search=fee))
    return rates


def _for_prompt(price: Any, above: int) -> float | None:
    if hasattr(price, "tiers"):
        price = [price.base, *(step.price for step in price.tiers if step.start <= above)][-1]
    return None if price is None else float(price)
