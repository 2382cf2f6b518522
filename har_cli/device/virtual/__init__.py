"""The virtual board: the real image on an emulated core, with a cycle model and peripherals."""
