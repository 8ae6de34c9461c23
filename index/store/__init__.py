"""The record: SQL tables and the stored files."""
