"""The language as the Kernel and the tools for authors use it. It is no public API.

Upper layers import the language from here and from the modules beside this one, never from its folders.
No name here tells how a value is stored or a budget kept: code that needs to know belongs in the language.
Each name is imported on first use, so a command pays only for those that it asks for.
"""

from typing import TYPE_CHECKING

from .lazy import exports

if TYPE_CHECKING:
    from .compiler.components import Bundle as Bundle
    from .compiler.components import Component as Component
    from .compiler.components import bundle_hash as bundle_hash
    from .compiler.components import compile_bundle as compile_bundle
    from .compiler.components import draft_bundle as draft_bundle
    from .compiler.components import referenced_namespaces as referenced_namespaces
    from .compiler.exports import Export as Export
    from .compiler.names import RESERVED_NAMESPACES as RESERVED_NAMESPACES
    from .compiler.names import defined_name as defined_name
    from .compiler.observing import CallObserver as CallObserver
    from .compiler.observing import FunctionCall as FunctionCall
    from .compiler.observing import ObservedFunction as ObservedFunction
    from .compiler.program import Program as Program
    from .interop.contracts import ToolContract as ToolContract
    from .interop.data_shapes import shape as shape
    from .interop.exact import exact_parts as exact_parts
    from .interop.exact import restored as restored
    from .interop.expectations import Mismatch as Mismatch
    from .interop.expectations import expects_error as expects_error
    from .interop.expectations import judge as judge
    from .interop.frameworks import IS_APPROVED as IS_APPROVED
    from .interop.frameworks import PassingThrough as PassingThrough
    from .interop.frameworks import ToldFailure as ToldFailure
    from .interop.frameworks import is_control_flow as is_control_flow
    from .interop.frameworks import is_for_the_model as is_for_the_model
    from .interop.frameworks import is_foreign_tool as is_foreign_tool
    from .interop.frameworks import is_pause as is_pause
    from .interop.frameworks import outer_call_id as outer_call_id
    from .interop.frameworks import run_context as run_context
    from .interop.frameworks import runnable_config as runnable_config
    from .interop.host_data import from_python as from_python
    from .interop.host_data import share as share
    from .interop.host_tools import ToolLike as ToolLike
    from .interop.host_tools import checked_approval as checked_approval
    from .interop.host_tools import name_of as name_of
    from .interop.outline import key_speller as key_speller
    from .interop.reading import bytes_held as bytes_held
    from .interop.reading import is_strict_json as is_strict_json
    from .interop.reading import read_entries as read_entries
    from .interop.reading import read_items as read_items
    from .interop.tool_arguments import ArgumentError as ArgumentError
    from .interop.tool_overview import MOST_LISTED as MOST_LISTED
    from .interop.tool_overview import is_too_many as is_too_many
    from .interop.tool_overview import tool_overview as tool_overview
    from .interop.tool_usage import usage as usage
    from .interop.waiting import LoopThread as LoopThread
    from .interop.waiting import Waits as Waits
    from .interop.waiting import on_a_thread as on_a_thread
    from .interop.writes import note_writes as note_writes
    from .library import catalog as catalog
    from .library.classes import all_members as all_members
    from .library.parallel import STRAND as STRAND
    from .reference import documentation_in as documentation_in
    from .runtime.budgets import Runtime as Runtime
    from .runtime.evaluation import Outcome as Outcome
    from .runtime.evaluation import State as State
    from .runtime.evaluation import evaluate as evaluate
    from .runtime.tools import Raised as Raised
    from .runtime.tools import Tool as Tool
    from .saving.state import load_state as load_state
    from .saving.state import save_state as save_state
    from .syntax.reader import Form as Form
    from .syntax.reader import ListForm as ListForm
    from .syntax.reader import MapForm as MapForm
    from .syntax.reader import Name as Name
    from .syntax.reader import VectorForm as VectorForm
    from .syntax.reader import is_complete as is_complete
    from .syntax.reader import read as read
    from .values.maps import lookup as lookup
    from .values.printer import show as show
    from .values.types import COLLECTIONS as COLLECTIONS
    from .values.types import MAPS as MAPS
    from .values.types import VECTORS as VECTORS
    from .values.types import Function as Function
    from .values.types import Keyword as Keyword
    from .values.types import Quoted as Quoted
    from .values.types import Value as Value
    from .values.types import keyword as keyword
    from .values.watched import watched as watched

_MODULES = {
    # Compiling
    "ptclisp.compiler.components": (
        "Bundle Component bundle_hash compile_bundle draft_bundle referenced_namespaces"
    ),
    "ptclisp.compiler.exports": "Export",
    "ptclisp.compiler.observing": "CallObserver FunctionCall ObservedFunction",
    "ptclisp.compiler.program": "Program",
    # Evaluating
    "ptclisp.interop.waiting": "LoopThread Waits on_a_thread",
    "ptclisp.interop.writes": "note_writes",
    "ptclisp.library.classes": "all_members",
    "ptclisp.library.parallel": "STRAND",
    "ptclisp.runtime.budgets": "Runtime",
    "ptclisp.runtime.evaluation": "Outcome State evaluate",
    "ptclisp.runtime.tools": "Raised Tool",
    "ptclisp.saving.state": "load_state save_state",
    # Values
    "ptclisp.interop.exact": "exact_parts restored",
    "ptclisp.interop.host_data": "from_python share",
    "ptclisp.interop.reading": "bytes_held is_strict_json read_entries read_items",
    "ptclisp.values.maps": "lookup",
    "ptclisp.values.printer": "show",
    "ptclisp.values.types": "COLLECTIONS MAPS VECTORS Function Keyword Quoted Value keyword",
    "ptclisp.values.watched": "watched",
    # Describing tools and data
    "ptclisp.interop.contracts": "ToolContract",
    "ptclisp.interop.data_shapes": "shape",
    "ptclisp.interop.host_tools": "ToolLike checked_approval name_of",
    "ptclisp.interop.outline": "key_speller",
    "ptclisp.interop.tool_arguments": "ArgumentError",
    "ptclisp.interop.tool_overview": "MOST_LISTED is_too_many tool_overview",
    "ptclisp.interop.tool_usage": "usage",
    # Other frameworks
    "ptclisp.interop.frameworks": (
        "IS_APPROVED PassingThrough ToldFailure is_control_flow is_for_the_model is_foreign_tool is_pause "
        "outer_call_id run_context runnable_config"
    ),
    # Source, for the tools of authors
    "ptclisp.compiler.names": "RESERVED_NAMESPACES defined_name",
    "ptclisp.interop.expectations": "Mismatch expects_error judge",
    "ptclisp.library": "catalog",
    "ptclisp.reference": "documentation_in",
    "ptclisp.syntax.reader": "Form ListForm MapForm Name VectorForm is_complete read",
}
if not TYPE_CHECKING:  # or a type checker would accept any name
    __all__, __getattr__, __dir__ = exports(__name__, _MODULES)
