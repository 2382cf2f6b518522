from har_cli.targets.chips.arduino.virtual import LibrarySensor


class Sensor(LibrarySensor):
    address = 0x6A
