"""What end-to-end tests share. The fixtures that hand these out are in conftest.py."""

from .agent import Agent, hotconf, hotconf_binary
from .certificates import Authority, KeyPair
from .client import Client, Reply
from .cluster import Cluster, ServiceAccount
from .files import ROOT, replace_file, swap_volume
from .ports import free_address, free_port
from .programs import find_program
from .waiting import wait_for

__all__ = [
    "ROOT",
    "Agent",
    "Authority",
    "Client",
    "Cluster",
    "KeyPair",
    "Reply",
    "ServiceAccount",
    "find_program",
    "free_address",
    "free_port",
    "hotconf",
    "hotconf_binary",
    "replace_file",
    "swap_volume",
    "wait_for",
]
