import argparse
import importlib
import json
import pkgutil

import measures

modules = (m.name for m in pkgutil.iter_modules(measures.__path__) if m.name[0] != "_")
figures = {
    figure.__name__.replace("_", "-"): figure
    for name in modules
    for figure in importlib.import_module(f"measures.{name}").FIGURES
}
parser = argparse.ArgumentParser("scripts/measure", description="Reproduce a documented figure.")
parser.add_argument("figure", choices=figures)
print(json.dumps(figures[parser.parse_args().figure]()))
