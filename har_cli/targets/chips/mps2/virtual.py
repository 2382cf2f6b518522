"""The MPS2 has a fixed clock, and needs no set-up that could go wrong."""

from har_cli.targets.emulator.parts import VirtualChip


class Chip(VirtualChip):
    pass
