"""A hierarchical vision-language-action stack for ALOHA, on ROS 2."""

import os

# These libraries read the switches on import, and would otherwise report their use to their makers.
os.environ.setdefault('HF_HUB_DISABLE_TELEMETRY', '1')
os.environ.setdefault('ORT_DISABLE_TELEMETRY', '1')
