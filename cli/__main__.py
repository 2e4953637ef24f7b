import sys

from .main import main

status = main()
# If Ctrl-C came inside `eval` of text, as when a named tuple is made, `python -m` takes it for uncaught and
# ends by SIGINT, whatever the status. The next such call makes it forget.
eval("None")
sys.exit(status)
