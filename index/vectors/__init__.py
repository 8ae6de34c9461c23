"""Vector indexes. They are caches of the SQL record."""
