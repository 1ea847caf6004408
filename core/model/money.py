"""An amount of money, in whatever currency the prices were given."""


def money(amount: float | None) -> str:
    if amount is None:
        return ""
    return f"{amount:,.2f}" if amount >= 1 or not amount else f"{amount:#.3g}"
