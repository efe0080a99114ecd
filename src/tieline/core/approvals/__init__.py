"""Permission prompts: reporting and closing them, showing them to their owner, and the owner's answers."""
