"""The declarations of tenon/c.h that the package uses."""

from ctypes import CDLL, POINTER, Structure, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

DIALECTS = ("gnu", "nasm", "fasm")


class Settings(Structure):
    _fields_ = (
        ("target", c_char_p),
        ("dialect", c_int),
        ("trusted", c_bool),
        ("milliseconds", c_uint32),
        ("name", c_char_p),
        ("include_folders", POINTER(c_char_p)),
        ("definitions", POINTER(c_char_p)),
        ("machine_flags", POINTER(c_char_p)),
        ("limits", POINTER(c_char_p)),
    )


class Symbol(Structure):
    _fields_ = (("name", c_char_p), ("address", c_uint64))


class Diagnostic(Structure):
    _fields_ = (
        ("is_error", c_bool),
        ("line", c_uint32),
        ("column", c_uint32),
        ("file", c_char_p),
        ("message", c_char_p),
        ("text", c_char_p),
    )


class Code(Structure):
    _fields_ = (
        ("succeeded", c_bool),
        ("bytes", c_void_p),
        ("size", c_size_t),
        ("diagnostics", POINTER(Diagnostic)),
        ("diagnostic_count", c_size_t),
    )


_library = CDLL(str(Path(__file__).with_name("libtenon.so")))

assemble_at = _library.tenon_assemble_at
assemble_at.argtypes = (c_uint64, POINTER(Settings), c_char_p, c_size_t, POINTER(Symbol), c_size_t)
assemble_at.restype = POINTER(Code)

code_free = _library.tenon_code_free
code_free.argtypes = (POINTER(Code),)
code_free.restype = None
