"""`tieline runner`: starts a stopped agent when a message comes for it."""
