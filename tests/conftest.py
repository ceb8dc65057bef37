import os

pytest_plugins = [
    "tests.support.postgres",
    "tests.support.processes",
    "tests.support.service",
]


def pytest_xdist_auto_num_workers(config):
    """One more process than cores, as tests often wait. A file or a test named alone runs in this process."""
    if len(config.args) == 1 and ".py" in config.args[0]:
        return 0
    return min((os.cpu_count() or 1) + 1, 4)
