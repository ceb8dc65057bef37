from django.db import models


class Order(models.Model):
    customer = models.TextField()
    card = models.TextField()
    cents = models.IntegerField()


class Entry(models.Model):
    """A line in a customer's account."""

    customer = models.TextField()
    balance = models.IntegerField()
