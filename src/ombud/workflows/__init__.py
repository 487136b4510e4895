"""What users do, as the engine joined to the store. Every front end calls these."""
