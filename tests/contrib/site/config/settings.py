import os

SECRET_KEY = "test"
INSTALLED_APPS = ["turnout.contrib.django", "notes"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        **{part: os.environ[f"DB_{part}"] for part in ("NAME", "USER", "HOST", "PORT")},
        "OPTIONS": {"application_name": "site"},
    }
}
