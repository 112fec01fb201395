"""Store the results, models and public API of the installed version."""

import pickle
import warnings

import sklearn

import sklearn_cvrisk
from tests.released import answers, recipes, store, surface


def main():
    warnings.simplefilter("ignore", sklearn_cvrisk.CVRiskWarning)
    results = {name: make() for name, make in recipes.RESULTS.items()}
    models = {name: recipes.fitted(name) for name in recipes.FITS}
    # A model is asked as it will be once it is opened, which may be without its rows.
    opened = pickle.loads(pickle.dumps(models))
    given = {
        "results": {name: answers.of_result(name, each) for name, each in results.items()},
        "models": {name: answers.of_model(name, each) for name, each in opened.items()},
        "parameters": {name: sorted(each.get_params(deep=False)) for name, each in models.items()},
        "api": {
            f"{module}:{name}": {
                "members": surface.surface(thing),
                "is_built_privately": surface.is_built_privately(thing),
            }
            for module, name, thing in surface.public()
        },
    }
    objects = {"results": results, "models": models}
    store.write(sklearn_cvrisk.__version__, sklearn.__version__, objects, given)
    print(f"Stored {len(results)} results and {len(models)} models of {sklearn_cvrisk.__file__}.")


if __name__ == "__main__":
    main()
