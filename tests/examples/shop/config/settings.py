import os

import sentry_sdk
from sentry_sdk.integrations.django import DjangoIntegration

# It reads SENTRY_DSN. Naming the integrations saves it seconds of looking for others.
sentry_sdk.init(integrations=[DjangoIntegration()], auto_enabling_integrations=False)

SECRET_KEY = "only for this example"
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "shop.views"
INSTALLED_APPS = ["turnout.contrib.django", "shop"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        **{part: os.environ.get(f"DB_{part}", "") for part in ("NAME", "USER", "PASSWORD", "HOST", "PORT")},
        "ATOMIC_REQUESTS": True,
        "CONN_MAX_AGE": 60,
    }
}
LOGGING = {
    "version": 1,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
}
