"""What a model costs on the device, the limits on that, and the front of accuracy against cost."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

_SPARE = 0.04  # of the latency: flash waits depend a little on the data, and the test windows are unseen


@dataclass(frozen=True)
class Cost:
    """Of a real image on the virtual board."""

    flash_bytes: int
    ram_bytes: int
    latency_ms: float  # of the slowest window, with the modelled stalls
    cycles: int  # of that window, without them

    @classmethod
    def highest(cls, costs: Iterable["Cost"]) -> "Cost":
        return cls(*map(max, zip(*map(astuple, costs), strict=True)))

    def __str__(self) -> str:
        return f"{self.flash_bytes:,} B of flash, {self.ram_bytes:,} B of RAM and {self.latency_ms:.3g} ms"


@dataclass(frozen=True)
class Limits:
    flash_bytes: int | None = None
    ram_bytes: int | None = None
    latency_ms: float | None = None

    def share(self, cost: Cost) -> float:
        """How much of the budget `cost` takes: the largest share of any limit. Up to 1 fits."""
        needs = cost.flash_bytes, cost.ram_bytes, cost.latency_ms * (1 + _SPARE)
        return max(need / limit for need, limit in zip(needs, astuple(self), strict=True) if limit)

    def __str__(self) -> str:
        forms = ("{:,} B of flash", "{:,} B of RAM", f"{{:g}} ms with {_SPARE:.0%} to spare")
        return " and ".join(form.format(n) for form, n in zip(forms, astuple(self), strict=True) if n)


def front(points: Sequence[tuple[float, float]]) -> list[int]:
    """The indices of the (score, cost) points that no other beats on one and matches on the other."""
    kept: list[int] = []
    for index in sorted(range(len(points)), key=lambda index: (-points[index][0], points[index][1])):
        if not kept or points[index][1] < points[kept[-1]][1]:
            kept.append(index)
    return kept
