from har_cli.targets.chips.arduino.virtual import LibrarySensor


class Sensor(LibrarySensor):
    address = 0x24  # Rev2's BMI270. The first revision's LSM9DS1 is 0x68
