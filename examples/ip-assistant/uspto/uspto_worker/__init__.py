"""Patent search and trademark status from the USPTO, as gRPC tools for Earmark."""
