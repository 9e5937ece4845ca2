import shlex
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from app.core.processes import Processes
from app.domain.execution.protocol import CommandRunner, InputHandling
from app.domain.execution.rollouts import Ending
from app.integrations.runners.commands import Command
from tests.support.installs import is_alive, wait_until

HEAD = """\
import json, os, subprocess, sys, time
def reply(line, **fields):
    print(json.dumps({"id": json.loads(line)["id"], **fields}), flush=True)
"""
QUITS_AT_END_OF_INPUT = """
import threading
for line in sys.stdin:
    threading.Timer(1.3, reply, [line], {"output": "ok"}).start()
os._exit(0)
"""


@pytest.fixture
def agent(tmp_path):
    processes = Processes()

    def start(source, timeout=20):
        (tmp_path / "agent.py").write_text(HEAD + source)
        command = Command(f"{shlex.quote(sys.executable)} agent.py", tmp_path, {})
        runner = CommandRunner(processes, timeout)
        return lambda case_input: runner.ask(command, "case-1", case_input)

    yield start
    processes.close()


def test_one_process_answers_many_cases_and_other_lines_are_its_log(agent):
    ask = agent("""
for line in sys.stdin:
    print("thinking"); print(line.strip()); print('{"id": "other", "output": 1}')
    reply(line, output=os.getpid(), cost_usd=0.25, error=None)
""")
    first, second = ask("a"), ask("b")
    assert (first.ending, first.output, first.cost_usd) == (Ending.ANSWERED, second.output, 0.25)
    assert second.log.startswith("thinking")


def test_large_and_awkward_inputs_arrive_as_they_are(agent):
    ask = agent('for line in sys.stdin: reply(line, output=json.loads(line)["input"])')
    for case_input in ("$(touch x) `id` \"'\n\u2028我", "x" * 1_000_000, {"b": [1], "a": None}):
        assert ask(case_input).output == case_input


@pytest.mark.parametrize(
    "source",
    [
        "for line in sys.stdin.readlines(): reply(line, output='ok')",
        "reply(input(), output='ok'); print('12 tokens')",
        QUITS_AT_END_OF_INPUT,
        "for line in sys.stdin: time.sleep(1.2); reply(line, output='ok')",
    ],
    ids=["reads all input first", "exits after one answer", "quits at the end of input", "slow"],
)
def test_agents_of_other_habits_work_too(agent, source):
    ask = agent(source, timeout=3)
    answers = [ask(index) for index in range(4)]
    assert [answer.output for answer in answers if answer.ending is not Ending.RETRYABLE] in (
        ["ok"] * 3,
        ["ok"] * 4,
    )


@pytest.mark.parametrize(
    ("fault", "ending", "error"),
    [
        ("raise ValueError('boom')", Ending.EXITED, "exited with code 1"),
        ("time.sleep(600)", Ending.TIMED_OUT, "no answer within 2 s"),
        ("while True: print('junk' * 1000)", Ending.FLOODED, "8 MiB"),
        ("reply(line, error='busy', retryable=True); continue", Ending.RETRYABLE, "busy"),
        ("reply(line, error='no'); continue", Ending.ERROR, "no"),
    ],
)
def test_a_fault_costs_only_its_own_case(agent, fault, ending, error):
    ask = agent(
        f"for line in sys.stdin:\n  if 'bad' in line:\n    {fault}\n  reply(line, output='ok')",
        timeout=2,
    )
    before, failed, after = ask("a"), ask("bad"), ask("b")
    assert (before.output, failed.ending, after.output) == ("ok", ending, "ok")
    assert error in failed.error


@pytest.mark.parametrize("cost", ["float('nan')", "-1", "True", "'0.1'"])
def test_a_cost_that_is_no_amount_is_unknown(agent, cost):
    assert agent(f"reply(input(), output=1, cost_usd={cost})")("a").cost_usd is None


def test_a_hung_agent_s_children_die_with_it_even_outside_its_group(agent):
    ask = agent(
        """
for apart in (False, True):
    print(subprocess.Popen(["/bin/sleep", "600"], start_new_session=apart).pid, flush=True)
time.sleep(600)
""",
        timeout=2,
    )
    children = [int(pid) for pid in ask("a").log.split()]
    assert len(children) == 2
    wait_until(lambda: not any(map(is_alive, children)), 5)


def test_a_process_group_dies_when_its_owner_is_killed():
    source = (
        "import time; from app.core.processes import ProcessGroup;"
        "group = ProcessGroup(['sleep', '600']);"
        "print(group.process.pid, flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE) as owner:
        child = int(owner.stdout.readline())
        assert is_alive(child)
        owner.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_alive(child), 5)


def test_the_start_of_a_process_is_no_part_of_an_answer_s_time(agent):
    ask = agent("""
time.sleep(0.5)
reading = time.monotonic()
reply(input(), output=reading)
""")
    answer = ask("a")
    # The clock starts when the agent reads, so no load can make this true of the half second.
    assert answer.latency_ms / 1000 < time.monotonic() - answer.output + 0.25


def test_a_command_keeps_its_state_through_a_conversation_and_not_into_the_next(tmp_path):
    source = """
said = []
time.sleep(0.3)
for line in sys.stdin:
    said.append(json.loads(line)["input"])
    reply(line, output=said)
"""
    (tmp_path / "agent.py").write_text(HEAD + source)
    command = Command(f"{shlex.quote(sys.executable)} agent.py", tmp_path, {})
    with closing(Processes()) as processes:
        handling = InputHandling(wait_seconds=0.1)
        runner = CommandRunner(processes, 20, handling)

        def talk(*turns):
            runner.begin_case(is_conversation=True)
            return [runner.ask(command, "1", each, session="s", history=[]) for each in turns][-1]

        # It was too slow to be told from an agent that waits for the end of its input.
        assert talk("a").ending is Ending.RETRYABLE
        handling.wait_seconds = 10
        assert [talk(*turns).output for turns in ("ab", "cd")] == [["a", "b"], ["c", "d"]]
