# TEMPORARY
# ruff: noqa: F401
from har_cli.operators.attend import Attend
from har_cli.operators.channel_conv import ChannelConv
