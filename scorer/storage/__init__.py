"""A folder, an archive or a bucket prefix as one read-only tree of files."""
