"""The 95th-percentile bill."""
