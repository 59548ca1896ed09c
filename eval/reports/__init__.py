"""Pages that are one file, work offline and print well."""
