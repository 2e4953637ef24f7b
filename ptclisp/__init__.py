"""PTC-Lisp: a bounded Clojure subset that runs inside a Python process."""
