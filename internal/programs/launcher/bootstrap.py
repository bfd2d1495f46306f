# msnsweep's launcher: it reads its modules from the first line of its input, and runs the last of them.
import os
import sys

sys.path[:] = filter(None, sys.path)  # a user's json.py is not ours
requests = os.fdopen(os.dup(0), "rb")
for name, source in __import__("json").loads(requests.readline().decode()):
    module = sys.modules[name] = type(sys)(name)
    exec(compile(source, "<" + name + ">", "exec"), vars(module))
module.main(requests)
