"""Makes the traces in failures/: ten nights of a job that copies orders, and fails."""

from pathlib import Path

from ptclisp.kernel import Application, Component, Kernel, MemorySink

JOB = """
(ns job)

(defn run [{:strs [pages]}]
  (doseq [step (concat (repeat pages #(tool/fetch {})) [#(tool/convert {}) #(tool/upload {})])]
    (when (= :error (:status (step)))
      (fail {:kind "capability-error"}))))
"""
# For each night, the pages that it fetched and the tool that broke.
NIGHTS = [
    (1, "fetch"),
    (9, "upload"),
    (10, "convert"),
    (2, "upload"),
    (9, "convert"),
    (9, "upload"),
    (1, "convert"),
    (11, "upload"),
    (9, "convert"),
    (10, "upload"),
]


def works() -> str:
    return "done"


def breaks() -> str:
    raise ConnectionError("The service did not answer.")


for number, (pages, broken) in enumerate(NIGHTS, 1):
    tools = {name: breaks if name == broken else works for name in ("fetch", "convert", "upload")}
    trace = MemorySink()
    kernel = Kernel(Application("job/run", [Component("job", JOB)]), capabilities=tools, events=trace)
    night = f"night-{number:02}"
    kernel.run({"pages": pages}, run_id=night)
    path = Path(__file__).with_name("failures") / f"{night}.jsonl"
    path.write_bytes(b"".join(line + b"\n" for line in trace.lines))
