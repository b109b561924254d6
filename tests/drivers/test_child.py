import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pellucid.drivers.child import Child, LinkClosed
from pellucid.drivers.shared_array import SharedArray
from pellucid.processing import PellucidError

UNGUARDED_SCRIPT = """
from pellucid.drivers.child import Child
child = Child("support.child_tasks:wedge")
print(child.receive(), flush=True)
child.receive()
"""


def test_messages_memory_logs_and_failures_cross_from_a_thread_that_has_ended(caplog):
    ours = SharedArray(4, "uint16")
    with ThreadPoolExecutor(1) as pool:
        child = pool.submit(Child, "support.child_tasks:converse", ours).result()
    with child:
        theirs = child.receive(60)
        assert theirs.array.tolist() == [[0.5] * 3] * 2
        assert ours.array.tolist() == [1] * 4
        assert caplog.messages == ["100% odd"]
        assert child.receive(0) is None
        assert psutil.Process(child.pid).net_connections("all") == []
        child.send(21)
        assert child.receive(60) == 42
        child.send("no milk")
        with pytest.raises(PellucidError, match=r"^no milk$"):
            child.receive(60)
        with pytest.raises(LinkClosed, match="has ended"):
            child.receive(60)


def test_closing_kills_a_wedged_child_and_frees_a_waiting_thread():
    child = Child("support.child_tasks:wedge")
    assert child.receive(60) == child.pid
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(child.receive)
        child.close(grace_s=0.01)
        assert isinstance(waiting.exception(60), LinkClosed)
    assert not psutil.pid_exists(child.pid)
    child.close()


def test_a_wedged_child_dies_with_its_killed_parent(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE, env=environment
    ) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 30
    with pytest.raises(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        raise psutil.NoSuchProcess(child.pid)


@pytest.mark.skipif(os.name == "nt", reason="Windows maps fresh memory instead")
def test_released_memory_is_not_mistaken_for_what_took_its_place():
    message = pickle.dumps(SharedArray(8))
    successor = SharedArray(8)
    with pytest.raises(PellucidError, match="released"):
        pickle.loads(message)
    assert not successor.array.any()
