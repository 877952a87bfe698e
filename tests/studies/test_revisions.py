"""The keys `git` and `build`, on real repositories."""

import os
import shutil
import signal
import sys
import venv
from pathlib import Path

import psutil
import pytest
import yaml

import axsweep as api
from axsweep.inputs.checkout import checkouts_folder
from tests.studies.repositories import POINT, RECIPE, commit, everything_here, git, helper, start_repository
from tests.sweep.builders import BRIEF, start, wait_until, write

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
FROM_FILE = "WAIT_MS, ANSWER = 0, int(open({!r}).read())\n"


def answers(*words):
    """By revision, the number that each run's `helper` gave."""
    runs = api.run(*POINT, *BRIEF, *words, quiet=True)
    assert runs.exit_code == 0, str(runs)
    query = f"""select json_extract(s.settings, '$.git') as git, m.value
        from runs r join series s on s.id = r.series join metrics m on m.run = r.id
        where m.name = 'user.answer' and r.sweep = '{runs[0]["run"].split(".")[0]}'"""
    return {row["git"]: row["value"] for row in api.sql(query)}


def test_each_run_sees_its_revision_and_the_repository_is_untouched():
    first = start_repository()
    git("tag", "1.10")
    commit({"helper.py": helper(answer=2)})
    write("helper.py", helper(answer=3))
    git("add", "helper.py")
    write("helper.py", helper(answer=4))
    before = everything_here()
    assert answers("git=1.10,HEAD,.") == {"1.10": 1, "HEAD": 2, ".": 4}
    assert everything_here() == before
    (old,) = api.show("git=1.10")
    assert old["model"] == "steps"
    facts = api.sql(f"select name, value from provenance where run = '{old['run']}' and name like 'git.%' order by 1")
    assert [fact["value"] for fact in facts] == [first, "false"]


def test_untracked_files_come_from_the_launch_directory_and_later_tracked_ones_do_not(monkeypatch):
    start_repository(**{"bench/helper.py": FROM_FILE.format("data/answer.txt"), ".gitignore": "results/\ndata/\n"})
    commit({"bench/helper.py": helper(answer=2), "bench/later.py": ""})
    write("bench/data/answer.txt", "7")
    write("bench/steps.py", f"import os\nassert not os.path.exists('later.py')\n{RECIPE}")
    shutil.copy("still.ppm", "bench")
    monkeypatch.chdir("bench")
    assert answers("git=HEAD~1") == {"HEAD~1": 7}


EDITABLE_FINDER = """\
import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "library" else None
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("how", ["PYTHONPATH", "pth", "finder"])
def test_a_package_installed_from_the_working_tree_is_imported_from_the_revision(how, tmp_path_factory, monkeypatch):
    start_repository(**{"helper.py": "from library.numbers import *\n", "src/library/numbers.py": helper(answer=1)})
    commit({"src/library/__init__.py": ""})
    commit({"src/library/numbers.py": helper(answer=2)})
    venv.create(folder := tmp_path_factory.mktemp("venv"), symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    write(packages / "others.pth", "\n".join(entry for entry in sys.path if "site-packages" in entry))
    if how == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", os.path.abspath("src"))
    elif how == "pth":
        write(packages / "library.pth", os.path.abspath("src"))
    else:
        write(packages / "editable.py", EDITABLE_FINDER.format(os.path.abspath("src/library/__init__.py")))
        write(packages / "library.pth", "import editable")
    assert answers("git=HEAD~1", f"backend.python={folder}/bin/python") == {"HEAD~1": 1}


def test_links_lead_into_the_revision_and_not_back_to_the_working_tree(tmp_path_factory):
    start_repository(**{"helper.py": FROM_FILE.format("latest"), "answer.txt": "1"})
    commit({"answer.txt": "2"})
    Path("latest").symlink_to(Path.cwd() / "answer.txt")
    (outside := tmp_path_factory.mktemp("outside") / "project").symlink_to(Path.cwd())
    assert answers("git=HEAD~1", f"model={outside}/steps.py") == {"HEAD~1": 1}


def test_a_build_runs_once_in_each_checkout_and_cannot_write_through_to_the_working_tree(tmp_path_factory):
    ignored = "results/\nbuilt.txt\nbuild/\n"
    start_repository(**{"helper.py": FROM_FILE.format("built.txt"), "source.txt": "1", ".gitignore": ignored})
    for name, text in {"source.txt": "2", "built.txt": "99", "build/old.o": "old", "digit.txt": "5"}.items():
        write(name, text)
    before, log = everything_here(), tmp_path_factory.mktemp("log") / "builds"
    build = f"mkdir -p build; echo new >build/old.o; cat source.txt digit.txt >built.txt; echo a,b >>{log}"
    assert answers("git=HEAD,.", f"build={build}", "repeats=2") == {"HEAD": 15, ".": 25}
    assert (everything_here(), log.read_text()) == (before, "a,b\na,b\n")
    with pytest.raises(api.UserError, match="the build of HEAD failed: exit code 7\nno compiler"):
        answers("git=HEAD", "build=echo no compiler; exit 7")


def test_a_submodule_is_at_the_commit_that_the_revision_names(tmp_path_factory):
    git("init", "-b", "main", library := tmp_path_factory.mktemp("library"))
    commit({"numbers.py": helper(answer=1)}, cwd=library)
    start_repository(**{"helper.py": "from library.numbers import *\n"})
    git("submodule", "add", library, "library")
    commit({})
    commit({"numbers.py": helper(answer=2)}, cwd="library")
    git("commit", "-am", "Move the submodule on")
    before = everything_here()
    assert answers("git=HEAD~1,HEAD") == {"HEAD~1": 1, "HEAD": 2}
    assert everything_here() == before
    git("submodule", "deinit", "-f", "library")
    with pytest.raises(api.UserError, match="submodule library, which is not checked out here; run `git submodule"):
        answers("git=HEAD")


def test_files_go_through_the_repositorys_filters_and_an_lfs_pointer_is_refused():
    files = {"helper.py": FROM_FILE.format("answer.bin"), "answer.bin": POINTER, ".gitattributes": "*.bin filter=lfs\n"}
    start_repository(**files)
    write("answer.bin", "8")
    with pytest.raises(api.UserError, match=r"answer.bin at \w+ is only a Git LFS pointer; install git-lfs"):
        answers("git=HEAD")
    git("config", "filter.lfs.smudge", "cat >/dev/null; echo 6")  # stands in for git-lfs
    git("config", "filter.lfs.clean", "cat")
    assert answers("git=HEAD") == {"HEAD": 6}
    commit({"model.onnx": POINTER})
    with pytest.raises(api.UserError, match=r"HEAD:model.onnx is only a Git LFS pointer"):
        answers("git=HEAD", "model=model.onnx")


def test_a_revision_that_is_not_there_gets_advice(tmp_path_factory, monkeypatch):
    with pytest.raises(api.UserError, match="start axsweep inside its repository"):
        api.plan(git="main")
    start_repository()
    git("checkout", "-b", "feature")
    commit({"helper.py": helper(answer=2)})
    git("clone", "--depth=1", "--no-single-branch", f"file://{Path.cwd()}", clone := tmp_path_factory.mktemp("clone"))
    monkeypatch.chdir(clone)
    with pytest.raises(api.UserError, match=r"main is no commit of .*; did you mean origin/main"):
        api.plan(git="main")
    for revision in ("HEAD~5", "--output=x"):
        with pytest.raises(api.UserError, match="this clone is shallow; run `git fetch --unshallow`"):
            api.plan(git=revision)
    assert answers("git=origin/main") == {"origin/main": 1}


def test_a_kill_leaves_nothing_in_the_repository_and_the_sweep_resumes_at_its_commit(
    axsweep, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path_factory.mktemp("cache")))
    hold, started = (write(cache / name, "") for name in ("hold", "started"))
    waits = f"import os, time\nopen({str(started)!r}, 'w').write(str(os.getpid()))\n"
    start_repository(**{"helper.py": f"{waits}while os.path.exists({str(hold)!r}): time.sleep(0.02)\n{helper()}"})
    before = everything_here()
    with start(*POINT, *BRIEF, "git=main") as sweep:
        wait_until(started.read_text)
        sweep.send_signal(signal.SIGKILL)
    wait_until(
        lambda: not psutil.pid_exists(pid := int(started.read_text())) or psutil.Process(pid).status() == "zombie"
    )
    assert everything_here() == before

    hold.unlink()
    commit({"helper.py": helper(answer=2)})
    axsweep("resume")
    axsweep("rerun", api.show()[0]["run"])
    assert [row["value"] for row in api.sql("select value from metrics where name = 'user.answer'")] == [1, 1]
    assert list((cache / "axsweep/checkouts").iterdir()) == []


def configs_at(*words):
    return {each["git"]: each for each in yaml.safe_load_all(api.show_config("git=main,.", *words))}


def test_a_revisions_configs_say_what_is_measured_and_the_working_trees_say_how():
    start_repository(
        **{
            "conf/model/own.yaml": "recipe: steps.py\nparams: {size: 1}",
            "conf/budget/own.yaml": "frames: 10",
            "conf/sweep/own.yaml": "cores: 1\nmatrix: {model: own, budget: own, backend: untracked}",
        }
    )
    write("conf/backend/untracked.yaml", "kind: onnxruntime\nthreads: 2")
    write("conf/model/own.yaml", "recipe: steps.py\nparams: {size: 2}")
    write("conf/budget/own.yaml", "frames: 20")
    write("conf/sweep/own.yaml", "cores: 3\nmatrix: {model: own, budget: own, backend: untracked}")
    before, checkouts = everything_here(), set(checkouts_folder().glob("*"))
    found = configs_at("sweep=own")
    assert [found[side]["model"]["params"] for side in ("main", ".")] == [{"size": 1}, {"size": 2}]
    assert {(each["budget"]["frames"], each["cores"], each["backend"]["threads"]) for each in found.values()} == {
        (20, 3, 2)
    }
    assert everything_here() == before
    assert set(checkouts_folder().glob("*")) <= checkouts


def test_a_tracked_config_that_a_revision_lacks_is_named():
    start_repository()
    git("checkout", "-b", "feature")
    commit({"conf/model/own.yaml": "recipe: steps.py"})
    with pytest.raises(api.UserError, match="in the configs of git=main: model=own: no such file, and no config"):
        configs_at("model=own")
