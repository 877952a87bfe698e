"""The classes and functions behind `axsweep.runtime.op`."""
