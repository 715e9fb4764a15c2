"""Success rates, replay and benchmarks."""
