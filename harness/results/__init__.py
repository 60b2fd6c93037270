"""The one record of a run, its file format, and the statistics that every view shares."""
