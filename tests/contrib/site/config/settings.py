import os

import django

SECRET_KEY = "test"
INSTALLED_APPS = ["turnout.contrib.django", "notes"]
if django.VERSION < (6,):
    INSTALLED_APPS.append("django_tasks")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        **{part: os.environ[f"DB_{part}"] for part in ("NAME", "USER", "HOST", "PORT")},
        "OPTIONS": {"application_name": "site"},
    }
}
ROOT_URLCONF = "notes.views"
TASKS = {
    "default": {
        "BACKEND": "turnout.contrib.django.backend.TurnoutBackend",
        "QUEUES": ["default", "mail"],
        "OPTIONS": {"retry": {"attempts": 2, "delay": 0}},
    }
}
