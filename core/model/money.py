"""An amount of money, in whatever currency the prices were given."""


def money(amount: float | None) -> str:
    """The amount with two decimals or, below 1, three significant digits. Empty for None."""
    if amount is None:
        return ""
    return f"{amount:,.2f}" if amount >= 1 or not amount else f"{amount:#.3g}"
