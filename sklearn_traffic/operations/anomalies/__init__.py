"""Abnormal stretches of traffic."""
