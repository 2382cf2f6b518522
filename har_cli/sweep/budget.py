"""What a model costs on the device, the limits on that, and the front of accuracy against cost."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass

from har_cli.device.energy import battery_days

_SPARE = 0.04  # of latency and current: flash waits depend a little on the data, and the tests are unseen


@dataclass(frozen=True)
class Cost:
    """Of a real image on the virtual board."""

    flash_bytes: int
    ram_bytes: int
    latency_ms: float  # of the slowest window, with the modelled stalls
    cycles: int  # of that window, without them
    current_ua: float | None = None  # estimated, if the image sleeps

    @classmethod
    def highest(cls, costs: Iterable["Cost"]) -> "Cost":
        columns = zip(*map(astuple, costs), strict=True)
        return cls(*(column[0] if None in column else max(column) for column in columns))

    @property
    def battery_days(self) -> float | None:
        return battery_days(self.current_ua) if self.current_ua else None

    def figures(self) -> dict[str, float | None]:
        return asdict(self) | {"battery_days": self.battery_days}

    def __str__(self) -> str:
        text = f"{self.flash_bytes:,} B of flash, {self.ram_bytes:,} B of RAM and {self.latency_ms:.3g} ms"
        if self.battery_days:
            text += f", and lasts an estimated {self.battery_days:,.0f} days"
        return text


@dataclass(frozen=True)
class Limits:
    flash_bytes: int | None = None
    ram_bytes: int | None = None
    latency_ms: float | None = None
    battery_days: float | None = None  # at least

    def share(self, cost: Cost) -> float:
        """How much of the budget `cost` takes: the largest share of any limit. Up to 1 fits."""
        needs = cost.flash_bytes, cost.ram_bytes, cost.latency_ms * (1 + _SPARE)
        most = self.flash_bytes, self.ram_bytes, self.latency_ms
        shares = [need / limit for need, limit in zip(needs, most, strict=True) if limit]
        if self.battery_days and cost.battery_days:
            shares.append(self.battery_days * (1 + _SPARE) / cost.battery_days)
        return max(shares)

    def __str__(self) -> str:
        spare = f"with {_SPARE:.0%} to spare"
        forms = ("{:,} B of flash", "{:,} B of RAM", f"{{:g}} ms {spare}", f"{{:g}} days of battery {spare}")
        return " and ".join(form.format(n) for form, n in zip(forms, astuple(self), strict=True) if n)


def front(points: Sequence[tuple[float, float]]) -> list[int]:
    """The indices of the (score, cost) points that no other beats on one and matches on the other."""
    kept: list[int] = []
    for index in sorted(range(len(points)), key=lambda index: (-points[index][0], points[index][1])):
        if not kept or points[index][1] < points[kept[-1]][1]:
            kept.append(index)
    return kept
