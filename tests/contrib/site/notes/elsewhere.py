from notes.framework import django_task


@django_task(queue_name="mail")
def shout(text):
    return text.upper()
