from .candidates import Candidate
from .catalog import METHODS, bundled_model, load_model, method_named, save_model
from .commissioning import commission, find_phantom, generated_phantom, save_report
from .comparing import compare, save_table
from .demo import demo_images, demo_scan
from .enhancing import enhance, original, with_strength
from .figures import save_figure
from .loading import info, list_series, load, load_all, load_series
from .pairing import pair
from .saving import convert, save
from .sending import Destination, send
from .simulating import SimulationSettings, simulate
from .training import TrainingSettings, train

__all__ = [
    "METHODS",
    "Candidate",
    "Destination",
    "SimulationSettings",
    "TrainingSettings",
    "bundled_model",
    "commission",
    "compare",
    "convert",
    "demo_images",
    "demo_scan",
    "enhance",
    "find_phantom",
    "generated_phantom",
    "info",
    "list_series",
    "load",
    "load_all",
    "load_model",
    "load_series",
    "method_named",
    "original",
    "pair",
    "save",
    "save_figure",
    "save_model",
    "save_report",
    "save_table",
    "send",
    "simulate",
    "train",
    "with_strength",
]
