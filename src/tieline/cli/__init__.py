"""The commands, a module for each family. `root` loads a module only when one of its commands is asked for."""
