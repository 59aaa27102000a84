"""The soak's check can fail."""

from faults.levels import levels_off

SAMPLES = range(240)


def test_a_level_that_fills_and_then_swings_passes():
    assert levels_off([min(n, 100) * 500 + n % 12 * 300 for n in SAMPLES], "memory KiB")


def test_a_leak_of_a_megabyte_a_minute_fails():
    assert not levels_off([30_000 + n * 1024 // 12 for n in SAMPLES], "memory KiB")


def test_a_store_that_keeps_everything_fails():
    assert not levels_off([n * 10 for n in SAMPLES], "records")


def test_a_leak_of_two_descriptors_a_minute_fails():
    assert not levels_off([40 + n // 6 for n in SAMPLES], "descriptors")
