"""Builds and runs generated source: Ascend C on the CPU model, Triton on a GPU or on its interpreter."""
