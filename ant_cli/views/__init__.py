"""Everything that the user reads. Outside text is always a Text object, never Rich markup."""
