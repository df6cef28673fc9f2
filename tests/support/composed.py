from trex_rl.config.request import Request


def config(*overrides):
    """Without a plan, which would start a process to try a toy environment."""
    return Request(overrides).only_config()
