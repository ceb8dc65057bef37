import sys

import pytest

from turnout import tasks
from turnout.errors import Invalid
from turnout.worker.tasks.imports import import_modules


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_registry", {})
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)

    def write(path, text=""):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)

    yield write
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def defining(name):
    return f"from turnout.tasks import task\n@task\ndef {name}(): pass\n"


def test_a_module_is_imported_once_by_name_or_by_path(write, capsys):
    write("shop/__init__.py")
    write("shop/prices.py")
    write("shop/jobs.py", "from . import prices\nprint('loaded')\n" + defining("bill"))
    import_modules(["shop/jobs.py", "shop.jobs"])
    assert list(tasks.registered()) == ["bill"]
    assert capsys.readouterr().out == "loaded\n"


def test_files_may_share_a_name_with_each_other_or_with_a_library(write):
    write("a/jobs.py", "import beside\n" + defining("one"))
    write("a/beside.py")
    write("b/jobs.py", defining("two"))
    write("b/json.py", defining("three"))
    write("b/my jobs.v2.py", defining("four"))
    import_modules(["a/jobs.py", "b/jobs.py", "b/json.py", "b/my jobs.v2.py"])
    assert list(tasks.registered()) == ["one", "two", "three", "four"]
    assert hasattr(sys.modules["json"], "loads")


@pytest.mark.parametrize("name", ["nowhere", "nowhere.jobs", "json.nowhere", "nowhere.py", ".jobs", ""])
def test_a_missing_module_is_named(name):
    with pytest.raises(Invalid) as caught:
        import_modules([name])
    assert caught.value.code == "module_not_found"
    assert f'{name}"' in caught.value.message


@pytest.mark.parametrize("name", ["broken", "broken.py"])
@pytest.mark.parametrize(
    ("line", "error"), [("import absent", "No module named 'absent'"), ("def (", "SyntaxError")]
)
def test_an_error_inside_a_module_shows_the_users_own_frames(write, name, line, error):
    write("broken.py", f"\n{line}\n")
    with pytest.raises(Invalid) as caught:
        import_modules([name])
    assert 'broken.py", line 2' in caught.value.message
    assert error in caught.value.message
    assert caught.value.message.count('File "') == 1
