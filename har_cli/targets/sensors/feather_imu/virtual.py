from har_cli.targets.chips.arduino.virtual import LibrarySensor


class Sensor(LibrarySensor):
    address = 0x6A  # the LSM6DS3TR-C. Earlier boards' LSM6DS33 is 0x69
