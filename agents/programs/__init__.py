"""The sandbox under `ProgramTool` and `LispMode`, for a loop that is not ours. Each program is a run."""
