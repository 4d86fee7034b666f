"""Keeps the hook on PYTHONPATH for the commands of tox, which gives them an environment of its own making."""

import functools
import os
import subprocess

import pawl_events


def install(_):
    init = subprocess.Popen.__init__

    @functools.wraps(init)
    def init_with_hook(*args, **kwargs):
        env = kwargs.get("env")
        if env is not None and not os.environ.get("PAWL_IN_TEST"):
            path = os.pathsep.join(filter(None, [pawl_events.DIRECTORY, env.get("PYTHONPATH")]))
            kwargs["env"] = dict(env, PYTHONPATH=path)
        init(*args, **kwargs)

    subprocess.Popen.__init__ = init_with_hook
