"""A runner that stays up. A watchdog process restarts it, and files in TIELINE_HOME show it and end it."""
