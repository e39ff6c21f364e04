import os
import subprocess
import sys

HEAD = "from metahunt.estimators.compiled import compiled\n"
CALLER = HEAD + "from callee import inner\n@compiled()\ndef outer():\n    return inner()\n"


def answer(folder, value, **environment):
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(HEAD + f"@compiled()\ndef inner():\n    return {value}\n")
    code = f"import sys; sys.path.append({str(folder)!r}); import caller; print(caller.outer())"
    command = [sys.executable, "-B", "-c", code]
    return int(subprocess.check_output(command, env=os.environ | environment))


def test_an_edit_to_a_callee_in_another_file_takes_effect(tmp_path):
    assert answer(tmp_path, 1, NUMBA_CACHE_DIR="") == 1
    assert list(tmp_path.glob("__pycache__/caller.outer*.nbi"))
    assert answer(tmp_path, 2, NUMBA_CACHE_DIR="") == 2


def test_code_runs_where_no_cache_can_be_written(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # no folder can be made here, even by root
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert answer(tmp_path, 3, **home) == 3
