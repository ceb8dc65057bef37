import pytest

from turnout.definition.expressions import ExpressionError, Template


def sample(fraction):
    chosen = Template("{{ range(2000) | where(item is sampled(input)) }}")
    return set(chosen.value({"input": fraction}))


def test_a_sample_is_about_its_fraction_and_part_of_every_larger_one():
    assert sample(0) == set()
    assert 160 < len(sample(0.1)) < 240
    assert sample(0.1) < sample(0.5) < sample(1) == set(range(2000))


def test_a_sample_is_the_same_in_every_process_and_release():
    assert sorted(sample(0.1))[:5] == [9, 39, 49, 51, 55]


@pytest.mark.parametrize("fraction", [10, -0.1, "0.1"])
def test_a_fraction_outside_zero_to_one_is_refused(fraction):
    with pytest.raises(ExpressionError, match='the test "sampled" takes'):
        sample(fraction)
