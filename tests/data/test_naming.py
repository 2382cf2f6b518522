import pytest

from har_cli.data.formats import columns as naming


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("aX", ("aX", "", "acceleration", "acc", "x", "")),
        ("GyZ", ("GyZ", "", "angular_rate", "gyro", "z", "")),
        ("gy", ("gy", "", "angular_rate", "gyro", "y", "")),
        ("gx (g)", ("gx", "g", "acceleration", "acc", "x", "")),
        ("FreeAcc_X", ("FreeAcc_X", "", "acceleration", "linear_acc", "x", "")),
        ("gFx", ("gFx", "", "acceleration", "acc", "x", "")),
        ("gyro_x_dps", ("gyro_x", "deg/s", "angular_rate", "gyro", "x", "")),
        ("gyro_x_deg_s", ("gyro_x", "deg/s", "angular_rate", "gyro", "x", "")),
        ("Gyroscope y (°/s)", ("Gyroscope y", "deg/s", "angular_rate", "gyro", "y", "")),
        ("rotationRate.z", ("rotationRate.z", "", "angular_rate", "gyro", "z", "")),
        ("userAcceleration.x", ("userAcceleration.x", "", "acceleration", "linear_acc", "x", "")),
        (
            "left_wrist_acc_z in g",
            ("left_wrist_acc_z", "g", "acceleration", "left_wrist_acc", "z", "left_wrist"),
        ),
        ("Magnetic field x (µT)", ("Magnetic field x", "uT", "magnetic_field", "mag", "x", "")),
        ("mag_x (G)", ("mag_x", "gauss", "magnetic_field", "mag", "x", "")),
        ("x-axis (g)", ("x-axis", "g", "acceleration", "acc", "x", "")),
        ("acc[x]", ("acc[x]", "", "acceleration", "acc", "x", "")),
        ("Acc (X) (g)", ("Acc (X)", "g", "acceleration", "acc", "x", "")),
        ("Acc (wrist) x [g]", ("Acc (wrist) x", "g", "acceleration", "wrist_acc", "x", "wrist")),
        ("acc[0]", ("acc[0]", "", "acceleration", "", "", "")),
        ("Heart rate (bpm)", ("Heart rate", "bpm", "other", "", "", "")),
    ],
)
def test_a_header_says_what_its_channel_is(title, expected):
    channel = naming.channel(*naming.split_unit(title))
    assert (
        channel.name,
        channel.unit,
        channel.quantity,
        channel.sensor,
        channel.axis,
        channel.site,
    ) == expected
