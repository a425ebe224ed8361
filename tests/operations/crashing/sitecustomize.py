"""On PYTHONPATH, gives the decoder a bug: a PNG that ends in CRASH is a segmentation fault."""

import importlib.machinery
import resource
import signal

real_exec = importlib.machinery.SourceFileLoader.exec_module


def crashing(decode):
    def crashing_decode(data):
        if data.endswith(b"CRASH"):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.raise_signal(signal.SIGSEGV)
        return decode(data)

    return crashing_decode


def exec_module(loader, module):
    real_exec(loader, module)
    if module.__name__ == "app.imaging.png":
        module.decode_png = crashing(module.decode_png)
    elif module.__name__ == "workers.run":
        module.CRASHES_THAT_CONDEMN_AN_ITEM = 3  # each costs the start of a worker


importlib.machinery.SourceFileLoader.exec_module = exec_module
