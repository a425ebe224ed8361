"""On PYTHONPATH, gives the decoder a bug: pixel data that ends in CRASH is a segmentation fault."""

import resource
import signal

import imagecodecs

real_decode = imagecodecs.deflate_decode


def crashing_decode(packed, **options):
    if packed.endswith(b"CRASH"):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.raise_signal(signal.SIGSEGV)
    return real_decode(packed, **options)


imagecodecs.deflate_decode = crashing_decode
