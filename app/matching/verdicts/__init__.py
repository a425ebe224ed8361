"""The second stage: each verdict walks down a shortlist and decides which pages match."""
