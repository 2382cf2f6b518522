"""The virtual board: the real image on an emulated Cortex-M4F, with a cycle model and peripherals."""
