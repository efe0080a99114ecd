"""Schema, migrations, transactions and file storage."""
