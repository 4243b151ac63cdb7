"""The model that ``Forecaster()`` fits, and its weights."""
