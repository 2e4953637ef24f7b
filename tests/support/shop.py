"""A small Kernel whose tools keep a list of what they were asked."""

import ptclisp
from ptclisp.kernel import Application, Component, Kernel, Mission, call_key


class Shop:
    def __init__(self, approval=False):
        self.paid = []
        self.keys = []
        self.looked = []
        self.before_pay = lambda cents: None
        self.tools = [ptclisp.tool(self.look, effect="read"), ptclisp.tool(self.pay, approval=approval)]

    def look(self, item: int) -> int:
        self.looked.append(item)
        return item * 10

    def pay(self, cents: int, currency: str = "EUR"):
        self.keys.append(call_key())
        self.before_pay(cents)
        self.paid.append(cents)
        return f"paid {cents}"

    def workflow(self, body, *more_tools, limits=(), **options):
        libraries = [name for name in ("kernel", "llm", "runtime") if f"({name}/" in body]
        main = Component("main", f"(ns main) (defn run [input] {body})", dependencies=libraries)
        missions = {"default": Mission(calls="values")}
        application = Application("main/run", [main, *libraries], missions=missions, limits=dict(limits))
        tools = [*self.tools, *more_tools]
        return Kernel(application, capabilities=tools, mission_capabilities={"default": tools}, **options)

    def agent(self, model, *more_tools):
        """`model` is a list of programs, or a function."""
        missions = {"default": Mission(calls="values")}
        application = Application("agent.main/run", ["agent.main"], input={"task": "Go."}, missions=missions)
        if type(model) is list:
            tokens = {"input": 100, "output": 10, "total_cost": 0.001}
            model = [{"program": program, "tokens": tokens} for program in model]
        tools = [*self.tools, *more_tools]
        return Kernel(application, mission_capabilities={"default": tools}, models={"m": model})
