"""The console: pages on which a person sees and steers their agents."""
