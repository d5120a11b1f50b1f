"""Reads files, directories, globs, archives, uploads and data frames as one stream of pairs."""

from sidestep.inputs.discovery import FrameInput, Input, Upload
from sidestep.inputs.events import RoleExplanation
from sidestep.inputs.reader import InputReader

__all__ = ["FrameInput", "Input", "InputReader", "RoleExplanation", "Upload"]
