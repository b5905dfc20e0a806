"""Writes pinneapple_check/integrity/allowed.txt: python tests/integrity/make_allowed.py

Run it for a new version of a library, and read the difference: no name may run code, write a file or
look up an attribute by a name that the pickle gives. Names of older versions stay listed.
"""

import contextlib
import inspect
import io
import pickle
import textwrap
import warnings
from importlib import import_module
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse
import scipy.special
import torch
import xgboost
from sklearn.experimental import enable_halving_search_cv, enable_iterative_imputer  # noqa: F401
from sklearn.utils import all_estimators

from pinneapple_check.integrity import allowed
from pinneapple_check.integrity.scanning import Scan

HEADER = """\
# The names that a pickle may import, by module. tests/integrity/make_allowed.py adds to this list.
"""
PATHS = "PosixPath PurePosixPath PureWindowsPath WindowsPath"
UFUNCS_IN = ("numpy", "numpy._core._multiarray_umath", "numpy.core._multiarray_umath")
"""By the version of NumPy that saved the file."""
PLAIN = {
    "_codecs": "encode",
    "argparse": "Namespace",
    "builtins": "NoneType bool bytearray bytes complex dict float frozenset int list object range set slice "
    "str tuple",
    "collections": "Counter OrderedDict defaultdict deque",
    "copyreg": "_reconstructor",
    "datetime": "date datetime time timedelta timezone",
    "functools": "partial",
    "numpy": "dtype floating integer matrix ndarray number",
    "pathlib": PATHS,
    "pathlib._local": PATHS,
    "types": "SimpleNamespace",
    "sklearn.compose._column_transformer": "_RemainderColsList make_column_selector",
    "sklearn.utils.validation": "check_array",
    "numpy.core.multiarray": "_reconstruct scalar",
    "numpy.core.numeric": "_frombuffer",
    "numpy._core.multiarray": "_reconstruct scalar",
    "numpy._core.numeric": "_frombuffer",
    "numpy.random._generator": "Generator",
    "numpy.random.mtrand": "RandomState",
    "numpy.ma": "MaskedArray",
    "sklearn.feature_selection._mutual_info": "mutual_info_regression",
    "sklearn.feature_selection._univariate_selection": "f_regression r_regression",
    "sklearn.metrics._regression": "max_error mean_absolute_error mean_absolute_percentage_error "
    "mean_pinball_loss mean_squared_error mean_squared_log_error median_absolute_error r2_score "
    "explained_variance_score root_mean_squared_error root_mean_squared_log_error",
    "sklearn.model_selection._search_successive_halving": "_SubsampleMetaSplitter",
    "sklearn.utils._bunch": "Bunch",
    "torch": "Size Tensor device",
    "torch._C._nn": "gelu",
    "torch.nn.functional": "relu silu",
    "torch._utils": "_rebuild_parameter _rebuild_parameter_with_state _rebuild_qtensor "
    "_rebuild_sparse_tensor _rebuild_tensor _rebuild_tensor_v2 _rebuild_tensor_v3",
    "torch.jit._pickle": "build_boollist build_doublelist build_intlist build_tensorlist restore_type_tag",
    "torch.nn.parameter": "Parameter",
    "torch.storage": "UntypedStorage",
}
CLASSES_OF = [
    f"sklearn.{module}"
    for module in (
        *("_loss._loss", "_loss.link", "_loss.loss", "gaussian_process.kernels", "metrics._dist_metrics"),
        *("metrics._scorer", "model_selection._split", "neural_network._stochastic_optimizers"),
        "linear_model._sgd_fast",
    )
]
READS_FILES = "sklearn.feature_extraction.text"


def names_in(value):
    names = set()
    for save in (joblib.dump, pickle.dump, lambda value, file: pickle.dump(value, file, protocol=2)):
        save(value, stream := io.BytesIO())
        names |= {tuple(str(name).rsplit(".", 1)) for name in Scan(stream, "model.pkl").names}
    return names


def examples():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(1, 2, (40, 3)), columns=["a", "b", "c"])
    frame["label"] = pd.Categorical(["u", "v"] * 20)
    inputs, target = frame[["a", "b", "c"]], frame["a"] * frame["b"]
    yield from (frame, target, random, np.random.RandomState(0), np.ma.masked_array([1.0]))
    yield [
        getattr(scipy.sparse, f"{form}_{kind}")(np.eye(2))
        for form in ("coo", "csc", "csr")
        for kind in ("array", "matrix")
    ]
    yield [value for value in vars(np).values() if isinstance(value, np.ufunc)]
    yield [*np.sctypeDict.values(), np.mean, np.median, np.sum, np.max, np.min, np.std]
    yield [scipy.special.expit, scipy.special.logit]
    for name, kind in all_estimators():
        if not kind.__module__.startswith(READS_FILES):
            yield kind
            labels = target > 2 if "Classifier" in name or name.endswith(("SVC", "NB")) else target
            with contextlib.suppress(Exception):  # many need arguments, or other data
                yield kind().fit(inputs[["a"]] if "Isotonic" in name else inputs, labels)
    yield dict(all_estimators())["NearestNeighbors"](algorithm="ball_tree").fit(inputs)
    for kind in (xgboost.XGBRegressor, xgboost.XGBRFRegressor, xgboost.XGBClassifier):
        yield kind(n_estimators=2, enable_categorical=True).fit(frame, target > 2)
    for kind in (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier):
        yield kind(n_estimators=2, verbose=-1).fit(frame, target > 2, eval_set=[(frame, target > 2)])
    yield xgboost.callback.EarlyStopping(rounds=1)
    for module in map(import_module, CLASSES_OF):
        yield [
            kind
            for _, kind in inspect.getmembers(module, inspect.isclass)
            if kind.__module__ == module.__name__
        ]
    yield [
        kind for _, kind in inspect.getmembers(torch.nn, inspect.isclass) if ".nn.modules." in kind.__module__
    ]


def main():
    warnings.simplefilter("ignore")
    names = {(module, name) for module, text in PLAIN.items() for name in text.split()}
    names |= {(module, name) for module, known in allowed._standard().items() for name in known}
    names |= {("torch", name) for name, value in vars(torch).items() if isinstance(value, torch.dtype)}
    names |= {("torch", name) for name in dir(torch) if name.endswith("Storage") and "Typed" not in name}
    names |= {
        (module, name)
        for module in CLASSES_OF
        for name in dir(import_module(module))
        if "pyx_unpickle" in name
    }
    names |= {
        (module, value.__name__)
        for module in UFUNCS_IN
        for value in vars(np).values()
        if isinstance(value, np.ufunc)
    }
    for example in examples():
        names |= names_in(example)
    names -= {("builtins", "getattr"), ("builtins", "type")}
    names = {name for name in names if "arrow" not in ".".join(name).lower()}  # it trusts a buffer's length
    lines = []
    for module in sorted({module for module, _ in names}):
        own = " ".join(sorted(name for other, name in names if other == module))
        lines += textwrap.wrap(f"{module}: {own}", 110, subsequent_indent="    ")
    Path(allowed.__file__).with_suffix(".txt").write_text(HEADER + "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
