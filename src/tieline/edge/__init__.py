"""What runs beside a coding client. It reaches the hub only over HTTP."""
