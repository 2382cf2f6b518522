"""Files in the forms of the published data sets, of any size, with signals whose values are known."""

from pathlib import Path

import numpy as np

UCI_SIGNALS = [f"{sensor}_{axis}" for sensor in ("total_acc", "body_gyro", "body_acc") for axis in "xyz"]
PAMAP2_IDS = (1, 2, 3, 4, 5, 6, 7, 12, 13, 16, 17, 24)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def lines(table, separator=" ", form="%.6g"):
    return [separator.join(form % value for value in row) for row in np.asarray(table).tolist()]


def numbered(person, columns, rows=500, noise=0.01):
    """Column `c` stays near the value `c`, so a channel's mean says which column it came from.

    Each person has other noise, so that their samples are no copies.
    """
    return np.arange(columns) + noise * np.random.default_rng(person).standard_normal((rows, columns))


def bouts(ids, rows):
    """Each id in turn, for an equal share of the rows."""
    return np.repeat(ids, -(-rows // len(ids)))[:rows].tolist()


def as_uci_spells(value):
    return np.format_float_scientific(value, 7, unique=False, pad_left=3, exp_digits=3)


def uci_har(root, people=(("train", (1, 3, 5)), ("test", (2,))), windows=3, end="\n", spell=as_uci_spells):
    for split, subjects in people:
        folder = root / "UCI HAR Dataset" / split
        pairs = [(subject, activity) for subject in subjects for activity in range(1, 7)]
        write(folder / f"y_{split}.txt", "".join(f"{y}{end}" * windows for _, y in pairs))
        write(folder / f"subject_{split}.txt", "".join(f"{subject}{end}" * windows for subject, _ in pairs))
        for column, name in enumerate(UCI_SIGNALS):
            streams = [column + np.sin(np.arange(64 * windows + 64) * y / 10 + s**0.5) / 4 for s, y in pairs]
            table = [stream[64 * i : 64 * i + 128] for stream in streams for i in range(windows)]
            text = "".join("".join(map(spell, row)) + end for row in table)
            write(folder / "Inertial Signals" / f"{name}_{split}.txt", text)


def hapt(root, people=(1, 2, 5), rows=1200):
    labels = []
    for experiment, user in enumerate(people, 1):
        table = numbered(user, 6, rows)
        for sensor, part in (("acc", table[:, :3]), ("gyro", table[:, 3:])):
            write(root / "RawData" / f"{sensor}_exp{experiment:02}_user{user:02}.txt", "\n".join(lines(part)))
        labels += [f"{experiment} {user} 5 1 384", f"{experiment} {user} 7 641 1024"]
    write(root / "RawData" / "labels.txt", "\n".join(labels))


def motionsense(root, people=4, rows=256):
    header = ",attitude.roll,attitude.pitch,attitude.yaw," + ",".join(
        f"{sensor}.{axis}" for sensor in ("gravity", "rotationRate", "userAcceleration") for axis in "xyz"
    )
    for person in range(1, people + 1):
        body = [f"{index},{line}" for index, line in enumerate(lines(numbered(person, 12, rows), ","))]
        for folder in ("dws_1", "wlk_15"):
            write(root / "A_DeviceMotion_data" / folder / f"sub_{person}.csv", "\n".join([header, *body]))


def wisdm(root, people=4, seconds=21, phones=3):
    """Walking at 20 Hz and folding at 50 Hz, on a clock for each device."""
    for number, person in enumerate(range(1600, 1600 + people)):
        for device, origin in [("watch", 9e13), *[("phone", 2.5e14)] * (number < phones)]:
            for sensor, value in (("accel", 9.80665), ("gyro", 2.0 + (device == "phone"))):
                records = [
                    f"{person},{letter},{int(origin + start + row * 1e9 / rate)},{value},0,{-value};\n"
                    for letter, rate, start in (("A", 20, 0), ("S", 50, 4e11))
                    for row in range(seconds * rate)
                ]
                write(
                    root / "raw" / device / sensor / f"data_{person}_{sensor}_{device}.txt", "".join(records)
                )


def dsads(root, people=4, segments=(1, 2, 4)):
    for activity in ("a01", "a19"):
        for person in range(1, people + 1):
            for segment in segments:
                text = "\n".join(lines(numbered(person, 45, 125), ","))
                write(root / "data" / activity / f"p{person}" / f"s{segment:02}.txt", text)


def wisdm_2011(root, people=4, rows=420):
    """With each of the original's faults once for every person and activity."""
    text = []
    for person in range(1, people + 1):
        for activity in ("Walking", "Jogging"):
            records = [
                f"{person},{activity},{10**12 + row * 50_000_000},9.80665,0,-4.903325;\n"
                for row in range(rows)
            ]
            records[10] = records[10].rstrip()
            records[20] = records[20].replace(";", ",;")
            records[30] = records[30].rpartition(",")[0] + ",\n"
            records[40] += "\n" + records[40] + f"{person},{activity},0,0,0,0.0;\n"
            text += records
    write(root / "WISDM_ar_v1.1" / "WISDM_ar_v1.1_raw.txt", "".join(text))
    write(root / "WISDM_ar_v1.1" / "readme.txt", "Terms.\n")


def pamap2_rows(person, rows, ids=(0, *PAMAP2_IDS), separator=" "):
    """Heart rate comes every eleventh row, and the hand's unit drops one row in 500."""
    table = numbered(person, 54)
    table[np.arange(len(table)) % 11 > 0, 2] = np.nan
    table[250, 3:20] = np.nan
    rest = [line.replace("nan", "NaN") for line in lines(table[:, 2:], separator)]
    for row, activity in enumerate(bouts(ids, rows)):
        yield f"{5 + row / 100:.2f}{separator}{activity}{separator}{rest[row % len(rest)]}\n"


def pamap2(root, people=4, rows=2400, ids=(0, 1, 24), optional=()):
    for folder, numbers in (("Protocol", range(101, 101 + people)), ("Optional", optional)):
        for person in numbers:
            text = "".join(pamap2_rows(person, rows, ids))
            write(root / "PAMAP2_Dataset" / folder / f"subject{person}.dat", text)


def mhealth(root, people=4, rows=768, ids=(0, 1, 12)):
    for person in range(1, people + 1):
        body = lines(numbered(person, 23), "\t")
        text = "".join(f"{body[row % len(body)]}\t{label}\n" for row, label in enumerate(bouts(ids, rows)))
        write(root / "MHEALTHDATASET" / f"mHealth_subject{person}.log", text)


def opportunity(root, runs=("ADL1",), rows=384):
    """Signal columns hold 1,000 times their number, counted from 0. One accelerometer is out for a while."""
    for person in range(1, 5):
        table = 1000 * numbered(person, 243, noise=0.002)
        table[100:120, 1:4] = np.nan
        body = [line.replace("nan", "NaN") for line in lines(table[:, 1:], form="%.0f")]
        labels = zip(bouts((1, 5), rows), bouts((0, 406516, 405506), rows), strict=True)
        text = "".join(
            f"{round(row * 100 / 3)} {body[row % len(body)]} {moving} 0 0 0 0 0 {gesture}\n"
            for row, (moving, gesture) in enumerate(labels)
        )
        for run in runs:
            write(root / "OpportunityUCIDataset" / "dataset" / f"S{person}-{run}.dat", text)


def mm_fit(root, workouts=(0, 1, 2, 3, 12), seconds=24):
    """Each device's clock is hours from the others'. A sensor's x is the video's time, and y the workout."""
    for workout in workouts:
        folder, third = root / "mm-fit" / f"w{workout:02}", seconds * 10
        sets = f"{third},{2 * third - 1},10,squats\n{2 * third},{3 * third},10,lunges\n"
        write(folder / f"w{workout:02}_labels.csv", sets)
        for offset, (device, rate) in enumerate((("sw_l", 100), ("sw_r", 100), ("eb_l", 90), ("sp_r", 200))):
            time = np.arange(seconds * rate) / rate
            table = np.stack(
                [
                    np.floor(time * 30),
                    1.5e12 + 1e7 * offset + 1000 * time,
                    time,
                    0 * time + workout,
                    0 * time,
                ],
                1,
            )
            for sensor in ("acc", "gyr", *["mag"] * (device == "sp_r")):
                np.save(folder / f"w{workout:02}_{device}_{sensor}.npy", table)
