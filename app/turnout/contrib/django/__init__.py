"""Turnout as a Django app. Add "turnout.contrib.django" to `INSTALLED_APPS`."""

# The folders from which `manage.py` imports, for the task processes that it leads to.
PATH_VARIABLE = "TURNOUT_DJANGO_PATH"
