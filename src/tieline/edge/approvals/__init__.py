"""Permission prompts on the client's side: reporting one, waiting for its answer, and the key that checks it."""
