"""Statistics, tables, plots and pages, made from records alone."""
