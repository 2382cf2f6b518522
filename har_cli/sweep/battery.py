"""The sensors and rates that a search for battery life tries. They decide most of a device's current."""

import math

from har_cli.data.windows.slower import slower_recipe
from har_cli.export.sensor import ALIASED_BELOW_HZ
from har_cli.feedback import log
from har_cli.recipe import Recipe
from har_cli.targets.descriptions import Sensor

_SHORTEST_WINDOW = 8  # samples
_NEAR = 0.9  # a rate at least this share of the sensor's serves as well as the sensor's own


def sensor_choices(recipe: Recipe) -> list[list[str]]:
    """The accelerometer alone, and then with the gyroscope, which draws far more."""
    alone = [c.name for c in recipe.channels if c.quantity == "acceleration"]
    both = [c.name for c in recipe.channels if c.quantity in ("acceleration", "angular_rate")]
    return [alone, both] if alone and alone != both else [both or recipe.names]


def _rate_for(sensor_hz: float, windows_hz: float) -> float:
    """Every nth sample of the windows, if that is near the sensor's rate: 25 of 50 Hz for a sensor at 26."""
    divided = windows_hz / math.ceil(windows_hz / sensor_hz)
    return divided if divided >= _NEAR * sensor_hz else float(sensor_hz)


def rate_choices(recipe: Recipe, sensor: Sensor) -> list[float]:
    """A rate for each of the sensor's that is below the windows' own, slowest first, and then their own."""
    if recipe.rate_hz < ALIASED_BELOW_HZ and not recipe.unfiltered:
        log.warning(
            "The search keeps the rate at %g Hz, because the windows lack the fast motion that a sensor in "
            "low-power mode lets through. For a far longer battery life, preprocess with --unfiltered.",
            recipe.rate_hz,
        )
        return [recipe.rate_hz]
    rates = [_rate_for(rate, recipe.rate_hz) for rate in sorted(sensor.rates_hz) if rate < recipe.rate_hz]
    usable = [rate for rate in rates if slower_recipe(recipe, rate).window >= _SHORTEST_WINDOW]
    return [*(rate for rate in usable if rate > 2 * (recipe.gravity_hz or 0)), recipe.rate_hz]
