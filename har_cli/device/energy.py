"""The power that a board draws while its model runs."""

import struct
from dataclasses import dataclass

import numpy as np

from har_cli.device.protocol import Kind, Status
from har_cli.device.replay import Replay
from har_cli.errors import HarError
from har_cli.feedback import log

BATTERY_MAH, BATTERY_VOLTS = 225, 3  # a CR2032
BATTERY = f"{BATTERY_MAH} mAh at {BATTERY_VOLTS} V"
_METERED_SECONDS = {True: 2.0, False: 0.25}  # on silicon, and on an emulator
_OVERFLOWS = 1 << 11 | 1 << 9  # DIAG_ALRT: of the energy, and of the arithmetic
_FEWEST_COUNTS = 50
_SHUNT_LIMIT_VOLTS = 0.16384  # the INA228 clips there, and sets no flag
_LOWEST_SUPPLY_VOLTS = 1.7


@dataclass(frozen=True)
class Energy:
    active_mw: float
    energy_source: str  # "measured" or "estimated"
    energy_basis: str


def meter_joules(counts: int, shunt_cal: int, shunt_ohms: float) -> float:
    """The INA228's ENERGY register, by the equations of its data sheet (§8.1.2)."""
    amperes_a_count = shunt_cal / (13107.2e6 * shunt_ohms)
    return 16 * 3.2 * amperes_a_count * counts


def _metered_mw(replay: Replay, window: np.ndarray, cycles: float) -> float | None:
    seconds, clock_hz = _METERED_SECONDS[replay.hello.is_silicon], replay.firmware.board.clock_hz
    runs = max(round(seconds * clock_hz / cycles), 1)
    reply = replay.on_window(Kind.ENERGY, window, runs, seconds=2 * runs * cycles / clock_hz + 1)
    if reply.status == Status.NO_METER:
        log.warning("No INA228 answers on %s, so energy is estimated.", replay.firmware.board.meter_bus)
        return None
    elapsed, energy, flags = struct.unpack("<I5s2sx", reply.payload)
    counts, options = int.from_bytes(energy, "big"), replay.firmware.options
    if int.from_bytes(flags, "big") & _OVERFLOWS or counts < _FEWEST_COUNTS:
        found = "next to no current" if counts < _FEWEST_COUNTS else "more current than its 0.5 A range"
        raise HarError(
            f"The INA228 saw {found}. Check that the supply runs through its shunt, that VBUS is connected, "
            f"and that the shunt is the {options.shunt_ohms:g} ohm given to `har export --ina228`."
        )
    ohms = options.shunt_ohms or 0
    watts = meter_joules(counts, options.shunt_cal, ohms) * clock_hz / elapsed
    # The supply's voltage is not read, so the current is taken at its most.
    if watts / _LOWEST_SUPPLY_VOLTS * ohms >= _SHUNT_LIMIT_VOLTS:
        raise HarError(
            f"At {1000 * watts:.0f} mW a shunt of {ohms:g} ohm is at or near the INA228's limit of "
            "163.84 mV, so the reading may be too low. Fit a smaller shunt, and give it to "
            "`har export --ina228`."
        )
    return 1000 * watts


def active_power(replay: Replay, window: np.ndarray, cycles: float) -> Energy | None:
    """The power drawn while the model runs: from the meter if the image has one, else the board's figure."""
    if replay.firmware.options.shunt_ohms and (metered := _metered_mw(replay, window, cycles)):
        if replay.hello.is_silicon:
            return Energy(metered, "measured", "by the INA228, over a run of inferences")
        return Energy(metered, "estimated", "read from a simulated INA228")
    power = replay.firmware.board.power
    return Energy(power.active_mw, "estimated", power.basis) if power else None


def hours_awake(active_mw: float) -> float:
    """The most that the cell lasts under an image that never sleeps: the sensor draws from it too."""
    return BATTERY_MAH * BATTERY_VOLTS / active_mw


def battery_days(current_ua: float) -> float:
    return 1000 * BATTERY_MAH / current_ua / 24
