"""No dollar is saved twice, whatever the sessions did."""

import random
import time

import pytest

from tests.support.billed import BilledSession
from tests.support.profiles import profile
from tests.support.systems import sampled_under_wine

DAY = 86_400
MODELS = ("claude-opus-4-7", "claude-opus-4-7", "claude-sonnet-4-5", "house-model-1")


def write_random_session(chance, name, subagent=None):
    session = BilledSession(
        name,
        chance.choice(["/repo"] * 9 + ["/site"]),
        model=chance.choice(MODELS),
        lifetime=chance.choice([300, 3600]),
        system=chance.choice([10, 5000, 40_000]),
        servers=[f"server{n}" for n in range(chance.randint(3, 9))],
        skills=[f"skill{n}" for n in range(chance.randint(5, 30))],
        instructions=chance.choice([9000, 30_000]),
        subagent=subagent,
        age=5 * DAY,
    )
    actions = [
        lambda: session.work(chance.choice([1, 5, 60]), chance.choice([10, 2500])),
        lambda: session.read("/repo/big.py", 40_000),
        lambda: session.call("Bash", 20_000, command="pytest"),
        lambda: session.pause(chance.choice([400, 4000, DAY // 3])),
        lambda: session.compact(chance.choice([100, 30_000])),
        # A request that is missing from the log leaves a gap.
        lambda: session.log.reply(chance.randint(10, 300_000)),
    ]
    for action in chance.choices(actions, [8, 3, 3, 6, 1, 0.3], k=chance.choice([2, 12])):
        action()


@pytest.mark.parametrize("seed", range(12))
@sampled_under_wine
def test_savings_add_up_to_less_than_the_cost(seed):
    chance = random.Random(seed)
    for number in range(13):
        write_random_session(chance, f"s{number}")
    for number in range(3):
        write_random_session(chance, f"s{number}", subagent=f"helper{number}")
    for since in (0, time.time() - 4.9 * DAY):
        found = profile(since=since)
        savings = [piece.saving_usd for piece in found.advice]
        assert since or len(savings) >= 3
        assert savings == sorted(savings, reverse=True)
        assert len({piece.id for piece in found.advice}) == len(savings)
        assert sum(savings) <= (found.total.cost_usd or 0)
        for piece in found.advice:
            assert 0 < piece.saving_usd <= piece.saving_alone_usd <= piece.cost_usd
            assert piece.cost_usd <= found.total.cost_usd


def test_changes_that_overlap_share_one_saving():
    """Compacting and starting afresh would each, alone, save most of what this session cost."""
    session = BilledSession(age=30 * DAY).call("Bash", 60_000, command="pytest")
    for _ in range(40):
        session.work(8, 2500).pause(4000)
    found = profile()
    assert {"compact-earlier", "fresh-start"} <= {piece.rule for piece in found.advice}
    assert sum(piece.saving_alone_usd for piece in found.advice) > found.total.cost_usd
    assert sum(piece.saving_usd for piece in found.advice) < 0.9 * found.total.cost_usd
