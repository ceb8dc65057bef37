from django.db import migrations, models


def _table(name, **fields):
    key = models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")
    return migrations.CreateModel(name, [("id", key), *fields.items()])


class Migration(migrations.Migration):
    initial = True
    operations = (
        _table("Order", customer=models.TextField(), card=models.TextField(), cents=models.IntegerField()),
        _table("Entry", customer=models.TextField(), balance=models.IntegerField()),
    )
