"""Lets gdb run on a processor that has SME without SVE, as Apple's have from the M4 on.

gdb takes SME for a promise of SVE's registers, and then fails to read any register. It learns of SME by
asking ptrace for its register sets, so a seccomp filter answers that there are none.
"""

import ctypes
import errno
import os
import struct
from collections.abc import Sequence

# NT_ARM_SSVE, NT_ARM_ZA and NT_ARM_ZT.
SME_SETS = (0x40B, 0x40C, 0x40D)
_AT_HWCAP, _HWCAP_SVE = 16, 1 << 22
_AT_HWCAP2, _HWCAP2_SME = 26, 1 << 23
# Each machine's AUDIT_ARCH, and the number of its ptrace.
_PTRACE = {"aarch64": (0xC00000B7, 117), "x86_64": (0xC000003E, 101)}
_PTRACE_GETREGSET = 0x4204
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
# Where `struct seccomp_data` has each.
_NUMBER, _ARCH, _FIRST_ARGUMENT, _THIRD_ARGUMENT = 0, 4, 16, 32
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, _PR_SET_NO_NEW_PRIVS = 22, 2, 38


def hide_sme_without_sve() -> None:
    if os.uname().machine == "aarch64":
        with open("/proc/self/auxv", "rb") as file:
            if has_sme_without_sve(dict(struct.iter_unpack("QQ", file.read()))):
                hide(SME_SETS)


def has_sme_without_sve(auxv: dict[int, int]) -> bool:
    return bool(auxv.get(_AT_HWCAP2, 0) & _HWCAP2_SME) and not auxv.get(_AT_HWCAP, 0) & _HWCAP_SVE


def hide(register_sets: Sequence[int]) -> None:
    """From now on, this thread's ptrace answers as a kernel without those sets would."""
    arch, ptrace = _PTRACE[os.uname().machine]
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _FAIL | errno.EINVAL)
    program = []
    for place, wanted in ((_ARCH, arch), (_NUMBER, ptrace), (_FIRST_ARGUMENT, _PTRACE_GETREGSET)):
        program += [(_LOAD, 0, 0, place), (_JUMP_IF_EQUAL, 1, 0, wanted), allow]
    program.append((_LOAD, 0, 0, _THIRD_ARGUMENT))
    for register_set in register_sets:
        program += [(_JUMP_IF_EQUAL, 0, 1, register_set), refuse]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    described = struct.pack("HP", len(program), ctypes.addressof(code))
    prctl, zero = ctypes.CDLL(None, use_errno=True).prctl, ctypes.c_ulong(0)
    if prctl(_PR_SET_NO_NEW_PRIVS, ctypes.c_ulong(1), zero, zero, zero) or prctl(
        _PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), described, zero, zero
    ):
        raise OSError(ctypes.get_errno(), "the register sets could not be hidden")
