"""The MetaHunt simulation study: functions with a known truth."""
