"""`--tune`: from the chosen settings, try one change at a time, and keep each that helps."""

from dataclasses import replace

import click

from tests.benchmarks import report
from tests.benchmarks.forking import Failed
from tests.benchmarks.settings import CHANGES, CHOSEN

_NOISE = 1.03


def tune(lab, cases):
    """A table of the best settings. Each trial is one measurement, so small differences are chance."""
    rows, failed, kept = [], [], {}
    for case in cases:
        best = chosen = CHOSEN[case.system][case.setup]
        # What helped a chain most likely helps single jobs and maps, which get fewer trials of their own.
        inherited = [kept[case.system]] if case.setup in ("jobs", "map") and kept.get(case.system) else []
        first = top = _trial(lab, case, best, failed)
        for change in [*inherited, *CHANGES[case.system][case.setup]]:
            setup = replace(best, **change)
            figure = _trial(lab, case, setup, failed) if setup != best else None
            if figure and (top is None or _speed(figure) > _speed(top) * _NOISE):
                best, top = setup, figure
                if case.setup == "chain":
                    kept[case.system] = {**kept.get(case.system, {}), **change}
        changed = [f"{name}={value}" for name, value in vars(best).items() if value != vars(chosen)[name]]
        rows.append([case.system, case.setup, _said(first), _said(top), ", ".join(changed), str(best)])
    return report.table(["System", "Job", "As chosen", "Best", "Changes", "Best settings"], rows), failed


def _trial(lab, case, setup, failed):
    try:
        [figure] = lab.measure(case, setup)
    except Failed:
        figure = None
        failed.append(f"{case} with {setup}")
    click.echo(f"{case}: {_said(figure)} with {setup}", err=True)
    return figure


def _speed(figure):
    return 1 / figure.value if figure.unit == "ms" else figure.value


def _said(figure):
    return f"{report.number(figure.value)} {figure.unit}" if figure else "failed"
