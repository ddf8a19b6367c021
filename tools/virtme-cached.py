"""virtme-run, with the guest's root mounted with a cache.

Without one, each process start reads its program and libraries from the host anew, which is most
of the time that an emulated guest takes. virtme-ng has no option for it. If a later version spells
its mount otherwise, this changes nothing.
"""
import sys

from virtme import mkinitramfs
from virtme.commands import run

if hasattr(mkinitramfs, "_INIT"):
    mkinitramfs._INIT = mkinitramfs._INIT.replace("access=any", "access=any,cache=loose")
sys.exit(run.main())
