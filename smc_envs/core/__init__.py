"""What every world is built from: a batch-first simulation behind two Gymnasium faces."""
