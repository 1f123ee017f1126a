"""Tests loopswap for AArch64 on an x86-64 machine, under emulation."""
