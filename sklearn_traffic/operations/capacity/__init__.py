"""The date on which a link fills up."""
