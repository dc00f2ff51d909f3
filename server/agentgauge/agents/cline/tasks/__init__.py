"""The task folders that the older generation of Cline's extension writes."""
