"""Sessions below the operations: following one, driving one, and tracing what it did."""
