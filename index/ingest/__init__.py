"""The way in: from folders, pictures and videos to items."""
