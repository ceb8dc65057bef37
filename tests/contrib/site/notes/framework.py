import django

if django.VERSION >= (6,):
    from django.tasks import default_task_backend, exceptions, signals
    from django.tasks import task as django_task
else:
    from django_tasks import default_task_backend, exceptions, signals
    from django_tasks import task as django_task

__all__ = ["default_task_backend", "django_task", "exceptions", "signals"]
