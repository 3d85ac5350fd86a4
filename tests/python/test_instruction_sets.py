"""Every instruction set gives the same bits, and so does every release."""

import platform
import shutil

import oracle
import pytest
from digest import digest, spaces_digest

DIGEST = "5461bdf5c0a57e4b"

X86 = platform.machine() in ("x86_64", "AMD64")
REPORT = """
import digest, nearz, oracle
if nearz.instruction_set():
    print(nearz.instruction_set(), *{digest.library_digest(engine) for engine in oracle.ENGINES})
"""
SPACES = "    print(*{digest.spaces_digest(engine) for engine in oracle.ENGINES})"


def test_the_stored_digest_is_the_oracles():
    assert digest(oracle.graph, oracle.query) == DIGEST


@pytest.mark.parametrize(
    "name", ["sse2", "avx2", "avxvnni", "avx512"] if X86 else ["neon", "neondot"]
)
def test_each_instruction_set_gives_the_digest(name, run_python):
    report = run_python(REPORT + SPACES, NEARZ_ISA=name)
    if not report and name not in ("sse2", "neon"):
        pytest.skip(f"this processor lacks {name}")
    assert report == f"{name} {DIGEST}\n{spaces_digest('auto')}"


@pytest.mark.skipif(not (X86 and shutil.which("qemu-x86_64")), reason="needs qemu-x86_64")
def test_a_processor_without_avx_gives_the_digest(run_python):
    """Nehalem is the oldest that NumPy runs on."""
    old_cpu = ["qemu-x86_64", "-cpu", "Nehalem"]
    # OpenBLAS must also choose for the emulated processor.
    report = run_python(REPORT, prefix=old_cpu, NEARZ_ISA="", OPENBLAS_CORETYPE="Nehalem")
    assert report == f"sse2 {DIGEST}"


def test_an_unknown_instruction_set_is_an_error(run_python):
    code = "import nearz\ntry: nearz.Index([[0]])\nexcept ValueError as error: print(error)"
    assert 'NEARZ_ISA is "mmx"' in run_python(code, NEARZ_ISA="mmx")
