"""The rules, and how several windows share one pet. Every clock here is made up."""

import json
import os

import pytest

from agentgauge.config.settings import Pet
from agentgauge.pet import state_file
from agentgauge.pet.energy import NEW, PetState, Span, Turn, advance, next_level_at
from agentgauge.pet.ledger import Ledger
from agentgauge.pet.moods import Counts
from agentgauge.pet.stopwatch import Moment
from agentgauge.system import atomic_files, paths
from tests.support.product import valid

RULES = Pet(enabled=True)
ONE_WORKS = Counts(working=1)


def pet(energy, level=1):
    return PetState(version=1, energy=energy, level=level)


class Clock:
    def __init__(self):
        self.wall, self.monotonic = 1_800_000_000.0, 50.0

    def __call__(self):
        return Moment(self.wall, self.monotonic)

    def run(self, seconds, *ledgers, counts=ONE_WORKS):
        """Lets time pass, in which the windows look in turn."""
        for second in range(seconds):
            for ledger in ledgers if second == 0 else ledgers[second % 3 :][:1]:
                ledger.note_time(counts)
                ledger.settle(RULES)
            self.wall += 1
            self.monotonic += 1
        for ledger in ledgers:
            ledger.note_time(counts)


def stored(*ledgers):
    for ledger in ledgers:
        ledger.settle(RULES, is_last=True)
    return pytest.approx(state_file.read().energy)


@pytest.mark.parametrize(
    ("counts", "energy"),
    [(Counts(1), 120), (Counts(3), 160), (Counts(0, 2), 80), (Counts(1, 1), 110), (Counts(), 95)],
)
def test_ten_minutes(counts, energy):
    assert advance(pet(100), [Span(0, 600, counts)], [], RULES, 600).energy == energy


def test_every_figure_is_a_setting():
    rules = Pet(True, True, 10, 7, 3, 1, 5, 6, 50)
    spans = [Span(0, 60, Counts(2, 1)), Span(60, 120, Counts())]
    state = advance(NEW, spans, [Turn("a", 1, 2)], rules, 120)
    assert (state.energy, state.level, next_level_at(3, rules)) == (23, 3, 50)


def test_energy_stops_at_zero_and_owes_nothing():
    spans = [Span(0, 6000, Counts(waiting=1)), Span(6000, 6060, ONE_WORKS)]
    assert advance(pet(5), spans, [], RULES, 6060).energy == 2


@pytest.mark.parametrize(
    ("energy", "level", "goal"), [(299.9, 1, 300), (300, 2, 900), (900, 3, 2000), (2000, 4, None)]
)
def test_levels(energy, level, goal):
    assert advance(pet(energy), [], [], RULES, 0).level == level
    assert next_level_at(level, RULES) == goal


def test_the_level_never_falls():
    spans = [Span(0, 60, ONE_WORKS), Span(60, 60_000, Counts())]
    state = advance(pet(299), spans, [], RULES, 60_000)
    assert (state.energy, state.level) == (0, 2)
    assert advance(state, [], [], Pet(level_2_at=800), 60_000).level == 2


def test_a_turn_counts_once_whatever_times_its_witnesses_give_it():
    state = advance(NEW, [], [Turn("a", 10, 20)], RULES, 21)
    state = advance(state, [], [Turn("a", 10, 20), Turn("a", 10.4, 20.7)], RULES, 22)
    assert state.energy == 30
    state = advance(state, [], [Turn("a", 21, 22), Turn("b", 10, 20)], RULES, 22)
    assert state.energy == 90
    clock_set_back = advance(state, [], [Turn("a", 1, 2)], RULES, 2)
    assert clock_set_back.energy == 120


def test_only_the_latest_turns_are_remembered():
    state = advance(NEW, [], [Turn(str(n), 1, 2) for n in range(300)], RULES, 2)
    assert list(state.turns) == [str(n) for n in range(100, 300)]


def test_three_windows_count_as_one_and_agree():
    clock = Clock()
    windows = [Ledger(clock) for _ in range(3)]
    clock.run(60, *windows)
    for window in windows:
        window.note_turns([Turn("a", clock.wall - 9, clock.wall)])
    assert stored(*windows) == 32
    assert windows[0].state == windows[1].state == windows[2].state
    valid("pet-state", json.loads(state_file.path().read_bytes()))


def test_a_window_carries_on_for_one_that_is_killed_or_suspended():
    clock = Clock()
    first, second = Ledger(clock), Ledger(clock)
    clock.run(27, first, second)
    clock.run(33, second)
    assert stored(second) == 2
    clock.run(30, first, second)
    assert stored(first, second) == 3


@pytest.mark.parametrize(
    ("wall", "monotonic"),
    [(3600, 0), (3600, 3600), (-3600, 0), (5, 0)],
    ids=["sleep or clock forward", "sleep on Windows or suspended", "clock back", "a nap"],
)
def test_a_gap_does_not_count(wall, monotonic):
    clock = Clock()
    windows = Ledger(clock), Ledger(clock)
    clock.run(30, *windows)
    assert stored(*windows) == 1
    clock.wall += wall
    clock.monotonic += monotonic
    clock.run(30, *windows)
    assert stored(*windows) == 2


def test_a_kill_loses_seconds_and_the_time_with_nothing_running_does_not_count():
    clock = Clock()
    clock.run(60, Ledger(clock))
    before = state_file.read().energy
    assert 2 * 45 / 60 <= before <= 2
    clock.run(500)
    clock.run(30, later := Ledger(clock))
    assert stored(later) == before + 1


def test_a_pet_with_no_energy_rests_without_writing():
    clock = Clock()
    clock.run(130, ledger := Ledger(clock), counts=Counts())
    assert stored(ledger) == 0
    assert not paths.home().exists()


def test_a_writer_that_was_overtaken_changes_nothing():
    assert state_file.replace(NEW, pet(1))
    assert not state_file.replace(NEW, pet(2))
    assert state_file.read() == pet(1)


def test_a_writer_that_is_suspended_at_the_last_moment_holds_nobody_up(monkeypatch):
    rename = os.replace

    def suspended(source, target):
        monkeypatch.setattr(os, "replace", rename)
        assert state_file.replace(NEW, pet(900, 3))
        rename(source, target)

    monkeypatch.setattr(os, "replace", suspended)
    assert not state_file.replace(NEW, pet(1))
    assert state_file.read() == pet(900, 3)
    assert atomic_files.temporary_files_of(state_file.path()) == []


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is damaged"),
        (b'{"version": 1, "energy": 41', "is damaged"),
        (b'{"version": 1, "energy": -1, "level": 9}', "is damaged"),
        (b"\xff" * 9, "is damaged"),
        (b'{"version": 2, "energy": 5, "level": 1}', "a newer agentgauge wrote"),
    ],
)
def test_a_damaged_or_newer_file_is_left_alone_until_it_is_mended(data, cause):
    paths.home().mkdir()
    state_file.path().write_bytes(data)
    clock = Clock()
    clock.run(30, ledger := Ledger(clock))
    ledger.settle(RULES, is_last=True)
    assert cause in ledger.problem
    assert state_file.path().read_bytes() == data
    state_file.path().write_text('{"version": 1, "energy": 5, "level": 2}')
    clock.run(30, ledger)
    assert (stored(ledger), ledger.problem, ledger.state.level) == (6, None, 2)


def test_a_full_disk_is_reported_until_a_save_works(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    clock = Clock()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        clock.run(15, ledger := Ledger(clock))
    assert "No space left" in ledger.problem
    clock.run(15, ledger)
    assert ledger.problem is None
