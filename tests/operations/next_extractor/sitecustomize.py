"""On PYTHONPATH, makes this a later version, whose shapes are comparable with today's."""

import importlib.machinery

real_exec = importlib.machinery.SourceFileLoader.exec_module


def exec_module(loader, module):
    real_exec(loader, module)
    if module.__name__ == "app.shapes.record":
        module.EXTRACTOR_VERSION += 1


importlib.machinery.SourceFileLoader.exec_module = exec_module
