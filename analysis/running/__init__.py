"""Running an application so that it leaves evidence: projects, envelopes and replay."""
