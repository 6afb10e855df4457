"""What the tests and the benchmarks share. None of it is part of the product."""
