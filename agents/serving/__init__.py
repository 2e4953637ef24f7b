"""`ptc mcp`: a `ProgramTool` behind the Model Context Protocol."""
