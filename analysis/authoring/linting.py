"""A configuration under which clj-kondo, and so clojure-lsp, reads PTC-Lisp without false alarms."""

import textwrap

from ptclisp.engine import catalog

_CONFIG = """\
;; For PTC-Lisp, from `ptc docs clj-kondo`. Write it again when you upgrade ptclisp.
{{;; Test files speak to `ptc test` in forms of its own.
 :output {{:exclude-files ["_test.clj$"]}}
 :linters
 {{;; tool/, data/ and other components are named with no require. `ptc check` finds a wrong one.
  :unresolved-namespace {{:level :off}}
  ;; A component's file may have any name, and its functions the names of builtins.
  :namespace-name-mismatch {{:level :off}}
  :redefined-var {{:level :off}}
  ;; Their callers are models and manifests.
  :clojure-lsp/unused-public-var {{:level :off}}
  :unresolved-symbol
  {{:exclude
   [{builtins}]}}}}}}"""


def clj_kondo_config() -> str:
    names = sorted(name for name in catalog() if "/" not in name and not name.startswith("."))
    lines = textwrap.wrap(" ".join(names), 100, break_long_words=False, break_on_hyphens=False)
    return _CONFIG.format(builtins="\n    ".join(lines))
