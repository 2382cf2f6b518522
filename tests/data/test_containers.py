"""The same samples in a compressed file, a workbook, Parquet, MATLAB, or under a logger's own header."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from har_cli.data.conform import read_for
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.data.samples import HERTZ, NAMES, noisy, rows, save, table_of, text, windows

FRAME = pd.read_csv(io.StringIO(text(rows())))


def dated(frame):
    return frame.assign(
        time=pd.Timestamp("2024-03-01 10:00", tz="Europe/Berlin") + pd.to_timedelta(frame.time, "s")
    )


SAVERS = {
    "data.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "data.TSV.xz": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "data.xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1, index=False),
    "dates.xlsx": lambda path: dated(FRAME).assign(time=lambda f: f.time.dt.tz_localize(None)).to_excel(path),
    "data.parquet": lambda path: FRAME.to_parquet(path),
    "typed.parquet": lambda path: (
        dated(FRAME).astype({"label": "category", "ax": "float32"}).to_parquet(path)
    ),
    "data.mat": lambda path: savemat(
        path,
        {
            name: np.array(column, object if name in ("label", "subject") else None)
            for name, column in FRAME.items()
        },
    ),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_container_gives_what_the_plain_table_does(name):
    SAVERS[name](name)
    cut, clean = windows(name), windows(save("plain/data.csv", text(rows())))
    assert cut.x == pytest.approx(clean.x, abs=1e-6) and (cut.classes, cut.subjects) == (clean.classes, NAMES)


@pytest.mark.parametrize("name", ["data.csv.gz", "data.xlsx", "data.parquet", "data.mat"])
def test_a_container_that_is_cut_off_is_named(name):
    SAVERS[name](name)
    Path(name).write_bytes(Path(name).read_bytes()[:-3000])
    with pytest.raises(HarError, match=f"{name} is .*damaged"):
        preprocess(name)


def test_a_workbooks_tabs_are_as_files_in_a_folder():
    with pd.ExcelWriter("study.xlsx") as book:
        pd.DataFrame({"About": ["Two activities"]}).to_excel(book, sheet_name="about")
        for seed, label in enumerate(HERTZ):
            pd.read_csv(io.StringIO(table_of(noisy(label, seed, 900)))).to_excel(
                book, sheet_name=label, index=False
            )
    assert windows("study.xlsx").classes == ("run", "walk")


def test_a_matlab_matrix_takes_its_rate_from_a_scalar_and_its_names_from_columns():
    values = np.concatenate([noisy(label, 0, 900) for label in HERTZ])
    savemat(
        "data.mat",
        {"data": np.hstack([values, values[:, :1] ** 2]), "labels": np.repeat([1, 2], 900), "Fs": 50},
    )
    cut = windows("data.mat", columns=["ax", "ay", "az", "-"])
    assert (cut.recipe.names, cut.classes) == (["ax", "ay", "az"], ("1", "2"))
    assert cut.x[0] == pytest.approx(values[:128], abs=1e-6)


def test_matlab_structures_are_read_however_deep_and_their_fields_kept_apart():
    values = np.concatenate([noisy(label, 0, 900) for label in HERTZ])
    sensors = {
        name: dict(zip("xyz", size * values.T, strict=True)) for name, size in (("acc", 1), ("gyro", 2))
    }
    savemat("data.mat", {"study": {"imu": sensors, "label": np.repeat([1, 2], 900), "fs": 50}})
    assert windows("data.mat").x[0] == pytest.approx(np.hstack([values, 2 * values])[:128], abs=1e-6)


def logged(top, row):
    for seed, label in enumerate(HERTZ):
        lines = (row(i, ",".join(map(str, values))) for i, values in enumerate(noisy(label, seed, 900, 25)))
        save(f"data/{label}/ACC.csv", top + "\r\n".join(lines), "cp1252")
    return windows("data")


@pytest.mark.parametrize(
    ("top", "row", "unit"),
    [
        (
            "--- Data File Created By ActiGraph GT3X+ at 25 Hz  Filter Normal ---\r\nSerial Number: 1\r\n"
            "Accelerometer X,Accelerometer Y,Accelerometer Z\r\n",
            "{1}".format,
            "g",
        ),
        ("# Sample rate: 25\n# Low-pass: 5 Hz\nax,ay,az\n", "{1}".format, ""),
        ("Sampling frequency (Hz),25\nax,ay,az\n", "{1}".format, ""),
        (
            "Device Type,GENEActiv\r\n\r\nUnits,g\r\n\r\n",
            lambda i, xyz: f"2024-05-06 10:15:{i // 25:02}:{i % 25 * 40:03},{xyz},{i % 7},0,24.5",
            "g",
        ),
        (
            "time[us],accX[g],accY[g],accZ[g],gyroX[mdps],temp[°C],newData,\n",
            lambda i, xyz: f"{40_000 * i},{xyz},,,0x07,",
            "g",
        ),
        (
            "time[ms],accX[g],accY[g],accZ[g],temp[°C],hum[",
            lambda i, xyz: "0,1,2,3,,,0x03,\n" * (i == 0) + f"{40 * i},{xyz},,,0x03,",
            "g",
        ),
        ("Starting...\nODR = 25 Hz\n", lambda i, xyz: "a/g:\t" + xyz.replace(",", "\t"), ""),
        ("Baud rate: 9600\nLow-pass frequency: 5 Hz\nsampling_rate_hz = 25\nax,ay,az\n", "{1}".format, ""),
        ('# {"sample_rate": 25}\n', "I ({0}) imu: {1}".format, ""),
        ("Sample rate: 25 Hz\n", "$IMU,{1}".format, ""),
        ("sep=,\n--- Created By ActiGraph at 25 Hz ---\nVoltage: 4,07 Mode = 12\n", "{1}".format, "g"),
    ],
    ids=[
        *("ActiGraph", "a comment", "a row", "GENEActiv", "empty sensors", "a cut header", "a tag"),
        *("other rates", "a tag with spaces", "a tag in a cell", "ActiGraph without a header"),
    ],
)
def test_a_loggers_header_gives_the_rate_and_only_motion_is_a_channel(top, row, unit):
    cut = logged(top, row)
    assert (cut.recipe.rate_hz, [c.unit for c in cut.recipe.channels]) == (25, [unit] * 3)
    assert cut.x[0] == pytest.approx(noisy("run", 1, 900, 25)[:64], abs=1e-5)


def test_an_empatica_states_its_rate_in_a_row_of_numbers():
    cut = logged("1587573000.0,1587573000.0,1587573000.0\n25.0,25.0,25.0\n", "{1}".format)
    assert 64 * cut.x[0] == pytest.approx(noisy("run", 1, 900, 25)[:64], abs=1e-5)


def test_a_loggers_other_files_are_listed_as_skipped():
    for seed, label in enumerate(HERTZ):
        save(
            f"data/{label}/Accelerometer.csv", table_of(noisy(label, seed, 900), ["X (g)", "Y (g)", "Z (g)"])
        )
        save(f"data/{label}/quaternion.csv", table_of(np.random.default_rng(0).random((900, 4)), "WXYZ"))
        save(
            f"data/{label}/Location.csv",
            '"Time (s)","Latitude (°)","Velocity (m/s)"\n0.5,48.1,NaN\n1.5,48.2,NaN\n',
        )
        save(
            f"data/{label}/Settings.txt",
            "/gyroscope/bias, 1, 0, 0\n/accelerometer/bias, 1, 0, 0\n/gain, 2, 3, 4\n",
        )
        save(f"data/{label}/manifest.json", '{"device": "watch-7"}\n{"device": "watch-8"')
        Path(f"data/{label}/raw.dat").write_bytes(np.random.default_rng(0).bytes(4000))
    result = preprocess("data")
    assert result.classes == ("run", "walk") and len(result.recipe.names) == 3
    assert {Path(entry["file"]).name: entry["reason"].split(";")[0] for entry in result.skipped} == {
        **dict.fromkeys(("quaternion.csv", "Location.csv", "Settings.txt"), "it has no motion sensor"),
        "manifest.json": "JSON in a form that har does not know",
        "raw.dat": "a binary file, not text",
    }
    with pytest.raises(HarError, match=r"raw\.dat: a binary file") as refusal:
        preprocess("data/run/raw.dat")
    assert "--" not in str(refusal.value)


def iphone(root, label, platform="ios", standardised="false"):
    values = noisy(label, len(label), 900)
    as_saved = values * (-1 if (platform, standardised) == ("ios", "false") else 1) * 9.80665
    save(f"{root}/TotalAcceleration.csv", table_of(as_saved, "xyz").replace("time", "seconds_elapsed"))
    save(f"{root}/Metadata.csv", f"version,platform,standardisation\n3,{platform},{standardised}\n")
    return values


@pytest.mark.parametrize(
    ("platform", "standardised"), [("android", "false"), ("ios", "false"), ("ios", "true")]
)
def test_every_phone_gives_the_sign_that_a_chip_does(platform, standardised):
    values = {label: iphone(f"data/{label}", label, platform, standardised) for label in HERTZ}
    assert windows("data").x[0] == pytest.approx(values["run"][:128], abs=1e-5)


def test_a_model_from_before_the_conversion_keeps_apples_sign():
    values = {label: iphone(f"data/{label}", label) for label in HERTZ}
    stored = windows("data").recipe.model_dump(exclude={"converts_ios_sign"})
    [stretch] = read_for("data/run", type(windows("data").recipe).model_validate(stored))
    assert stretch.samples == pytest.approx(-values["run"], abs=1e-5)


def test_sensorlogs_own_guess_is_no_label_and_its_place_no_channel():
    header = [
        "locationAltitude(m)",
        *(f"accelerometerAcceleration{axis}(G)" for axis in "XYZ"),
        "activity(txt)",
    ]
    for seed, label in enumerate(HERTZ):
        values = [[i % 9, *-row, "unknown"] for i, row in enumerate(noisy(label, seed, 900))]
        save(f"data/{label}/1.csv", table_of(values, header))
    cut = windows("data")
    assert cut.classes == ("run", "walk") and cut.x[0] == pytest.approx(noisy("run", 1, 900)[:128], abs=1e-6)
