"""The `cupy` plugin with its kernels compiled by g++, and NumPy for the rest of CuPy."""

import ctypes
from types import SimpleNamespace
from unittest import mock

import numpy as np

from tests.gpu import sm90
from tests.gpu.cpu import HERE, Launch, allocate, as_c, fresh_plugin, upload


def to_ptx(source, options=()):
    from cupy.cuda import compiler

    h100 = ("-arch=compute_90", "ptx")  # CuPy would ask the device.
    with mock.patch.object(compiler, "_get_arch_for_options_for_nvrtc", lambda _: h100):
        ptx, _ = compiler.compile_using_nvrtc(source, options)
    return ptx.decode().rstrip("\0")


def compile_kernel(cpu, name, source, options=()):
    shim = ("-include", HERE / "cuda_on_cpu.h", cpu.scheduler._name, "-fno-gnu-unique")
    library = cpu.build(f"{source}\nEXPORT({name})", "-xnone", *shim)
    library.signature.restype = ctypes.c_char_p
    ptx = to_ptx(source, options) if sm90.AVAILABLE else None

    def launch(blocks, threads, arguments):
        values = [as_c(argument) for argument in arguments]
        # CuPy does not check this: a Python float for a `float` would arrive as garbage.
        assert "".join(value._type_ for value in values) == library.signature().decode()
        cpu.run(Launch(name, blocks, ptx), library.entry, *threads, arguments, values)

    return launch


def load(cpu, edit=lambda source: source):
    class Module:
        def load(self, binary):
            self.source, self.options = binary

        def get_function(self, name):
            return compile_kernel(cpu, name, edit(self.source), self.options)

    compiler = SimpleNamespace(compile_using_nvrtc=lambda *text: (text, None))
    cupy = SimpleNamespace(
        array=upload,
        ascontiguousarray=upload,
        asnumpy=np.array,
        concatenate=lambda arrays: upload(np.concatenate(arrays)),
        cuda=SimpleNamespace(Module=Module, compiler=compiler),
        dot=np.dot,
        empty=allocate,
        empty_like=lambda array: allocate(array.shape, array.dtype),
        ones=lambda shape, dtype: upload(np.ones(shape, dtype)),
    )
    return fresh_plugin("harness_implementations.cupy", {"cupy": cupy, "cupy.cuda": cupy.cuda})
