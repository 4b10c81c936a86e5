"""What a configuration amounts to: its steps in order, their shapes, and the layout of its parameters."""

from netconf.plan.steps import DTYPES, Block, Input, Param, Plan, Step

__all__ = ["DTYPES", "Block", "Input", "Param", "Plan", "Step"]
