"""Sharded JAX programs, lowered to text for the tests and the benchmarks."""
