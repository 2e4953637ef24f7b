import pytest

from ptclisp.analysis import run_project


@pytest.mark.parametrize("error", [OverflowError("the log is full"), OSError(28, "No space left on device")])
def test_a_lost_record_has_one_code_whatever_the_cause(ptc, tmp_path, error):
    class Refusing:
        def write(self, record):
            raise error

    ptc("init", tmp_path / "hello")
    run = run_project(tmp_path / "hello/ptc.json", inspection=Refusing())
    assert run.exit_status == 7
    assert run.envelope["error"]["code"] == "inspection_sink_error"
    assert error.args[-1] in run.errors[0].message
