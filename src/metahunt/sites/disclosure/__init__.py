"""Disclosure control: the gate that every outgoing number passes, and its rules."""
