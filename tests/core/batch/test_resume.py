"""Either side may be killed. Starting a second ComfyUI is slow, so a relay makes the first go away."""

import select
import signal
import socket
import socketserver
import threading
from contextlib import suppress

import pytest

from support.server import PATIENCE_S

SHOTS = "shot,text,color\na,a,1\nb,b,2\nc,c,3\n"
ALL = {"a": 1, "b": 2, "c": 3}


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to the server while `up`, and drops them otherwise."""

    daemon_threads = up = True

    def __init__(self, comfy):
        super().__init__(("127.0.0.1", 0), None)
        self.target = ("127.0.0.1", int(comfy.url.rpartition(":")[2]))

    def finish_request(self, client, _address):
        with socket.create_connection(self.target) as server, suppress(ConnectionError):
            while self.up:
                for source in select.select([client, server], [], [], 0.02)[0]:
                    if not (data := source.recv(2**16)):
                        return
                    (server if source is client else client).sendall(data)


@pytest.fixture
def relay(job):
    with Relay(job.comfy) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        job.url = f"http://user:secret@127.0.0.1:{relay.server_address[1]}"
        yield relay
        relay.shutdown()


def is_idle(comfy):
    return not comfy.get("/prompt")["exec_info"]["queue_remaining"]


def forget_everything(job):
    """Leave the server as a restart would."""
    job.comfy.post("/interrupt")
    job.until(lambda: is_idle(job.comfy))
    job.comfy.post("/history", {"clear": True})


def test_a_killed_batch_picks_up_the_shot_that_was_running(job):
    process = job.start(SHOTS, "b")
    assert "Another batch" in job.run().refusal
    process.kill()
    process.wait(PATIENCE_S)
    job.release()
    outcome = job.run()
    assert outcome.code == 0 and "Already done: 1 of 3" in outcome.out
    assert job.runs == ["a", "b", "c"] and job.colours == ALL


def test_ctrl_c_cancels_the_shot_and_leaves_a_summary(job):
    process = job.start(SHOTS, "b")
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=PATIENCE_S)[1] and process.returncode
    job.until(lambda: is_idle(job.comfy))
    assert [shot["status"] for shot in job.summary] == ["done", "waiting", "waiting"]


def test_a_server_that_stays_away_stops_the_batch_and_a_later_run_resumes(job, relay):
    process = job.start(SHOTS, "b", "--wait", "0")
    relay.up = False
    message = process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == 2 and "run this command again" in message and "secret" not in message
    assert "does not answer" in job.run().refusal
    forget_everything(job)
    job.release()
    relay.up = True
    assert job.run().code == 0
    assert job.runs == ["a", "b", "b", "c"] and job.colours == ALL


def test_a_shot_that_keeps_taking_the_server_down_is_passed_over(job, relay):
    process = job.start(SHOTS, "b")
    for attempt in (1, 2):
        job.until(lambda: job.runs.count("b") == attempt)  # noqa: B023
        relay.up = False
        forget_everything(job)
        relay.up = True
    assert process.wait(PATIENCE_S) == 1
    assert job.runs == ["a", "b", "b", "c"] and "lost this shot twice" in job.summary[1]["error"]
