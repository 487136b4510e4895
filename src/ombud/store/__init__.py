"""Tables, migrations and queries. Functions take the connection of an open transaction."""
