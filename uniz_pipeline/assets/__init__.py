"""UniZ in Dagster: the assets of each kind of section, their jobs, schedules and sensors.

An asset here is a few lines: its inputs, a call into `graphs`, `logs` or `libraries`, and what the
UI shows of the result. `section.py` has what all of them share.
"""
