"""The ranking of `verify=false`."""
