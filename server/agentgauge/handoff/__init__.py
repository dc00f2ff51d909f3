"""From a full session to a fresh one: the brief, its delivery, and recall of the rest."""
