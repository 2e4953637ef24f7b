"""What each page asks of the read model. A page's function has the name of its template."""

from . import comparing, experimenting, listing, one_run

PAGES = {
    "": listing.runs,
    "search": listing.search,
    "isolation": listing.isolation,
    "run": one_run.run,
    "read": one_run.read,
    "compare": comparing.compare,
    "experiments": experimenting.experiments,
    "experiment": experimenting.experiment,
}
DOCUMENTS = {
    "run.json": one_run.run_document,
    "read.json": one_run.read_document,
    "compare.json": comparing.compare_document,
    "experiment.json": experimenting.experiment_document,
}
