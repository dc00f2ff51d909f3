"""Shows costs, which are always worked out in dollars, in the user's currency.

The currency belongs to the process, as its locale does. Loading config.toml sets it, so that no
text can be left in dollars because its caller had no settings at hand.
"""

from msgspec import Struct

_SYMBOLS = {
    "AUD": "A$",
    "BRL": "R$",
    "CAD": "CA$",
    "CNY": "CN¥",
    "EUR": "€",
    "GBP": "£",
    "HKD": "HK$",
    "ILS": "₪",
    "INR": "₹",
    "JPY": "¥",
    "KRW": "₩",
    "MXN": "MX$",
    "NZD": "NZ$",
    "TWD": "NT$",
    "USD": "$",
    "VND": "₫",
}
# ISO 4217 gives these no minor unit, except for HUF and IDR, whose minor units are not in use.
_WITHOUT_DECIMALS = [
    "BIF",
    "CLP",
    "DJF",
    "GNF",
    "HUF",
    "IDR",
    "ISK",
    "JPY",
    "KMF",
    "KRW",
    "PYG",
    "RWF",
    "UGX",
    "VND",
    "VUV",
    "XAF",
    "XOF",
    "XPF",
]
_WITH_THREE_DECIMALS = ["BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"]


class Currency(Struct, frozen=True):
    code: str = "USD"
    # One dollar is worth this much of the currency.
    rate: float = 1
    symbol: str | None = None

    @property
    def decimals(self) -> int:
        if self.code in _WITHOUT_DECIMALS:
            return 0
        return 3 if self.code in _WITH_THREE_DECIMALS else 2

    def written(self, amount: float, decimals: int | None = None) -> str:
        """Formats an amount that is in this currency already, such as "€4.60" or "CHF 4.60"."""
        symbol = self.symbol or _SYMBOLS.get(self.code, self.code)
        gap = " " if symbol[-1].isalpha() or symbol[-1] == "." else ""
        decimals = self.decimals if decimals is None else decimals
        smallest = 10**-decimals
        if 0 < amount <= smallest / 2:
            return f"<{symbol}{gap}{smallest:.{decimals}f}"
        return f"{symbol}{gap}{amount:,.{decimals}f}"

    def written_briefly(self, amount: float) -> str:
        """Leaves out decimals that are all zeros."""
        return self.written(amount).removesuffix("." + "0" * self.decimals)


_shown = Currency()


def show_in(currency: Currency) -> None:
    global _shown
    _shown = currency


def shown_currency() -> Currency:
    return _shown


def money(cost_usd: float | None, partly_unpriced: bool = False) -> str:
    if cost_usd is None:
        return "unpriced"
    return _shown.written(cost_usd * _shown.rate) + ("+" if partly_unpriced else "")


def precise_money(cost_usd: float | None) -> str:
    """Gives one more decimal, since whole cents would hide most changes in a request's cost."""
    if cost_usd is None:
        return money(None)
    return _shown.written(cost_usd * _shown.rate, _shown.decimals + 1)


def rough_money(cost_usd: float) -> str:
    """Gives no decimals from 10 up."""
    amount = cost_usd * _shown.rate
    return _shown.written(amount, 0 if amount >= 10 else None)


def credits_text(amount: float) -> str:
    """Credits are the unit of an agent's own bill, so no currency applies to them."""
    number = "<0.01" if 0 < amount < 0.005 else f"{amount:,.2f}".removesuffix(".00")
    return f"{number} credit" if number == "1" else f"{number} credits"


def conversion_note() -> str:
    """Returns the words that end a sentence about costs, if they are not shown in dollars."""
    if _shown.code == "USD":
        return ""
    return f", at 1 USD = {_shown.rate:,.10g} {_shown.code}"
