"""Tests the installed Python package. package_test.cpp installs it and runs this."""

import doctest
import pickle
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tenon


class Assemble(unittest.TestCase):
    def refusal(self, text: str | bytes, target: str = "x86_64", **settings: Any) -> tenon.AssemblyError:
        with self.assertRaises(tenon.AssemblyError) as caught:
            tenon.assemble(text, target, **settings)
        return caught.exception

    def test_examples_in_the_manual_and_the_package(self) -> None:
        page = (Path(__file__).parents[2] / "docs/python.md").read_text().replace("```", "")
        examples = doctest.DocTestParser().get_doctest(page, {}, "python.md", None, 0)
        for failed, attempted in (doctest.DocTestRunner().run(examples), doctest.testmod(tenon)):
            self.assertEqual(failed, 0)
            self.assertGreater(attempted, 0)

    def test_every_target_calls_a_symbol(self) -> None:
        for target, call, expected in (
            ("x86_64", "call", "e8fb0f0000"),
            ("i386", "call", "e8fb0f0000"),
            ("aarch64", "bl", "00040094"),
            ("arm", "bl", "fe0300eb"),
            ("riscv32", "jal", "ef100000"),
            ("riscv64", "jal", "ef100000"),
            ("xtensa", "call0", "c5ff00"),
        ):
            code = tenon.assemble(f"{call} there", target, address=0x1000, symbols={"other": 4, "there": 0x2000})
            self.assertEqual(code.hex(), expected, target)

    def test_every_dialect_takes_definitions_and_text_as_editors_save_it(self) -> None:
        for dialect, comment in (("gnu", "#"), ("nasm", ";"), ("fasm", ";")):
            settings: dict[str, Any] = {"dialect": dialect, "definitions": {"N": 7}}
            code = tenon.assemble(f"\ufeffmov eax, N {comment} é\r\nret", "x86_64", **settings)
            self.assertEqual(code.hex(), "b807000000c3", dialect)
        self.assertEqual(tenon.assemble(b""), b"")

    def test_an_error_has_its_place_and_survives_pickling(self) -> None:
        error = pickle.loads(pickle.dumps(self.refusal("nop\n  mvo eax, 1\nwrong", name="patch.s")))
        self.assertEqual((error.file, error.line, error.column), ("patch.s", 2, 3))
        self.assertEqual([one.line for one in error.diagnostics], [2, 3])
        self.assertIn("mvo", error.message)
        self.assertTrue(str(error).startswith("patch.s:2:3: error:"))
        self.assertEqual(self.refusal(b"\xff\x00").line, 1)
        self.assertIn("`z80`", self.refusal("nop", "z80").message)

    def test_a_warning_is_passed_on(self) -> None:
        with self.assertWarnsRegex(tenon.AssemblyWarning, "careful"):
            self.assertEqual(tenon.assemble('.warning "careful"\n.byte 1'), b"\1")

    def test_only_trusted_text_reads_files(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "data").write_bytes(b"\0secret")
            self.assertIn("untrusted", self.refusal('.incbin "data"', include_folders=[folder]).message)
            self.assertEqual(
                tenon.assemble('.incbin "data"', trusted=True, include_folders=[Path(folder)]), b"\0secret"
            )

    def test_limits_can_be_changed(self) -> None:
        self.assertIn("limit of 2", self.refusal(".zero 3", limits={"section-size": 2}).message)
        endless = self.refusal("while 1\nend while", dialect="fasm", limits={"repeats": 1 << 60}, milliseconds=10)
        self.assertIn("10 ms", endless.message)

    def test_arguments_are_not_cut(self) -> None:
        wrong: list[dict[str, Any]] = [
            {"address": 1 << 64},
            {"address": -1},
            {"symbols": {"a": 1 << 64}},
            {"symbols": {"a\0b": 0}},
            {"dialect": "masm"},
            {"milliseconds": 0},
        ]
        for settings in wrong:
            self.assertRaises(ValueError, tenon.assemble, "nop", **settings)
        self.assertRaises(TypeError, tenon.assemble, "nop", flags="-mthumb")

    def test_threads_are_independent(self) -> None:
        with ThreadPoolExecutor(4) as pool:
            codes = pool.map(lambda address: tenon.assemble("a: .long a", "i386", address=address), range(100))
        self.assertEqual([int.from_bytes(code, "little") for code in codes], list(range(100)))


if __name__ == "__main__":
    unittest.main()
