import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pellucid.drivers import open_source
from pellucid.drivers.datasets import open_dataset
from pellucid.drivers.experiment import Experiment
from pellucid.drivers.experiment.table import write_table
from pellucid.processing import PellucidError
from support.damage import damaged

STORED = Path(__file__).parents[1] / "format1"


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return shutil.copytree(STORED, tmp_path_factory.mktemp("stored") / "copy")


@settings(max_examples=200)
@given(st.data())
def test_no_damage_to_a_journal_costs_a_frame(copy, data):
    content = data.draw(damaged((STORED / "take" / "journal.jsonl").read_bytes()))
    (copy / "take" / "journal.jsonl").write_bytes(content)
    with open_source(copy / "take") as hurt, open_source(STORED / "take") as whole:
        assert np.array_equal([frame.raw for frame in hurt], [frame.raw for frame in whole])


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_ledger_opens_or_is_named(copy, data):
    folder, name = copy / "experiment", "experiment.jsonl"
    (folder / name).write_bytes(data.draw(damaged((STORED / "experiment" / name).read_bytes())))
    try:
        assert write_table(Experiment(folder)).is_file()
        assert all(pair.frame().shape == pair.label().shape for pair in open_dataset(folder))
    except PellucidError as error:
        assert str(folder) in str(error)
