"""Success rates, replay and benchmarks."""

DATA_VARIABLE = 'HIVLA_BENCH_DATA'
"""Names the dataset for the benchmarks that take one."""
