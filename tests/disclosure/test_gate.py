import numpy as np
import pytest

from metahunt.sites.disclosure.dominance import top_coded
from metahunt.sites.disclosure.gate import Gate

RNG = np.random.default_rng(0)
PERSON = np.arange(200)
AGE, SEX = RNG.normal(size=200), PERSON % 2.0


def shown(*columns, **options):
    return Gate(5).columns(np.column_stack(columns).astype(float), **options).tolist()


@pytest.mark.parametrize("people", [1, 2, 4])
def test_no_combination_of_shared_columns_is_about_a_few(people):
    assert shown(AGE, people > PERSON, SEX) == [True, False, True]
    assert shown(PERSON < 50, 50 + people > PERSON) == [True, False]
    assert shown(AGE, 3 * AGE + 7 + (people > PERSON)) == [True, False]


def test_ordinary_columns_are_shared_whatever_their_origin():
    assert all(shown(AGE + 1e6, SEX, 1 - SEX, PERSON < 5, AGE**2, PERSON * 0))


def test_a_column_must_hide_people_in_each_arm():
    level = np.isin(PERSON, [0, 2, 4, 6, 8, 1])
    assert shown(level) == [True]
    assert shown(level, treated=SEX == 1) == [False]


def test_no_entry_is_one_persons_value():
    debt = np.where(np.isin(PERSON, [0, 2, 4, 6, 8, 10, 1]), 5 + AGE, 0)
    assert shown(SEX, debt) == [True, False]
    assert shown(SEX, scores=debt) == [False]
    level = np.isin(PERSON, [*range(0, 40, 2), 1])  # level × (sex × age) is person 1's age
    parents = np.array([[0, 0], [1, 1], [2, 2], [0, 2]])
    assert shown(SEX, level, AGE, SEX * AGE, parents=parents) == [True, True, True, False]


def test_top_coding_seldom_acts_and_moves_a_mean_by_less_than_its_noise():
    rng = np.random.default_rng(1)
    samples = rng.normal(size=(300, 30))
    assert np.mean([(top_coded(y) != y).any() for y in samples]) < 0.01
    for y in rng.lognormal(0, 2, size=(300, 100)):
        assert abs(top_coded(y).mean() - y.mean()) < 2 * y.std() / 10


def test_the_cap_describes_none_of_several_extreme_people():
    capped = [top_coded(np.append(AGE, [1e3 * k, 1e5 * k, 1e7 * k])) for k in (1, 2)]
    assert np.array_equal(*capped)
