"""The gallery: intake, the SQL record, stored files, vector indexes and the indexer."""
