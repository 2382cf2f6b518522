"""Wearable loggers' exports give the motion that went into them, at its rate and with nothing else."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from har_cli.data.conform import read_for
from har_cli.data.formats.columns import channel
from har_cli.data.settings import Reading
from har_cli.data.signal.units import STANDARD_GRAVITY as G
from har_cli.recipe import Recipe
from tests.data.samples import HERTZ, assert_labelled_rightly, motion, save, windows

CHIP = [
    channel(f"{sensor}_{axis}", unit) for sensor, unit in (("acc", "g"), ("gyro", "rad/s")) for axis in "xyz"
]
SHIMMER = [
    "Timestamp_Unix",
    "Accel_LN_X",
    "Accel_LN_Y",
    "Accel_LN_Z",
    "Battery",
    "Gyro_X",
    "Gyro_Y",
    "Gyro_Z",
]
METAWEAR = "MetaWear_2024-03-01T10.00.00.270_C42732BE255C_{}Hz_1.4.4.csv"
XSENS = "PacketCounter,SampleTimeFine,Euler_X,Euler_Y,Euler_Z,Acc_X,Acc_Y,Acc_Z,Gyr_X,Gyr_Y,Gyr_Z\n"

# For each file of a recording, its header and the pattern of a row; and what the files do not say.
LOGGERS = {
    "MetaWear": (
        {
            METAWEAR.format(sensor): (
                f"epoc (ms),timestamp (-0700),elapsed (s),x-axis ({unit}),y-axis ({unit}),z-axis ({unit})\n",
                "{ms},{at:%Y-%m-%dT%H.%M.%S.%f},{s}," + values,
            )
            for sensor, unit, values in (
                ("Accelerometer_50.000", "g", "{g}"),
                ("Gyroscope_52.000", "deg/s", "{dps}"),
            )
        },
        {},
    ),
    "Shimmer Consensys": (
        {
            "data.csv": (
                '"sep=,"\n'
                + "".join(f"Shimmer_866{{n}}_{name}_CAL," for name in SHIMMER)
                + "\nms,m/(s^2),m/(s^2),m/(s^2),mV,deg/s,deg/s,deg/s,\n",
                "{ms:.15E},{mps2},{s},{dps},",
            )
        },
        {},
    ),
    "ShimmerCapture": (
        {
            "data.csv": (
                ",".join(["Shimmer"] * 7)
                + "\nTimestamp,Accelerometer X,Accelerometer Y,Accelerometer Z,"
                + "Gyroscope X,Gyroscope Y,Gyroscope Z\n"
                + ",".join(["CAL"] * 7)
                + "\nmSecs,m/(sec^2),m/(sec^2),m/(sec^2),deg/sec,deg/sec,deg/sec\n",
                "{ms},{mps2},{dps}",
            )
        },
        {},
    ),
    "Xsens DOT": (
        {
            "data.csv": (
                "DeviceTag:,Left\nOutputRate:,50Hz\n\n" + XSENS,
                "{row}, {us}, {dps}, {mps2}, {dps}, ",
            )
        },
        {"units": {"acc": "m/s2", "gyro": "deg/s"}},
    ),
    "Xsens MT Manager": (
        {"data.txt": ("// Update Rate: 50.0Hz\n" + XSENS, "{row},{ticks},{dps},{mps2},{rads}")},
        {"units": {"acc": "m/s2", "gyro": "rad/s"}},
    ),
    "Axivity": (
        {"data.csv": ("", "{at:%Y-%m-%d %H:%M:%S.%f},{g},{dps}")},
        {"columns": ["time", "ax_g", "ay_g", "az_g", "gx_dps", "gy_dps", "gz_dps"]},
    ),
    "Physics Toolbox": (
        {"data.csv": ("time,gFx,gFy,gFz,ax,ay,az,wx,wy,wz,\n", "{s},{g},{linear},{rads},")},
        {},
    ),
}


def export(files, folder, acc, gyro, number):
    signals = {
        "g": acc,
        "mps2": acc * G,
        "linear": (acc - [0, 0, 1]) * G,
        "rads": gyro,
        "dps": np.degrees(gyro),
    }
    for name, (header, pattern) in files.items():
        lines = (
            pattern.format(
                row=row,
                s=row / 50,
                ms=1_709_287_200_000 + 20 * row,
                us=192_856_375 + 20_000 * row,
                ticks=192_856 + 200 * row,
                at=datetime(2024, 3, 1, 10) + timedelta(milliseconds=20 * row),
                **{key: ",".join(f"{value:.6f}" for value in values[row]) for key, values in signals.items()},
            )
            for row in range(len(acc))
        )
        path = save(f"{folder}/{name}", header.format(n=number) + "\n".join(lines))
    return path.parent


@pytest.mark.parametrize("logger", LOGGERS)
def test_a_loggers_export_trains_and_serves_a_model_of_a_bare_chip(logger):
    files, options = LOGGERS[logger]
    for seed, label in enumerate([*HERTZ] * 3):
        acc, gyro = motion(label, seed), motion(label, seed + 9) - [0, 0, 1]
        last = export(files, f"data/{label}/{seed}", acc, gyro, seed)
    cut = windows("data", **options)
    assert_labelled_rightly(cut)
    assert {(c.unit, c.site) for c in cut.recipe.channels} == {("g", ""), ("rad/s", "")}
    assert (len(cut), cut.recipe.rate_hz, cut.split_by) == (18, 50, "recording")
    [stretch] = read_for(last, Recipe(channels=CHIP, rate_hz=50, window=128, stride=64), Reading(**options))
    assert stretch.samples == pytest.approx(np.hstack([acc, gyro]), abs=1e-5)
