"""PDF and SVG, drawn in child processes.

A few lines of either can ask for hours of work or gigabytes of memory, and only a process can be
stopped. This package imports neither numpy nor OpenCV, so that such a process starts quickly.
"""
